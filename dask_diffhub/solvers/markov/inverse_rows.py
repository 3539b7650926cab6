"""Step 2 of SparKLIE: the statistics for which an edge's estimate must adjust."""

import numpy as np

# Numba multiplies with SciPy's BLAS. It must be loaded before the engine limits the BLAS's threads.
import scipy.linalg.cython_blas  # noqa: F401

from dask_diffhub.solvers.compiling import compiled
from dask_diffhub.solvers.markov.glm import (
    combine,
    descend,
    dot,
    gram,
    project,
)
from dask_diffhub.solvers.markov.terms import Pilot, padded, position, statistics, union

_ADDED_AT_ONCE = 20
# These bound an edge's time when statistics are collinear. The refit is exact on whatever was chosen.
_ROUNDS, _SCALINGS, _SWEEPS = 20, 60, 5
# The share of its variance below which the edge's statistic is a combination of the others.
_EXACT_FIT = 1e-4
# The optimality check runs in float32.
_SLACK = 1 + 1e-4
# Rows in one product of the full check. Few enough to skip most of the lower triangle.
_STRIP = 48


@compiled
def row_support(pilot: Pilot, edge: int) -> np.ndarray:
    """The support of the edge's row of the inverse Hessian, edge first, by a scaled lasso on working sets.

    The row is proportional to the coefficients of the edge's statistic on all others. Violators mostly
    share a node with the working set, so those are sought first, at a cost of n m. Only the last
    check, that proves the solution optimal, costs n m².
    """
    working, coef = np.full(1, edge), np.zeros(1)
    for _ in range(_ROUNDS):
        pull = _regress(pilot, working, coef)
        size = 1
        for place in range(1, len(working)):
            if coef[place] != 0:
                working[size], coef[size] = working[place], coef[place]
                size += 1
        working, coef = working[:size], coef[:size]
        if len(pull) == 0:
            break
        violators = _violators_nearby(pilot, working, pull)
        if len(violators) == 0:
            violators = _violators_anywhere(pilot, working, pull)
        if len(violators) == 0:
            break
        working = union(working, violators)
        coef = padded(coef, len(working))
    return working


@compiled
def _regress(pilot: Pilot, working: np.ndarray, coef: np.ndarray) -> np.ndarray:
    """The scaled lasso of the first statistic on the others, in place, with coef[0] = −1.

    Returns the weighted residuals over their standard deviation σ; none if the fit is exact.
    """
    weights, side = pilot.weights, len(pilot.data)
    design = statistics(pilot.data, working, len(weights))
    penalty = np.zeros(len(working))
    for term in range(len(working)):
        mean = dot(weights, design[term])
        for i in range(len(weights)):
            design[term, i] -= mean
        penalty[term] = pilot.penalty[working[term] // side, working[term] % side]
    hessian = gram(design, weights)
    among, with_edge = hessian[1:, 1:].copy(), hessian[0, 1:].copy()
    coef[0] = -1.0
    variance = dot(coef, project(hessian, coef))
    for _ in range(_SCALINGS):
        settled = descend(among, with_edge, np.sqrt(variance) * penalty[1:], coef[1:], _SWEEPS)
        previous, variance = variance, dot(coef, project(hessian, coef))
        if not variance > _EXACT_FIT * hessian[0, 0]:
            return np.empty(0)
        if settled and abs(variance - previous) < 1e-6 * variance:
            break
    return combine(coef, design) * weights / np.sqrt(variance)


@compiled
def _violators_nearby(pilot: Pilot, working: np.ndarray, pull: np.ndarray) -> np.ndarray:
    side = len(pilot.data)
    found, excess = np.full(_ADDED_AT_ONCE, -1), np.full(_ADDED_AT_ONCE, _SLACK)
    _scan(pilot, union(working // side, working % side), 0, pull, working, found, excess)
    return found[found >= 0]


@compiled
def _violators_anywhere(pilot: Pilot, working: np.ndarray, pull: np.ndarray) -> np.ndarray:
    side = len(pilot.data)
    found, excess = np.full(_ADDED_AT_ONCE, -1), np.full(_ADDED_AT_ONCE, _SLACK)
    for first in range(0, side, _STRIP):
        _scan(pilot, np.arange(first, min(first + _STRIP, side)), first, pull, working, found, excess)
    return found[found >= 0]


@compiled
def _scan(
    pilot: Pilot,
    nodes: np.ndarray,
    first: int,
    pull: np.ndarray,
    working: np.ndarray,
    found: np.ndarray,
    excess: np.ndarray,
) -> None:
    """Keeps in `found` the worst violators among the products of `nodes` with the rows from `first` on."""
    data = pilot.weighted_data
    scaled = np.empty((len(nodes), len(pull)), np.float32)
    for place in range(len(nodes)):
        source = data[nodes[place]]
        for i in range(len(pull)):
            scaled[place, i] = source[i] * pull[i]
    gradient = np.dot(scaled, data[first:].T)
    for place in range(len(nodes)):
        a = nodes[place]
        slopes, limits = gradient[place], pilot.penalty[a, first:]
        for offset in range(len(slopes)):
            if abs(slopes[offset]) > limits[offset]:
                b, ratio, mildest = first + offset, abs(slopes[offset]) / limits[offset], excess.argmin()
                number = min(a, b) * len(data) + max(a, b)
                if ratio > excess[mildest] and position(working, number) < 0 and position(found, number) < 0:
                    found[mildest], excess[mildest] = number, ratio


@compiled
def with_triangles(pilot: Pilot, support: np.ndarray) -> np.ndarray:
    """For the edge (a, b) that leads `support`, adds (b, c) for each (a, c) in it, and the reverse.

    The third side of a triangle is correlated with the edge once the second is held fixed, often too
    weakly for the lasso and yet enough to bias the estimate by a standard error if it changed.
    """
    side = len(pilot.data)
    a, b = support[0] // side, support[0] % side
    sides = support.copy()
    for place in range(1, len(support)):
        first, second = support[place] // side, support[place] % side
        for shared, c in ((first, second), (second, first)):
            other = a + b - shared
            if shared in (a, b) and np.isfinite(pilot.penalty[other, c]):
                sides[place] = min(other, c) * side + max(other, c)
    return union(support, sides)
