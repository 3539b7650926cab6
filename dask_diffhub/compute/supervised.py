"""Calls made in a child process, so that one which hangs or crashes costs only itself.

A thread cannot be stopped, and a crash in compiled code takes its whole process along. So the task
that Dask or a thread pool runs only supervises: it feeds a child through pipes and waits, holding no
GIL. The child is a plain subprocess, since `multiprocessing` would import the user's script again
and is not allowed inside a Dask worker. It opens no socket and writes no store.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any, Literal

from dask_diffhub.errors import InputError

# A child on a shared cluster leaves by itself if its client went away.
_IDLE_SECONDS = 120
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# A Dask nanny tells glibc to give freed memory back at once, which doubles the time of array code.
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**26), "MALLOC_MMAP_THRESHOLD_": str(2**25)}


@dataclass(frozen=True)
class Failure:
    kind: Literal["error", "timeout", "crash"]
    reason: str


@dataclass(frozen=True)
class Job:
    """One run's function, which each child builds once by calling the pickled `start`."""

    token: str
    start: bytes
    # Where the user's own modules are, besides the supervisor's `sys.path`.
    folders: tuple[str, ...] = ()
    time_limit: float | None = None

    def map(self, items: Sequence[Any]) -> list[tuple[float, Any]]:
        """For each item, the seconds that it took and the function's value or a `Failure`."""
        answers: list[tuple[float, Any]] = []
        suspect = None
        while len(answers) < len(items):
            with _borrowed(self) as child:
                answers.extend(child.answers(items[len(answers) :], self.time_limit))
            if len(answers) == len(items):
                break
            if child.timed_out:
                reason = f"ran past the time limit of {self.time_limit:g} s"
                answers.append((child.silence, Failure("timeout", reason)))
            elif suspect == len(answers):
                reason = f"killed its worker twice (exit status {child.process.returncode})"
                answers.append((child.silence, Failure("crash", reason)))
            else:
                # A first death may come from outside, as when a neighbour used up the memory.
                suspect = len(answers)
        return answers


class _Child:
    def __init__(self, job: Job) -> None:
        path = os.pathsep.join(folder or os.curdir for folder in (*sys.path, *job.folders))
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **_ONE_THREAD, **_KEEP_MEMORY, "PYTHONPATH": path},
            # Ctrl-C is for the supervisor: it must not look like a crash of the item at hand.
            start_new_session=True,
        )
        self.started = self.busy = self.timed_out = False
        self._heard = time.monotonic()

    @property
    def silence(self) -> float:
        return time.monotonic() - self._heard

    def start(self, job: Job) -> None:
        died = (0.0, Failure("crash", "its process died"))
        _, answer = next(self._exchange(job.start, 1), died)
        if isinstance(answer, Failure):
            raise InputError(f"A worker could not load the functions to run: {answer.reason}")
        self.started = True

    def answers(self, items: Sequence[Any], time_limit: float | None) -> Iterator[tuple[float, Any]]:
        """Ends early if the process dies, or is killed at the time limit."""
        self._heard, finished = time.monotonic(), threading.Event()
        watch = threading.Thread(target=self._watch, args=(time_limit, finished), daemon=True)
        watch.start()
        try:
            yield from self._exchange(items, len(items))
        finally:
            finished.set()
            watch.join()

    def _exchange(self, request: Any, count: int) -> Iterator[tuple[float, Any]]:
        try:
            _send(request, self.process.stdin)
            for _ in range(count):
                answer = pickle.load(self.process.stdout)
                self._heard = time.monotonic()
                yield answer
        except (OSError, EOFError, pickle.UnpicklingError):
            self.stop()

    def _watch(self, time_limit: float | None, finished: threading.Event) -> None:
        while time_limit is not None and not finished.wait(max(0, time_limit - self.silence)):
            if self.silence >= time_limit:
                self.timed_out = True
                self.stop()
                return

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def discard(self) -> None:
        self.stop()
        self.process.stdout.close()
        with suppress(OSError):
            self.process.stdin.close()


_lock = threading.Lock()
_children: defaultdict[str, list[_Child]] = defaultdict(list)
_closed: set[str] = set()


@contextmanager
def _borrowed(job: Job) -> Iterator[_Child]:
    """A started child of the job, for this thread alone."""
    with _lock:
        if job.token in _closed:
            raise CancelledError
        children = _children[job.token]
        if (child := next((child for child in children if not child.busy), None)) is None:
            children.append(child := _Child(job))
        child.busy = True
    try:
        if not child.started:
            child.start(job)
        yield child
    except BaseException:
        child.stop()
        raise
    finally:
        with _lock:
            child.busy = False
            if child.process.poll() is not None:
                children.remove(child)
                child.discard()
    if job.token in _closed:
        raise CancelledError


def close(token: str) -> None:
    """Ends a job's children in this process. Calls under way raise `CancelledError`."""
    with _lock:
        _closed.add(token)
        for child in _children.pop(token, ()):
            if child.busy:
                child.stop()
            else:
                child.discard()


def serve() -> None:
    """The child's loop."""
    # The pipes move to private descriptors, out of reach of the function's print() and input().
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()
    seconds, function = _timed(lambda start: pickle.loads(start)(), requests.get())
    _send((seconds, function if isinstance(function, Failure) else None), outgoing)
    with suppress(queue.Empty, BrokenPipeError):
        while True:
            for item in requests.get(timeout=_IDLE_SECONDS):
                _send(_timed(function, item), outgoing)
    os._exit(0)


def _listen(incoming: IO[bytes], requests: queue.SimpleQueue[Any]) -> None:
    try:
        while True:
            requests.put(pickle.load(incoming))
    finally:
        # The supervisor is gone: leave at once, even in the middle of an item.
        os._exit(0)


def _timed(function: Any, item: Any) -> tuple[float, Any]:
    began = time.perf_counter()
    try:
        answer = function(item)
    except (Exception, SystemExit) as error:
        answer = Failure("error", f"{type(error).__name__}: {error}"[:500])
    return time.perf_counter() - began, answer


def _send(message: Any, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()
