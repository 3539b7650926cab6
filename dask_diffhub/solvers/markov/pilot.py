"""Step 1 of SparKLIE: the lasso over all statistics, and the pilot that the edges start from.

See `terms` for the layout of `data` and the numbering of statistics.
"""

from statistics import NormalDist

import numpy as np

from dask_diffhub.solvers.markov.glm import combine, evaluate, minimize
from dask_diffhub.solvers.markov.terms import Pilot, effective_size, statistics

_ADDED_AT_ONCE = 20
# A statistic's variance below this is rounding: the data is ±1 or standardized.
_CONSTANT = 1e-10


def candidates(features: int, binary: bool) -> np.ndarray:
    """Which products of two rows are statistics: the edges, and z_a if binary or else z_a²."""
    allowed = np.triu(np.ones((features + 1, features + 1), bool), k=int(binary))
    allowed[:, -1] &= binary
    return allowed


def select_support(loss: int, data: np.ndarray, response: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """The statistics that the lasso keeps; if it has no finite solution, those that it had reached."""
    level = 1.01 * NormalDist().inv_cdf(1 - 0.05 / np.count_nonzero(allowed))
    working = np.array([allowed.size - 1])
    coef = _intercept(response)
    residual = _state(loss, data, response, working, coef)[0]
    # The penalties are set at Δ = 0, and once more at the first solution.
    for _ in range(2):
        penalty = level * _gradient_spread(data, response, residual).ravel()
        penalty[~allowed.ravel()], penalty[-1] = np.inf, 0
        while True:
            coef = minimize(loss, statistics(data, working, len(response)), response, penalty[working], coef)
            if np.isnan(coef[0]):
                return working[1:]
            residual = _state(loss, data, response, working, coef)[0]
            excess = np.abs((data * residual) @ data.T).ravel()[:-1] / penalty[:-1]
            excess[working[1:]] = 0
            violators = np.flatnonzero(excess > 1)
            if not len(violators):
                break
            worst = violators[np.argsort(-excess[violators], kind="stable")[:_ADDED_AT_ONCE]]
            working, coef = np.concatenate([working, worst]), np.concatenate([coef, np.zeros(len(worst))])
    return working[1:][coef[1:] != 0]


def refit_support(
    loss: int, data: np.ndarray, response: np.ndarray, selected: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The support with its intercept, the coefficients without penalty (or NaN), and the weights."""
    support = np.concatenate([[len(data) ** 2 - 1], selected]).astype(np.int64)
    start = np.concatenate([_intercept(response), np.zeros(len(selected))])
    coef = minimize(loss, statistics(data, support, len(response)), response, np.zeros(len(start)), start)
    curvature = _state(loss, data, response, support, coef)[1]
    return support, coef, curvature / curvature.sum()


def make_pilot(
    loss: int,
    data: np.ndarray,
    response: np.ndarray,
    allowed: np.ndarray,
    refitted: tuple[np.ndarray, ...],
) -> Pilot:
    support, coef, weights = refitted
    weighted_data = data[:, : len(weights)]
    mean = (weighted_data * weights) @ weighted_data.T
    variance = (weighted_data**2 * weights) @ weighted_data.T**2 - mean**2
    variance[~(allowed | allowed.T) | (variance < _CONSTANT)] = np.inf
    squared_level = 2 * np.log(np.count_nonzero(allowed)) / effective_size(weights)
    penalty = np.sqrt(squared_level * variance).astype(np.float32)
    eta = combine(coef, statistics(data, support, len(response)))
    single = weighted_data.astype(np.float32, "C")
    return Pilot(loss, data, response, support, coef, eta, weights, single, penalty)


def _intercept(response: np.ndarray) -> np.ndarray:
    return np.log([response.sum() / (1 - response).sum()])


def _state(
    loss: int, data: np.ndarray, response: np.ndarray, terms: np.ndarray, coef: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    return evaluate(loss, combine(coef, statistics(data, terms, len(response))), response)[1:]


def _gradient_spread(data: np.ndarray, response: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """The standard deviation of each entry of the gradient: Σ residual² (ψ − its mean)² in each group."""
    variance = np.zeros((len(data), len(data)))
    for label in (0, 1):
        rows, size = data[:, response == label], np.abs(residual[response == label])
        mean = (rows * size) @ rows.T / size.sum()
        variance += (rows * size) ** 2 @ rows.T**2
        variance += mean * (mean * (size @ size) - 2 * (rows * size**2) @ rows.T)
    return np.sqrt(np.maximum(variance, _CONSTANT))
