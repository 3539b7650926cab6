"""Runs a simulation as Dask graphs: a trial of a few replicates, and then batches sized by their cost."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np
import xarray as xr

from dask_diffhub.compute.isolation import Calls, isolated
from dask_diffhub.compute.locations import Location
from dask_diffhub.compute.progress import progress_bar
from dask_diffhub.compute.scheduler import Scheduler
from dask_diffhub.compute.tasks import Tasks
from dask_diffhub.errors import InputError
from dask_diffhub.simulation.batches import Backlog, Batch, run_batch
from dask_diffhub.simulation.cube import DONE, PENDING, Block, MemoryCube, fill_values
from dask_diffhub.simulation.layout import Layout
from dask_diffhub.simulation.replicate import Replicator
from dask_diffhub.simulation.spec import Simulation
from dask_diffhub.simulation.stored_cube import FORMAT_VERSION, StoredCube

# The least is long enough that writing a batch hardly counts. A long simulation takes more, for fewer files.
_LEAST_BATCH_SECONDS, _MOST_BATCH_SECONDS = 1.5, 10
# A chunk that has come to cost more than this, as with a slower method added later, is shared out.
_MOST_CHUNK_SECONDS = 30
_MOST_IN_A_BATCH, _MOST_ENTRIES_IN_A_BATCH = 5_000, 50_000
# More batches than this are run as several graphs, so that the scheduler's memory does not grow.
_BATCHES_IN_A_GRAPH = 4_096
# A process's first replicate pays for imports, so a trial takes the median of three, unless one is this long.
_TRIAL_REPLICATES, _TRIAL_SECONDS = 3, 20
_MOST_TRIALS = 12
_MOST_BYTES_IN_MEMORY = 2**30
_FILE_BYTES = 4096


@dataclass(frozen=True)
class Trial:
    """A simulation's first replicates, and what they say of its cost. A run keeps them."""

    layout: Layout
    blocks: list[Block]

    @property
    def seconds(self) -> list[float]:
        """For one replicate with all of its fits, in each block."""
        by_replicate = [np.nan_to_num(block.values["seconds"]).max(0).sum(0) for block in self.blocks]
        return [float(np.median(seconds[seconds > 0])) for seconds in by_replicate if seconds.any()] or [1e-6]

    @property
    def total_seconds(self) -> float:
        """For the whole simulation on one core."""
        return float(np.mean(self.seconds)) * self.layout.grid.size("data") * self.layout.replicates

    @property
    def batch_length(self) -> int:
        seconds = np.clip(self.total_seconds / 500, _LEAST_BATCH_SECONDS, _MOST_BATCH_SECONDS)
        by_memory = _MOST_ENTRIES_IN_A_BATCH / self.layout.grid.size("test", "fit")
        return max(1, int(min(seconds / max(self.seconds), by_memory, _MOST_IN_A_BATCH)))

    @property
    def disk_bytes(self) -> int:
        """An upper bound: no compression, and every file rounded up to a disk block."""
        cells, readings, fits, replicates = self.layout.flat_shape
        length = min(self.batch_length, replicates)
        files = len(fill_values(self.layout.metrics)) * (2 + cells * math.ceil(replicates / length))
        return files * _FILE_BYTES * math.ceil(8 * length * readings * fits / _FILE_BYTES)


def scheduler_for(client: Any, workers: int | None) -> Scheduler:
    if client is not None and workers is not None:
        raise InputError("Give either a client (--scheduler) or a number of workers, not both.")
    return Scheduler(client, workers)


def try_out(simulation: Simulation, scheduler: Scheduler) -> Trial:
    layout = Layout.of(simulation)
    with isolated(Replicator(simulation), scheduler, simulation.folder, simulation.time_limit) as calls:
        backlog = Backlog(layout, layout, np.ones(layout.flat_shape, bool))
        return Trial(layout, _Graphs(scheduler, calls, backlog).trial(_MOST_TRIALS))


def run(
    simulation: Simulation,
    scheduler: Scheduler,
    location: Location | None,
    *,
    overwrite: bool = False,
    retry_failed: bool = False,
    progress: bool = True,
) -> xr.Dataset:
    """The part of the cube that the simulation asks for. Only what `location` lacks of it is computed."""
    asked, stored = Layout.of(simulation), None
    with ExitStack() as stack:
        if location is None:
            if 8 * len(fill_values(asked.metrics)) * math.prod(asked.shape) > _MOST_BYTES_IN_MEMORY:
                raise InputError("The cube would take over 1 GiB of memory. Give a `store` to keep it in.")
        else:
            # A first look without the lock, so that a refusal disturbs nothing.
            _to_resume(location, asked, overwrite)
            stack.enter_context(location.locked())
            if stored := _to_resume(location, asked, overwrite):
                stored = stored.extended(stored.layout.with_room_for(asked))
        status = stored.status() if stored else np.zeros(asked.flat_shape, np.int8)
        lacking = status != DONE if retry_failed else status == PENDING
        backlog = Backlog(stored.layout if stored else asked, asked, lacking)
        calls = isolated(Replicator(simulation), scheduler, simulation.folder, simulation.time_limit)
        graphs = _Graphs(scheduler, stack.enter_context(calls), backlog)

        trial = Trial(asked, graphs.trial(_MOST_TRIALS if scheduler.client else scheduler.workers))
        new = replace(asked, chunk=trial.batch_length)
        cube = MemoryCube(new) if location is None else stored or StoredCube.create(location, new)
        for block in trial.blocks:
            cube.save(block)
            backlog.strike_off(block)

        total = asked.grid.size("data") * asked.replicates
        done = total - backlog.replicates
        with progress_bar("Replicates", total, done=done, unit="replicate", show=progress) as bar:
            graphs.fill(cube, trial, bar.update)
        if isinstance(cube, MemoryCube):
            return cube.dataset()
        cube.describe(finished=bool((cube.status() != PENDING).all()))
        return cube.dataset(asked)


def _to_resume(location: Location, asked: Layout, overwrite: bool) -> StoredCube | None:
    if (stored := StoredCube.at(location)) is None or overwrite:
        return None
    earlier = "an earlier release wrote it" if stored.version < FORMAT_VERSION else None
    if difference := earlier or stored.layout.difference(asked):
        raise InputError(
            f"{location} holds another simulation: {difference}. "
            "Choose another place, or discard it with --overwrite (overwrite=True)."
        )
    return stored


@dataclass(frozen=True)
class _Graphs:
    scheduler: Scheduler
    calls: Calls
    backlog: Backlog

    def trial(self, count: int) -> list[Block]:
        """Runs about `count` short batches, in cells that are spread over the grid."""
        cells, count = self.backlog.cells, int(np.clip(count, 2, _MOST_TRIALS))
        # Random between the corners, since even steps could meet one value of a parameter every time.
        shuffled = np.random.default_rng(0).permutation(cells).tolist()
        chosen = list(dict.fromkeys([*cells[:1], *cells[-1:], *shuffled]))[:count]
        rounds = zip_longest(*(self.backlog.batches(cell, _TRIAL_REPLICATES) for cell in chosen))
        tasks, blocks = Tasks(), dict[str, Block]()
        shared = self._shared(tasks)
        keys = [
            tasks.add(f"trial-{batch.name}", run_batch, *shared, batch, _TRIAL_SECONDS).key
            for batch in islice(filter(None, chain.from_iterable(rounds)), count)
        ]
        if keys:
            self.scheduler.run(tasks.graph, keys, blocks.__setitem__)
        return list(blocks.values())

    def fill(self, cube: MemoryCube | StoredCube, trial: Trial, advance: Callable[[int], None]) -> None:
        """Runs all of the backlog, and tells `advance` how many replicates each batch had."""
        if not (cells := self.backlog.cells):
            return
        # A batch that has its chunks to itself is written by a task. Any other comes to this process.
        whole_chunks = cube.layout.chunk * max(trial.seconds) <= _MOST_CHUNK_SECONDS or cube.layout.chunk == 1
        by_tasks = whole_chunks and isinstance(cube, StoredCube) and self.scheduler.sees(cube.location)
        length = cube.layout.chunk if whole_chunks else trial.batch_length
        waiting: Iterator[Batch] = chain.from_iterable(self.backlog.batches(cell, length) for cell in cells)
        replicates: dict[str, int] = {}

        def finished(key: str, block: Block | None) -> None:
            if block is not None:
                cube.save(block)
            advance(replicates.pop(key))

        while batches := list(islice(waiting, _BATCHES_IN_A_GRAPH)):
            tasks = Tasks()
            shared, target = self._shared(tasks), tasks.share("cube", cube)
            for batch in batches:
                last = tasks.add(f"replicates-{batch.name}", run_batch, *shared, batch)
                if by_tasks:
                    last = tasks.add(f"store-{batch.name}", StoredCube.save, target, last)
                replicates[last.key] = int(batch.todo.any(axis=(0, 1)).sum())
            self.scheduler.run(tasks.graph, list(replicates), finished)

    def _shared(self, tasks: Tasks) -> tuple[Any, Any]:
        return tasks.share("simulation", self.calls), tasks.share("grid", self.backlog.axes)
