"""Runs stages of tasks in a loop or on Dask's threads. cluster_run.py does so on a cluster."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from dask_diffhub.compute.progress import progress_bar
from dask_diffhub.compute.shelves import Receipt, Shelf
from dask_diffhub.compute.tasks import Record, Ref, Task

# Calls by name, and what is told each name with its call's value.
Calls = Mapping[str, Callable[[], Any]]
Finished = Callable[[str, Any], None]


class LoopRun:
    """One task after another, in the calling thread."""

    def __init__(self, shelf: Shelf, progress: bool = False) -> None:
        self.shelf, self._progress = shelf, progress
        self.receipts: Receipt = {}
        self._left_over = shelf.names()

    def put(self, name: str, record: Mapping[str, np.ndarray]) -> Ref:
        if name not in self._left_over or self.shelf.check(name) is None:
            self.shelf.save(name, record)
        return Ref(name)

    def get(self, ref: Ref) -> Record:
        return self.shelf.load(ref.name)

    def stage(self, label: str, tasks: Sequence[Task]) -> list[Ref]:
        missing = {task.name: task for task in tasks}
        with ExitStack() as stack:
            bar = stack.enter_context(progress_bar(label, len(tasks))) if self._progress else None

            def finished(name: str, receipt: Receipt | None) -> None:
                if receipt is not None:
                    self.receipts |= receipt
                    del missing[name]
                    if bar is not None:
                        bar.update(1)

            checks = {name: partial(self.shelf.check, name) for name in missing if name in self._left_over}
            if checks:
                self._call(checks, finished)
            if missing:
                self._execute(list(missing.values()), finished)
        return [Ref(task.name) for task in tasks]

    def discard_records(self) -> None:
        """Lets workers, if there are any, begin on removing the records of a finished run."""

    def _execute(self, tasks: list[Task], finished: Finished) -> None:
        self._call({task.name: partial(_run_and_save, task, self.shelf) for task in tasks}, finished)

    def _call(self, calls: Calls, finished: Finished) -> None:
        for name, call in calls.items():
            finished(name, call())


class ThreadRun(LoopRun):
    """On this machine. HiGHS and the BLAS release the GIL, so threads suffice: no process, no socket."""

    def __init__(self, shelf: Shelf, progress: bool, threads: int) -> None:
        super().__init__(shelf, progress)
        self._threads, self._libraries = threads, ThreadpoolController()

    def stage(self, label: str, tasks: Sequence[Task]) -> list[Ref]:
        # Even for a lone task: its products are small, and BLAS threads that wait for a busy core are slow.
        with self._libraries.limit(limits=1):
            return super().stage(label, tasks)

    def _call(self, calls: Calls, finished: Finished) -> None:
        if len(calls) == 1 or self._threads == 1:
            return super()._call(calls, finished)
        import dask.threaded

        graph = {name: (call,) for name, call in calls.items()}
        after_each_task = (None, None, None, lambda name, value, *_: finished(name, value), None)
        with ThreadPoolExecutor(self._threads, "diffhub") as pool:
            dask.threaded.get(graph, list(graph), pool=pool, callbacks=[after_each_task])
        return None


def _run_and_save(task: Task, shelf: Shelf) -> Receipt:
    return shelf.save(task.name, task.run(shelf.load))
