"""How each group's regressions depart from the common ones, learned on training samples.

A row can depart in three ways, tried in turn: a few coefficients change plainly (an LP), some change
faintly (empirical Bayes), or many change a little (least squares). Where nothing departs, both groups keep
the same row, and its errors cancel in their difference.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from dask_diffhub.estimators.default.tuning import Tuning
from dask_diffhub.solvers import least_squares
from dask_diffhub.solvers.gram import DenseGram, GeneGram, SampleGram
from dask_diffhub.solvers.lp import dantzig
from dask_diffhub.solvers.supports import Supports, spread_rows, unit_rows


class CommonFit:
    """One group's data (genes × samples), seen through the common rows of some genes."""

    def __init__(self, data: np.ndarray, common: csr_array, genes: np.ndarray, sample_weight: float) -> None:
        self.data, self.genes = data, genes
        # How much of an independent sample each sample counts for.
        self.sample_weight = sample_weight
        self.support = abs(unit_rows(genes, len(data)) - common)
        self.residuals = common @ data
        self.products = self.residuals @ data.T
        self.squared_data = data**2


class Training:
    """A group without its held-out samples."""

    def __init__(self, group: CommonFit, held_out: np.ndarray) -> None:
        self.group, self.held_out = group, held_out
        count = group.data.shape[1] - len(held_out)
        self.n = count * group.sample_weight
        self.weights = np.full(group.data.shape[1], 1 / count)
        self.weights[held_out] = 0
        # S v for each common row v: zero off the diagonal if v is this group's own regression.
        self.gradient = group.products - group.residuals[:, held_out] @ group.data.take(held_out, 1).T
        self.gradient /= count
        self.is_dense = least_squares.is_affordable(len(group.data), self.n)

    @cached_property
    def moments(self) -> np.ndarray:
        return (self.group.data * self.weights) @ self.group.data.T

    @cached_property
    def gram(self) -> GeneGram:
        return DenseGram(self.moments) if self.is_dense else SampleGram(self.group.data, self.weights)


@dataclass
class _Remainder:
    """What is left to explain in one group, after the departure found so far."""

    training: Training
    # The share of the gradient's variance that is left in the contrast.
    share: float
    # The gradient less that of both groups together.
    contrast: np.ndarray
    gradient: np.ndarray
    residuals: np.ndarray
    departure: csr_array

    def take(self, rows: np.ndarray, step: csr_array) -> None:
        removed = self.training.gram.times(step)
        self.contrast[rows] -= removed
        self.gradient[rows] -= removed
        self.residuals[rows] -= step @ self.training.group.data
        self.departure = self.departure + spread_rows(step, rows, len(self.contrast))


def departures(first: Training, second: Training, tuning: Tuning) -> list[csr_array]:
    """What to take off the common rows in each group. Uses up the gradients of both."""
    difference, found = first.gradient - second.gradient, []
    for own, other, sign in ((first, second, 1), (second, first, -1)):
        share = other.n / (first.n + second.n)
        residuals, nothing = own.group.residuals.copy(), csr_array(difference.shape)
        rest = _Remainder(own, share, sign * share * difference, own.gradient, residuals, nothing)
        _sparse_departure(rest, tuning.departure_threshold)
        precision = least_squares.inverse(own.moments) if own.is_dense else None
        if precision is not None:
            _empirical_bayes_departure(rest, precision, tuning.spread_of_changes)
            found.append(_least_squares_on_all(rest, precision, tuning.least_squares_margin))
        else:
            found.append(_least_squares_on_support(rest, tuning.least_squares_margin))
    return found


def _sparse_departure(rest: _Remainder, threshold: float) -> None:
    """min ‖δ‖₁ s.t. |S δ − contrast| ≤ width · sd, each entry with its own sd, refitted on its support."""
    training = rest.training
    group, weights = training.group, training.weights
    width = threshold * np.sqrt(np.log(len(group.data)) * rest.share / training.n)
    residual_sd, gene_sd = np.sqrt(rest.residuals**2 @ weights), np.sqrt(group.squared_data @ weights)
    # The Gaussian sd is a floor, so this cheap look finds every row that can be other than zero.
    scaled = np.abs(rest.contrast)
    scaled *= 1 / np.maximum(gene_sd, 1e-12)
    scaled[np.arange(len(scaled)), group.genes] = 0
    rows = np.flatnonzero(scaled.max(1) > width * residual_sd)
    gradient = rest.gradient[rows]
    sandwich = (rest.residuals[rows] ** 2 * weights) @ group.squared_data.T - gradient**2
    tolerance = width * np.sqrt(np.maximum(sandwich, np.outer(residual_sd[rows], gene_sd) ** 2))
    tolerance[np.arange(len(rows)), group.genes[rows]] = np.inf
    target = _shared(rest.contrast[rows], gradient)
    if (np.abs(target) > tolerance).any():
        supports = Supports(training.gram, dantzig(training.gram, target, tolerance, training.n / 4).rows)
        rest.take(rows, supports.with_values(supports.solve(supports.gather(gradient), supports.used)))


def _shared(contrast: np.ndarray, misfit: np.ndarray) -> np.ndarray:
    """Only what is both a difference between the groups and a misfit in this one is worth removing."""
    return np.clip(contrast, np.minimum(misfit, 0), np.maximum(misfit, 0))


def _empirical_bayes_departure(rest: _Remainder, precision: np.ndarray, least_spread: float) -> None:
    """Posterior means, if a share of a row's coefficients changed. The row's mean t² says what share."""
    genes, d = rest.training.group.genes, len(precision)
    contrast = least_squares.step(precision, genes, rest.contrast)[0]
    own = precision[genes, genes][:, None]
    variance = np.maximum(np.diag(precision) - precision[genes] ** 2 / own, 1e-6) / own
    t_squared = contrast**2 / variance * (rest.training.n - d) / rest.share
    signal = t_squared.sum(1) / (d - 1) - 1 - np.sqrt(2 / (d - 1))
    if not len(rows := np.flatnonzero(signal > 0)):
        return
    spread = np.maximum(signal[rows, None], least_spread)
    changed, kept = signal[rows, None] / spread, spread / (1 + spread)
    odds_against = (1 / changed - 1) * np.sqrt(1 + spread) * np.exp(-kept * t_squared[rows] / 2)
    misfit = least_squares.step(precision, genes[rows], rest.gradient[rows])[0]
    rest.take(rows, csr_array(kept / (1 + odds_against) * _shared(contrast[rows], misfit)))


def _least_squares_on_support(rest: _Remainder, margin: float) -> csr_array:
    """Moves on towards the group's own least squares on the genes that a row uses, if they are few."""
    training = rest.training
    used = training.group.support + abs(rest.departure)
    counts = np.diff(used.indptr)
    used.data[np.repeat(counts >= training.n / 2, counts)] = 0
    used.eliminate_zeros()
    supports = Supports(training.gram, used)
    sizes = np.maximum(supports.used.sum(1), 1)
    sides = np.stack([supports.gather(rest.gradient), supports.gather(rest.contrast)], -1)
    changes = np.linalg.solve(supports.restricted(supports.used), sides)
    gains = (changes * sides).sum(1)
    variance = rest.residuals**2 @ training.weights - gains[:, 0]
    weight = _weight(gains.min(1), variance, sizes, rest, margin)
    return rest.departure + supports.with_values(weight[:, None] * changes[:, :, 0])


def _least_squares_on_all(rest: _Remainder, precision: np.ndarray, margin: float) -> csr_array:
    """Moves on towards the group's own least squares on all genes."""
    training = rest.training
    data, genes, weights, d = training.group.data, training.group.genes, training.weights, len(precision)
    change, misfit = least_squares.step(precision, genes, rest.gradient)
    gain = np.minimum(misfit, least_squares.step(precision, genes, rest.contrast)[1])
    # With heavy tails the samples of high leverage have the large residuals, and chance gains more.
    whitened, diagonal = precision @ data, precision[genes, genes][:, None]
    own = whitened[genes] ** 2 / diagonal
    leverage = ((whitened * data).sum(0) - own) / (d - 1)
    variance = np.maximum((own * leverage) @ weights, own @ weights) / diagonal[:, 0]
    weight = _weight(gain, variance, d - 1, rest, margin)
    return csr_array(rest.departure.toarray() + weight[:, None] * change) if weight.any() else rest.departure


def _weight(
    gain: np.ndarray, variance: np.ndarray, size: np.ndarray | int, rest: _Remainder, margin: float
) -> np.ndarray:
    """How much to take of a least-squares step in `size` coefficients that leaves this residual variance.

    It rises smoothly from 0, so that seeds matter little, but is soon near 1, so that little bias is left.
    """
    chance = variance * size * rest.share / (rest.training.n - size - 1)
    return 1 - (1 - least_squares.share_of_signal(gain, chance * (1 + margin * np.sqrt(2 / size)))) ** 2
