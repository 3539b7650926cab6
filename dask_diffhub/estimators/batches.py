"""Genes in batches, for estimators whose fit is a task for each batch."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dask_diffhub.compute.tasks import Pending
from dask_diffhub.estimators.base import Problem, batch_genes
from dask_diffhub.inference.tiles import Tile


def gene_batches(problem: Problem) -> list[np.ndarray]:
    """The wanted genes, a batch for each task. No batch crosses the side of a tile."""
    size = batch_genes(problem.d)
    runs = (run.start + np.flatnonzero(problem.wanted[run.start : run.stop]) for run in problem.gene_ranges)
    return [genes[start : start + size] for genes in runs for start in range(0, len(genes), size)]


def batches_of_tile(batches: list[np.ndarray], fitted: list[Pending]) -> Callable[[Tile], tuple[Any, ...]]:
    """The `inputs` of a `Fit`: of the batches' tasks, those in a tile's rows and those in its columns."""
    first_genes = np.array([genes[0] for genes in batches])

    def within(run: range) -> list[Pending]:
        return fitted[slice(*np.searchsorted(first_genes, [run.start, run.stop]))]

    return lambda tile: (within(tile.rows), within(tile.columns))
