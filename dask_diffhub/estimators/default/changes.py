"""Δ and its scores from the groups' debiased precision matrices, for each target."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from dask_diffhub.compute.tasks import Pending
from dask_diffhub.estimators.base import Fit, FitSummary, Problem
from dask_diffhub.estimators.default import tails
from dask_diffhub.estimators.default.precision import DebiasedPrecision, GroupFacts, Side
from dask_diffhub.estimators.default.rows import FittedBatch
from dask_diffhub.estimators.default.tuning import Tuning
from dask_diffhub.inference.scores import Ends, norms_in_strips
from dask_diffhub.inference.tiles import Strip, Tile, TileEstimates
from dask_diffhub.targets import PARTIAL_CORRELATION, PRECISION, Target

REASONS = ("one of its genes is an exact combination of other genes",)

_Scores = Callable[[Strip], Any]


def residual_fit(
    problem: Problem,
    batches: list[np.ndarray],
    fitted: list[Pending],
    summary: FitSummary | Pending,
    guards: Tuning | None = None,
) -> Fit:
    """`fitted` has, for each of the batches of genes, the task that returns its `FittedBatch`.

    With `guards` the variance is raised for heavy tails and small groups, which the paper does not do.
    """
    groups = [
        GroupFacts(g.label, g.sign, g.lost_freedom, None if guards is None else tails.radii(g.values, guards))
        for g in problem.groups
    ]
    first_genes = np.array([genes[0] for genes in batches])

    def within(run: range) -> list[Pending]:
        return fitted[slice(*np.searchsorted(first_genes, [run.start, run.stop]))]

    estimate = partial(_estimate, problem.target, groups, problem.blocks, guards)
    return Fit(estimate, lambda tile: (within(tile.rows), within(tile.columns)), summary)


@dataclass(frozen=True)
class _Change:
    delta: np.ndarray
    se: np.ndarray
    scores: _Scores
    score_norm: np.ndarray


def _estimate(
    target: Target,
    facts: list[GroupFacts],
    blocks: np.ndarray | None,
    guards: Tuning | None,
    tile: Tile,
    rows: Iterable[FittedBatch],
    columns: Iterable[FittedBatch],
) -> TileEstimates:
    left, right = Side(rows, tile.pairs[0]), Side(columns, tile.pairs[1])
    groups = [DebiasedPrecision(left, right, number, own, guards) for number, own in enumerate(facts)]
    # A pair without variance gets no finite error here, and is then reported as not estimable.
    with np.errstate(divide="ignore", invalid="ignore"):
        change = _CHANGES[target](tile, (left.place, right.place), groups, blocks)
    unusable = left.explained | right.explained
    return TileEstimates(
        delta=np.where(unusable, np.nan, change.delta),
        se=np.where(unusable, np.nan, change.se),
        scores=change.scores,
        score_norm=change.score_norm,
        reason=unusable.astype(np.uint8),
        extras={target.column(group.label): np.clip(group.partial_correlation, -1, 1) for group in groups},
    )


def _change_of_precision(
    tile: Tile,
    places: tuple[np.ndarray, np.ndarray],
    groups: list[DebiasedPrecision],
    blocks: np.ndarray | None,
) -> _Change:
    """The scores are products of residuals. Each pair's have a unit of their own, to stay within float32."""
    sizes = [group.n for group in groups]
    u, w = (np.hstack([group.residuals[side] for group in groups]) for side in (0, 1))
    u_unit, w_unit = np.abs(u).max(1), np.abs(w).max(1)
    weights = np.repeat([-group.sign / group.n for group in groups], sizes)
    scores = Ends(tile.xp, (u / u_unit[:, None] * weights, w / w_unit[:, None]), places).products
    unit = u_unit[places[0]] * w_unit[places[1]]
    sandwich = sum(group.sandwich / group.n for group in groups)
    norm = (
        np.sqrt(sandwich) / unit
        if blocks is None
        else norms_in_strips(scores, tile, sizes[0], sizes[1], blocks)
    )
    # The scores give the variance, and the floors raise it by their ratio to the sandwich.
    raised = sum(group.floored / group.freedom for group in groups) / sandwich
    delta = np.sum([group.sign * group.theta for group in groups], axis=0)
    return _Change(delta, norm * unit * np.sqrt(raised), scores, norm)


def _change_of_partial_correlation(
    tile: Tile,
    places: tuple[np.ndarray, np.ndarray],
    groups: list[DebiasedPrecision],
    blocks: np.ndarray | None,
) -> _Change:
    scores = _correlation_scores(tile, places, groups)
    norms = partial(norms_in_strips, scores, tile, groups[0].n, groups[1].n)
    norm = norms(blocks)
    norm_without_blocks = norm if blocks is None else norms(None)
    sandwich = sum(group.unit**-2 * group.sandwich / group.n for group in groups)
    floored = sum(group.unit**-2 * group.floored / group.freedom for group in groups)
    raised = np.maximum(floored / sandwich, _correlation_floor(groups) / norm_without_blocks**2)
    delta = np.sum([group.sign * group.partial_correlation for group in groups], axis=0)
    return _Change(delta, norm * np.sqrt(raised), scores, norm)


_CHANGES = {PRECISION: _change_of_precision, PARTIAL_CORRELATION: _change_of_partial_correlation}


def _correlation_floor(groups: list[DebiasedPrecision]) -> np.ndarray:
    """The normal variance (1 − ρ²)² / n, which a ρ that is large by chance must not shrink.

    So each group's ρ is moved towards that of both, by up to four standard errors of Fisher's z.
    """
    fisher = [np.arctanh(np.clip(group.partial_correlation, -0.999, 0.999)) for group in groups]
    pooled = np.arctanh(np.average(np.tanh(fisher), axis=0, weights=[group.n for group in groups]))
    floor = np.zeros(len(pooled))
    for group, own in zip(groups, fisher, strict=True):
        freedom = group.freedom - 2
        moved = np.clip(pooled, own - 4 / np.sqrt(freedom), own + 4 / np.sqrt(freedom))
        floor += group.tails / np.cosh(np.minimum(np.abs(own), np.abs(moved))) ** 4 / freedom
    return floor


def _correlation_scores(
    tile: Tile, places: tuple[np.ndarray, np.ndarray], groups: list[DebiasedPrecision]
) -> _Scores:
    """u w + p u² + q w² for standardized residuals u and w: the last terms are the error in their scales."""
    xp, parts = tile.xp, []
    for group in groups:
        u, w = (own / root[:, None] for own, root in zip(group.residuals, group.roots, strict=True))
        asymmetry, correlation = (group.v_jk - group.v_kj) / group.unit, group.product / group.unit
        p, q = (xp.asarray((s * asymmetry - correlation)[:, None] / 2, dtype=xp.float32) for s in (1, -1))
        parts.append((Ends(xp, (u, w), places), p, q, group.sign / group.n))

    def scores(strip: Strip) -> Any:
        terms = []
        for ends, p, q, weight in parts:
            u, w = ends.at(strip.pairs)
            terms.append((u * (w + p[strip.pairs, :] * u) + q[strip.pairs, :] * w * w) * weight)
        return xp.concat(terms, axis=1)

    return scores
