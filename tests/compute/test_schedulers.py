"""An analysis is a Dask graph, and gives the same result on every local scheduler."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import dask
import pytest
from dask.diagnostics import Profiler
from dask.utils import key_split

import dask_diffhub as dh
from dask_diffhub.compute.scheduler import Scheduler
from tests.compute.cases import assert_same, infer

pytestmark = pytest.mark.usefixtures("small_tiles")


@pytest.mark.parametrize("stored", [False, True])
def test_the_profiler_sees_named_tasks_with_their_dependencies(tmp_path, stored):
    with Profiler() as profile:
        infer(store=tmp_path / "r" if stored else None, workers=2)
    needs = {key_split(t.key): {key_split(key) for key in t.task.dependencies} for t in profile.results}
    assert needs["rows"] == {"samples"} and {"rows", "draws"} <= needs["tile"]
    assert sum(task.key.startswith("tile") for task in profile.results) == 6


@pytest.mark.parametrize("stored", [False, True])
def test_a_configured_scheduler_is_used_even_if_it_takes_no_callbacks(tmp_path, expected, stored):
    graphs = []

    def own_get(graph, keys, **_):
        graphs.append(graph)
        return dask.core.get(graph, keys)

    with dask.config.set(scheduler=own_get):
        assert_same(infer(store=tmp_path / "r" if stored else None), expected)
    assert sum(any(str(key).startswith("tile") for key in graph) for graph in graphs) == 1


def test_analyses_in_several_threads_keep_apart(expected):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda seed: infer(seed=seed), [0, 1, 0]))
    assert_same(results[0], expected)
    assert_same(results[2], expected)


def test_local_processes_need_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import dask, numpy as np, dask_diffhub as dh\n"
        "print('started')\n"
        "x, y = np.random.default_rng(0).standard_normal((2, 30, 5))\n"
        "with dask.config.set(scheduler='processes'):\n"
        f"    there = dh.infer(x, y, workers=1, store={str(tmp_path / 'r')!r})\n"
        "print(there.identical(dh.infer(x, y)))\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["started", "True"]


def test_a_process_that_dies_is_a_run_error():
    with dask.config.set(scheduler="processes"), pytest.raises(dh.RunError, match="process died"):
        Scheduler(workers=1).compute(dask.delayed(os._exit)(1))
