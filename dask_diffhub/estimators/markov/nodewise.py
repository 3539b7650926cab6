"""The default for binary data: debiased logistic regressions in each group, subtracted.

A node has the same neighbours in both groups, the union of their lassos. If nothing changed, both
regressions then estimate the same number, even where the Ising model or the selection is wrong.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from dask_diffhub.compute.tasks import Tasks
from dask_diffhub.estimators.base import Estimator, Fit, Problem
from dask_diffhub.estimators.markov import writable
from dask_diffhub.estimators.pairwise import PairEstimates, estimate_tile
from dask_diffhub.inference.tiles import Tile, TileEstimates
from dask_diffhub.solvers.markov.nodewise import NodeFits, debias, rarest_cell, refit, select_neighbours
from dask_diffhub.targets import COUPLING

_EMPTY_CELL, _UNINFORMED = 1, 2
# A coupling's variance is Σ 1 / (16 count) over its 2 × 2 table. Firth's fit puts half a sample into
# an empty cell, so from here on the estimate comes from that penalty and not from the data.
_MOST_VARIANCE = 1 / 8


class Nodewise(Estimator):
    name = "nodewise"
    version = 2
    description = "debiased logistic regressions of each variable on the others"
    targets = (COUPLING,)
    reasons = (
        "one of the pair's four combinations of values never occurs in a group, so its coupling is infinite",
        "in a group, too few samples tell the pair's coupling apart from those of its neighbours",
    )

    @property
    def tuning(self) -> dict[str, Any]:
        return {"most_variance": _MOST_VARIANCE}

    def fit(self, problem: Problem, tasks: Tasks) -> Fit:
        spins = tasks.share("spins", [group.values.T.astype(np.int8, "C") for group in problem.groups])
        fits = {
            genes: tasks.add(
                f"regressions-{genes.start}", _regress, spins, genes, problem.wanted[genes], large=True
            )
            for genes in problem.gene_ranges
        }
        estimate = partial(_estimate, problem.signs, problem.blocks)
        return Fit(estimate, lambda tile: (spins, fits[tile.rows], fits[tile.columns]))


@dataclass(frozen=True)
class _Regressions:
    """The regressions of a run of nodes. The rows of the nodes that are not wanted are blank."""

    first_node: int
    # Nodes × most neighbours, padded with −1.
    neighbours: np.ndarray
    # One array for each group. `NodeFits` gives their shapes.
    coef: list[np.ndarray]
    residual: list[np.ndarray]
    curvature: list[np.ndarray]

    def of_group(self, group: int) -> NodeFits:
        arrays = self.neighbours, self.coef[group], self.residual[group], self.curvature[group]
        return NodeFits(*map(writable, arrays))


def _regress(spins: list[np.ndarray], run: range, wanted: np.ndarray) -> _Regressions:
    spins, nodes = list(map(writable, spins)), run.start + np.flatnonzero(wanted)
    selected = (select_neighbours(group, nodes) for group in spins)
    chosen = [np.union1d(*in_groups) for in_groups in zip(*selected, strict=True)]
    neighbours = np.full((len(run), max([1, *map(len, chosen)])), -1)
    coef = [np.zeros(neighbours.shape) for _ in spins]
    residual, curvature = ([np.zeros((len(run), group.shape[1])) for group in spins] for _ in range(2))
    for node, own in zip(nodes.tolist(), chosen, strict=True):
        row = node - run.start
        neighbours[row, : len(own)] = own
        for g, group in enumerate(spins):
            coef[g][row, : len(own)], residual[g][row], curvature[g][row] = refit(group, node, own)
    return _Regressions(run.start, neighbours, coef, residual, curvature)


@dataclass(frozen=True)
class _Side:
    """The regressions of the nodes at one end of a tile's pairs, in the form that the solver takes."""

    first_node: int
    groups: list[NodeFits]


def _estimate(
    signs: tuple[int, ...],
    blocks: np.ndarray | None,
    tile: Tile,
    spins: list[np.ndarray],
    *regressions: _Regressions,
) -> TileEstimates:
    rows, columns = (_Side(own.first_node, [own.of_group(0), own.of_group(1)]) for own in regressions)
    solve = partial(_solve, np.array(tile.pairs, np.int64), list(map(writable, spins)), signs, rows, columns)
    return estimate_tile(solve, tile, (spins[0].shape[1], spins[1].shape[1]), blocks)


def _solve(
    all_pairs: np.ndarray,
    spins: list[np.ndarray],
    signs: tuple[int, ...],
    rows: _Side,
    columns: _Side,
    part: slice,
) -> PairEstimates:
    """Averages the two regressions of each pair by their precision, with weights that the groups share."""
    pairs = all_pairs[:, part].copy()
    forward = _difference(spins, signs, rows, columns, pairs)
    backward = _difference(spins, signs, columns, rows, pairs[::-1].copy())
    precisions = np.array([(way.reason == 0) / way.least_se**2 for way in (forward, backward)])
    total = precisions.sum(axis=0)
    ahead, back = (precisions / np.where(total > 0, total, 1)).astype(np.float32)
    empty = np.minimum(*(rarest_cell(group, pairs) for group in spins)) == 0
    return PairEstimates(
        ahead * forward.delta + back * backward.delta,
        ahead[:, None] * forward.scores + back[:, None] * backward.scores,
        # The two regressions' errors are close to perfectly correlated.
        ahead * forward.least_se + back * backward.least_se,
        np.select([empty, total == 0], [_EMPTY_CELL, _UNINFORMED]),
    )


def _difference(
    spins: list[np.ndarray], signs: tuple[int, ...], nodes: _Side, others: _Side, pairs: np.ndarray
) -> PairEstimates:
    """Y's couplings less X's, from the regressions of the pairs' first nodes. All values are finite."""
    at = pairs - np.array([[nodes.first_node], [others.first_node]])
    by_group = zip(spins, nodes.groups, others.groups, strict=True)
    couplings, variances, terms = zip(
        *(debias(group, own, other.neighbours, at, pairs) for group, own, other in by_group), strict=True
    )
    delta = signs[0] * couplings[0] + signs[1] * couplings[1]
    informed = np.isfinite(delta) & (np.maximum(*variances) < _MOST_VARIANCE)
    scores = np.concatenate([sign * own for sign, own in zip(signs, terms, strict=True)], axis=1)
    scores[~informed] = 0
    se = np.sqrt(np.where(informed, sum(variances), 1))
    return PairEstimates(np.where(informed, delta, 0), scores, se, np.where(informed, 0, _UNINFORMED))
