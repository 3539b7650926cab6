import os
import signal
import subprocess
import sys
import time
import types
from contextlib import suppress

import dask
import numpy as np
import psutil
import pytest
import xarray as xr
from dask.diagnostics import Profiler
from dask.utils import key_split
from distributed import Client, LocalCluster

import dask_diffhub as dh
from dask_diffhub.simulation.cube import STATUS
from tests.simulation import toys

pytestmark = pytest.mark.filterwarnings("ignore:.*replicates failed")


def faulty_spec(replicates, **grid):
    return toys.spec(methods=[toys.faulty, toys.products], replicates=replicates, grid=grid)


def doomed(cube):
    """The replicates on which `toys.faulty` fails."""
    flags = cube["first"].sel({"method": "products"}) > 1
    assert flags.any() and not flags.all()
    return flags.drop_vars("method")


def test_errors_hangs_and_crashes_are_stored_counted_and_cost_only_themselves(tmp_path):
    faults = ["error", "timeout", "crash"]
    spec = faulty_spec(10, fault=faults, unless=str(tmp_path / "mended")) | {"time_limit": 3}
    with pytest.warns(RuntimeWarning, match="replicates failed"):
        cube = dh.simulate(spec, store=tmp_path / "cube.zarr", workers=2).load()
    for fault, reason in zip(
        faults, ["ZeroDivisionError", "time limit of 3 s", "killed its worker"], strict=True
    ):
        entries = cube.sel({"fault": fault, "method": "faulty"})
        hit = doomed(cube.sel(fault=fault)).to_numpy()
        np.testing.assert_array_equal(entries["status"], np.where(hit, STATUS.index(fault), 1))
        assert [reason in str(text) for text in entries["reason"].to_numpy()] == list(hit)
        np.testing.assert_array_equal(entries["first"].isnull(), hit)
    assert dh.summarize(cube)["failed"].tolist() == [hit.sum(), 0] * 3
    with pytest.raises(ZeroDivisionError):
        dh.replay(spec, int(hit.argmax()), fault="error", method="faulty")

    (tmp_path / "mended").touch()
    xr.testing.assert_equal(dh.simulate(spec, store=tmp_path / "cube.zarr").load(), cube)
    with dask.config.set(scheduler="synchronous"):
        mended = dh.simulate(spec | {"time_limit": None}, store=tmp_path / "cube.zarr", retry_failed=True)
    assert (mended["status"] == 1).all() and (mended["reason"] == "").all()


def test_a_single_death_is_not_blamed_on_the_replicate(tmp_path):
    spec = toys.spec(methods=[toys.faulty], replicates=1)
    spec |= {"grid": {"fault": "crash once", "above": -9, "unless": str(tmp_path / "died")}, "time_limit": 60}
    assert dh.simulate(spec, workers=1)["status"].item() == 1 and (tmp_path / "died").exists()


def test_a_function_that_a_worker_cannot_load_stops_the_run(monkeypatch):
    module = types.ModuleType("absent")
    exec("def method(x, y): pass", vars(module))
    monkeypatch.setitem(sys.modules, "absent", module)
    with pytest.raises(dh.InputError, match="No module named 'absent'"):
        dh.simulate(toys.spec(methods=[module.method]), workers=1)


@pytest.mark.parametrize("scheduler", ["synchronous", "threads", "processes"])
def test_dasks_profiler_sees_the_tasks_on_each_local_scheduler(scheduler, tmp_path):
    with dask.config.set(scheduler=scheduler, num_workers=1), Profiler() as profiler:
        cube = dh.simulate(toys.spec(replicates=9), store=tmp_path / "cube.zarr")
    assert {key_split(task.key) for task in profiler.results} >= {"trial", "replicates", "store"}
    assert cube["first"][0].values.tolist() == [dh.replay(toys.spec(), r).metrics["first"] for r in range(9)]
    assert not fitting(psutil.Process())


def fitting(process):
    """The processes below this one that run fits."""
    return [child for child in process.children() if "popen_loky" in " ".join(child.cmdline())]


def test_a_cluster_gives_the_same_numbers_and_outlives_a_crash(tmp_path):
    alone = np.array([dh.replay(toys.spec(), replicate).metrics["first"] for replicate in range(2)])
    fatal = toys.spec(methods=[toys.faulty], replicates=2, grid={"fault": "crash", "above": alone.mean()})
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 60}
    with LocalCluster(n_workers=1, threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        (worker,) = client.run(os.getpid).values()
        survived = dh.simulate(fatal)
        stored = dh.simulate(toys.spec(replicates=3000), store=tmp_path / "cube.zarr", client=client)
        assert {"trial", "replicates", "store"} <= set(cluster.scheduler.task_prefixes)
        assert not fitting(psutil.Process(worker))
    spared = alone < alone.mean()
    np.testing.assert_array_equal(survived["status"][0], np.where(spared, 1, STATUS.index("crash")))
    assert survived["first"][0, spared] == alone[spared]
    np.testing.assert_array_equal(stored["first"][0, :2], alone)
    assert len(np.unique(stored["first"].dropna("replicate"))) == 3000


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_script_without_a_main_guard_resumes(tmp_path, pytestconfig, end):
    log, store = tmp_path / "log", tmp_path / "cube.zarr"
    log.touch()
    # The thirtieth replicate hangs.
    grid = {"log": str(log), "after": 29}
    (tmp_path / "script.py").write_text(
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"import sys; sys.path.append({str(pytestconfig.rootpath)!r})\n"
        "import dask_diffhub as dh\nfrom tests.simulation import toys\n"
        f"spec = toys.spec(design=toys.stalling, replicates=100_000, grid={grid!r})\n"
        f"dh.simulate(spec, store={str(store)!r}, workers=1)\n"
    )
    script = subprocess.Popen([sys.executable, tmp_path / "script.py"])
    try:
        while log.read_text().count("drawn") < 29:
            assert script.poll() is None
            time.sleep(0.02)
        children = fitting(psutil.Process(script.pid))
        assert [child.net_connections() for child in children] == [[]]
        script.send_signal(end)
        script.wait(60)
    finally:
        script.kill()
        script.wait()
    with suppress(psutil.NoSuchProcess):
        while children[0].is_running() and children[0].status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.02)

    killed = dh.open_cube(store).isel(replicate=slice(30)).load()
    (row,) = dh.summarize(killed).itertuples()
    assert row.done > 0 and not row.finished and not killed.attrs["finished"]
    log.write_text("")
    with dask.config.set(scheduler="synchronous"):
        resumed = dh.simulate(toys.spec(design=toys.stalling, replicates=30, grid=grid), store=store)
    assert log.read_text().count("drawn") == row.pending
    assert (resumed["status"] == 1).all()
    xr.testing.assert_equal(*(cube["seconds"].where(killed["status"] == 1) for cube in (resumed, killed)))
