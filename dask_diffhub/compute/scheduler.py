"""Runs a Dask graph on whichever scheduler is in force: a loop, threads, local processes or a cluster."""

import copy
import pickle
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import dask.base
import dask.local
import dask.multiprocessing
import dask.threaded
from dask.callbacks import Callback
from dask.delayed import Delayed
from dask.optimization import cull
from dask.system import CPU_COUNT
from dask.task_spec import Task
from threadpoolctl import threadpool_limits

from dask_diffhub.compute import clusters
from dask_diffhub.compute.locations import Location
from dask_diffhub.compute.progress import progress_bar
from dask_diffhub.errors import InputError, RunError
from dask_diffhub.settings import require_count

# Is told a task's key and its value.
Finished = Callable[[Any, Any], None]

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# A local process leaves after this long without work, so that those of a killed run do not stay.
_IDLE_SECONDS = 120


class Scheduler:
    """The first of: `client`; Dask's setting `scheduler`; the active client; this machine's cores.

    `workers` is how many of this machine's cores to use, and so passes over the active client.
    """

    def __init__(self, client: Any = None, workers: int | None = None) -> None:
        if workers is not None:
            require_count("workers", workers, 1, 1024)
        configured = dask.config.get("scheduler", None)
        names_a_cluster = configured in (None, "distributed", "dask.distributed")
        if hasattr(configured, "scheduler_info"):
            client = configured if client is None and workers is None else client
            names_a_cluster = True
        wants_a_cluster = client is not None or (names_a_cluster and workers is None)
        self.client = clusters.chosen_client(client) if wants_a_cluster else None
        if names_a_cluster:
            configured = "threads"
        # Given a name, Dask's `get_scheduler` imports `distributed`, which outlasts a small analysis.
        named = dask.base.named_schedulers.get(configured) if isinstance(configured, str) else None
        self._get: Any = None if self.client else named or dask.base.get_scheduler(scheduler=configured)
        # How many tasks run at once on this machine.
        self.workers: int = workers or dask.config.get("num_workers", None) or CPU_COUNT
        if self._get is dask.local.get_sync:
            self.workers = 1

    @property
    def in_process(self) -> bool:
        """Whether tasks are known to run in this process."""
        return self._get in (dask.local.get_sync, dask.threaded.get)

    def with_workers(self, workers: int) -> "Scheduler":
        changed = copy.copy(self)
        changed.workers = workers
        return changed

    def ask(self, question: Callable[[], Any]) -> list[Any]:
        """What the function returns where tasks run: on each worker of a cluster, or else once."""
        if self.client is not None:
            return clusters.ask_workers(self.client, question)
        return [question() if self.in_process else self.compute(dask.delayed(question)())]

    def sees(self, location: Location) -> bool:
        """Whether all tasks can use a location that this run has locked."""
        return all(self.ask(partial(_is_held, pickle.dumps(location))))

    def compute(self, value: Delayed, progress: str | None = None) -> Any:
        values: dict[Any, Any] = {}
        self.run(dict(value.dask), [value.key], values.__setitem__, progress)
        return values[value.key]

    def run(
        self, graph: Mapping[Any, Any], keys: Collection[Any], finished: Finished, progress: str | None = None
    ) -> None:
        """Computes the tasks `keys`, and calls `finished` in this thread as each of them ends.

        A value is dropped once no task needs it. `progress` labels a bar on standard error. A task's
        error is raised here, and so is RunError if the scheduler or its workers die.
        """
        (graph, dependencies), wanted = cull(dict(graph), list(keys)), set(keys)
        total = sum(isinstance(node, Task) for node in graph.values())
        with progress_bar(progress or "", total, show=progress is not None) as bar:

            def ended(key: Any, value: Any) -> None:
                bar.update(1)
                if key in wanted:
                    wanted.remove(key)
                    finished(key, value)

            if self.client is not None:
                clusters.run_graph(self.client, graph, set(keys), ended)
                return
            # Dask's own schedulers report every task, so only the last ones need be kept to the end.
            reports = self.in_process or self._get is dask.multiprocessing.get
            needed = set().union(*dependencies.values()) if reports else set()
            kept = [key for key in keys if key not in needed or not isinstance(graph[key], Task)]
            # Naming the active callbacks, such as Dask's profiler, keeps ours apart from other threads' runs.
            ours = (None, None, None, lambda key, value, *_: ended(key, value), None)
            with self._pool() as options:
                values = self._get(graph, kept, callbacks=[*Callback.active, ours], **options)
            for key, value in zip(kept, values, strict=True):
                if key in wanted:
                    ended(key, value)

    @contextmanager
    def _pool(self) -> Iterator[dict[str, Any]]:
        """The options for a local scheduler. No task is still running when this ends."""
        if self._get is not dask.multiprocessing.get:
            # A task's products are small, and BLAS threads that wait for a busy core are slow.
            with threadpool_limits(1), ThreadPoolExecutor(self.workers, "diffhub") as threads:
                yield {"pool": threads} if self._get is dask.threaded.get else {}
            return
        import loky

        # Unlike those of multiprocessing, loky's processes do not run the user's script again.
        processes = loky.ProcessPoolExecutor(self.workers, timeout=_IDLE_SECONDS, env=ONE_THREAD)
        try:
            yield {"pool": processes, "chunksize": 1, "optimize_graph": False}
        except BrokenExecutor as error:
            raise RunError(f"A worker process died, perhaps for lack of memory. {clusters.RESUME}") from error
        finally:
            processes.shutdown(kill_workers=True)


def _is_held(location: bytes) -> bool:
    try:
        return pickle.loads(location).is_held()
    except (InputError, RunError):
        # Whatever keeps a worker from a store, be it a key or a missing library, it does not see it.
        return False
