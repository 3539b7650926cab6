"""A pool for batches of work that hold the GIL, on this machine's cores or on a Dask cluster."""

import sys
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any, Self, TypeVar

import cloudpickle
import dask
from dask.system import CPU_COUNT

from dask_diffhub.compute import supervised
from dask_diffhub.compute.supervised import Failure, Job
from dask_diffhub.errors import InputError
from dask_diffhub.settings import require_count

Batch = TypeVar("Batch")
# Counts of the workers, two seconds apart, that find none before the user is told.
_PATIENCE = 5


class ProcessPool:
    """Runs tasks that each hand their items to `Job.map`, and so to a process of their own.

    `start()` is called once in every such process, and returns the function of an item.
    """

    def __init__(
        self,
        start: Callable[[], Callable[[Any], Any]],
        *,
        client: Any = None,
        workers: int | None = None,
        time_limit: float | None = None,
        folders: tuple[str, ...] = (),
    ) -> None:
        if workers is not None:
            require_count("workers", workers, 1, 1024)
        self._client, self._token = client, uuid.uuid4().hex
        self._size, self._counted = workers or CPU_COUNT, -float("inf")
        self._times_empty = 0
        try:
            self._job: Any = Job(self._token, cloudpickle.dumps(start), folders, time_limit)
        except Exception as error:
            raise InputError(f"The functions to run cannot be sent to a worker: {error}") from error
        self._executor: Any
        if client is None and time_limit is None and dask.config.get("scheduler", None) == "synchronous":
            self._size, self._job = 1, _InProcess(start())
            self._executor = ThreadPoolExecutor(1, "diffhub")
        elif client is None:
            self._executor = ThreadPoolExecutor(self._size, "diffhub")
        else:
            self._executor = client.get_executor(pure=False)
            # A task's value, unlike scattered data, is made again when its worker is lost.
            self._job = client.submit(_itself, self._job, key=f"study-{self._token}")

    @property
    def size(self) -> int:
        """How many tasks run at once. A cluster may grow or shrink meanwhile."""
        if self._client is not None and time.monotonic() - self._counted > 2:
            if not (threads := sum(self._client.nthreads().values())):
                self._times_empty += 1
                if self._times_empty == _PATIENCE:
                    print("Waiting for the cluster to have a worker.", file=sys.stderr)
            self._size, self._counted = max(1, threads), time.monotonic()
        return self._size

    def map(
        self, task: Callable[..., Any], batches: Iterable[Batch], *args: Any
    ) -> Iterator[tuple[Batch, Any]]:
        """Each batch with `task(job, batch, *args)`, in the order in which they finish.

        Batches are taken only as workers come free, so memory does not grow with their number. One
        that Dask gave up on, because whole workers kept dying under it, comes with a `Failure`.
        """
        waiting = iter(batches)
        running: dict[Future[Any], Batch] = {}
        while True:
            for batch in islice(waiting, max(0, 2 * self.size - len(running))):
                running[self._executor.submit(task, self._job, batch, *args)] = batch
            if not running:
                return
            for future in wait(running, timeout=2, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), self._answer(future)

    def _answer(self, future: Future[Any]) -> Any:
        if self._client is not None:
            from distributed import KilledWorker

            # If the task that holds the job was the one lost, no batch is to blame.
            if isinstance(error := future.exception(), KilledWorker) and error.task != self._job.key:
                return Failure("crash", "its Dask workers died")
        return future.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._client is None:
            supervised.close(self._token)
            self._executor.shutdown(cancel_futures=True)
        elif self._client.status == "running":
            self._executor.shutdown(wait=False)
            self._client.run(supervised.close, self._token, on_error="ignore")
            self._job.release()


class _InProcess:
    """In place of a `Job` under Dask's synchronous scheduler."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def map(self, items: Iterable[Any]) -> list[tuple[float, Any]]:
        return [supervised._timed(self._function, item) for item in items]


def _itself(job: Job) -> Job:
    return job
