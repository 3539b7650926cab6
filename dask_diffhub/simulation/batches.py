"""The work that a cube lacks, cut into batches by measured cost, and the task that runs a batch."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from dask_diffhub.compute.locations import Location
from dask_diffhub.compute.store import open_group
from dask_diffhub.compute.supervised import Failure, Job
from dask_diffhub.simulation.cube import DONE, PENDING, STATUS, Block, Cube, variables
from dask_diffhub.simulation.layout import Layout
from dask_diffhub.simulation.study import Grid, Parameters, Study

# Long enough that writing a chunk of every variable (some 30 ms) hardly counts.
BATCH_SECONDS = 1.5
# A chunk that has come to cost more than this, as with a slower method added later, is shared out.
_LONGEST_SECONDS = 30
_CHUNKS_READ_AT_ONCE = 32


@dataclass(frozen=True)
class Axes:
    """What the entries of a block stand for."""

    readings: list[Parameters]
    fits: list[Parameters]
    metrics: list[str]

    @classmethod
    def of(cls, grid: Grid, study: Study) -> "Axes":
        return cls(list(grid.points("test")), list(grid.points("fit")), list(study.metrics))


@dataclass(frozen=True)
class Batch:
    cell: tuple[int, ...]
    parameters: Parameters
    start: int
    # readings × fits × replicates
    todo: np.ndarray
    # A batch that has its chunks to itself writes them. Any other hands its block to the client,
    # which is then the only writer of that chunk.
    owns_chunks: bool = False

    @property
    def replicates(self) -> int:
        return int(self.todo.any(axis=(0, 1)).sum())

    def piece(self, offset: int, count: int) -> "Batch":
        todo = self.todo[:, :, offset : offset + count]
        return replace(self, start=self.start + offset, todo=todo, owns_chunks=False)

    def halves(self) -> list["Batch"]:
        """To narrow down which fit kills a Dask worker. Empty for a single one."""
        if len(places := _places(self)) == 1:
            return []
        early = np.zeros(self.todo.shape[1:], bool)
        for r, f in places[: len(places) // 2]:
            early[f, r] = True
        return [replace(self, todo=self.todo & half, owns_chunks=False) for half in (early, ~early)]


@dataclass(frozen=True)
class Receipt:
    # For one replicate, all fits together.
    seconds: float
    failed: int
    # None if the task wrote it.
    block: Block | None


def run_batch(job: Job, batch: Batch, axes: Axes, store: tuple[Location, Layout] | None) -> Receipt:
    items = [
        (
            batch.parameters,
            batch.start + r,
            axes.fits[f],
            [axes.readings[t] for t in np.flatnonzero(batch.todo[:, f, r])],
        )
        for r, f in _places(batch)
    ]
    answers = job.map(items)
    block = to_block(batch, axes, answers)
    seconds = sum(seconds for seconds, _ in answers) / batch.replicates
    if store is None or not batch.owns_chunks:
        return Receipt(seconds, block.failed, block)
    location, layout = store
    Cube(open_group(location, "r+"), layout).save(block)
    return Receipt(seconds, block.failed, None)


def _places(batch: Batch) -> list[list[int]]:
    """(replicate, fit) pairs, with a replicate's fits in a row so that its data is drawn once."""
    return np.argwhere(batch.todo.any(axis=0).T).tolist()


def to_block(batch: Batch, axes: Axes, answers: list[tuple[float, object]]) -> Block:
    shape = batch.todo.shape
    metrics = np.full((*shape, len(axes.metrics)), np.nan)
    values = {
        name: np.full(shape, empty, object if name == "reason" else None)
        for name, empty in variables([]).items()
    }
    for (r, f), (seconds, answer) in zip(_places(batch), answers, strict=True):
        entries = batch.todo[:, f, r], f, r
        values["seconds"][entries] = seconds
        if isinstance(answer, Failure):
            values["status"][entries], values["reason"][entries] = STATUS.index(answer.kind), answer.reason
        else:
            values["status"][entries], metrics[entries] = DONE, answer
    return Block(
        batch.cell, batch.start, values | {name: metrics[..., i] for i, name in enumerate(axes.metrics)}
    )


class Backlog:
    """Yields batches one at a time, each sized by the costs measured so far."""

    def __init__(self, cube: Cube, study: Study, costs: dict[tuple[int, ...], float], retry: bool) -> None:
        self.cube, self.study, self.retry = cube, study, retry
        # Seconds a replicate, by cell.
        self._costs, self._slowest = dict(costs), max(costs.values(), default=None)
        self._skipped = 0
        # Entries that had failed before, and stay so.
        self.failed = 0
        tests, fits = (
            [study.grid.holds(p) for p in cube.layout.grid.points(role)] for role in ("test", "fit")
        )
        self._wanted = np.outer(tests, fits)[:, :, None]

    @property
    def covers_cube(self) -> bool:
        """Whether the study asks for every entry of the cube."""
        return (self.study.grid.size(), self.study.replicates) == (
            self.cube.layout.grid.size(),
            self.cube.layout.replicates,
        )

    def take_skipped(self) -> int:
        """How many replicates were found done since the last call."""
        skipped, self._skipped = self._skipped, 0
        return skipped

    def measured(self, cell: tuple[int, ...], seconds: float) -> None:
        self._costs[cell], self._slowest = seconds, max(seconds, self._slowest or 0)

    def __iter__(self) -> Iterator[Batch]:
        for parameters in self.study.grid.points("data"):
            cell = self.cube.layout.grid.index("data", parameters)
            for chunk in self._chunks(cell, parameters):
                cost = self._costs.get(cell, self._slowest)
                if cost is not None and (cost * chunk.replicates <= _LONGEST_SECONDS):
                    yield chunk
                else:
                    yield from self._pieces(chunk)

    def _chunks(self, cell: tuple[int, ...], parameters: Parameters) -> Iterator[Batch]:
        length, total = self.cube.layout.chunk, self.study.replicates
        span = length * _CHUNKS_READ_AT_ONCE
        for first in range(0, total, span):
            status = self.cube.read("status", cell, first, min(span, total - first))
            todo = self._wanted & (status != DONE if self.retry else status == PENDING)
            self.failed += int((self._wanted & ~todo & (status > DONE)).sum())
            self._skipped += int((~todo.any(axis=(0, 1))).sum())
            for offset in range(0, todo.shape[-1], length):
                if (part := todo[:, :, offset : offset + length]).any():
                    yield Batch(cell, parameters, first + offset, part, owns_chunks=True)

    def _pieces(self, chunk: Batch) -> Iterator[Batch]:
        offset = 0
        while offset < chunk.todo.shape[-1]:
            cost = self._costs.get(chunk.cell, self._slowest)
            count = 1 if cost is None else max(1, int(BATCH_SECONDS / max(cost, 1e-6)))
            if (piece := chunk.piece(offset, count)).replicates:
                yield piece
            offset += count
