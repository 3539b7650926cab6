"""Many genes that are independent of each other, in the designs where relabelling is not quite exact.

A sum over thousands of independent pairs has hardly any chance variation, so here an error of a few percent
in each pair's variance makes the global test reject every time. Real genes hide that.
"""

import numpy as np
from scipy.signal import lfilter

from benchmarks.error_rates.scenario import Scenario, unchanged

GENES = 100


def pairs(rng):
    """20 donors are in both groups, and make up four fifths of the variance."""
    x, y = 2 * rng.standard_normal((20, GENES)) + rng.standard_normal((2, 20, GENES))
    return unchanged(x, y, donor=np.tile(np.arange(20), 2))


def donors(rng):
    """15 donors a group, each measured four times."""
    shared = np.repeat(rng.standard_normal((2, 15, GENES)), 4, axis=1)
    return unchanged(*shared + 0.5 * rng.standard_normal(shared.shape), donor=np.repeat(np.arange(30), 4))


def time_series(rng):
    """400 rows a group with the autocorrelation 0.8."""
    return unchanged(*lfilter([1], [1, -0.8], rng.standard_normal((2, 450, GENES)), axis=1)[:, 50:])


def batches(rng):
    """20 samples a group in five batches."""
    return unchanged(*rng.standard_normal((2, 20, GENES)), batch=np.tile(list("abcde"), 8))


def rank(rng):
    """15 samples against 50."""
    return unchanged(*np.split(rng.standard_normal((65, GENES)), [15]))


_OPTIONS = {
    pairs: {"blocks": "donor"},
    donors: {"blocks": "donor"},
    time_series: {"blocks": 40},
    batches: {"covariates": "batch"},
    rank: {"transform": "rank"},
}


def scenarios():
    for design, options in _OPTIONS.items():
        name, targets = design.__name__.replace("_", "-"), ("precision", "correlation")
        yield Scenario(
            f"independent/{name}", "independent", design, options | {"draws": 199}, targets, replicates=200
        )
