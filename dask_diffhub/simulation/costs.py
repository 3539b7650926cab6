"""Measuring what a replicate costs, to size a new cube's chunks or to forecast a study."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from dask_diffhub.compute.processes import ProcessPool
from dask_diffhub.simulation.batches import BATCH_SECONDS, Axes, Batch, Receipt, run_batch
from dask_diffhub.simulation.cube import Block, variables
from dask_diffhub.simulation.study import Study

_MOST_IN_A_CHUNK = 5_000
_MOST_ENTRIES_IN_A_CHUNK = 50_000
_FILE_BYTES = 4096


@dataclass(frozen=True)
class Probe:
    """A study's first replicates, which a run keeps."""

    study: Study
    blocks: list[Block]
    # Seconds a replicate, for the cells that were tried.
    costs: dict[tuple[int, ...], float]

    @property
    def seconds(self) -> float:
        """For the whole study on one core."""
        mean = sum(self.costs.values()) / max(1, len(self.costs))
        return mean * self.study.grid.size("data") * self.study.replicates

    @property
    def chunk(self) -> int:
        # A long study takes longer chunks, and so fewer files.
        seconds = min(max(self.seconds / 500, BATCH_SECONDS), 10)
        by_cost = seconds / max(max(self.costs.values(), default=seconds), 1e-6)
        by_memory = _MOST_ENTRIES_IN_A_CHUNK / self.study.grid.size("test", "fit")
        return max(1, int(min(by_cost, by_memory, _MOST_IN_A_CHUNK)))

    @property
    def bytes(self) -> int:
        """An upper bound: no compression, and every file rounded up to a disk block."""
        study, chunk = self.study, min(self.chunk, self.study.replicates)
        files = len(variables(study.metrics)) * study.grid.size("data") * math.ceil(study.replicates / chunk)
        return files * _FILE_BYTES * math.ceil(8 * chunk * study.grid.size("test", "fit") / _FILE_BYTES)


def probe(pool: ProcessPool, study: Study, cells: int, seconds: float) -> Probe:
    """Runs ever more replicates in cells spread over the grid, until a round takes `seconds`."""
    grid, axes = study.grid, Axes.of(study.grid, study)
    # Random between the corners, since even steps could meet one value of a parameter every time.
    order = [
        0,
        grid.size("data") - 1,
        *np.random.default_rng(0).permutation(grid.size("data"))[:cells].tolist(),
    ]
    chosen = set(list(dict.fromkeys(order))[:cells])
    points = {grid.index("data", p): p for number, p in enumerate(grid.points("data")) if number in chosen}
    lanes = list(itertools.islice(itertools.cycle(points), max(len(points), min(pool.size, cells))))
    started, found, count = dict.fromkeys(points, 0), Probe(study, [], {}), 1
    while True:
        batches = []
        for cell in lanes:
            if size := min(count, study.replicates - started[cell]):
                todo = np.ones((len(axes.readings), len(axes.fits), size), bool)
                batches.append(Batch(cell, points[cell], started[cell], todo))
                started[cell] += size
        for batch, receipt in pool.map(run_batch, batches, axes, None):
            if isinstance(receipt, Receipt) and receipt.block is not None:
                found.blocks.append(receipt.block)
                found.costs[batch.cell] = receipt.seconds
        slowest = max(found.costs.values(), default=math.inf)
        # A process's first replicate pays for imports, so it decides only if it is very long.
        if not batches or slowest * count > (seconds if count > 1 else 20) or count >= found.chunk > 1:
            return found
        count = min(10 * count, max(2, count + 1, math.ceil(2 * seconds / max(slowest, 1e-6))))
