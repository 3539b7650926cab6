"""Changes of plain correlation, calibrated by relabelling."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from dask_diffhub.compute.tasks import Tasks
from dask_diffhub.estimators.base import Estimator, Fit, Problem
from dask_diffhub.estimators.batches import batches_of_tile, gene_batches
from dask_diffhub.estimators.moments import formulas
from dask_diffhub.estimators.moments.design import Design, weighted
from dask_diffhub.estimators.moments.genes import PooledGenes, scaled
from dask_diffhub.estimators.moments.pairs import TileMoments
from dask_diffhub.groups import scales
from dask_diffhub.inference.tiles import Relabelling, Tile, TileEstimates
from dask_diffhub.targets import CORRELATION

# With equal groups, relabelled statistics are correlated just as the observed ones are, and a bootstrap
# would add nothing. Sizes within this ratio count as equal.
_EQUAL_SIZES = 1.1
# Under this kurtosis, which normal data hardly ever reach, a gene is standardized within each group.
_LIGHT_KURTOSIS = 8


class Pearson(Estimator):
    name = "pearson"
    version = 7
    description = "the difference of the groups' correlations, tested on Fisher's scale"
    targets = (CORRELATION,)
    takes_weights = True
    null_distribution = "relabellings"

    @property
    def tuning(self) -> dict[str, Any]:
        return {"equal_sizes": _EQUAL_SIZES, "light_kurtosis": _LIGHT_KURTOSIS}

    def fit(self, problem: Problem, tasks: Tasks) -> Fit:
        groups = [group.values for group in problem.groups]
        data, batches = scaled(groups, scales(groups, light_kurtosis=_LIGHT_KURTOSIS)), gene_batches(problem)
        is_pair = len(groups) == 2
        statistic = formulas.CORRELATION if is_pair else formulas.LINEAR_CORRELATION
        shared, design = tasks.share("samples", data), Design.of(problem, statistic, data)
        pooled = [
            tasks.add(f"rows-{genes[0]}", _pool, shared, design.radii, genes, large=True) for genes in batches
        ]
        return Fit(
            partial(_estimate, design),
            batches_of_tile(batches, pooled),
            bootstraps_genes=not is_pair or problem.sizes[0] > _EQUAL_SIZES * problem.sizes[1],
        )


@dataclass(frozen=True)
class _Batch:
    genes: np.ndarray
    pooled: PooledGenes
    # Each gene's least step between two values, in standard deviations: nearly 0 unless they are coarse.
    steps: np.ndarray


def _pool(data: list[np.ndarray], radii: np.ndarray, genes: np.ndarray) -> _Batch:
    groups = [group[genes] for group in data]
    gaps = [np.diff(np.sort(own), axis=1) for own in groups]
    steps = np.max([np.min(own, axis=1, where=own > 0, initial=np.inf) for own in gaps], axis=0)
    return _Batch(genes, PooledGenes.of(groups, data, radii, []), steps)


def _estimate(design: Design, tile: Tile, rows: Iterable[_Batch], columns: Iterable[_Batch]) -> TileEstimates:
    sides = [list(rows), list(columns)]
    genes = [np.concatenate([batch.genes for batch in side]) for side in sides]
    moments = TileMoments(tile, design, [PooledGenes.joined(b.pooled for b in side) for side in sides], genes)
    groups = [moments.in_group(group) for group in range(len(design.weights))]
    delta, variance = weighted(design.weights, groups)
    se = abs(design.weights[0]) * _standard_error(*groups) if len(groups) == 2 else np.sqrt(variance)
    # Two coarse genes, such as votes, can nearly agree in a small group by chance, with too little variance.
    # As in Agresti and Coull's interval, the variance is that of two more samples that are one step off.
    a, b = (
        np.concatenate([batch.steps for batch in side])[at]
        for side, at in zip(sides, moments.places, strict=True)
    )
    se = np.hypot(
        se, a * b / np.sqrt(2) * np.linalg.norm(np.divide(design.weights, design.units.group_sizes))
    )
    strength = np.abs(moments.contrast(groups))
    widening = design.widening(lambda: moments.in_group(-1)[0])
    se, strength = se * widening, strength / widening
    return TileEstimates(
        **design.reported(tile, delta, se, [estimate for estimate, _ in groups]),
        scores=moments.scores(),
        score_norm=np.ones(len(delta)),
        relabelling=Relabelling(strength, moments.relabelled),
    )


def _standard_error(
    first: tuple[np.ndarray, np.ndarray], second: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    """From each group's correlation and the variance of its Fisher's z.

    The delta method suits large changes, but understates the error of a correlation that is large by
    chance. So the error is at least the one that makes Δ / se equal to Fisher's statistic.
    """
    (a, variance_a), (b, variance_b) = first, second
    by_delta_method = (1 - a * a) ** 2 * variance_a + (1 - b * b) ** 2 * variance_b
    gap = np.arctanh(b) - np.arctanh(a)
    slope = np.divide(b - a, gap, out=1 - a * b, where=np.abs(gap) > 1e-6)
    return np.sqrt(np.maximum(by_delta_method, slope * slope * (variance_a + variance_b)))
