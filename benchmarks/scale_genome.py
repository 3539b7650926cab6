"""`diffhub run` on a whole transcriptome with two workers, and from its tasks a projection to more."""

import argparse
import heapq
import sys
import tempfile
import time
from collections import Counter
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from dask_diffhub.compute.cluster_run import SharedRun
from dask_diffhub.compute.runs import LoopRun
from distributed import get_task_stream

import dask_diffhub as dh
from benchmarks.scale_runs import HUB, TARGETS, cluster, measured, planted_hub
from benchmarks.scale_scheduler import scheduling_seconds
from benchmarks.tables import markdown
from dask_diffhub.analysis.result import LOADED_GENES
from dask_diffhub.cli.main import main as diffhub

LIMIT_GIB = 6


@dataclass
class Stage:
    tasks: list
    seconds: float
    task_seconds: list
    # Of the records that there are at its end.
    sizes: dict

    def span(self, workers):
        """Each task, as measured, goes to the first worker that is free."""
        free = [0.0] * workers
        for seconds in self.task_seconds:
            heapq.heapreplace(free, free[0] + seconds)
        return max(free)

    def bytes_read(self, workers):
        """At most: a record is read once by every worker that may need it."""
        readers = Counter(name for task in self.tasks for name in set(task.needs()))
        return sum(min(count, workers) * self.sizes[name] for name, count in readers.items())


def run_and_record(folder, genes):
    data, store, stages = folder.with_suffix(".parquet"), folder / "result.zarr", []
    table = pd.DataFrame(np.vstack(planted_hub(genes, 200))).add_prefix("g")
    table.assign(group=np.repeat(["x", "y"], 200)).to_parquet(data)
    del table

    def stage(run, label, tasks):
        start = time.perf_counter()
        with get_task_stream() as stream:
            refs = LoopRun.stage(run, label, tasks)
        spans = (span for task in stream.data for span in task["startstops"] if span["action"] == "compute")
        task_seconds = [span["stop"] - span["start"] for span in spans]
        sizes = {path.name: path.stat().st_size for path in (store / "work").iterdir()}
        stages.append(Stage(tasks, time.perf_counter() - start, task_seconds, sizes))
        return refs

    with patch.object(SharedRun, "stage", stage), redirect_stdout(sys.stderr), measured() as usage:
        diffhub(["run", str(data), "--group=group", f"--out={folder}"], standalone_mode=False)
    return store, usage, stages


def projection(usage, stages, result_bytes, gigabytes_a_second):
    alone = usage.seconds - sum(stage.seconds for stage in stages)
    written = result_bytes + max(sum(stage.sizes.values()) for stage in stages)
    for workers in (2, 100, 1000):
        moved = (written + sum(stage.bytes_read(workers) for stage in stages)) / 1e9
        parts = {
            "tasks": sum(stage.span(workers) for stage in stages),
            "client alone": alone,
            "scheduler": scheduling_seconds([stage.tasks for stage in stages], workers),
            "store": moved / gigabytes_a_second,
        }
        yield {
            "workers": f"{workers:,}",
            "GB moved": f"{moved:.1f}",
            **{f"{name}, s": f"{seconds:.1f}" for name, seconds in parts.items()},
            "sum, s": f"{sum(parts.values()):.0f}",
            "largest": max(parts, key=parts.get),
        }


def findings(store):
    start = time.perf_counter()
    result = dh.open_result(store)
    edges = dh.edges(result)
    seconds = time.perf_counter() - start
    hubs = dh.hubs(result).set_index("node")
    hub, planted = f"g{HUB}", {f"g{gene}" for gene in range(1, TARGETS + 1)}
    true = int(((edges["node_a"] == hub) & edges["node_b"].isin(planted)).sum())
    return hubs.index[0] == hub and hubs.loc[hub, "p_node"] <= 0.05, {
        "the hub's rank": hubs.index.get_loc(hub) + 1,
        "its p_node": f"{hubs.loc[hub, 'p_node']:.3f}",
        f"its degree bound (true: {TARGETS})": hubs.loc[hub, "degree_bound"],
        "true, false edges": f"{true}, {len(edges) - true}",
        "open and list edges, s": f"{seconds:.2f}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--genes", type=int, default=20_000)
    parser.add_argument("--bandwidth", type=float, default=10, help="assumed for the store, in GB/s")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, cluster(2):
        # A small run first, so that the client has done its imports as the workers have.
        run_and_record(Path(folder, "small"), LOADED_GENES + 1)
        store, usage, stages = run_and_record(Path(folder, "whole"), arguments.genes)
        found, row = findings(store)
        costs = {"genes": f"{arguments.genes:,}", "minutes": f"{usage.seconds / 60:.1f}"}
        costs["peak of all processes, GiB"] = f"{usage.all_processes / 1024:.2f}"
        costs["tasks"] = " + ".join(str(len(stage.tasks)) for stage in stages)
        print(markdown([costs | row]), end="\n\n", flush=True)
        result_bytes = sum(path.stat().st_size for path in store.rglob("*") if path.is_file())
    print(markdown(list(projection(usage, stages, result_bytes, arguments.bandwidth))))
    raise SystemExit(0 if found and usage.all_processes < LIMIT_GIB * 1024 else 1)


if __name__ == "__main__":
    main()
