"""Quick versions of the error-rate benchmark. They catch a broken rate, not one that is slightly off."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.error_rates import real
from benchmarks.error_rates.figures import ALPHA
from benchmarks.error_rates.scenario import TARGETS
from tests.sequential import BROKEN, FAILED, PASSED, assert_rates_hold, likelihood_ratio


def chance_of_failing(rate):
    """Exact, from the distribution of the count of errors while the test is undecided."""
    undecided, failed = np.ones(1), 0.0
    for runs in range(1, 400):
        undecided = np.convolve(undecided, [1 - rate, rate])
        ratio = likelihood_ratio(np.arange(runs + 1), runs)
        failed += undecided[ratio >= FAILED].sum()
        undecided *= (ratio > PASSED) & (ratio < FAILED)
    return failed


def test_the_sequential_test_has_the_stated_power():
    assert chance_of_failing(BROKEN) > 0.99 and chance_of_failing(ALPHA) < 0.001


@pytest.mark.parametrize("name", ["small", "tiny-unequal", "boundary", "wild-value", "small-correlations"])
def test_error_rates_hold(name):
    assert_rates_hold(f"models/{name}")


def test_a_regulator_is_found_with_intervals_that_cover():
    figures = assert_rates_hold("models/regulator")
    assert figures["covers changed"].mean() >= 0.9
    assert figures["hub power"].mean() >= 0.7


@pytest.mark.parametrize("name", ["breast", "sachs"])
def test_error_rates_hold_on_real_data(name, shared):
    assert_rates_hold(f"models/{name}", data=shared / "data")


@pytest.mark.parametrize(
    ("counts", "transform"), [(False, None), (False, "log1p"), (False, "rank"), (True, None), (True, "log1p")]
)
def test_a_rewiring_changes_only_the_pairs_that_it_says(counts, transform):
    rng = np.random.default_rng(0)
    rows = np.exp(
        rng.normal(size=(200_000, 6)) @ rng.uniform(0, 0.25, (6, 6)) + rng.normal(0, 0.3, (200_000, 6))
    )
    data = real.rewired(
        rng, rng.poisson(3 * rows).astype(float) if counts else rows, 100_000, None, transform
    )
    scale = {None: np.asarray, "log1p": np.log1p, "rank": lambda part: pd.DataFrame(part).rank().to_numpy()}
    covariances = [np.cov(scale[transform](part).T) for part in (data.x, data.y)]
    units = np.sqrt(np.diag(np.linalg.inv(covariances[0])))

    def quantities(covariance):
        theta = np.linalg.inv(covariance)
        unit = [m / np.sqrt(np.outer(np.diag(m), np.diag(m))) for m in (theta, covariance)]
        return theta / np.outer(units, units), *unit

    pairs = np.triu_indices(6, 1)
    for target, x, y in zip(TARGETS, *map(quantities, covariances), strict=True):
        change, may_change = np.abs(y - x)[pairs], np.isnan(data.delta[target])[pairs]
        assert change[~may_change].max() < 0.04 and change[may_change].max() > 0.15
