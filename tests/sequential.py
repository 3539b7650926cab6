"""Wald's sequential test of an error rate of 5% against one of 20%, which mostly ends within 60 replicates.

By the binomial law it fails a true rate of 20% with a power of 0.99, and one of 5% less than once in 1,000.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.error_rates import catalogue
from benchmarks.error_rates.figures import ALPHA, RATES
from dask_diffhub.simulation.replicate import Replicator
from dask_diffhub.simulation.spec import read_spec

BROKEN = 0.2
# The likelihood ratios of BROKEN to ALPHA at which a rate has passed, and has failed.
PASSED, FAILED = 0.01, 1000


def likelihood_ratio(errors, runs):
    return (BROKEN / ALPHA) ** errors * ((1 - BROKEN) / (1 - ALPHA)) ** (runs - errors)


def assert_rates_hold(name, target=None, data=None):
    """Returns the figures of each replicate that it took."""
    scenario = catalogue.scenarios(data)[name]
    scenario = replace(scenario, options=scenario.options | {"draws": 199})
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
