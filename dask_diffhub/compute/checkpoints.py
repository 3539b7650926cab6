"""Resuming: each task's value is kept in the store, and a task whose value is there is not run again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import zarr
from dask.core import get_dependencies
from dask.optimization import cull
from dask.task_spec import DataNode, Task, TaskRef

from dask_diffhub.compute.locations import METADATA, Location
from dask_diffhub.compute.packing import Classes, Unpackable, pack, unpack
from dask_diffhub.compute.scheduler import Scheduler
from dask_diffhub.compute.store import Draft, LocationStore, Stamps, create_array, read_stamped, write_chunks
from dask_diffhub.compute.tasks import Tasks
from dask_diffhub.errors import RunError

WORK = "work"
# Raise this when the values of tasks change their form or meaning, so that old ones are made again.
_VERSION = 5


@dataclass(frozen=True)
class Checkpoints:
    """Runs the tasks of one analysis, and keeps their values under `work/` in its store."""

    # It must be locked.
    location: Location
    # Tells this analysis, at this size of tile, from any other.
    label: str
    # The arguments of `create_array` for each matrix that tiles write their blocks into.
    matrices: Mapping[str, Mapping[str, Any]]
    # Whether the workers see the store. If they do not, values pass through this process.
    shared: bool = True

    def compute(
        self, tasks: Tasks, key: str, scheduler: Scheduler, progress: str | None
    ) -> tuple[Any, Stamps]:
        """The value of the task `key`, and the stamps of all tiles' blocks."""
        values = self._run(tasks, tasks.graph, {key, *tasks.tiles}, scheduler, progress)
        return values[key], {file: stamp for tile in tasks.tiles for file, stamp in values[tile].items()}

    def run_before_tiles(self, tasks: Tasks, scheduler: Scheduler, progress: str | None) -> None:
        """Runs the tasks that wait for no tile, which write nothing outside `work/`."""
        later = set(tasks.tiles)
        # The graph is in the order in which it was built, so a task comes after those that it needs.
        for key in tasks.graph:
            if not later.isdisjoint(get_dependencies(tasks.graph, key)):
                later.add(key)
        # These keep the values from being sent to this process.
        ends = [Task(f"done-{key}", id, TaskRef(key)) for key in tasks.names if key not in later]
        graph = tasks.graph | {end.key: end for end in ends}
        self._run(tasks, graph, {end.key for end in ends}, scheduler, progress)

    def _run(
        self, tasks: Tasks, graph: dict[Any, Any], keys: set[Any], scheduler: Scheduler, progress: str | None
    ) -> dict[str, Any]:
        """The values of the tasks `keys`, or for a tile its stamps."""
        (graph, needs), to_keep, values = cull(graph, list(keys)), set(), {}
        # What Delayed's own operators added, such as `value[0]`, must be given its inputs in full.
        read_by_operators = set().union(*(needs[key] for key in graph.keys() - tasks.names.keys()))
        large = tasks.large - (read_by_operators - tasks.tiles)
        for key in graph.keys() & tasks.names.keys():
            node, name, is_tile = graph[key], tasks.names[key], key in tasks.tiles
            if isinstance(node, DataNode):
                # A large input reaches workers through the store, and not through the scheduler.
                if self.shared and not scheduler.in_process:
                    (checkpoint := self._of(name)).save(node.value, {})
                    graph[key] = Task(key, checkpoint.load) if checkpoint.exists else node
            elif self.shared:
                graph[key] = Task(key, self._resume, name, is_tile, key in large, node.func, *node.args)
            elif found := self._of(name).restore():
                graph[key] = DataNode(key, found if is_tile else found[0])
            else:
                to_keep.add(key)

        def finished(key: str, value: Any) -> None:
            if key in to_keep:
                kept = self._keep(self._of(tasks.names[key]), value, key in tasks.tiles)
                value = kept if key in tasks.tiles else value
            if key in keys:
                values[key] = value[1] if key in tasks.tiles else value

        scheduler.run(graph, keys | to_keep, finished, progress)
        return values

    def _resume(self, name: str, is_tile: bool, large: bool, function: Callable[..., Any], *args: Any) -> Any:
        """The wrapper around each task. For a tile it returns the summary and the stamps of the blocks."""
        checkpoint = self._of(name)
        value, stamps = checkpoint.restore() or self._keep(checkpoint, function(*map(_loaded, args)), is_tile)
        value = checkpoint if large and checkpoint.exists else value
        return (value, stamps) if is_tile else value

    def _keep(self, checkpoint: "Checkpoint", value: Any, is_tile: bool) -> tuple[Any, Stamps]:
        stamps: Stamps = {}
        if is_tile:
            value, blocks = value
            stamps = write_chunks(self.location, self.matrices, blocks.write_into)
        checkpoint.save(value, stamps)
        return value, stamps

    def _of(self, name: str) -> "Checkpoint":
        return Checkpoint(self.location, f"{WORK}/{name}.zarr", [_VERSION, self.label, name])


@dataclass
class Checkpoint:
    """One task's value, as a Zarr array of bytes. Dask holds this in place of a large value.

    The array's metadata is written after its one chunk and after the task's blocks, and so marks the task as
    done. A value is used only if its checksum, its label and the stamps of its blocks all hold.
    """

    location: Location
    path: str
    label: list[Any]
    exists: bool = False
    # These travel with the checkpoint, as the process that reads it may not have imported them.
    classes: Classes = field(default_factory=dict)

    def save(self, value: Any, stamps: Stamps) -> None:
        """A value that cannot be packed is not saved. Its task runs again when the analysis resumes."""
        try:
            packed = np.frombuffer(pack((self.label, value, stamps), self.classes), np.uint8)
        except Unpackable:
            return
        draft, layout = Draft(), {"shape": packed.shape, "chunks": packed.shape, "dtype": packed.dtype}
        create_array(draft.group, self.path, compress=False, **layout)[:] = packed
        files = draft.take_files()
        self.location.require_lock()
        for key in (f"{self.path}/c/0", f"{self.path}/{METADATA}"):
            self.location.write({key: files[key]})
        self.exists = True

    def restore(self) -> tuple[Any, Stamps] | None:
        """The value and the stamps of its blocks, if an earlier run left them whole."""
        try:
            value, stamps = self._read()
            for key in stamps:
                read_stamped(self.location, key, stamps)
        except (RunError, MemoryError):
            raise
        except Exception:
            # Whatever is wrong with a value, its task can make it again.
            return None
        self.exists = True
        return value, stamps

    def load(self) -> Any:
        try:
            return self._read()[0]
        except (ValueError, TypeError, FileNotFoundError) as error:
            self.location.require_lock()
            raise RunError(
                f"{self.path} in {self.location} was damaged during the run. The same call makes it again."
            ) from error

    def _read(self) -> tuple[Any, Stamps]:
        packed = zarr.open_array(LocationStore(self.location), path=self.path, mode="r", zarr_format=3)[:]
        label, value, stamps = unpack(np.asarray(packed).data.toreadonly(), self.classes)
        if label != self.label:
            raise ValueError("The value is that of another task.")
        return value, stamps


class _LoadedOnUse(Sequence[Any]):
    def __init__(self, items: list[Any]) -> None:
        self._items = items

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        return _loaded(self._items[index])


def _loaded(value: Any) -> Any:
    if isinstance(value, Checkpoint):
        return value.load()
    if type(value) is list and any(isinstance(item, Checkpoint) for item in value):
        return _LoadedOnUse(value)
    if type(value) in (list, tuple):
        return type(value)(map(_loaded, value))
    return {key: _loaded(item) for key, item in value.items()} if type(value) is dict else value
