"""Runs stages of tasks on a Dask cluster."""

import uuid
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import cloudpickle
from distributed import as_completed

from dask_diffhub import __version__
from dask_diffhub.compute.clusters import call_packed, losing_the_cluster
from dask_diffhub.compute.runs import Calls, Finished, LoopRun
from dask_diffhub.compute.shelves import Shelf
from dask_diffhub.compute.tasks import Record, Task
from dask_diffhub.compute.zarr_shelf import ZarrShelf
from dask_diffhub.errors import RunError

# Tasks go to the scheduler in parts, so that the workers start while the rest is being packed.
_SUBMITTED_AT_ONCE = 500
_RETRIES = 2
_DISCARDED_AT_ONCE = 64


class SharedRun(LoopRun):
    """The workers read and write the shelf, and only receipts come back."""

    def __init__(self, shelf: Shelf, progress: bool, client: Any) -> None:
        super().__init__(shelf, progress)
        self._client = client

    def _call(self, calls: Calls, finished: Finished) -> None:
        with losing_the_cluster(self._client):
            _collect(self._client, _submit(self._client, calls), finished)

    def discard_records(self) -> None:
        """A disk takes seconds to free thousands of files one by one. S3 does it in a few requests."""
        assert isinstance(self.shelf, ZarrShelf)
        if self.shelf.location.is_local and len(names := sorted(self.shelf.names())) > _DISCARDED_AT_ONCE:
            count = len(names) // _DISCARDED_AT_ONCE
            tasks = [Task(f"discard-{i}", self.shelf.discard, (names[i::count],)) for i in range(count)]
            # The result is whole, and the client removes what a lost cluster leaves.
            with suppress(RunError):
                self.stage("Removing the intermediates", tasks)


class UnsharedRun(LoopRun):
    """The workers do not see the shelf, so records pass through this process."""

    def __init__(self, shelf: Shelf, progress: bool, client: Any) -> None:
        super().__init__(shelf, progress)
        self._client = client

    def _execute(self, tasks: list[Task], finished: Finished) -> None:
        needed = {name for task in tasks for name in task.needs()}
        with losing_the_cluster(self._client):
            # As values of tasks, not scattered: those are made again when their worker is lost.
            sent = _submit(self._client, {name: partial(dict, self.shelf.load(name)) for name in needed})
            inputs = {task.name: {name: sent[name] for name in task.needs()} for task in tasks}
            futures = _submit(self._client, {task.name: partial(_run_on, task) for task in tasks}, inputs)
            _collect(
                self._client, futures, lambda name, record: finished(name, self.shelf.save(name, record))
            )


def _submit(client: Any, calls: Calls, inputs: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Calls travel as bytes, which the scheduler neither unpacks nor searches for graphs."""
    token, names = uuid.uuid4().hex, list(calls)
    futures = []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        for start in range(0, len(names), _SUBMITTED_AT_ONCE):
            part = names[start : start + _SUBMITTED_AT_ONCE]
            arguments = [[__version__] * len(part), [cloudpickle.dumps(calls[name]) for name in part]]
            arguments += [] if inputs is None else [[inputs[name] for name in part]]
            # Dask groups tasks by the first word of the key, and queues a large group for free workers.
            keys = [f"{name.partition('-')[0]}-{token}-{number}" for number, name in enumerate(part, start)]
            futures += client.map(call_packed, *arguments, key=keys, retries=_RETRIES)
    return dict(zip(names, futures, strict=True))


def _collect(client: Any, futures: dict[str, Any], finished: Finished) -> None:
    """Empties `futures`, since a value that is still held is made again when its worker leaves."""
    names = {future.key: name for name, future in futures.items()}
    try:
        for batch in as_completed(list(futures.values()), loop=client.loop).batches():
            for future, value in zip(batch, client.gather(batch), strict=True):
                futures.pop(names[future.key]).release()
                finished(names[future.key], value)
    finally:
        for future in futures.values():
            future.release()


def _run_on(task: Task, records: dict[str, Record]) -> Record:
    return task.run(records.__getitem__)
