"""What an estimator declares is enforced and recorded, for the built-in ones and for a user's own."""

import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import dask_diffhub as dh
from dask_diffhub.estimators.default.repeated import Repeated
from dask_diffhub.estimators.default.tuning import Tuning
from dask_diffhub.estimators.registry import built_in
from dask_diffhub.settings import METHODS
from tests.samples import regulated, upper


@dataclass
class Covariance(dh.GroupwiseEstimator):
    factor: float = 1.0

    description = "sample covariances"
    citations = ("A textbook.",)
    targets = (dh.Target("covariance", "covariance", "Σ", group_column="cov"),)

    def estimate_pairs(self, fitted, j, k):
        products = self.factor * fitted[:, j] * fitted[:, k]
        return products.mean(0), products


def variant(**members):
    return type("Variant", (Covariance,), members)()


@given(st.integers(0, 999), st.sampled_from([(40, 25), (25, 40), (30, 30)]))
def test_a_groupwise_estimate_is_y_minus_x_whichever_group_is_larger(seed, sizes):
    x, y = regulated(seed, 6, *sizes)
    result = dh.infer(x, y, method=Covariance(), independent=True, draws=0)
    assume(not any("Capped" in note for note in dh.attributes(result)["notes"]))
    np.testing.assert_allclose(upper(result["delta"]), upper(np.cov(y.T) - np.cov(x.T)), atol=1e-12)
    pairs = result["edge_a"].values, result["edge_b"].values
    np.testing.assert_allclose(result["edge_cov_x"], np.cov(x.T)[pairs])
    variance = 0
    for rows in (x, y):
        n, centred = len(rows), rows - rows.mean(0)
        variance += (centred[:, :, None] * centred[:, None] * n / (n - 1)).var(0, ddof=1) / n
    np.testing.assert_allclose(upper(result["se"]), upper(np.sqrt(variance)), rtol=1e-5)


def test_a_users_estimator_gets_errors_that_hold_for_blocks():
    x, y = regulated()
    frame = pd.DataFrame(np.vstack([x, y])).add_prefix("g")
    frame = frame.assign(group=np.repeat(["x", "y"], [len(x), len(y)]), donor="d" + frame.index.astype(str))
    study = dh.read(pd.concat([frame, frame], ignore_index=True), group="group", annotations=["donor"])
    twice = dh.infer(study, method=Covariance(), blocks="donor")
    np.testing.assert_allclose(twice["se"], dh.infer(x, y, method=Covariance())["se"], rtol=0.02)


def test_a_pair_without_a_finite_estimate_is_not_estimable():
    def estimate_pairs(self, fitted, j, k):
        estimates, influence = Covariance.estimate_pairs(self, fitted, j, k)
        return np.where(k == 11, np.nan, estimates), np.where(k == 10, np.nan, influence)

    result = dh.infer(*regulated(), method=variant(estimate_pairs=estimate_pairs))
    assert int(upper(~result["estimable"]).sum()) == 21
    assert dh.hub_test(result, k=3).hubs[0] == 0


def test_the_result_records_what_the_estimator_declares(tmp_path):
    dh.infer(*regulated(), method=Covariance(2.0), store=tmp_path / "r.zarr")
    attrs = dh.attributes(dh.open_result(tmp_path / "r.zarr"))
    names = ("method", "method_version", "method_description", "target", "symbol", "tuning")
    expected = ["Covariance", 1, "sample covariances", "covariance", "Σ", {"factor": 2.0}]
    assert [attrs[name] for name in names] == expected
    assert list(attrs["citations"]) == ["A textbook."]


def test_the_default_estimators_tuning_is_used_and_recorded():
    usual, other = (dh.infer(*regulated(), method=m, draws=0) for m in (None, Repeated(Tuning(folds=3))))
    assert [dh.attributes(result)["tuning"]["folds"] for result in (usual, other)] == [4, 3]
    assert not np.array_equal(upper(usual["z"]), upper(other["z"]))


def test_the_store_of_an_older_version_is_not_todays_answer(tmp_path, monkeypatch):
    dh.infer(*regulated(), store=tmp_path / "r.zarr")
    monkeypatch.setattr(Repeated, "version", Repeated.version + 1)
    with pytest.raises(dh.InputError, match="different analysis"):
        dh.infer(*regulated(), store=tmp_path / "r.zarr")


def scaled_by(factor):
    return variant(fit_group=lambda self, values: values * factor)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (Covariance(1.0), Covariance(2.0)),
        (Covariance(np.ones(1)), Covariance(np.full(1, 2.0))),
        (variant(fit_group=lambda self, v: v * 2), variant(fit_group=lambda self, v: v * 3)),
        (scaled_by(2), scaled_by(3)),
    ],
)
def test_an_edited_estimator_does_not_get_the_store_of_its_former_self(first, second, tmp_path):
    for _ in range(2):
        dh.infer(*regulated(), method=first, store=tmp_path / "r.zarr", draws=0)
    with pytest.raises(dh.InputError, match="different analysis"):
        dh.infer(*regulated(), method=second, store=tmp_path / "r.zarr", draws=0)


def test_an_estimator_of_a_script_is_the_same_in_the_next_process():
    code = """
import dask_diffhub as dh
class Own(dh.GroupwiseEstimator):
    targets = (dh.Target("t", "q", "s"),)
    def estimate_pairs(self, fitted, j, k):
        return super().fit_group(fitted), [i for i in j if i in {"a", "b", "c", "d"}]
print(Own().identity())
"""
    assert len({subprocess.check_output([sys.executable, "-c", code]) for _ in range(2)}) == 1


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        (Covariance, {}, "an instance of dask_diffhub.Estimator"),
        (np.cov, {}, "an instance of dask_diffhub.Estimator"),
        (Covariance(), {"lam": 0.1}, "lam does not apply to method='Covariance'"),
        (Covariance(), {"target": "precision"}, "which estimates 'covariance'"),
        (Covariance(), {"family": "ising"}, "needs family='gaussian'"),
        (variant(takes_blocks=False), {"blocks": 2}, "needs independent samples"),
        (variant(most_genes=11), {}, "at most 11 genes; here are 12"),
        (variant(null_distribution="jackknife"), {}, "null_distribution of method='Variant'"),
        ("split", {"target": "partial_correlation"}, "does not apply to method='split'"),
        ("repeated", {"lam": "cv"}, "leave them out"),
    ],
)
def test_what_an_estimator_cannot_do_is_refused_before_a_store_is_made(method, options, message, tmp_path):
    with pytest.raises(dh.InputError, match=message):
        dh.infer(*regulated(), method=method, store=tmp_path / "r.zarr", **options)
    assert not list(tmp_path.iterdir())


def test_influence_values_of_the_wrong_shape_are_named():
    transposed = variant(estimate_pairs=lambda self, fitted, j, k: (j * 1.0, fitted.T[j]))
    with pytest.raises(dh.InputError, match=r"\(150, 66\); got \(66,\) and \(66, 150\)"):
        dh.infer(*regulated(), method=transposed)


def test_the_listed_methods_are_what_the_estimators_declare():
    estimators = {name: built_in(name) for names in METHODS.values() for name in names}
    assert [estimator.name for estimator in estimators.values()] == list(estimators)
    for family, names in METHODS.items():
        declared = {name for name, own in estimators.items() if family in [t.family for t in own.targets]}
        assert declared == set(names)
