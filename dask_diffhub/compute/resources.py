"""The threads and the memory that a job can count on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from dask.system import CPU_COUNT

from dask_diffhub.compute.clusters import ask_workers

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
# Dask pauses a worker that passes this share of its limit.
_USABLE = 0.8
# Python and the libraries, in a worker that has run a task.
WORKER_BYTES = 200 * 2**20


@dataclass(frozen=True)
class Resources:
    # In all, and in the process that has the least memory for each.
    threads: int
    process_threads: int
    # What that process may still take.
    process_bytes: float
    # The number of a cluster's workers, or 0 for threads in this process.
    workers: int = 0


def free_memory() -> int:
    """Of this machine, or of the container that this process runs in."""
    limits = (Path(path).read_text().strip() for path in _CONTAINER_LIMITS if Path(path).exists())
    left = (int(limit) - psutil.Process().memory_info().rss for limit in limits if limit.isdecimal())
    return min([psutil.virtual_memory().available, *left])


def of_this_machine(threads: int | None) -> Resources:
    return Resources(threads or CPU_COUNT, threads or CPU_COUNT, free_memory())


def of_cluster(client: Any) -> Resources:
    workers = ask_workers(client, _threads_and_bytes)
    threads, usable = min(workers, key=lambda worker: worker[1] / worker[0])
    return Resources(sum(threads for threads, _ in workers), threads, usable, len(workers))


def _threads_and_bytes(dask_worker: Any = None) -> tuple[int, float]:
    from distributed import get_worker

    worker = dask_worker or get_worker()
    limit = worker.memory_manager.memory_limit
    return worker.state.nthreads, _USABLE * limit - WORKER_BYTES if limit else free_memory()
