"""Kills runs with SIGKILL at random moments, and compares each resumed store with an uninterrupted one."""

import argparse
import multiprocessing
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

import dask_diffhub as dh
from benchmarks.scale_runs import planted_hub
from benchmarks.tables import markdown

# Forked from a process that has done the imports, so that the kills fall into the work.
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(
    [
        "benchmarks.scale_runs",
        "dask.array",
        "dask_diffhub.analysis.infer",
        "dask_diffhub.estimators.default.repeated",
    ]
)


def analyse(store, genes, options, began=None):
    groups = planted_hub(genes, 60)
    if began is not None:
        began.set()
    dh.infer(*groups, store=store, draws=200, workers=2, progress=False, **options)


def run(store, genes, options, seconds=None):
    """How long it ran, and whether it was killed."""
    began = CONTEXT.Event()
    child = CONTEXT.Process(target=analyse, args=(store, genes, options, began))
    child.start()
    began.wait(600)
    start = time.perf_counter()
    child.join(seconds)
    child.kill()
    child.join()
    return time.perf_counter() - start, child.exitcode == -9


def contents(store):
    return {path.relative_to(store): path.read_bytes() for path in store.rglob("*") if path.is_file()}


def state(store, whole, earlier):
    """Where the kill fell. A store that opens must be one of the two results."""
    try:
        fingerprint = dh.open_result(store).attrs["fingerprint"]
    except dh.InputError:
        marks = {"writing the result": "node", "summing up": "work/conclusions*", "tiles": "work/tile-*"}
        if any(store.glob("work")):
            return next((name for name, mark in marks.items() if any(store.glob(mark))), "fitting")
        return "before any work"
    if fingerprint == earlier:
        return "fitting" if any(store.glob("work")) else "before any work"
    return {whole: "cleaning up"}[fingerprint]


def finished_chunks(store):
    """When the first chunk of each tile that is done was written."""
    origins = (mark.parent.stem.split("-")[1:] for mark in store.glob("work/tile-*/zarr.json"))
    chunks = (store / "delta/c" / str(int(row) // 128) / str(int(column) // 128) for row, column in origins)
    return {chunk: chunk.stat().st_mtime_ns for chunk in chunks}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--genes", type=int, default=300, choices=range(129, 769), metavar="129..768")
    arguments = parser.parse_args()
    rng, genes = np.random.default_rng(0), arguments.genes
    kills, same, kept = Counter(), Counter(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        whole, earlier, store = (Path(folder, name) for name in ("whole", "earlier", "killed"))
        run(earlier, genes, {"seed": 1})
        seconds, _ = run(whole, genes, {})
        fingerprints = [dh.open_result(path).attrs["fingerprint"] for path in (whole, earlier)]
        while kills.total() < arguments.runs:
            shutil.rmtree(store, ignore_errors=True)
            # Every other run replaces another result.
            if overwrite := bool(kills.total() % 2):
                shutil.copytree(earlier, store)
            took, killed = run(store, genes, {"overwrite": overwrite}, rng.uniform(0, 1.2 * seconds))
            if not killed:
                seconds = took
                continue
            where, done = state(store, *fingerprints), finished_chunks(store)
            took, _ = run(store, genes, {"overwrite": overwrite and where != "cleaning up"})
            seconds = took if where == "before any work" else seconds
            kills[where] += 1
            same[where] += contents(store) == contents(whole)
            kept[where] += all(chunk.stat().st_mtime_ns == when for chunk, when in done.items())
    columns = {"runs": kills, "same bytes after resuming": same, "no finished tile done again": kept}
    print(markdown([{"killed during": at} | {name: n[at] for name, n in columns.items()} for at in kills]))
    raise SystemExit(0 if kills == same == kept else 1)


if __name__ == "__main__":
    main()
