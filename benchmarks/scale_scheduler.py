"""What a real scheduler and the client spend on a job's tasks, with many real workers that do no work."""

import asyncio
import logging
import resource
import tempfile
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path

import dask
import psutil
from dask.task_spec import Task, TaskRef
from distributed import Client, Scheduler, Worker

from benchmarks.scale_runs import LOOPBACK
from dask_diffhub.compute import scheduler
from dask_diffhub.compute.resources import of_cluster

# All workers share one process, which their own monitors would keep busy.
_UNWATCHED = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.interval": "1h",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.tick.interval": "1h",
    "distributed.admin.tick.cycle": "1h",
    "distributed.admin.tick.limit": "2h",
}


def scheduling_seconds(needs, workers):
    """The CPU time of the scheduler or of the client, whichever is more, for a graph of empty tasks.

    `needs` has each task's dependencies. The time includes the questions that an analysis puts to every
    worker, and their heartbeats meanwhile.
    """
    graph = {key: Task(key, _nothing, *map(TaskRef, own)) for key, own in needs.items()}
    with _crowd(workers) as (client, process):
        both = (process, psutil.Process())
        before = [sum(process.cpu_times()[:2]) for process in both]
        ours = scheduler.Scheduler(client)
        of_cluster(client)
        ours.ask(_nothing)
        ours.run(graph, [key for key in graph if key.startswith(("tile", "conclusions"))], _nothing)
        return max(sum(process.cpu_times()[:2]) - start for process, start in zip(both, before, strict=True))


def _nothing(*_):
    return None


@contextmanager
def _crowd(workers):
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory() as folder:
        file, spawn = f"{folder}/scheduler.json", get_context("spawn")
        hosts = [spawn.Process(target=_host, args=(serve, file, workers)) for serve in (_schedule, _work)]
        for host in hosts:
            host.start()
        try:
            with Client(scheduler_file=file) as client:
                client.wait_for_workers(workers, timeout=600)
                yield client, psutil.Process(hosts[0].pid)
        finally:
            for host in hosts:
                host.kill()
                host.join()


def _host(serve, file, workers):
    logging.disable()
    asyncio.run(serve(file, workers))


async def _schedule(file, workers):
    server = await Scheduler(scheduler_file=file, port=0, **LOOPBACK)
    await server.finished()


async def _work(file, workers):
    with dask.config.set(_UNWATCHED):
        options = {"scheduler_file": file, "nthreads": 1, "memory_limit": 0, **LOOPBACK}
        started = [await Worker(**options, local_directory=Path(file).parent) for _ in range(workers)]
        await started[0].finished()
