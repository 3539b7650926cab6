import numpy as np
import pandas as pd
import pytest

import dask_diffhub as dh
from dask_diffhub.preprocessing.gap_depths import depths_of_gaps
from tests.designs.studies import linked, pairs
from tests.samples import chain, left_out, upper


def study_of(x, y, **options):
    table = pd.DataFrame(np.vstack([x, y])).add_prefix("g")
    table["group"] = np.repeat(["a", "b"], [len(x), len(y)])
    return dh.read(table, group="group", missing="keep", **{"max_missing": 0.5} | options)


def at_random(rng, values, share):
    return np.where(rng.random(values.shape) < share, np.nan, values)


@pytest.mark.parametrize("target", ["precision", "correlation"])
@pytest.mark.parametrize("kind", ["more in one group", "below a limit", "likelier if low"])
def test_gaps_that_differ_between_the_groups_make_no_edges(kind, target):
    rng = np.random.default_rng(0)
    x, y = chain(rng, 800, 10, 0.8), chain(rng, 800, 10, 0.8)
    if kind == "more in one group":
        x, y = at_random(rng, x, 0.02), at_random(rng, y - 1, 0.3)
    else:
        noise = 0 if kind == "below a limit" else 0.7 * rng.standard_normal(x.shape)
        x, y = (np.where(own + noise < -1.5, np.nan, own) for own in (x, y - 1))
    z = dh.infer(study_of(x, y), target=target, draws=0)["z"].values
    # A bias would show in the connected pairs, all in one direction.
    assert np.abs(upper(z)).max() < 3.5 and abs(np.diag(z, 1).mean()) < 1
    plainly = (np.where(np.isnan(own), np.nanmean(own, 0), own) for own in (x, y))
    misled = dh.infer(*plainly, target="correlation", draws=0, independent=True)["z"].values
    assert abs(np.diag(misled, 1).mean()) > 1


@pytest.mark.parametrize("depth", [-1, 0, 0.7, 1])
def test_the_neighbours_tell_where_the_gaps_lie(depth):
    rng = np.random.default_rng(0)
    values = chain(rng, 500, 20, 0.7)
    values[depth * values + np.sqrt(1 - depth**2) * rng.standard_normal(values.shape) < -0.7] = np.nan
    found = depths_of_gaps([(values - np.nanmean(values, 0)) / np.nanstd(values, 0)])
    # At a hard limit the estimate falls a tenth short, which the hiding of values corrects.
    assert np.median(found) == pytest.approx(depth, abs=0.15)


@pytest.mark.parametrize("target", ["precision", "partial_correlation", "correlation"])
def test_a_change_is_estimated_at_its_size_through_the_gaps(target):
    rng = np.random.default_rng(0)
    x, y = (linked(rng, np.full(4000, r)).to_numpy() for r in (0, 0.4))
    complete = dh.infer(x, y, target=target, draws=0)
    result = dh.infer(study_of(at_random(rng, x, 0.2), at_random(rng, y, 0.2)), target=target, draws=99)
    assert pairs(dh.edges(result)) == [("g0", "g1")]
    assert result["delta"][0, 1] == pytest.approx(float(complete["delta"][0, 1]), rel=0.12)
    assert result["se"][0, 1] > 1.1 * complete["se"][0, 1]
    assert result.attrs["gaps"] > 9000


def test_counts_with_gaps_stay_counts_and_sparse_genes_are_named():
    rng = np.random.default_rng(0)
    x, y = (at_random(rng, rng.poisson(depth * np.exp(chain(rng, 60, 8))), 0.05) for depth in (20, 5))
    y[:40, 7] = np.nan
    result = dh.infer(study_of(x, y), transform="log1p", draws=0)
    assert dh.attributes(result)["counts_thinned"]
    assert left_out(result) == {"g7": "mostly missing in b"}


def test_methods_that_do_not_relabel_refuse_gaps_by_name():
    rng = np.random.default_rng(0)
    study = study_of(*(at_random(rng, chain(rng, 60, 5), 0.05) for _ in range(2)))
    with pytest.raises(dh.InputError, match="missing='keep' does not apply to method='naive'"):
        dh.infer(study, method="naive")
