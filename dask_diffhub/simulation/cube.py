"""The cube: a variable for each metric, with an entry for each point of the grid and each replicate."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from dask_diffhub.simulation.grid import Grid, Value
from dask_diffhub.simulation.layout import Layout

STATUS = ("pending", "done", "error", "timeout", "crash")
PENDING, DONE = 0, 1


@dataclass(frozen=True)
class Block:
    """The entries of one cell, from the replicate `start` on. Arrays are readings × fits × replicates."""

    cell: int
    start: int
    values: dict[str, np.ndarray]

    @property
    def stop(self) -> int:
        return self.start + self.values["status"].shape[-1]

    def write_into(self, arrays: Mapping[str, np.ndarray], start: int) -> None:
        """Into arrays of this cell that begin at the replicate `start`. Pending entries are left out."""
        new = self.values["status"] != PENDING
        for name, array in arrays.items():
            array[..., self.start - start : self.stop - start][new] = self.values[name][new]


class MemoryCube:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._arrays = pending_entries(layout.metrics, layout.flat_shape)

    def save(self, block: Block) -> None:
        block.write_into({name: array[block.cell] for name, array in self._arrays.items()}, 0)

    def dataset(self) -> xr.Dataset:
        layout = self.layout
        variables = {
            name: (layout.dims, array.reshape(layout.shape), described(layout, name))
            for name, array in self._arrays.items()
        }
        return xr.Dataset(variables, coordinates(layout.grid, layout.replicates), {"study": layout.to_json()})


def fill_values(metrics: Iterable[str]) -> dict[str, Any]:
    """Each variable with its value while it is pending."""
    return {**dict.fromkeys([*metrics, "seconds"], np.nan), "reason": "", "status": np.int8(PENDING)}


def pending_entries(metrics: Iterable[str], shape: tuple[int, ...]) -> dict[str, np.ndarray]:
    return {
        name: np.full(shape, fill, object if name == "reason" else None)
        for name, fill in fill_values(metrics).items()
    }


def described(layout: Layout, name: str) -> dict[str, Any]:
    if name == "status":
        return {"flag_values": list(range(len(STATUS))), "flag_meanings": " ".join(STATUS)}
    own = {"seconds": "Seconds for one method's fit and metrics", "reason": "Why the replicate failed"}
    return {"long_name": (layout.metrics | own)[name]}


def coordinates(grid: Grid, replicates: int) -> dict[str, np.ndarray]:
    return {name: _labels(grid.values[name]) for name in grid.dims()} | {"replicate": np.arange(replicates)}


def _labels(values: list[Value]) -> np.ndarray:
    """A dimension's labels are text unless all are numbers."""
    if all(isinstance(value, int | float) for value in values):
        return np.array(values)
    return np.array([str(value) for value in values], object)
