"""The tasks that test an estimator's tiles: a survey, the tiles themselves, and their reduction."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from dask_diffhub.compute.tasks import Pending, Tasks
from dask_diffhub.inference.evaluation import (
    MOST_CANDIDATES,
    Draws,
    Estimate,
    Survey,
    Testing,
    evaluate_tile,
    survey_tile,
)
from dask_diffhub.inference.reduction import reduce_range
from dask_diffhub.inference.tiles import Tile
from dask_diffhub.inference.weights import Totals


def add_survey(
    tasks: Tasks,
    tiles: list[Tile],
    estimate: Estimate,
    inputs: Callable[[Tile], tuple[Any, ...]],
    testing: Testing,
    totals: Callable[..., Totals] | None,
) -> Pending:
    """A first look at all estimates, if the weights or the length of the table of edges depend on one."""
    if len(tiles) == 1:
        return None
    if totals is None and testing.pairs <= MOST_CANDIDATES:
        return Survey()
    parts = [
        tasks.add(f"survey-{tile.name}", survey_tile, tile, testing, totals, estimate, *inputs(tile))
        for tile in tiles
    ]
    return tasks.add("survey-all", Survey.merged, parts)


def add_tiles(
    tasks: Tasks,
    tiles: list[Tile],
    estimate: Estimate,
    inputs: Callable[[Tile], tuple[Any, ...]],
    testing: Testing,
    survey: Pending,
    draws: Draws | None,
) -> list[Pending]:
    """Returns the tasks that give the `RangeSummary` of each gene range."""
    shared = None if draws is None else tasks.share("draws", draws)
    touching: defaultdict[range, tuple[list[Pending], list[Pending]]] = defaultdict(lambda: ([], []))
    for tile in tiles:
        arguments = tile, testing, survey, shared, estimate, *inputs(tile)
        summary = tasks.add_tile(f"tile-{tile.name}", evaluate_tile, *arguments)
        touching[tile.rows][0].append(summary)
        if draws is not None:
            touching[tile.columns][1].append(summary)
    count = 0 if draws is None else draws.null.draws
    return [
        tasks.add(f"gene-range-{genes.start}", reduce_range, genes, count, *touching[genes], large=True)
        for genes in sorted(touching, key=lambda genes: genes.start)
    ]
