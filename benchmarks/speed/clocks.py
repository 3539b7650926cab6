"""Timing of calls, of analyses by kind of task, and of commands."""

import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from dask.diagnostics import Profiler

import dask_diffhub as dh
from benchmarks.speed import inputs

# A small process in between, since a child's peak memory starts at its parent's.
_TIMER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


@dataclass(frozen=True, order=True)
class Timing:
    wall: float
    cpu: float


def timed(call, rounds=1):
    """The fastest of some rounds."""
    timings = []
    for _ in range(rounds):
        wall, cpu = time.perf_counter(), time.process_time()
        call()
        timings.append(Timing(time.perf_counter() - wall, time.process_time() - cpu))
    return min(timings)


def command(*words, rounds=1):
    """Wall seconds and peak MiB of the fastest of some rounds."""
    timer = [sys.executable, "-S", "-c", _TIMER, *map(str, words)]
    return min(tuple(map(float, subprocess.check_output(timer).split())) for _ in range(rounds))


def matrix_products(pairs, samples, draws=1000):
    """Seconds for the bootstrap's float32 products alone, at NumPy's rate on all cores for a large one."""
    rng = np.random.default_rng(0)
    scores, multipliers = rng.random((16384, samples), np.float32), rng.random((samples, draws), np.float32)
    out = scores @ multipliers
    return timed(lambda: np.matmul(scores, multipliers, out=out), 7).wall * pairs / len(scores)


def analysis(source, d=None, n=None, rounds=1, stored=False, **options):
    """In a fresh process, after its imports: timing, seconds by kind of task, peak MiB, pairs and samples."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool, TemporaryDirectory() as folder:
        options |= {"store": f"{folder}/result.zarr"} if stored else {}
        return pool.submit(_analysis, source, d, n, rounds, options).result()


def _analysis(source, d, n, rounds, options):
    study = inputs.study(source, d, n)

    def once():
        with Profiler() as profile:
            timing = timed(lambda: dh.infer(study, progress=False, **options))
        # The kinds of task overlap, so each gets the share of the whole time that its tasks took.
        seconds = Counter()
        for task in profile.results:
            seconds[task.key.partition("-")[0]] += task.end_time - task.start_time
        span = max(t.end_time for t in profile.results) - min(t.start_time for t in profile.results)
        return timing, {kind: span * own / seconds.total() for kind, own in seconds.items()}

    warm_up = {name: options[name] for name in ("family", "method", "lam", "target") if name in options}
    # Only from this size on does an analysis load the compiled kernels of the relabellings.
    few = study.isel(node=slice(150 if study.sizes["node"] >= 150 else 8))
    dh.infer(few, progress=False, **warm_up)
    timing, by_kind = min((once() for _ in range(rounds)), key=lambda run: run[0])
    # Unlike getrusage, this does not count what the parent held when it started this process.
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    genes, samples = study.sizes["node"], study.sizes["sample"]
    return timing, by_kind, peak, (genes * (genes - 1) // 2, samples)
