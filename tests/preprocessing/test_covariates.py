import numpy as np
import pandas as pd
import pytest

import dask_diffhub as dh
from tests.samples import left_out, named, unchanged


def in_batches(count, n=120):
    """Each batch shifts each gene by its own amount in each group."""
    rng, batch = np.random.default_rng(0), np.arange(n) % count
    groups = named([group + rng.normal(0, 2, (count, 12))[batch] for group in unchanged(n_x=n, n_y=n)])
    return [group.assign(batch=batch + 1) for group in groups]


def infer(groups, **options):
    return dh.infer(*groups, draws=0, **options)


@pytest.mark.parametrize("count", [4, 20])
def test_numbered_batches_are_the_same_as_named_ones(count):
    groups = in_batches(count)
    numbered = infer(groups, covariates="batch")
    lettered = infer([g.assign(batch=g["batch"].map("run{}".format)) for g in groups], covariates="batch")
    np.testing.assert_allclose(numbered["z"], lettered["z"], atol=1e-6)
    assert numbered.attrs["covariate_terms"] == [f"batch as {count} categories"]
    assert any(f"batch as {count} categories" in note for note in numbered.attrs["notes"])


def test_whole_ages_are_a_line_and_the_user_may_say_either():
    ages = np.random.default_rng(0).integers(40, 65, 120)
    groups = [g.add(ages / 10, axis=0).assign(age=ages) for g in named(unchanged(n_x=120, n_y=120))]
    assert infer(groups, covariates="age").attrs["covariate_terms"] == ["age as a straight line"]
    assert infer(groups, categorical="age").attrs["covariate_terms"] == [
        f"age as {len(set(ages))} categories"
    ]
    line = infer(in_batches(4), continuous="batch", independent=True)
    assert line.attrs["covariate_terms"] == ["batch as a straight line"]


def test_contradictions_are_refused():
    groups = [group.assign(site=["a", "b"] * 60) for group in in_batches(4)]
    with pytest.raises(dh.InputError, match="both categorical and continuous"):
        infer(groups, categorical="batch", continuous="batch")
    with pytest.raises(dh.InputError, match="site must be numbers"):
        infer(groups, continuous="site")


def test_drop_samples_covers_the_covariates_that_are_used():
    table = pd.concat(
        [g.assign(arm=arm, sex=["f", "m", "m"] * 40) for g, arm in zip(in_batches(4), "ab", strict=True)]
    )
    table.loc["x3", "batch"], table.loc["y5", "sex"] = np.nan, None
    with pytest.raises(dh.InputError, match=r"x3.*--missing drop-samples"):
        infer([dh.read(table, group="arm")], covariates="batch")
    result = infer([dh.read(table, group="arm", missing="drop-samples")], covariates="batch")
    assert left_out(result) == {"x3": "no batch"}
    complete = infer([dh.read(table.drop("x3"), group="arm")], covariates="batch")
    np.testing.assert_array_equal(result["z"], complete["z"])
