import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import dask_diffhub as dh
from dask_diffhub.simulation.rates import exact_interval, rate_interval


def cube_of(hub_power, status, n):
    dims = ("n", "method", "replicate")
    variables = {"hub_power": (dims, hub_power[:, None]), "status": (dims, status[:, None])}
    return xr.Dataset(variables, {"n": n, "method": ["a"], "replicate": range(status.shape[1])})


@given(st.integers(0, 999))
def test_means_and_errors_are_over_the_done_replicates_to_which_a_metric_applies(seed):
    rng = np.random.default_rng(seed)
    values, status = rng.normal(size=(2, 60)), rng.choice(5, (2, 60), p=[0.1, 0.6, 0.1, 0.1, 0.1])
    values[rng.random((2, 60)) < 0.2] = np.nan
    summary = dh.summarize(cube_of(values, status, [10, 20]))
    for row, numbers, states in zip(summary.itertuples(), values, status, strict=True):
        kept = numbers[(states == 1) & np.isfinite(numbers)]
        assert (row.hub_power, row.hub_power_se) == pytest.approx((kept.mean(), stats.sem(kept)))
        assert (row.done, row.failed, row.pending) == (
            (states == 1).sum(),
            (states > 1).sum(),
            (states == 0).sum(),
        )
        assert row.finished == (row.pending == 0)


def test_the_sample_size_is_read_off_the_curve():
    found = (np.arange(100) < np.array([[90], [10], [70]])).astype(float)
    cube = cube_of(found, np.ones((3, 100), int), [400, 50, 100])
    (row,) = dh.sample_size(cube, 0.8).to_dict("records")
    assert row["n_low"] < row["n"] == 200 < row["n_high"] < 400
    assert dh.sample_size(cube, 0.05)["n"].item() == 50
    assert np.isnan(dh.sample_size(cube, 0.95)["n"].item())
    # Failures do not flatter the plan.
    cube["status"].loc[{"n": 400, "replicate": slice(0, 19)}] = 2
    assert np.isnan(dh.sample_size(cube, 0.8)["n"].item())


@pytest.mark.parametrize("count", [0, 3, 20])
def test_the_interval_is_clopper_and_pearsons(count):
    assert exact_interval(count, 20) == pytest.approx(tuple(stats.binomtest(count, 20).proportion_ci()))


@pytest.mark.parametrize("count", [0, 1, 7, 20])
def test_a_summarized_rate_has_the_exact_interval(count):
    (row,) = dh.summarize(cube_of(1.0 * (np.arange(20) < count)[None], np.ones((1, 20)), [10])).itertuples()
    exact = stats.binomtest(count, 20).proportion_ci()
    assert (row.hub_power_lower, row.hub_power_upper) == pytest.approx(tuple(exact))


@pytest.mark.parametrize(("a", "b"), [(1, 19), (0.2, 0.2), (40, 760)])
def test_the_interval_of_a_share_covers_and_stays_between_0_and_1(a, b):
    shares = np.random.default_rng(0).beta(a, b, (2000, 20))
    lower, upper = rate_interval(shares.mean(1), stats.sem(shares, axis=1), 20)
    assert ((lower <= a / (a + b)) & (a / (a + b) <= upper)).mean() > 0.92
    assert lower.min() >= 0 and upper.max() <= 1
    assert (upper - lower).mean() < 1.3 * 2 * 2.093 * stats.beta.std(a, b) / np.sqrt(20)
