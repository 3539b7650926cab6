"""Logistic regressions of each ±1 feature on the others, and their debiased coefficients.

`spins` holds one group as int8, with features in rows. A coefficient is twice the Ising coupling.
"""

from typing import NamedTuple

import numpy as np

from dask_diffhub.solvers.compiling import compiled
from dask_diffhub.solvers.markov.glm import (
    LOGISTIC,
    combine,
    dot,
    evaluate,
    gram,
    invert,
    largest,
    minimize,
    project,
)

# Lets a regression hold two neighbours that are equal within one group. It moves nothing else.
_RIDGE = 1e-8
_ADDED_AT_ONCE = 10
_FIRTH_STEPS = 500


class NodeFits(NamedTuple):
    """The refitted regressions of some nodes in one group."""

    # nodes × most neighbours, padded with −1, and the coefficients in the same places.
    neighbours: np.ndarray
    coef: np.ndarray
    # nodes × samples.
    residual: np.ndarray
    curvature: np.ndarray


def select_neighbours(spins: np.ndarray, nodes: np.ndarray) -> list[np.ndarray]:
    """The support of each node's lasso, at √(2 log m / n) on the standardized scale."""
    m, n = spins.shape
    centred = (spins - spins.mean(axis=1, keepdims=True)).astype(np.float32)
    spread = centred.std(axis=1, dtype=np.float64)
    penalty = np.sqrt(2 * np.log(m) * n) * spread / 2
    return [_lasso_support(spins, centred, node, penalty * spread[node]) for node in nodes]


def _lasso_support(spins: np.ndarray, centred: np.ndarray, node: int, penalty: np.ndarray) -> np.ndarray:
    response = (spins[node] > 0).astype(float)
    share = response.mean()
    working, coef, residual = np.empty(0, int), np.array([np.log(share / (1 - share))]), response - share
    while True:
        excess = np.abs(centred @ residual.astype(np.float32)) / penalty
        excess[working] = excess[node] = 0
        violators = np.flatnonzero(excess > 1)
        if not len(violators):
            return working[coef[1:] != 0]
        worst = violators[np.argsort(-excess[violators], kind="stable")[:_ADDED_AT_ONCE]]
        working = np.concatenate([working, worst])
        design = np.concatenate([np.ones((1, len(response))), centred[working]])
        start = np.concatenate([coef, np.zeros(len(worst))])
        coef = minimize(LOGISTIC, design, response, np.concatenate([[0], penalty[working]]), start)
        if np.isnan(coef[0]):
            # Too many neighbours cost power, never validity.
            return working
        residual = evaluate(LOGISTIC, combine(coef, design), response)[1]


@compiled
def _design(spins: np.ndarray, features: np.ndarray) -> np.ndarray:
    design = np.ones((len(features) + 1, spins.shape[1]))
    for term in range(len(features)):
        source, row = spins[features[term]], design[term + 1]
        for i in range(len(row)):
            row[i] = source[i]
    return design


@compiled
def _inverse_information(design: np.ndarray, weights: np.ndarray) -> np.ndarray:
    information = gram(design, weights)
    for term in range(len(design)):
        information[term, term] *= 1 + _RIDGE
    return invert(information)


@compiled
def refit(spins: np.ndarray, node: int, neighbours: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Firth's logistic regression: coefficients, adjusted residuals and curvatures. NaN if it fails.

    Plain maximum likelihood is biased by a term in 1/n, which would not cancel between groups of
    unequal size, and one neighbour that separates the node would spoil all of its pairs.
    """
    design = _design(spins, neighbours)
    response = (spins[node] + 1) / 2
    coef = np.zeros(len(design))
    for _ in range(_FIRTH_STEPS):
        _, residual, curvature = evaluate(LOGISTIC, combine(coef, design), response)
        inverse = _inverse_information(design, curvature)
        leverage = np.zeros(len(response))
        for term in range(len(design)):
            solved = combine(inverse[term], design)
            for i in range(len(response)):
                leverage[i] += curvature[i] * solved[i] * design[term, i]
        residual += leverage * (0.5 - response + residual)
        step = project(_inverse_information(design, curvature * (1 + leverage)), project(design, residual))
        reach = largest(combine(step, design))
        if reach < 1e-5:
            return coef[1:], residual, curvature
        coef += step * min(1.0, 2 / reach)
    return coef[1:], residual * np.nan, curvature


@compiled
def debias(
    spins: np.ndarray, nodes: NodeFits, others: np.ndarray, at: np.ndarray, pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pair (node, other), the coupling from the node's regression, by one Newton step.

    The step adjusts for the neighbours of both, so a neighbour that one lasso missed does no harm.
    `others` has the neighbours of the other nodes, and `at` the pairs' rows in `nodes` and `others`.
    Returns the couplings, their variances under the model, and each sample's term in their errors.
    """
    count = pairs.shape[1]
    coupling, variance = np.zeros(count), np.empty(count)
    scores = np.empty((count, spins.shape[1]), np.float32)
    features = np.empty(1 + nodes.neighbours.shape[1] + others.shape[1], np.int64)
    for pair in range(count):
        node, other, row = pairs[0, pair], pairs[1, pair], at[0, pair]
        features[0] = other
        size = _extend(features, 1, nodes.neighbours[row], node)
        size = _extend(features, size, others[at[1, pair]], node)
        design = _design(spins, features[:size])
        inverse_row = _inverse_information(design, nodes.curvature[row])[1]
        direction, residual = combine(inverse_row, design), nodes.residual[row]
        for place in range(nodes.neighbours.shape[1]):
            if nodes.neighbours[row, place] == other:
                coupling[pair] = nodes.coef[row, place] / 2
        coupling[pair] += dot(direction, residual) / 2
        variance[pair] = inverse_row[1] / 4
        for i in range(len(residual)):
            scores[pair, i] = direction[i] * residual[i] / 2
    return coupling, variance, scores


@compiled
def _extend(features: np.ndarray, size: int, more: np.ndarray, response: int) -> int:
    for feature in more:
        new = feature >= 0 and feature != response
        for place in range(size):
            new = new and features[place] != feature
        if new:
            features[size] = feature
            size += 1
    return size


@compiled
def rarest_cell(spins: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The smallest count in each pair's 2 × 2 table."""
    n = spins.shape[1]
    counts = np.empty(pairs.shape[1], np.int64)
    for pair in range(len(counts)):
        first, second = spins[pairs[0, pair]], spins[pairs[1, pair]]
        a = b = ab = 0
        for i in range(n):
            a += first[i]
            b += second[i]
            ab += first[i] * second[i]
        counts[pair] = min(n + ab - abs(a + b), n - ab - abs(a - b)) // 4
    return counts
