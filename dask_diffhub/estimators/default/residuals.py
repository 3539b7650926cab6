"""Δ from each group's debiased precision matrix V + Vᵀ − V S Vᵀ, where V S Vᵀ is a product of residuals."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from dask_diffhub.compute.tasks import Record, Ref
from dask_diffhub.estimators.base import Fit, Problem, batch_genes
from dask_diffhub.estimators.default import tails
from dask_diffhub.inference.scores import Ends, norms_in_strips
from dask_diffhub.inference.tiles import Strip, Tile, TileEstimates

GROUPS = ("x", "y")
REASONS = ("one of its genes is an exact combination of other genes",)
# A residual variance below this share of the gene's variance is rounding error.
_EXPLAINED = 1e-10


@dataclass(frozen=True)
class Rows:
    """Some rows of one group's V, in the units of the input, and V times the samples."""

    v: csr_array
    residuals: np.ndarray
    # For the variance: residuals that the fit has not pulled towards zero.
    honest_residuals: np.ndarray

    def record(self, group: str) -> Record:
        # Every tile reads these records, and for most genes both kinds of residual are the same.
        differing = np.flatnonzero((self.honest_residuals != self.residuals).any(1))
        return {
            f"{group}_data": self.v.data,
            f"{group}_indices": self.v.indices,
            f"{group}_starts": self.v.indptr,
            f"{group}_residuals": self.residuals,
            f"{group}_differing": differing,
            f"{group}_honest": self.honest_residuals[differing],
        }

    @classmethod
    def of(cls, records: list[Record], group: str, d: int) -> "Rows":
        v, residuals, honest = [], [], []
        for record in records:
            parts = tuple(record[f"{group}_{part}"] for part in ("data", "indices", "starts"))
            v.append(csr_array(parts, shape=(len(record["genes"]), d)))
            residuals.append(record[f"{group}_residuals"])
            honest.append(residuals[-1].copy())
            honest[-1][record[f"{group}_differing"]] = record[f"{group}_honest"]
        return cls(vstack(v, "csr"), np.concatenate(residuals), np.concatenate(honest))


def is_explained(relative_variance: np.ndarray) -> np.ndarray:
    return relative_variance < _EXPLAINED


def gene_batches(problem: Problem) -> list[np.ndarray]:
    """The wanted genes, a batch for each task."""
    size = batch_genes(len(problem.wanted))
    batches = (np.arange(p.start, p.stop)[problem.wanted[p.start : p.stop]] for p in problem.panels)
    return [genes[start : start + size] for genes in batches for start in range(0, len(genes), size)]


def residual_fit(
    problem: Problem,
    batches: list[np.ndarray],
    records: list[Ref],
    *,
    guarded: bool = False,
    **description: Any,
) -> Fit:
    """Each record holds `genes`, `explained`, and the `Rows` of those genes in both groups.

    `guarded` raises the variance for heavy tails and small groups, which the paper's methods do not.
    """
    radii = [tails.radii(group) if guarded else None for group in (problem.x, problem.y)]
    design = _Design(len(problem.wanted), problem.blocks, problem.spent, problem.settings.target, radii)
    first_genes = np.array([genes[0] for genes in batches])

    def within(panel: range) -> list[Ref]:
        return records[slice(*np.searchsorted(first_genes, [panel.start, panel.stop]))]

    def inputs(tile: Tile) -> tuple[Any, ...]:
        return within(tile.rows), within(tile.columns)

    return Fit(partial(_estimate, design), inputs, reasons=REASONS, **description)


@dataclass(frozen=True)
class _Design:
    d: int
    blocks: np.ndarray | None
    spent: tuple[int, int]
    target: str
    radii: list[np.ndarray | None]


class _Side:
    """The genes at one end of a tile's pairs."""

    def __init__(self, records: list[Record], ends: np.ndarray, d: int) -> None:
        def joined(key: str) -> np.ndarray:
            return np.concatenate([record[key] for record in records])

        self.genes = joined("genes")
        # For each pair, its gene's place among these.
        self.place = np.searchsorted(self.genes, ends)
        self.explained = joined("explained")[self.place]
        self.groups = [Rows.of(records, group, d) for group in GROUPS]


class _Precision:
    """One group's debiased entries at a tile's pairs, and the variances of their scores."""

    def __init__(self, left: _Side, right: _Side, group: int, radii: np.ndarray | None) -> None:
        a, b, j, k = left.groups[group], right.groups[group], left.place, right.place
        self.n = n = a.residuals.shape[1]
        self.v_jk, self.v_kj = a.v[:, right.genes].toarray()[j, k], b.v[:, left.genes].toarray()[k, j]
        self.product = (a.residuals @ b.residuals.T)[j, k] / n
        self.theta = self.v_jk + self.v_kj - self.product
        self.roots = _root_diagonal(a, left.genes), _root_diagonal(b, right.genes)
        self.unit = self.roots[0][j] * self.roots[1][k]

        u, w = a.honest_residuals, b.honest_residuals
        u2, w2 = u**2, w**2
        mean = (u @ w.T)[j, k] / n
        self.sandwich = np.maximum((u2 @ w2.T)[j, k] / n - mean**2, 0)
        # The sandwich is too small exactly when a chance finding is largest, so Isserlis' formula is a floor.
        floor = u2.mean(1)[j] * w2.mean(1)[k] + mean**2
        self.tails = np.ones(len(j))
        wild = 0.0
        if radii is not None:
            # The noise in the rows' scales, which the scores leave out.
            p, q = self.v_jk - self.product, self.v_kj - self.product
            floor += np.maximum(2 * (p**2 + q**2) + 4 * mean * (p + q), 0)
            self.tails = np.sqrt(tails.inflation(u2, radii))[j] * np.sqrt(tails.inflation(w2, radii))[k]
            wild = n * (
                (self.v_jk * tails.wild_share(u2)[j]) ** 2 + (self.v_kj * tails.wild_share(w2)[k]) ** 2
            )
        self.floored = np.maximum(self.sandwich, floor * self.tails) + wild

    @property
    def partial_correlation(self) -> np.ndarray:
        return -self.theta / self.unit


def _root_diagonal(rows: Rows, genes: np.ndarray) -> np.ndarray:
    """The square root of θ_jj."""
    return np.abs(rows.v[np.arange(len(genes)), genes]) / np.sqrt((rows.residuals**2).mean(1))


def _estimate(design: _Design, tile: Tile, rows: list[Record], columns: list[Record]) -> TileEstimates:
    left, right = _Side(rows, tile.pairs[0], design.d), _Side(columns, tile.pairs[1], design.d)
    x, y = (_Precision(left, right, group, radii) for group, radii in enumerate(design.radii))
    w_x, w_y = (1.0, 1.0) if design.target == "precision" else (x.unit**-2, y.unit**-2)
    sandwich = w_x * x.sandwich / x.n + w_y * y.sandwich / y.n
    variance = w_x * x.floored / (x.n - design.spent[0]) + w_y * y.floored / (y.n - design.spent[1])
    if design.target == "precision":
        delta = y.theta - x.theta
        scores, unit = _precision_scores(tile, left, right)
    else:
        delta = y.partial_correlation - x.partial_correlation
        scores, unit = _correlation_scores(tile, left, right, (x, y)), np.ones(len(delta))
    if design.target == "precision" and design.blocks is None:
        norm = np.sqrt(sandwich) / unit
    else:
        norm = norms_in_strips(scores, tile, x.n, y.n, design.blocks)
    # The scores give the variance, and the floors raise it by their ratio to the sandwich.
    with np.errstate(divide="ignore", invalid="ignore"):
        raised = variance / sandwich
        if design.target != "precision":
            alone = norm if design.blocks is None else norms_in_strips(scores, tile, x.n, y.n, None)
            raised = np.maximum(raised, _correlation_floor(x, y, design.spent) / alone**2)
        unusable = left.explained | right.explained
        se = np.where(unusable, np.nan, norm * unit * np.sqrt(raised))
    pcor = {f"pcor_{g}": np.clip(p.partial_correlation, -1, 1) for g, p in zip(GROUPS, (x, y), strict=True)}
    return TileEstimates(np.where(unusable, np.nan, delta), se, scores, norm, unusable.astype(np.uint8), pcor)


def _correlation_floor(x: _Precision, y: _Precision, spent: tuple[int, int]) -> np.ndarray:
    """The normal variance (1 − ρ²)² / n, which a ρ that is large by chance must not shrink.

    So each group's ρ is moved towards that of both, by up to four standard errors of Fisher's z.
    """
    fisher = [np.arctanh(np.clip(group.partial_correlation, -0.999, 0.999)) for group in (x, y)]
    pooled = np.arctanh(np.average(np.tanh(fisher), axis=0, weights=[x.n, y.n]))
    floor = np.zeros(len(pooled))
    for group, own, lost in zip((x, y), fisher, spent, strict=True):
        freedom = group.n - lost - 2
        moved = np.clip(pooled, own - 4 / np.sqrt(freedom), own + 4 / np.sqrt(freedom))
        floor += group.tails / np.cosh(np.minimum(np.abs(own), np.abs(moved))) ** 4 / freedom
    return floor


def _sample_weights(side: _Side) -> np.ndarray:
    n_x, n_y = (rows.residuals.shape[1] for rows in side.groups)
    return np.repeat([1 / n_x, -1 / n_y], [n_x, n_y])


def _precision_scores(tile: Tile, left: _Side, right: _Side) -> tuple[Callable[[Strip], Any], np.ndarray]:
    """Products of residuals, and the unit in which each pair's are given, to stay within float32."""
    u, w = (np.hstack([rows.honest_residuals for rows in side.groups]) for side in (left, right))
    u_unit, w_unit = np.abs(u).max(1), np.abs(w).max(1)
    ends = Ends(
        tile.xp, (u / u_unit[:, None] * _sample_weights(left), w / w_unit[:, None]), (left.place, right.place)
    )
    return ends.products, u_unit[left.place] * w_unit[right.place]


def _correlation_scores(
    tile: Tile, left: _Side, right: _Side, groups: tuple[_Precision, _Precision]
) -> Callable[[Strip], Any]:
    """u w + p u² + q w² for standardized residuals u and w: the last terms are the error in their scales."""
    xp, parts = tile.xp, []
    for number, (group, sign) in enumerate(zip(groups, (-1, 1), strict=True)):
        u, w = (
            side.groups[number].honest_residuals / root[:, None]
            for side, root in zip((left, right), group.roots, strict=True)
        )
        asymmetry, correlation = (group.v_jk - group.v_kj) / group.unit, group.product / group.unit
        p, q = (xp.asarray((s * asymmetry - correlation)[:, None] / 2, dtype=xp.float32) for s in (1, -1))
        parts.append((Ends(xp, (u, w), (left.place, right.place)), p, q, sign / group.n))

    def scores(strip: Strip) -> Any:
        terms = []
        for ends, p, q, weight in parts:
            u, w = ends.at(strip.pairs)
            terms.append((u * (w + p[strip.pairs, :] * u) + q[strip.pairs, :] * w * w) * weight)
        return xp.concat(terms, axis=1)

    return scores
