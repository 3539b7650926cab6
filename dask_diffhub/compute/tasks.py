"""Work as a Dask graph of named, pure tasks. The same code can also call its functions at once."""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np
from dask.delayed import Delayed
from dask.task_spec import DataNode, Task, TaskRef

# Stands for a task's value: a `Delayed`, or the value itself under `ImmediateTasks`. Code that must
# work under both only passes it to further tasks.
Pending = Any


@dataclass(frozen=True)
class Blocks:
    """One tile's part of each symmetric matrix of a result, from this row and column on."""

    row: int
    column: int
    matrices: Mapping[str, np.ndarray]

    def write_into(self, targets: Mapping[str, Any]) -> None:
        """Writes the blocks and their mirror images into these NumPy or Zarr arrays, by name."""
        for name, target in targets.items():
            block = self.matrices[name]
            rows = slice(self.row, self.row + block.shape[0])
            columns = slice(self.column, self.column + block.shape[1])
            target[rows, columns] = block
            if self.row != self.column:
                target[columns, rows] = block.T


class Tasks:
    """Collects the tasks of one run in a Dask graph. Nothing is computed until the graph is.

    A name is a word for the kind of task and then, after hyphens, what tells it from its like:
    "rows-128". Dask's dashboard groups tasks by that word, and a resumed run finds their values by name.
    """

    def __init__(self) -> None:
        self.graph: dict[Any, Any] = {}
        # The name of each key that was added here.
        self.names: dict[str, str] = {}
        # The keys of the tasks whose values should not pile up in memory, and of those that return Blocks.
        self.large: set[str] = set()
        self.tiles: set[str] = set()
        # Runs that share a cluster must not share keys.
        self._token = uuid.uuid4().hex[:16]

    def share(self, name: str, value: Any) -> Pending:
        """Puts a large input into the graph once, for many tasks to read."""
        key = self._key(name)
        self.graph[key] = DataNode(key, value)
        return Delayed(key, self.graph)

    def add(self, name: str, function: Callable[..., Any], *args: Any, large: bool = False) -> Pending:
        """Adds the task `function(*args)`.

        An argument may be the `Pending` of another task, alone or in lists, tuples and dicts. The
        function must leave its arguments unchanged and return the same value every time: arrays, sparse
        arrays, numbers, strings and None, in dataclasses, lists, tuples and dicts.

        With a store, a `large` value waits there and not in memory. A task that is given a list of such
        values gets a sequence that reads each one when it is used, and so should go through it once.
        """
        key = self._key(name)
        self.graph[key] = Task(key, function, *map(self._argument, args))
        if large:
            self.large.add(key)
        return Delayed(key, self.graph)

    def add_tile(self, name: str, function: Callable[..., tuple[Any, Blocks]], *args: Any) -> Pending:
        """Adds a task that returns `(summary, blocks)`, and stands for the summary alone, which is `large`.

        The blocks go straight into the result's matrices, wherever those are.
        """
        tile = self.add(name, function, *args, large=True)
        self.tiles.add(tile.key)
        key = f"summary-{tile.key}"
        self.graph[key] = Task(key, itemgetter(0), TaskRef(tile.key))
        return Delayed(key, self.graph)

    def _key(self, name: str) -> str:
        if (key := f"{name}-{self._token}") in self.names:
            raise ValueError(f"Two tasks are named {name!r}.")
        self.names[key] = name
        return key

    def _argument(self, value: Any) -> Any:
        if isinstance(value, Delayed):
            if value.key not in self.graph:
                self.graph.update(value.dask)
            return TaskRef(value.key)
        if type(value) in (list, tuple, dict):
            items = [self._argument(item) for item in (value.items() if type(value) is dict else value)]
            if any(isinstance(item, Task | TaskRef) for item in items):
                return Task(None, _container, type(value), *items)
        return value


def _container(kind: type, *items: Any) -> Any:
    return kind(items)


class ImmediateTasks(Tasks):
    """Calls each function as it is added. For a small replicate, which is itself part of a task."""

    def __init__(self, matrices: Mapping[str, np.ndarray] | None = None) -> None:
        super().__init__()
        self._matrices = matrices or {}

    def share(self, name: str, value: Any) -> Pending:
        return value

    def add(self, name: str, function: Callable[..., Any], *args: Any, large: bool = False) -> Pending:
        return function(*args)

    def add_tile(self, name: str, function: Callable[..., tuple[Any, Blocks]], *args: Any) -> Pending:
        summary, blocks = function(*args)
        blocks.write_into(self._matrices)
        return summary
