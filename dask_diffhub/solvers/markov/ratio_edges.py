"""Steps 3 and 4 of SparKLIE: the estimates and scores of a batch of edges."""

import numpy as np

from dask_diffhub.solvers.compiling import compiled
from dask_diffhub.solvers.markov.glm import (
    KLIEP,
    combine,
    dot,
    evaluate,
    gram,
    invert,
    minimize,
)
from dask_diffhub.solvers.markov.inverse_rows import row_support, with_triangles
from dask_diffhub.solvers.markov.terms import Pilot, effective_size, padded, position, statistics, union


@compiled
def estimate_edges(
    pilot: Pilot, edges: np.ndarray, select: bool, refit: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each edge's coefficient (NaN if none is finite), second variance, effective sample size and scores.

    With `select`, the estimate adjusts for the support of the edge's inverse-Hessian row. With `refit`
    it minimizes the loss on that and the pilot's support; without, it takes one step from the pilot.
    """
    samples = len(pilot.response)
    estimate, variance, size = np.empty(len(edges)), np.empty(len(edges)), np.empty(len(edges))
    scores = np.empty((len(edges), samples), np.float32)
    for index, edge in enumerate(edges):
        adjusted_for = with_triangles(pilot, row_support(pilot, edge)) if select else np.full(1, edge)
        terms = union(pilot.support if refit else pilot.support[:1], adjusted_for)
        design, place = statistics(pilot.data, terms, samples), position(terms, edge)
        if refit:
            start = padded(pilot.coef, len(terms))
            coef = minimize(pilot.loss, design, pilot.response, np.zeros(len(terms)), start)
            eta, current = combine(coef, design), coef[place]
        else:
            selected = position(pilot.support, edge)
            eta, current = pilot.eta, pilot.coef[selected] if selected >= 0 else 0.0
        _, residual, curvature = evaluate(pilot.loss, eta, pilot.response)
        inverse_row = invert(gram(design, curvature))[place]
        direction = combine(inverse_row, design)
        estimate[index] = current + dot(direction, residual)
        size[index] = effective_size(curvature)
        variance[index] = inverse_row[place]
        if pilot.loss == KLIEP:
            variance[index] = _one_sided_variance(direction, eta, len(curvature))
        for i in range(samples):
            scores[index, i] = direction[i] * residual[i]
    return estimate, variance, size, scores


@compiled
def _one_sided_variance(direction: np.ndarray, eta: np.ndarray, n_x: int) -> float:
    """The larger of the estimate's variances from X's samples alone and Y's alone, by E_X[r f] = E_Y[f].

    Y's samples show heavy weights that are too rare to have been drawn in X, and X's show values
    that are too rare to have been drawn in Y.
    """
    mean_y, from_x, from_y = direction[n_x:].mean(), 0.0, 0.0
    for i in range(len(eta)):
        ratio = np.exp(eta[i])
        if i < n_x:
            from_x += direction[i] ** 2 * (1 + ratio) * ratio
        else:
            from_y += (direction[i] - mean_y) ** 2 * (1 + ratio)
    return max(from_x, from_y)
