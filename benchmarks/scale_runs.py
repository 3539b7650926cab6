"""The data of the benchmarks of scale, and how a run's time and memory are taken."""

import tempfile
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import psutil

import dask_diffhub as dh

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
HUB, TARGETS = 0, 8
_NEIGHBOURS, _REGULATION = 0.4, 0.7


def planted_hub(genes, samples):
    """Two groups of `samples`. Gene 0 represses 8 genes in X and drives them in Y; the rest are a chain."""
    x, y = groups = np.random.default_rng(0).standard_normal((2, samples, genes))
    for gene in range(TARGETS + 2, genes):
        groups[..., gene] = _mixed(groups[..., gene - 1], groups[..., gene], _NEIGHBOURS)
    for group, correlation in ((x, -_REGULATION), (y, _REGULATION)):
        group[:, 1 : TARGETS + 1] = _mixed(group[:, [HUB]], group[:, 1 : TARGETS + 1], correlation)
    return x, y


def _mixed(cause, noise, correlation):
    return correlation * cause + np.sqrt(1 - correlation**2) * noise


@contextmanager
def cluster(workers):
    """Fresh worker processes of one thread, which have done their imports."""
    from distributed import Client, LocalCluster

    with LocalCluster(n_workers=workers, threads_per_worker=1, **LOOPBACK) as local, Client(local) as client:
        client.run(warm_up)
        yield client


def warm_up():
    """Large enough to load the compiled kernels of the relabellings."""
    dh.infer(*planted_hub(230, 30), workers=1, progress=False)


@dataclass
class Usage:
    seconds: float = 0
    # Peaks of resident memory in MiB: of this process with its children, and of the largest child.
    all_processes: float = 0
    worker: float = 0


@contextmanager
def measured(watch=True):
    """Watching the memory takes a little of a core."""
    usage, stop, this = Usage(), threading.Event(), psutil.Process()
    processes = [this, *this.children(recursive=True)]

    def sample():
        while watch and not stop.wait(0.05):
            own, *children = (process.memory_info().rss / 2**20 for process in processes)
            usage.all_processes = max(usage.all_processes, own + sum(children))
            usage.worker = max([usage.worker, *children])

    watcher = threading.Thread(target=sample, daemon=True)
    watcher.start()
    start = time.perf_counter()
    yield usage
    usage.seconds = time.perf_counter() - start
    stop.set()
    watcher.join()


def timed_analysis(genes, samples, watch=True, **options):
    groups = planted_hub(genes, samples)
    with tempfile.TemporaryDirectory() as folder, measured(watch) as usage:
        dh.infer(*groups, store=f"{folder}/result.zarr", progress=False, **options)
    return usage
