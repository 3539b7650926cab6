"""How sure a mean over replicates is."""

from typing import Any

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit


def exact_interval(count: Any, total: Any, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
    """Clopper and Pearson's interval for a binomial probability."""
    tail = (1 - level) / 2
    lower = np.where(count > 0, betaincinv(count, total - count + 1, tail), 0.0)
    upper = np.where(count < total, betaincinv(count + 1, total - count, 1 - tail), 1.0)
    return lower, upper


def rate_interval(mean: Any, se: Any, count: Any, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
    """For the mean of `count` values between 0 and 1. If all are 0 or 1, it is the exact interval.

    A share of many edges varies less than one yes or no does. So, after Korn and Graubard, it gets the
    exact interval of the larger number of such trials that would give its standard error.
    """
    tail = (1 - level) / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        trials = mean * (1 - mean) * (ndtri(tail) / stdtrit(count - 1, tail) / se) ** 2
    # Equal values have a standard error of 0, or of rounding, and say nothing of the spread.
    trials = np.where(se > 1e-12, np.fmax(trials, count), count)
    lower, upper = exact_interval(mean * trials, trials, level)
    return np.where(count > 0, lower, np.nan), np.where(count > 0, upper, np.nan)
