"""Δ and its standard error on a tile, from the common rows and from each group's own."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from dask_diffhub.estimators.moments.design import Design, Estimate, weighted
from dask_diffhub.estimators.moments.genes import PooledGenes
from dask_diffhub.estimators.moments.pairs import TileMoments
from dask_diffhub.inference.tiles import Relabelling, Tile, TileEstimates
from dask_diffhub.inference.weights import Connections, Totals

REASONS = ("one of its genes is an exact combination of other genes",)


@dataclass(frozen=True)
class FittedGenes:
    genes: np.ndarray
    # Which of the genes are an exact combination of other genes in some group.
    explained: np.ndarray
    # The residuals of the rows that never saw the labels, and those of each group's own rows.
    common: PooledGenes
    own: PooledGenes
    # Of the common rows' residuals, over that of normal data.
    kurtosis: np.ndarray
    # Groups × genes: the unit in which the gene was fitted, and how much larger its residual variance is
    # where the fit has not pulled the residuals towards zero.
    scales: np.ndarray
    held_out_ratios: np.ndarray
    # Genes × samples of length 1 in each row, if the values are normal scores of ranks. Else no columns.
    normal_scores: np.ndarray

    @classmethod
    def joined(cls, batches: Iterable["FittedGenes"]) -> "FittedGenes":
        parts = list(batches)
        return cls(
            np.concatenate([part.genes for part in parts]),
            np.concatenate([part.explained for part in parts]),
            PooledGenes.joined(part.common for part in parts),
            PooledGenes.joined(part.own for part in parts),
            np.concatenate([part.kurtosis for part in parts]),
            np.hstack([part.scales for part in parts]),
            np.hstack([part.held_out_ratios for part in parts]),
            np.concatenate([part.normal_scores for part in parts]),
        )


def estimate_tile(
    design: Design,
    unconfirmed_discount: float,
    tile: Tile,
    rows: Iterable[FittedGenes],
    columns: Iterable[FittedGenes],
) -> TileEstimates:
    """Each group's own rows give Δ, and the common rows say how far its z can be trusted.

    The z from the common rows can be relabelled exactly, but is biased where both genes' rows changed. That
    from the groups' own rows is free of this bias, but chance alone makes it large where a few samples
    decide a regression. So the second counts in full only as far as the first confirms it. Beyond that it is
    discounted, and the more so the heavier the tails of the two genes' residuals.
    """
    left, right = sides = FittedGenes.joined(rows), FittedGenes.joined(columns)
    genes = left.genes, right.genes
    common = TileMoments(tile, design, (left.common, right.common), genes)
    own = TileMoments(tile, design, (left.own, right.own), genes)
    (j, k), target, groups = common.places, design.target, range(len(design.weights))
    # A partial correlation is the same in any units.
    scales = [[side.scales[g] for side in sides] if target.depends_on_scale else None for g in groups]
    blind = [common.in_group(g, scales[g]) for g in groups]
    estimates, variances = zip(*(own.in_group(g, scales[g]) for g in groups), strict=True)
    inflation = left.held_out_ratios[:, j] * right.held_out_ratios[:, k]
    change, variance = weighted(design.weights, list(zip(estimates, inflation * variances, strict=True)))
    se = np.sqrt(variance)

    size = np.abs(change) / se
    discount = unconfirmed_discount * np.sqrt(left.kurtosis[j] * right.kurtosis[k])
    strength = np.clip(np.sign(change) * common.contrast(blind), size / discount, size)
    se *= np.divide(size, strength, out=np.ones(len(se)), where=strength > 0)
    widening = design.widening(lambda: (left.normal_scores @ right.normal_scores.T)[j, k])
    se, strength = se * widening, strength / widening

    roots = [1.0 if scale is None else own.root_diagonals(g, scale) for g, scale in enumerate(scales)]
    sign = -1 if target.depends_on_scale else 1
    partial = [sign * estimate / root for estimate, root in zip(estimates, roots, strict=True)]
    return TileEstimates(
        **design.reported(tile, change, se, partial),
        scores=own.scores(roots),
        score_norm=np.ones(len(se)),
        reason=(left.explained[j] | right.explained[k]).astype(np.uint8),
        relabelling=Relabelling(strength, common.relabelled, _connections(common, blind)),
    )


def _connections(common: TileMoments, groups: list[Estimate]) -> Connections:
    """The evidence for a connection in all groups together, without the labels and with caution.

    If the groups' estimates have unequal variances a sample, only their mean by inverse variances is
    unrelated to their difference. The cautious z is no larger than that mean's.
    """
    blind = _pooled_z(common)
    unrelated = sum(own / spread for own, spread in groups) / np.sqrt(sum(1 / spread for _, spread in groups))
    return Connections(blind, np.minimum(blind, np.abs(unrelated)), common.coefficient_sizes)


def connection_totals(
    design: Design, tile: Tile, rows: Iterable[FittedGenes], columns: Iterable[FittedGenes]
) -> Totals:
    left, right = FittedGenes.joined(rows), FittedGenes.joined(columns)
    common = TileMoments(tile, design, (left.common, right.common), (left.genes, right.genes))
    return Totals.of(_pooled_z(common), common.coefficient_sizes)


def _pooled_z(common: TileMoments) -> np.ndarray:
    estimate, variance = common.in_group(-1)
    return np.abs(estimate) / np.sqrt(variance)
