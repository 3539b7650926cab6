"""How each group's regressions depart from the common ones, learned on training samples.

A row can depart in three ways, tried in turn: a few coefficients change plainly (an LP), some change
faintly (empirical Bayes), or many change a little (least squares). Where nothing departs, all groups keep
the same row, and its errors cancel in their difference.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from dask_diffhub.estimators.default.tuning import Tuning
from dask_diffhub.solvers import least_squares
from dask_diffhub.solvers.gram import DenseGram, GeneGram, SampleGram
from dask_diffhub.solvers.lp import dantzig
from dask_diffhub.solvers.supports import Supports, spread_rows, times, unit_rows

# In a small panel the calls cost more than the arithmetic, so folds are fitted together as long as their
# arrays have at most this many entries.
_ENTRIES_AT_ONCE = 2**17


class CommonFit:
    """One group's data (genes × samples), seen through the common rows of some genes."""

    def __init__(self, data: np.ndarray, common: csr_array, genes: np.ndarray, sample_weight: float) -> None:
        self.data, self.genes = data, genes
        # How much of an independent sample each sample counts for.
        self.sample_weight = sample_weight
        self.support = abs(unit_rows(genes, len(data)) - common)
        self.residuals = times(common, data)
        self.products = self.residuals @ data.T
        self.squared_data, self.squared_residuals = data**2, self.residuals**2

    def training_sizes(self, held_out: np.ndarray) -> np.ndarray:
        """In independent samples. `held_out` is folds × samples, here and below."""
        return (~held_out).sum(1) * self.sample_weight

    def gradients(self, held_out: np.ndarray) -> np.ndarray:
        """S v for each fold and common row v: zero off the diagonal if v is this group's own regression."""
        gradients = np.empty((len(held_out), *self.products.shape))
        for gradient, held in zip(gradients, held_out, strict=True):
            np.matmul(self.residuals.compress(held, 1), self.data.compress(held, 1).T, out=gradient)
            np.subtract(self.products, gradient, out=gradient)
            gradient /= np.count_nonzero(~held)
        return gradients

    @cached_property
    def _sums_of_products(self) -> np.ndarray:
        return self.data @ self.data.T

    def moments_and_inverse(self, held: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """Of one fold's training samples, if they are enough for least squares on all genes."""
        count = np.count_nonzero(~held)
        if not least_squares.is_affordable(len(self.data), count * self.sample_weight):
            return None
        held_data = self.data.compress(held, 1)
        moments = (self._sums_of_products - held_data @ held_data.T) / count
        return None if (inverse := least_squares.inverse(moments)) is None else (moments, inverse)


class _Remainder:
    """What is left to explain in one group, after the departure found so far.

    Its tables have a row for each fold and gene, fold after fold.
    """

    def __init__(
        self,
        group: CommonFit,
        held_out: np.ndarray,
        moments: np.ndarray | None,
        gradient: np.ndarray,
        contrast: np.ndarray,
        all_sizes: np.ndarray,
    ) -> None:
        """`all_sizes` counts each fold's training samples in all groups."""
        self.group, (folds, genes, d) = group, gradient.shape
        self.fold, self.genes = np.repeat(np.arange(folds), genes), np.tile(group.genes, folds)
        self.weights = ~held_out / (~held_out).sum(1, keepdims=True)
        self.n = group.training_sizes(held_out)[self.fold]
        # The share of the gradient's variance that is left in the contrast.
        self.share = 1 - self.n / all_sizes[self.fold]
        self.gram: GeneGram = (
            SampleGram(group.data, self.weights, self.fold)
            if moments is None
            else DenseGram(moments.reshape(-1, d), self.fold)
        )
        # The contrast is the gradient less that of all groups together.
        self.gradient, self.contrast = gradient.reshape(-1, d), contrast.reshape(-1, d)
        self.departure = csr_array(self.gradient.shape)
        # The mean squared residual of the training samples.
        self.variance = (self.weights @ group.squared_residuals.T).ravel()

    def by_fold(self, table: np.ndarray) -> np.ndarray:
        return table.reshape(len(self.weights), len(self.group.genes), -1)

    def take(self, rows: np.ndarray, step: csr_array) -> None:
        removed = self.gram.of(rows).times(step)
        self.contrast[rows] -= removed
        before = self.gradient[rows]
        self.gradient[rows] = after = before - removed
        self.variance[rows] -= step.multiply(before + after).sum(1)
        self.departure = self.departure + spread_rows(step, rows, len(self.contrast))


@dataclass(frozen=True)
class Departures:
    """What to take off the common rows in one group, for some of the folds."""

    group: int
    held_out: np.ndarray
    # A row for each fold and gene, fold after fold.
    rows: csr_array


def departures(
    groups: Sequence[CommonFit], held_out: Sequence[np.ndarray], tuning: Tuning
) -> Iterator[Departures]:
    """Those of every group and fold. `held_out` has each group's folds × samples."""
    size = len(groups[0].genes) * max(max(group.data.shape) for group in groups)
    step = max(1, _ENTRIES_AT_ONCE // size)
    for start in range(0, len(held_out[0]), step):
        held = [own[start : start + step] for own in held_out]
        gradients = list(map(CommonFit.gradients, groups, held))
        sizes = np.array(list(map(CommonFit.training_sizes, groups, held)))
        for number, contrast in enumerate(_contrasts(gradients, sizes)):
            tables = gradients[number], contrast, sizes.sum(0)
            for folds, rows in _in_one_group(groups[number], held[number], tables, tuning):
                yield Departures(number, held[number][folds], rows)


def _contrasts(gradients: list[np.ndarray], sizes: np.ndarray) -> list[np.ndarray]:
    shares = (sizes / sizes.sum(0))[:, :, None, None]
    pooled = shares[0] * gradients[0]
    for share, gradient in zip(shares[1:], gradients[1:], strict=True):
        pooled += share * gradient
    return [gradient - pooled for gradient in gradients]


def _in_one_group(
    group: CommonFit, held_out: np.ndarray, tables: tuple[np.ndarray, ...], tuning: Tuning
) -> Iterator[tuple[np.ndarray, csr_array]]:
    """First the folds that allow least squares on all genes, and then the others. Uses up the `tables`."""
    inverted = list(map(group.moments_and_inverse, held_out))
    is_dense = np.array([each is not None for each in inverted])
    for folds in (is_dense, ~is_dense):
        if not folds.any():
            continue
        own = tables if folds.all() else [table[folds] for table in tables]
        if folds is is_dense:
            moments, precisions = map(np.array, zip(*filter(None, inverted), strict=True))
            rest = _Remainder(group, held_out[folds], moments, *own)
            _sparse_departure(rest, tuning.departure_threshold)
            _empirical_bayes_departure(rest, precisions, tuning.spread_of_changes)
            yield folds, _least_squares_on_all(rest, precisions, tuning.least_squares_margin)
        else:
            rest = _Remainder(group, held_out[folds], None, *own)
            _sparse_departure(rest, tuning.departure_threshold)
            yield folds, _least_squares_on_support(rest, tuning.least_squares_margin)


def _sparse_departure(rest: _Remainder, threshold: float) -> None:
    """min ‖δ‖₁ s.t. |S δ − contrast| ≤ width · sd, each entry with its own sd, refitted on its support."""
    group = rest.group
    width = threshold * np.sqrt(np.log(len(group.data)) * rest.share / rest.n)
    residual_sd = np.sqrt(rest.variance)
    gene_sd = np.sqrt(rest.weights @ group.squared_data.T)
    # The Gaussian sd is a floor, so this cheap look finds every row that can be other than zero.
    scaled = np.abs(rest.contrast)
    rest.by_fold(scaled)[...] *= 1 / np.maximum(gene_sd, 1e-12)[:, None]
    scaled[np.arange(len(scaled)), rest.genes] = 0
    rows = np.flatnonzero(scaled.max(1) > width * residual_sd)
    gradient, fold = rest.gradient[rows], rest.fold[rows]
    squared_residuals = group.squared_residuals[rows % len(group.genes)]
    sandwich = (squared_residuals * rest.weights[fold]) @ group.squared_data.T - gradient**2
    gaussian = (residual_sd[rows, None] * gene_sd[fold]) ** 2
    tolerance = width[rows, None] * np.sqrt(np.maximum(sandwich, gaussian))
    tolerance[np.arange(len(rows)), rest.genes[rows]] = np.inf
    target = _shared(rest.contrast[rows], gradient)
    if (departs := (np.abs(target) > tolerance).any(1)).any():
        rows, gram = rows[departs], rest.gram.of(rows[departs])
        supports = Supports(gram, dantzig(gram, target[departs], tolerance[departs], rest.n[rows] / 4).rows)
        refitted = supports.solve(supports.gather(gradient[departs]), supports.used)
        rest.take(rows, supports.with_values(refitted))


def _shared(contrast: np.ndarray, misfit: np.ndarray) -> np.ndarray:
    """Only what is both a difference between the groups and a misfit in this one is worth removing.

    That is the median of the two and zero, which NumPy finds faster this way than by clipping.
    """
    return np.maximum(np.minimum(contrast, misfit), np.minimum(np.maximum(contrast, misfit), 0))


def _steps(rest: _Remainder, precisions: np.ndarray, gradient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    change, gain = least_squares.step(precisions, rest.group.genes, rest.by_fold(gradient))
    return change.reshape(gradient.shape), gain.ravel()


def _empirical_bayes_departure(rest: _Remainder, precisions: np.ndarray, least_spread: float) -> None:
    """Posterior means, if a share of a row's coefficients changed. The row's mean t² says what share."""
    d, contrast = precisions.shape[1], _steps(rest, precisions, rest.contrast)[0]
    diagonals = np.diagonal(precisions, axis1=1, axis2=2)
    own = diagonals[rest.fold, rest.genes, None]
    variance = np.maximum(diagonals[rest.fold] - precisions[rest.fold, rest.genes] ** 2 / own, 1e-6) / own
    t_squared = contrast**2 / variance * ((rest.n - d) / rest.share)[:, None]
    signal = t_squared.sum(1) / (d - 1) - 1 - np.sqrt(2 / (d - 1))
    if not len(rows := np.flatnonzero(signal > 0)):
        return
    spread = np.maximum(signal[rows, None], least_spread)
    changed, kept = signal[rows, None] / spread, spread / (1 + spread)
    odds_against = (1 / changed - 1) * np.sqrt(1 + spread) * np.exp(-kept * t_squared[rows] / 2)
    misfit = _steps(rest, precisions, rest.gradient)[0][rows]
    rest.take(rows, csr_array(kept / (1 + odds_against) * _shared(contrast[rows], misfit)))


def _least_squares_on_support(rest: _Remainder, margin: float) -> csr_array:
    """Moves on towards the group's own least squares on the genes that a row uses, if they are few."""
    used = rest.group.support[np.arange(len(rest.genes)) % len(rest.group.genes)] + abs(rest.departure)
    counts = np.diff(used.indptr)
    used.data[np.repeat(counts >= rest.n / 2, counts)] = 0
    used.eliminate_zeros()
    supports = Supports(rest.gram, used)
    sizes = np.maximum(supports.used.sum(1), 1)
    sides = np.stack([supports.gather(rest.gradient), supports.gather(rest.contrast)], -1)
    changes = np.linalg.solve(supports.restricted(supports.used), sides)
    gains = (changes * sides).sum(1)
    weight = _weight(gains.min(1), rest.variance - gains[:, 0], sizes, rest, margin)
    return rest.departure + supports.with_values(weight[:, None] * changes[:, :, 0])


def _least_squares_on_all(rest: _Remainder, precisions: np.ndarray, margin: float) -> csr_array:
    """Moves on towards the group's own least squares on all genes."""
    data, d = rest.group.data, precisions.shape[1]
    change, misfit = _steps(rest, precisions, rest.gradient)
    gain = np.minimum(misfit, _steps(rest, precisions, rest.contrast)[1])
    variance = 1 / precisions[rest.fold, rest.genes, rest.genes]
    if not len(rows := np.flatnonzero(_weight(gain, variance, d - 1, rest, margin))):
        return rest.departure
    # With heavy tails the samples of high leverage have the large residuals, and chance gains more.
    whitened, fold = precisions @ data, rest.fold[rows]
    own = whitened[fold, rest.genes[rows]] ** 2 * variance[rows, None]
    leverage = (np.einsum("fjs,js->fs", whitened, data)[fold] - own) / (d - 1)
    variance[rows] *= np.maximum(np.vecdot(own * leverage, rest.weights[fold]), 1)
    weight = _weight(gain, variance, d - 1, rest, margin)
    return csr_array(rest.departure.toarray() + weight[:, None] * change) if weight.any() else rest.departure


def _weight(
    gain: np.ndarray, variance: np.ndarray, size: np.ndarray | int, rest: _Remainder, margin: float
) -> np.ndarray:
    """How much to take of a least-squares step in `size` coefficients that leaves this residual variance.

    It rises smoothly from 0, so that seeds matter little, but is soon near 1, so that little bias is left.
    """
    chance = variance * size * rest.share / (rest.n - size - 1)
    return 1 - (1 - least_squares.share_of_signal(gain, chance * (1 + margin * np.sqrt(2 / size)))) ** 2
