"""The threads and the memory that a job can count on."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from dask_diffhub.compute.clusters import ask_workers

_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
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
    """What this process may still take, under the machine's memory, its control groups and `ulimit`.

    `distributed.system` misses a Slurm job's control group, which is not the root one, and `ulimit -v`.
    """
    process = psutil.Process()
    used = process.memory_info()
    left = [psutil.virtual_memory().available, *(limit - used.rss for limit in _cgroup_limits())]
    if hasattr(process, "rlimit"):
        for kind, size in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_RSS, used.rss)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                left.append(limit - size)
    return min(left)


def _cgroup_limits() -> Iterator[int]:
    """The limits of the control group that this process is in and of those above it, in both versions."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        root, name = (
            (_CGROUPS / "memory", "memory.limit_in_bytes") if controllers else (_CGROUPS, "memory.max")
        )
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            # A container sees only some of these folders, and a group without a limit says "max".
            with suppress(OSError, ValueError):
                yield int((root / folder / name).read_text())


def of_this_machine(threads: int) -> Resources:
    return Resources(threads, threads, free_memory())


def of_cluster(client: Any) -> Resources:
    workers = ask_workers(client, _threads_and_bytes)
    threads, usable = min(workers, key=lambda worker: worker[1] / worker[0])
    return Resources(sum(threads for threads, _ in workers), threads, usable, len(workers))


def _threads_and_bytes(dask_worker: Any = None) -> tuple[int, float]:
    from distributed import get_worker

    worker = dask_worker or get_worker()
    limit = worker.memory_manager.memory_limit
    return worker.state.nthreads, _USABLE * limit - WORKER_BYTES if limit else free_memory()
