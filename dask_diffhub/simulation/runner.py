"""Fills a cube with what it lacks of a study."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import zarr

from dask_diffhub.compute.locations import Location
from dask_diffhub.compute.processes import ProcessPool
from dask_diffhub.compute.progress import progress_bar
from dask_diffhub.compute.supervised import Failure
from dask_diffhub.simulation.batches import Axes, Backlog, Batch, run_batch, to_block
from dask_diffhub.simulation.costs import probe
from dask_diffhub.simulation.cube import Cube
from dask_diffhub.simulation.layout import Layout
from dask_diffhub.simulation.replicate import Replicator
from dask_diffhub.simulation.study import Study


def pool_for(study: Study, client: Any, workers: int | None) -> ProcessPool:
    start = partial(Replicator, study)
    return ProcessPool(
        start, client=client, workers=workers, time_limit=study.time_limit, folders=study.folders
    )


@dataclass
class Runner:
    study: Study
    pool: ProcessPool
    retry: bool
    progress: bool
    # None for a cube in memory.
    location: Location | None = None
    # The study's failed entries, old and new.
    failed: int = 0

    def fill(self, group: zarr.Group, *, shared: bool) -> Cube:
        """`shared` says that the workers are to write to the group themselves."""
        total = self.study.grid.size("data") * self.study.replicates
        with progress_bar("Replicates", total, unit="replicate", show=self.progress) as bar:
            backlog = self._backlog(group)
            for batch in self._run(backlog, backlog, shared, bar):
                self._isolate(batch, backlog, bar)
            bar.update(backlog.take_skipped())
        self.failed += backlog.failed
        if backlog.covers_cube:
            group.attrs["finished"] = True
        return backlog.cube

    def _backlog(self, group: zarr.Group) -> Backlog:
        if (stored := Cube.load(group)) is not None:
            return Backlog(Cube.extend(group, stored, self.study), self.study, {}, self.retry)
        first = probe(self.pool, self.study, cells=min(max(2, self.pool.size), 8), seconds=0.05)
        cube = Cube.create(group, Layout.of(self.study, first.chunk))
        for block in first.blocks:
            cube.save(block)
        return Backlog(cube, self.study, first.costs, retry=False)

    def _run(self, batches: Iterable[Batch], backlog: Backlog, shared: bool, bar: Any) -> list[Batch]:
        """Returns the batches under which Dask workers died."""
        cube, lost = backlog.cube, []
        axes = Axes.of(cube.layout.grid, self.study)
        for batch, receipt in self.pool.map(
            run_batch, batches, axes, (self.location, cube.layout) if shared else None
        ):
            if self.location is not None:
                self.location.require_lock()
            if isinstance(receipt, Failure):
                lost.append(batch)
                continue
            backlog.measured(batch.cell, receipt.seconds)
            if receipt.block is not None:
                cube.save(receipt.block)
            self.failed += receipt.failed
            bar.update(batch.replicates + backlog.take_skipped())
        return lost

    def _isolate(self, batch: Batch, backlog: Backlog, bar: Any) -> None:
        """Narrows down which fits kill workers. One at a time, since Dask blames all that a worker held."""
        for part in batch.halves() or [batch]:
            if not self._run([part], backlog, False, bar):
                continue
            if part.halves():
                self._isolate(part, backlog, bar)
            else:
                answer = math.nan, Failure("crash", "killed its Dask worker at every try")
                block = to_block(part, Axes.of(backlog.cube.layout.grid, self.study), [answer])
                backlog.cube.save(block)
                self.failed += block.failed
