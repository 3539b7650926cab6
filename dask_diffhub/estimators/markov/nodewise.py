"""The default for binary data: debiased logistic regressions in each group, subtracted.

A node has the same neighbours in both groups, the union of their lassos. If nothing changed, both
regressions then estimate the same number, even where the Ising model or the selection is wrong.
"""

from functools import partial

import numpy as np

from dask_diffhub.compute.tasks import Record, Run, Task
from dask_diffhub.estimators.base import Fit, Problem
from dask_diffhub.estimators.markov.pairs import Batch, estimate_tile, refuse_tuning, writable
from dask_diffhub.inference.tiles import Tile, TileEstimates
from dask_diffhub.solvers.markov.nodewise import NodeFits, debias, rarest_cell, refit, select_neighbours

REASONS = (
    "one of the pair's four combinations of values never occurs in a group, so its coupling is infinite",
    "in a group, too few samples tell the pair's coupling apart from those of its neighbours",
)
_EMPTY_CELL, _UNINFORMED = 1, 2
# A coupling's variance is Σ 1 / (16 count) over its 2 × 2 table. Firth's fit puts half a sample into
# an empty cell, so from here on the estimate comes from that penalty and not from the data.
_MOST_VARIANCE = 1 / 8
_GROUPS = ("x", "y")


def fit(problem: Problem, run: Run) -> Fit:
    refuse_tuning(problem.settings)
    groups = zip(_GROUPS, (problem.x, problem.y), strict=True)
    spins = run.put("spins", {name: values.T.astype(np.int8, "C") for name, values in groups})
    tasks = [
        Task(f"regressions-{panel.start}", regress, (spins, panel, problem.wanted[panel]))
        for panel in problem.panels
    ]
    fits = dict(zip(problem.panels, run.stage("Finding each feature's neighbours", tasks), strict=True))

    def inputs(tile: Tile) -> tuple[object, ...]:
        rows, columns = (
            next(ref for panel, ref in fits.items() if genes.start in panel)
            for genes in (tile.rows, tile.columns)
        )
        return spins, rows, columns, problem.blocks

    return Fit(estimate, inputs, reasons=REASONS)


def regress(spins: Record, panel: range, wanted: np.ndarray) -> Record:
    """The regressions of a panel's wanted nodes in both groups. The other nodes' rows are blank."""
    spins, nodes = writable(spins), panel.start + np.flatnonzero(wanted)
    selected = (select_neighbours(spins[group], nodes) for group in _GROUPS)
    chosen = [np.union1d(in_x, in_y) for in_x, in_y in zip(*selected, strict=True)]
    neighbours = np.full((len(panel), max([1, *map(len, chosen)])), -1)
    record = {"first": np.array([panel.start]), "neighbours": neighbours}
    for group in _GROUPS:
        coef = np.zeros(neighbours.shape)
        residual, curvature = np.zeros((2, len(panel), spins[group].shape[1]))
        for node, own in zip(nodes.tolist(), chosen, strict=True):
            row = node - panel.start
            neighbours[row, : len(own)] = own
            coef[row, : len(own)], residual[row], curvature[row] = refit(spins[group], node, own)
        record |= {f"coef_{group}": coef, f"residual_{group}": residual, f"curvature_{group}": curvature}
    return record


def estimate(
    tile: Tile, spins: Record, rows: Record, columns: Record, blocks: np.ndarray | None
) -> TileEstimates:
    spins, rows, columns = map(writable, (spins, rows, columns))
    solve = partial(_solve, np.array(tile.pairs, np.int64), spins, rows, columns)
    return estimate_tile(solve, tile, spins["x"].shape[1], spins["y"].shape[1], blocks)


def _solve(all_pairs: np.ndarray, spins: Record, rows: Record, columns: Record, part: slice) -> Batch:
    """Averages the two regressions of each pair by their precision, with weights that the groups share."""
    pairs = all_pairs[:, part].copy()
    forward = _difference(spins, rows, columns, pairs)
    backward = _difference(spins, columns, rows, pairs[::-1].copy())
    precisions = np.array([(way.reason == 0) / way.least_se**2 for way in (forward, backward)])
    total = precisions.sum(axis=0)
    ahead, back = (precisions / np.where(total > 0, total, 1)).astype(np.float32)
    empty = np.minimum(*(rarest_cell(spins[group], pairs) for group in _GROUPS)) == 0
    return Batch(
        ahead * forward.delta + back * backward.delta,
        ahead[:, None] * forward.scores + back[:, None] * backward.scores,
        # The two regressions' errors are close to perfectly correlated.
        ahead * forward.least_se + back * backward.least_se,
        np.select([empty, total == 0], [_EMPTY_CELL, _UNINFORMED]),
    )


def _difference(spins: Record, nodes: Record, others: Record, pairs: np.ndarray) -> Batch:
    """Y's couplings less X's, from the regressions of the pairs' first nodes. All values are finite."""
    at = pairs - np.array([nodes["first"], others["first"]])
    (x, variance_x, scores_x), (y, variance_y, scores_y) = (
        debias(spins[group], _node_fits(nodes, group), others["neighbours"], at, pairs) for group in _GROUPS
    )
    informed = np.isfinite(y - x) & (np.maximum(variance_x, variance_y) < _MOST_VARIANCE)
    scores = np.concatenate([-scores_x, scores_y], axis=1)
    scores[~informed] = 0
    se = np.sqrt(np.where(informed, variance_x + variance_y, 1))
    return Batch(np.where(informed, y - x, 0), scores, se, np.where(informed, 0, _UNINFORMED))


def _node_fits(record: Record, group: str) -> NodeFits:
    return NodeFits(record["neighbours"], *(record[f"{name}_{group}"] for name in NodeFits._fields[1:]))
