import importlib.util

import numpy as np
import pytest

import dask_diffhub as dh
from dask_diffhub.estimators.default import departures
from dask_diffhub.estimators.default.repeated import folds
from dask_diffhub.simulation import networks
from dask_diffhub.solvers import gram
from tests import dense
from tests.samples import regulated, upper


@pytest.mark.parametrize(("d", "n_x", "n_y"), [(8, 150, 110), (22, 24, 20), (14, 120, 30)])
def test_agrees_with_the_dense_version(d, n_x, n_y):
    x, y = regulated(1, d, n_x, n_y, r=0.85)
    y[:, 7] *= 20
    x[0, 2] = 5
    repeats = 2 if d == 8 else 1
    result = dh.infer(x, y, seed=5, draws=0, repeats=repeats)
    delta = dense.estimate(x, y, folds(5, repeats, 4, (n_x, n_y), None))
    np.testing.assert_allclose(upper(result["delta"] / result["se"]), upper(delta / result["se"]), atol=1e-5)


def test_the_answer_is_the_same_if_the_folds_are_fitted_one_by_one(monkeypatch):
    # The smaller group has enough samples for least squares in some of its folds only.
    x, y = regulated(d=15, n_x=60, n_y=41, r=0.9)
    together = dh.infer(x, y, draws=0)
    monkeypatch.setattr(departures, "_ENTRIES_AT_ONCE", 1)
    np.testing.assert_allclose(dh.infer(x, y, draws=0)["z"], together["z"], atol=1e-6)


def test_the_answer_is_the_same_without_forming_the_covariance(monkeypatch):
    x, y = regulated(d=60, n_x=60, n_y=50)
    formed = dh.infer(x, y, draws=0)
    monkeypatch.setattr(gram, "DENSE_LIMIT", 0)
    np.testing.assert_allclose(dh.infer(x, y, draws=0)["z"], formed["z"], atol=1e-6)


def test_folds_keep_blocks_whole_and_spread_each_group():
    blocks = np.repeat(np.arange(40), 3)
    for assigned in folds(0, 3, 4, (48, 72), blocks):
        assert (np.ptp(assigned.reshape(40, 3), axis=1) == 0).all()
        assert np.bincount(assigned[:48]).tolist() == [12] * 4


def test_errors_and_power_are_no_worse_than_the_reference(shared):
    spec = importlib.util.spec_from_file_location("reference", shared / "reference" / "estimator.py")
    reference = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(reference)
    ours, theirs = [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        data = networks.sample(rng, networks.star(rng, d=16, density=0.1, m=6), 400, 400)
        ours.append(upper(dh.infer(data.x, data.y, seed=seed, draws=0)["z"]))
        theirs.append(reference.infer(data.x, data.y, seed=seed, draws=20)["z"])
    ours, theirs, changed = np.abs(ours), np.abs(theirs), upper(data.delta) != 0
    assert np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.95
    assert (ours[:, ~changed] > 1.96).mean() == pytest.approx((theirs[:, ~changed] > 1.96).mean(), abs=0.015)
    assert ours[:, changed].mean() > 0.97 * theirs[:, changed].mean()
