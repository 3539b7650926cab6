"""The entries that a cube lacks, cut into batches, and the task that computes one batch."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dask_diffhub.compute.isolation import Calls, Failure
from dask_diffhub.simulation.cube import DONE, STATUS, Block, pending_entries
from dask_diffhub.simulation.grid import ROLES, Parameters
from dask_diffhub.simulation.layout import Layout


@dataclass(frozen=True)
class Batch:
    cell: int
    parameters: Parameters
    start: int
    # Which entries to compute, as readings × fits × replicates.
    todo: np.ndarray

    @property
    def name(self) -> str:
        return f"{self.cell}-{self.start}"


@dataclass(frozen=True)
class Axes:
    """What the entries of a block stand for."""

    readings: list[Parameters]
    fits: list[Parameters]
    metrics: list[str]


class Backlog:
    """Those of the entries that `lacking` marks in a cube of this layout which a spec asks for."""

    def __init__(self, layout: Layout, asked: Layout, lacking: np.ndarray) -> None:
        self._cells, readings, fits = points = [list(layout.grid.points(role)) for role in ROLES]
        self.axes = Axes(readings, fits, list(asked.metrics))
        self.todo = lacking[..., : asked.replicates]
        for axis, each in enumerate(points):
            self.todo.swapaxes(0, axis)[[not asked.grid.holds(point) for point in each]] = False

    @property
    def cells(self) -> list[int]:
        return np.flatnonzero(self.todo.any(axis=(1, 2, 3))).tolist()

    @property
    def replicates(self) -> int:
        return int(self.todo.any(axis=(1, 2)).sum())

    def batches(self, cell: int, length: int) -> Iterator[Batch]:
        """Each begins at a multiple of `length`."""
        for number in np.unique(np.flatnonzero(self.todo[cell].any(axis=(0, 1))) // length).tolist():
            start = number * length
            yield Batch(cell, self._cells[cell], start, self.todo[cell, ..., start : start + length])

    def strike_off(self, block: Block) -> None:
        self.todo[block.cell, ..., block.start : block.stop] &= block.values["status"] < DONE


def run_batch(calls: Calls, axes: Axes, batch: Batch, patience: float = math.inf) -> Block:
    """If the first replicate takes more seconds than `patience`, the others stay pending."""
    # A replicate's fits come in a row, so that its data is drawn once.
    places = np.argwhere(batch.todo.any(axis=0).T).tolist()
    items = [
        (
            batch.parameters,
            batch.start + replicate,
            axes.fits[fit],
            [axes.readings[number] for number in np.flatnonzero(batch.todo[:, fit, replicate])],
        )
        for replicate, fit in places
    ]
    first = sum(replicate == places[0][0] for replicate, _ in places)
    answers = calls.map(items[:first])
    if sum(seconds for seconds, _ in answers) <= patience:
        answers += calls.map(items[first:])
    values = pending_entries([], batch.todo.shape)
    metrics = np.full((*batch.todo.shape, len(axes.metrics)), np.nan)
    for (replicate, fit), (seconds, answer) in zip(places, answers, strict=False):
        entries = batch.todo[:, fit, replicate], fit, replicate
        values["seconds"][entries] = seconds
        if isinstance(answer, Failure):
            values["status"][entries], values["reason"][entries] = STATUS.index(answer.kind), answer.reason
        else:
            values["status"][entries], metrics[entries] = DONE, answer
    values |= {name: metrics[..., number] for number, name in enumerate(axes.metrics)}
    return Block(batch.cell, batch.start, values)
