"""The default estimator: common regressions from all samples, and departures from them by repeated splits.

The common rows never see the group labels, so under "no change" the estimate has mean zero however
poor they are. Only the departures use the labels, and they are learned on other samples than they
are applied to. docs/methods.md has the reasoning.
"""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from dask_diffhub.compute.tasks import Tasks
from dask_diffhub.errors import InputError
from dask_diffhub.estimators.base import LARGE_GENES, Estimator, Fit, FitSummary, Problem
from dask_diffhub.estimators.citations import ZHOU_TAN_LU
from dask_diffhub.estimators.default.changes import REASONS, residual_fit
from dask_diffhub.estimators.default.common_rows import common_rows, default_tolerance
from dask_diffhub.estimators.default.departures import CommonFit, Training, departures
from dask_diffhub.estimators.default.rows import FittedBatch, Rows, gene_batches
from dask_diffhub.estimators.default.tuning import Tuning
from dask_diffhub.groups import Group
from dask_diffhub.inference.scores import block_membership
from dask_diffhub.targets import PARTIAL_CORRELATION, PRECISION

# A residual variance below this share of the gene's variance is rounding error.
_EXPLAINED = 1e-10


@dataclass(frozen=True)
class Repeated(Estimator):
    constants: Tuning = Tuning()  # noqa: RUF009 (it is frozen)

    name = "repeated"
    description = "a debiased estimator over repeated sample splits, which builds on Zhou, Tan and Lu"
    citations = (ZHOU_TAN_LU,)
    targets = (PRECISION, PARTIAL_CORRELATION)
    options = ("lam", "lam_v", "repeats")
    reasons = REASONS

    @property
    def tuning(self) -> dict[str, Any]:
        return asdict(self.constants)

    def check(self, problem: Problem) -> None:
        if "cv" in (problem.settings.lam, problem.settings.lam_v):
            raise InputError(
                "lam='cv' and lam_v='cv' are for the methods split, crossfit and naive. The method "
                "'repeated' already adapts each gene's penalty to the data; leave them out, or give numbers."
            )

    def fit(self, problem: Problem, tasks: Tasks) -> Fit:
        settings, tuning = problem.settings, self.constants
        samples = _Samples.of(problem, tuning)
        n = samples.effective_size
        lam_v = float(settings.lam_v or default_tolerance(problem.d, n, tuning))
        if settings.lam:
            threshold = float(settings.lam) / np.sqrt(np.log(problem.d) / (n / 4))
            tuning = replace(tuning, departure_threshold=threshold)
        shared, batches = tasks.share("samples", samples), gene_batches(problem)
        fitted = [
            tasks.add(f"rows-{genes[0]}", _fit_rows, shared, genes, lam_v, tuning, large=True)
            for genes in batches
        ]
        summary = FitSummary({"repeats": len(samples.folds), "folds": tuning.folds, "lam_v": lam_v})
        return residual_fit(problem, batches, fitted, summary, guards=tuning)


@dataclass(frozen=True)
class _Samples:
    """What every task of the fit reads. On many workers it is most of what a run moves."""

    # Each group's genes × samples, and the unit in which each gene is given there.
    groups: list[np.ndarray]
    scales: list[np.ndarray]
    # How much of an independent sample a sample of each group counts for.
    sample_weights: list[float]
    # The fold of each sample in each repeat.
    folds: np.ndarray

    @classmethod
    def of(cls, problem: Problem, tuning: Tuning) -> "_Samples":
        settings, values = problem.settings, [group.values for group in problem.groups]
        scales = _scales(values, not problem.target.depends_on_scale, tuning.plain_scale_ratio)
        kept = np.float64 if problem.d <= LARGE_GENES else np.float32
        return cls(
            [
                np.divide(own.T, scale[:, None], out=np.empty(own.T.shape, kept))
                for own, scale in zip(values, scales, strict=True)
            ],
            scales,
            list(map(_sample_weight, problem.groups, problem.blocks_by_group)),
            folds(
                settings.seed, settings.repeats or tuning.repeats, tuning.folds, problem.sizes, problem.blocks
            ),
        )

    @property
    def effective_size(self) -> float:
        return sum(w * group.shape[1] for w, group in zip(self.sample_weights, self.groups, strict=True))


def folds(
    seed: int, repeats: int, count: int, sizes: tuple[int, int], blocks: np.ndarray | None
) -> np.ndarray:
    """Repeats × samples. A block stays whole, and each group is spread evenly over the `count` folds."""
    blocks = np.arange(sum(sizes)) if blocks is None else blocks
    numbers = np.arange(blocks.max() + 1)
    # Tells the blocks of the first group, those of both and those of the second apart.
    kind = np.isin(numbers, blocks[sizes[0] :]) * 2 - np.isin(numbers, blocks[: sizes[0]])
    assigned = np.empty((repeats, len(numbers)), np.int8)
    for repeat in range(repeats):
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(1, repeat)))
        assigned[repeat, np.lexsort((rng.random(len(numbers)), kind))] = numbers % count
    return assigned[:, blocks]


def _sample_weight(group: Group, blocks: np.ndarray | None) -> float:
    """How much of an independent sample a sample counts for in second moments."""
    free = 1 - (group.lost_freedom - 1) / group.n
    if blocks is None:
        return free
    squares = group.values**2 - (group.values**2).mean(0)
    within_blocks = ((block_membership(blocks).T @ squares) ** 2).sum(0)
    return free / max(1.0, float(np.mean(within_blocks / np.maximum((squares**2).sum(0), 1e-300))))


def _scales(groups: list[np.ndarray], separate: bool, plain_ratio: float) -> list[np.ndarray]:
    """Each gene's unit in each group: the pooled standard deviation, unless the two plainly differ."""
    squares = [values**2 for values in groups]
    variances = [own.mean(0) for own in squares]
    pooled = np.average(variances, axis=0, weights=list(map(len, groups)))
    noise = sum(np.maximum((s / v).var(0), 2) / len(s) for s, v in zip(squares, variances, strict=True))
    gap = np.abs(np.log(variances[0] / variances[1]))
    own = separate | (gap > np.maximum(2 * np.log(plain_ratio), 4 * np.sqrt(noise)))
    return [np.sqrt(np.where(own, variance, pooled)) for variance in variances]


def _fit_rows(samples: _Samples, genes: np.ndarray, lam_v: float, tuning: Tuning) -> FittedBatch:
    common = common_rows(np.hstack(samples.groups, dtype=float), genes, lam_v, samples.effective_size, tuning)
    groups = [
        CommonFit(np.asarray(values, float), common, genes, weight)
        for values, weight in zip(samples.groups, samples.sample_weights, strict=True)
    ]
    averages = [_Average(group, common) for group in groups]
    for assigned in samples.folds:
        by_group = np.split(assigned, [samples.groups[0].shape[1]])
        for fold in range(tuning.folds):
            first, second = map(Training, groups, (np.flatnonzero(own == fold) for own in by_group))
            found = departures(first, second, tuning)
            for average, training, departure in zip(averages, (first, second), found, strict=True):
                average.add(departure, training.held_out, 1 / len(samples.folds))
    rows, explained = zip(
        *(
            average.rows(genes, scale, tuning)
            for average, scale in zip(averages, samples.scales, strict=True)
        ),
        strict=True,
    )
    return FittedBatch(genes, np.any(explained, axis=0), list(rows))


class _Average:
    """One group's rows averaged over folds and repeats, and each sample's residuals when held out."""

    def __init__(self, group: CommonFit, common: csr_array) -> None:
        self._data, self._rows, self._held_out = group.data, common, group.residuals.copy()

    def add(self, departure: csr_array, samples: np.ndarray, weight: float) -> None:
        if departure.nnz:
            self._held_out[:, samples] -= weight * (departure @ self._data)[:, samples]
            self._rows = self._rows - departure * (weight * len(samples) / self._data.shape[1])

    def rows(self, genes: np.ndarray, scale: np.ndarray, tuning: Tuning) -> tuple[Rows, np.ndarray]:
        """Rows of V, scaled by the residual variance, and which genes have none left."""
        in_sample = self._rows @ self._data - self._held_out
        residuals = self._held_out + tuning.in_sample_share * in_sample
        variance = (residuals**2).mean(1)
        explained = variance < _EXPLAINED
        residuals[explained], variance[explained] = 1, 1
        factor = (1 / variance / scale[genes])[:, None]
        v = csr_array(self._rows.multiply(factor).multiply(1 / scale))
        for_variance = residuals + (tuning.in_sample_share_for_variance - tuning.in_sample_share) * in_sample
        return Rows.of(v, residuals * factor, for_variance * factor), explained
