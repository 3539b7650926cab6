"""Quick versions of the error-rate benchmark. They catch a broken rate, not one that is slightly off.

Each rate gets Wald's sequential test of 5% against 20%, which mostly ends within 60 replicates. By the
binomial law it fails a true rate of 20% with a power of 0.99, and one of 5% less than once in 1,000.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.error_rates import catalogue, confounders, real
from benchmarks.error_rates.figures import ALPHA, RATES
from benchmarks.error_rates.measure import measure
from benchmarks.error_rates.scenario import TARGETS
from dask_diffhub.simulation.replicate import Replicator
from dask_diffhub.simulation.spec import read_spec

BROKEN = 0.2
# The likelihood ratios of BROKEN to ALPHA at which a rate has passed, and has failed.
PASSED, FAILED = 0.01, 1000


def likelihood_ratio(errors, runs):
    return (BROKEN / ALPHA) ** errors * ((1 - BROKEN) / (1 - ALPHA)) ** (runs - errors)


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


def assert_rates_hold(name, target=None, data=None, **options):
    """Returns the figures of each replicate that it took."""
    scenario = catalogue.scenarios(data)[name]
    scenario = replace(scenario, options=scenario.options | {"draws": 199, **options})
    simulation = read_spec(scenario.spec(1, [target or scenario.targets[0]]))
    (fit,), readings = simulation.grid.points("fit"), list(simulation.grid.points("test"))
    replicator, rows, undecided = Replicator(simulation), [], set(RATES) & set(scenario.figures)
    while undecided:
        rows += replicator(({}, len(rows), fit, readings))
        for rate, errors in zip(scenario.figures, np.nansum(rows, axis=0), strict=True):
            ratio = likelihood_ratio(errors, len(rows))
            assert rate not in undecided or ratio < FAILED, f"{rate}: {errors:g} in {len(rows)} replicates"
            undecided -= {rate} if ratio <= PASSED else set()
    figures = pd.DataFrame(rows, columns=scenario.figures)
    assert figures["covers unchanged"].mean() >= 0.93
    return figures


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


@pytest.mark.parametrize("name", [each.name for each in confounders.scenarios() if each.table == "options"])
def test_each_option_prevents_the_false_findings_that_it_is_for(name):
    # An option that only prepares the data does so alike for each target, and correlations are the quickest.
    reaches_the_fit = name in ("options/donors", "options/pairs", "options/partial-correlation")
    # Thinning is slow on deep counts, and options/log1p has it.
    quicker = {"equalize_counts": False} if name == "options/logcpm" else {}
    assert_rates_hold(name, target=None if reaches_the_fit else "correlation", **quicker)
    without = catalogue.scenarios()[name.replace("options", "without")]
    (cell,) = measure(without, None, without.targets, 6)
    assert cell.first.means["false global"] >= 0.5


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
