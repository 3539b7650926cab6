"""The default estimator: common regressions from all samples, and departures from them by repeated splits.

The common rows never see the group labels, so relabelling the samples calibrates their statistic exactly,
however poor they are. Only the departures use the labels, and they are learned on other samples than they
are applied to. docs/methods.md has the reasoning.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from dask_diffhub.compute.tasks import Tasks
from dask_diffhub.errors import InputError
from dask_diffhub.estimators.base import Estimator, Fit, FitSummary, Problem
from dask_diffhub.estimators.batches import batches_of_tile, gene_batches
from dask_diffhub.estimators.citations import ZHOU_TAN_LU
from dask_diffhub.estimators.default.changes import REASONS, FittedGenes, connection_totals, estimate_tile
from dask_diffhub.estimators.default.common_rows import common_rows, default_tolerance
from dask_diffhub.estimators.default.departures import CommonFit, Departures, departures
from dask_diffhub.estimators.default.tuning import Tuning
from dask_diffhub.estimators.moments import formulas
from dask_diffhub.estimators.moments.design import Design
from dask_diffhub.estimators.moments.genes import PooledGenes, scaled
from dask_diffhub.groups import Group, robust_spread, scales
from dask_diffhub.inference.scores import block_membership
from dask_diffhub.solvers.supports import times
from dask_diffhub.targets import PARTIAL_CORRELATION, PRECISION

# A residual variance below this share of the gene's variance is rounding error.
_EXPLAINED = 1e-10
_STATISTICS = {PRECISION: formulas.PRECISION, PARTIAL_CORRELATION: formulas.PARTIAL_CORRELATION}


@dataclass(frozen=True)
class Repeated(Estimator):
    constants: Tuning = Tuning()  # noqa: RUF009 (it is frozen)

    name = "repeated"
    version = 8
    description = "a debiased estimator over repeated sample splits, which builds on Zhou, Tan and Lu"
    citations = (ZHOU_TAN_LU,)
    targets = (PRECISION, PARTIAL_CORRELATION)
    options = ("lam", "lam_v", "repeats")
    takes_weights = True
    null_distribution = "relabellings"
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
        design = Design.of(problem, _STATISTICS[problem.target], samples.groups)
        shared, batches = tasks.share("samples", samples), gene_batches(problem)
        fitted = [
            tasks.add(f"rows-{genes[0]}", _fit_rows, shared, design.radii, genes, lam_v, tuning, large=True)
            for genes in batches
        ]
        summary = FitSummary({"repeats": len(samples.folds), "folds": tuning.folds, "lam_v": lam_v})
        estimate = partial(estimate_tile, design, tuning.unconfirmed_discount)
        return Fit(
            estimate, batches_of_tile(batches, fitted), summary, totals=partial(connection_totals, design)
        )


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
    # Whether each gene's variance is set to 1 in each group, which every relabelling must do again.
    standardized: bool
    ranked: bool

    @classmethod
    def of(cls, problem: Problem, tuning: Tuning) -> "_Samples":
        settings, values = problem.settings, [group.values for group in problem.groups]
        scale_counts = problem.target.depends_on_scale and not problem.ignores_scale
        units = scales(values, tuning.plain_scale_ratio) if scale_counts else _own_scales(values)
        return cls(
            scaled(values, units),
            units,
            list(map(_sample_weight, problem.groups, problem.blocks_by_group)),
            folds(settings.seed, _repeats(problem, tuning), tuning.folds, problem.sizes, problem.blocks),
            problem.target.depends_on_scale and (problem.ignores_scale or settings.transform == "rank"),
            problem.ranked_among is not None,
        )

    @property
    def effective_size(self) -> float:
        return sum(w * group.shape[1] for w, group in zip(self.sample_weights, self.groups, strict=True))


def _repeats(problem: Problem, tuning: Tuning) -> int:
    """Thinning has used the seed once already, so where it is cheap the splits add less to its effect."""
    more = problem.thinned and problem.d <= tuning.most_genes_for_more_repeats
    return problem.settings.repeats or (tuning.repeats_after_thinning if more else tuning.repeats)


def folds(
    seed: int, repeats: int, count: int, sizes: tuple[int, ...], blocks: np.ndarray | None
) -> np.ndarray:
    """Repeats × samples. A block stays whole, and each group is spread evenly over the `count` folds."""
    blocks = np.arange(sum(sizes)) if blocks is None else blocks
    numbers = np.arange(blocks.max() + 1)
    # Tells the blocks of each group, and those of several, apart.
    present = np.array([np.isin(numbers, own) for own in np.split(blocks, np.cumsum(sizes)[:-1])])
    kind = np.arange(len(sizes)) @ present / present.sum(0)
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


def _own_scales(groups: list[np.ndarray]) -> list[np.ndarray]:
    """Each gene's unit in each group, such that a change of its scale leaves no trace at all.

    The groups are matched by their robust spreads, and the pooled variance is then 1.
    """
    spreads = list(map(robust_spread, groups))
    squares = sum((values**2).sum(0) / own**2 for values, own in zip(groups, spreads, strict=True))
    return [own * np.sqrt(squares / sum(map(len, groups))) for own in spreads]


def _fit_rows(
    samples: _Samples, radii: np.ndarray, genes: np.ndarray, lam_v: float, tuning: Tuning
) -> FittedGenes:
    common = common_rows(np.hstack(samples.groups, dtype=float), genes, lam_v, samples.effective_size, tuning)
    groups = [
        CommonFit(np.asarray(values, float), common, genes, weight)
        for values, weight in zip(samples.groups, samples.sample_weights, strict=True)
    ]
    averages = [_Average(group, common) for group in groups]
    held_out = np.concatenate([assigned == np.arange(tuning.folds)[:, None] for assigned in samples.folds])
    ends = np.cumsum([values.shape[1] for values in samples.groups])[:-1]
    for found in departures(groups, np.split(held_out, ends, axis=1), tuning):
        averages[found.group].add(found, 1 / len(samples.folds))
    shares = tuning.in_sample_share, tuning.in_sample_share_for_variance
    own, for_variance = zip(*(average.residuals(shares) for average in averages), strict=True)
    variances, held_out_variances = (
        np.array([np.vecdot(r, r) / r.shape[1] for r in each]) for each in (own, for_variance)
    )
    themselves = [values[genes] for values in samples.groups] if samples.standardized else None
    pooled = PooledGenes.of(
        [group.residuals for group in groups], samples.groups, radii, [common], themselves
    )
    scores = np.hstack([values[genes] if samples.ranked else values[genes, :0] for values in samples.groups])
    return FittedGenes(
        genes=genes,
        explained=variances.min(0) < _EXPLAINED,
        common=pooled,
        own=PooledGenes.of(own, samples.groups, radii, [average.rows for average in averages], themselves),
        kurtosis=_kurtosis(np.split(pooled.values.T, ends)),
        scales=np.array([scale[genes] for scale in samples.scales]),
        held_out_ratios=np.maximum(held_out_variances, _EXPLAINED) / np.maximum(variances, _EXPLAINED),
        normal_scores=scores / np.linalg.norm(scores, axis=1, keepdims=True),
    )


def _kurtosis(groups: list[np.ndarray]) -> np.ndarray:
    """Of each column, over that of normal data and at least 1.

    A hub's residuals are wider in one group, and pooled as they are they would pass for heavy tails.
    """
    squares = np.vstack([own / np.maximum(robust_spread(own), _EXPLAINED) for own in groups]) ** 2
    return np.maximum((squares**2).mean(0) / np.maximum(3 * squares.mean(0) ** 2, _EXPLAINED), 1)


class _Average:
    """One group's rows averaged over folds and repeats, and each sample's residuals when held out."""

    def __init__(self, group: CommonFit, common: csr_array) -> None:
        self._data, self.rows, self._held_out = group.data, common, group.residuals.copy()

    def add(self, found: Departures, weight: float) -> None:
        if not found.rows.nnz:
            return
        genes, changed = len(self._held_out), np.flatnonzero(np.diff(found.rows.indptr))
        changes = times(found.rows[changed], self._data)
        for fold, held in enumerate(found.held_out):
            own = slice(*np.searchsorted(changed, [fold * genes, (fold + 1) * genes]))
            self._held_out[changed[own] % genes] -= changes[own] * (weight * held)
        of_entry, gene = np.divmod(
            np.repeat(np.arange(found.rows.shape[0]), np.diff(found.rows.indptr)), genes
        )
        weighted = found.rows.data * (weight * found.held_out.mean(1))[of_entry]
        self.rows = self.rows - csr_array((weighted, (gene, found.rows.indices)), self.rows.shape)

    def residuals(self, in_sample_shares: Sequence[float]) -> list[np.ndarray]:
        """Those of the held-out samples, moved by each share towards those of the average rows."""
        gap = times(self.rows, self._data) - self._held_out
        return [self._held_out + share * gap for share in in_sample_shares]
