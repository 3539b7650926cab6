"""`diffhub run` on a whole transcriptome with two workers, and from its tasks a projection to more."""

import argparse
import heapq
import sys
import tempfile
import time
from collections import Counter
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from distributed import get_task_stream

import dask_diffhub as dh
from benchmarks.scale_runs import HUB, TARGETS, cluster, measured, planted_hub
from benchmarks.scale_scheduler import scheduling_seconds
from benchmarks.tables import markdown
from dask_diffhub.analysis.result import LOADED_GENES
from dask_diffhub.cli.main import main as diffhub
from dask_diffhub.compute.checkpoints import Checkpoints

LIMIT_GIB = 6


@dataclass
class Recording:
    """What a run's graph took, by the keys of its tasks."""

    needs: dict = field(default_factory=dict)
    task_seconds: dict = field(default_factory=dict)
    # The size of each value's checkpoint.
    sizes: dict = field(default_factory=dict)
    seconds: float = 0

    def span(self, workers):
        """Each task, as measured, goes to the first worker that is free, once its inputs are there."""
        free, ends = [0.0] * workers, {}
        for key in TopologicalSorter(self.needs).static_order():
            ends[key] = max((ends[needed] for needed in self.needs[key]), default=0)
            if not key.startswith("summary"):
                ends[key] = max(ends[key], free[0]) + self.task_seconds.get(key, 0)
                heapq.heapreplace(free, ends[key])
        return max(free)

    def bytes_read(self, workers):
        """At most: a value is fetched once by every worker that may need it."""
        readers = Counter(needed for key, own in self.needs.items() for needed in own if "summary" not in key)
        return sum(min(n, workers) * self.sizes[key.removeprefix("summary-")] for key, n in readers.items())


def run_and_record(folder, genes):
    data, store, recording = folder.with_suffix(".parquet"), folder / "result.zarr", Recording()
    table = pd.DataFrame(np.vstack(planted_hub(genes, 200))).add_prefix("g")
    table.assign(group=np.repeat(["x", "y"], 200)).to_parquet(data)
    del table
    compute = Checkpoints.compute

    def recorded(checkpoints, tasks, *args):
        start = time.perf_counter()
        with get_task_stream() as stream:
            value = compute(checkpoints, tasks, *args)
        recording.seconds = time.perf_counter() - start
        recording.needs = {key: node.dependencies for key, node in tasks.graph.items()}
        for task in stream.data:
            spans = (span for span in task["startstops"] if span["action"] == "compute")
            recording.task_seconds[task["key"]] = sum(span["stop"] - span["start"] for span in spans)
        for key, name in tasks.names.items():
            recording.sizes[key] = (store / f"work/{name}.zarr/c/0").stat().st_size
        return value

    # The projection is for the direct edges alone.
    command = ["run", str(data), "--group=group", "--target=precision", f"--out={folder}"]
    with patch.object(Checkpoints, "compute", recorded), redirect_stdout(sys.stderr), measured() as usage:
        diffhub(command, standalone_mode=False)
    return store, usage, recording


def projection(usage, recording, result_bytes, gigabytes_a_second, crowds):
    written = result_bytes + sum(recording.sizes.values())
    for workers in crowds:
        moved = (written + recording.bytes_read(workers)) / 1e9
        parts = {
            "tasks": recording.span(workers),
            "client alone": usage.seconds - recording.seconds,
            "scheduler": scheduling_seconds(recording.needs, workers),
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
    parser.add_argument("--workers", type=int, nargs="+", default=[2, 100, 1000], help="to project to")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, cluster(2):
        # A small run first, so that the client has done its imports as the workers have.
        run_and_record(Path(folder, "small"), LOADED_GENES + 1)
        store, usage, recording = run_and_record(Path(folder, "whole"), arguments.genes)
        found, row = findings(store)
        costs = {"genes": f"{arguments.genes:,}", "minutes": f"{usage.seconds / 60:.1f}"}
        costs["peak of all processes, GiB"] = f"{usage.all_processes / 1024:.2f}"
        costs["tasks"] = f"{len(recording.needs):,}"
        print(markdown([costs | row]), end="\n\n", flush=True)
        result_bytes = sum(path.stat().st_size for path in store.rglob("*") if path.is_file())
    print(markdown(list(projection(usage, recording, result_bytes, arguments.bandwidth, arguments.workers))))
    raise SystemExit(0 if found and usage.all_processes < LIMIT_GIB * 1024 else 1)


if __name__ == "__main__":
    main()
