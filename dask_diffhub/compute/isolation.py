"""Calls made in a child process, so that one which hangs or crashes costs only itself.

Dask cannot stop a running task, and a crash in compiled code takes a whole worker along. So a task
hands such calls to a process of loky's, and waits without holding the GIL. The processes outlive the
task, since starting one takes seconds.
"""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import cloudpickle
import dask.base
import loky
from dask.callbacks import Callback

from dask_diffhub.compute.clusters import RESUME, undo_nannys_trimming
from dask_diffhub.compute.scheduler import ONE_THREAD, Scheduler
from dask_diffhub.errors import InputError, RunError

# A child on a shared cluster leaves by itself if its client went away.
_IDLE_SECONDS = 120


@dataclass(frozen=True)
class Failure:
    kind: Literal["error", "timeout", "crash"]
    reason: str


# The seconds that a call took, and its value or a Failure.
Answer = tuple[float, Any]


@dataclass(frozen=True)
class InProcess:
    """Calls a function where the task runs, and turns its exceptions into failures."""

    function: Callable[[Any], Any]

    def map(self, items: Sequence[Any]) -> list[Answer]:
        return [self._call(item) for item in items]

    def _call(self, item: Any) -> Answer:
        began = time.perf_counter()
        try:
            value = self.function(item)
        except (Exception, SystemExit) as error:
            value = Failure("error", f"{type(error).__name__}: {error}"[:500])
        return time.perf_counter() - began, value


@dataclass(frozen=True)
class InChild:
    """Calls a function in a child process, and also turns hangs and crashes into failures."""

    token: str
    # Pickled, so that only the children need to import the user's modules.
    function: bytes
    folder: str
    time_limit: float | None

    def map(self, items: Sequence[Any]) -> list[Answer]:
        if self.time_limit is None:
            # Sending items singly takes longer than a cheap call, so it is kept for finding a culprit.
            with suppress(BrokenExecutor), self._child() as child:
                return child.submit(_map_in_child, items).result()
        return [self._alone(item) for item in items]

    def _alone(self, item: Any) -> Answer:
        # A first death may come from outside, as when a neighbour used up the memory.
        for _ in range(2):
            began = None
            try:
                with self._child() as child:
                    began = time.perf_counter()
                    return child.submit(_map_in_child, [item]).result(self.time_limit)[0]
            except TimeoutError:
                limit = self.time_limit or 0
                return limit, Failure("timeout", f"ran past the time limit of {limit:g} s")
            except BrokenExecutor:
                continue
        if began is None:
            raise RunError(f"Worker processes die as they start, perhaps for lack of memory. {RESUME}")
        return time.perf_counter() - began, Failure("crash", "killed its worker twice")

    @contextmanager
    def _child(self) -> Iterator[Any]:
        """An executor of one process that has loaded the function, for this thread alone."""
        with _lock:
            if self.token in _closed:
                raise CancelledError
            children = _children[self.token]
            child = next((child for child, busy in children.items() if not busy), None) or self._start()
            children[child] = True
        try:
            child.submit(_map_in_child, []).result()
            yield child
        except BaseException:
            child.shutdown(kill_workers=True)
            with _lock:
                del children[child]
            raise
        children[child] = False

    def _start(self) -> Any:
        # A Dask worker is a daemon, which may have no children lest they outlive it. These leave with it.
        multiprocessing.current_process().daemon = False
        return loky.ProcessPoolExecutor(
            1, timeout=_IDLE_SECONDS, initializer=_set_up, initargs=(self, os.getpid()), env=ONE_THREAD
        )


Calls = InProcess | InChild


@contextmanager
def isolated(
    function: Callable[[Any], Any], scheduler: Scheduler, folder: str, time_limit: float | None
) -> Iterator[Calls]:
    """What the scheduler's tasks call `function` through. The user's modules may lie in `folder`.

    Under the synchronous scheduler the calls stay in this process, where a debugger can follow them,
    unless there is a time limit.
    """
    synchronous = dask.base.named_schedulers.get(dask.config.get("scheduler", None)) is dask.local.get_sync
    if synchronous and scheduler.client is None and time_limit is None:
        yield InProcess(function)
        return
    try:
        calls = InChild(uuid.uuid4().hex, cloudpickle.dumps(function), folder, time_limit)
    except Exception as error:
        raise InputError(f"The functions to run cannot be sent to a worker: {error}") from error
    caller = threading.get_ident()

    def stop_waiting(graph: Any, state: Any, failed: bool) -> None:
        # After Ctrl-C or an error, the scheduler waits for its threads, and they for their children.
        if failed and threading.get_ident() == caller:
            _close(calls.token)

    try:
        with Callback(finish=stop_waiting):
            yield calls
    finally:
        _close(calls.token)
        if scheduler.client is not None and scheduler.client.status == "running":
            scheduler.client.run(_close, calls.token, on_error="ignore")


_lock = threading.Lock()
# This process's executors for each token, and whether each is in use.
_children: defaultdict[str, dict[Any, bool]] = defaultdict(dict)
_closed: set[str] = set()
# In a child, what it was started for.
_own: InChild


def _close(token: str) -> None:
    with _lock:
        _closed.add(token)
        children = list(_children.pop(token, ()))
    for child in children:
        child.shutdown(kill_workers=True)
    # These threads free loky's semaphores. If a script ends before they do, Python warns of a leak.
    for thread in threading.enumerate() if children else ():
        if thread.name == "QueueFeederThread":
            thread.join(0.1)


def _set_up(calls: InChild, parent: int) -> None:
    global _own
    _own = calls
    sys.path.append(calls.folder)
    # Ctrl-C is for the parent, and standard output for results.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    undo_nannys_trimming()
    threading.Thread(target=_leave_with, args=(parent,), daemon=True).start()


def _leave_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _map_in_child(items: Sequence[Any]) -> list[Answer]:
    return _loaded().map(items)


@cache
def _loaded() -> InProcess:
    try:
        return InProcess(pickle.loads(_own.function))
    except Exception as error:
        raise InputError(
            f"A worker could not load the functions to run: {type(error).__name__}: {error}"
        ) from None
