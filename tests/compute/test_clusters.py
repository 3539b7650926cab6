"""On worker processes of this machine, reached by loopback."""

import importlib
import pickle
import platform
import socket
import sys
from contextlib import contextmanager

import dask
import numpy as np
import pytest
from dask.utils import key_split
from distributed import Client, LocalCluster, get_task_stream

import dask_diffhub as dh
from dask_diffhub.analysis import plan
from dask_diffhub.analysis.result import ResultStore
from dask_diffhub.compute import clusters
from dask_diffhub.compute.clusters import connect
from dask_diffhub.compute.scheduler import Scheduler
from tests.compute import cases
from tests.compute.cases import assert_same, groups, infer

pytestmark = pytest.mark.usefixtures("small_tiles")
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@contextmanager
def claiming(client, folder, package, version):
    """One worker has another version of a package. Dask reads the metadata, and older Dask the module."""
    (folder / f"{package}-{version}.dist-info").mkdir()
    (folder / f"{package}-{version}.dist-info/METADATA").write_text(f"Name: {package}\nVersion: {version}\n")

    true_version = importlib.import_module(package).__version__

    def look_there(first):
        importlib.import_module(package).__version__ = version if first else true_version
        sys.path.insert(0, str(folder)) if first else sys.path.remove(str(folder))
        importlib.reload(importlib.import_module("distributed.versions"))

    worker = list(client.nthreads())[:1]
    client.run(look_there, True, workers=worker)
    try:
        yield
    finally:
        client.run(look_there, False, workers=worker)


def test_without_a_store(client, expected, ran):
    assert_same(infer(client=client), expected)
    assert not ran


def test_with_a_shared_store_no_tile_passes_through_the_client(client, expected, tmp_path, monkeypatch):
    fetched, gather = [], client.gather
    monkeypatch.setattr(client, "gather", lambda *args: fetched.append(gather(*args)) or dict(fetched[-1]))
    monkeypatch.chdir(tmp_path)
    assert_same(infer(client=client, store="r.zarr"), expected)
    tiles = [value for batch in fetched for key, value in batch.items() if key.startswith("tile")]
    assert len(tiles) == 6
    assert max(len(pickle.dumps(value)) for value in tiles) < 2000


def test_the_cluster_sees_named_tasks(client):
    with get_task_stream(client) as stream:
        infer(client=client)
    assert {"rows", "tile", "gene-range"} <= {key_split(task["key"]) for task in stream.data}


def test_with_a_store_that_the_workers_cannot_see(client, expected, tmp_path, monkeypatch, ran):
    store = f"memory://{tmp_path}/r.zarr"
    other = infer(store=store, seed=1)
    with monkeypatch.context() as patch:
        patch.setattr(plan, "MOST_GENES_UNSHARED", 10)
        with pytest.raises(dh.InputError, match=r"workers cannot see memory://.*every worker mounts"):
            infer(client=client, store=store, overwrite=True)
    assert_same(dh.open_result(store), other)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(ResultStore, "finish", lambda *_: 1 / 0)
        infer(client=client, store=store, overwrite=True)
    before = client.run(lambda: list(cases.RAN))
    assert_same(infer(client=client, store=store), expected)
    assert any(before.values()) and client.run(lambda: list(cases.RAN)) == before


def test_a_closed_client_is_no_fault_of_the_input(client):
    with Client(client.scheduler.address, set_as_default=False) as closed:
        pass
    with pytest.raises(dh.RunError, match="scheduler was lost"):
        infer(client=closed)


def test_a_run_whose_workers_are_all_gone_says_so_and_ends(capsys):
    with (
        LocalCluster(n_workers=0, **LOOPBACK) as cluster,
        Client(cluster.scheduler_address, set_as_default=False) as client,
        dask.config.set({"distributed.scheduler.no-workers-timeout": "0.3s"}),
        pytest.raises(dh.RunError, match=r"no workers for 0\.3 s"),
    ):
        Scheduler(client).compute(dask.delayed(int)())
    assert "no workers left" in capsys.readouterr().err


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the setting is glibc's")
def test_a_worker_reuses_the_memory_of_freed_arrays(client):
    def page_faults():
        import resource

        before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
        for _ in range(100):
            np.ones(2**18)
        return resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before

    # Each array has 512 pages.
    assert Scheduler(client).compute(dask.delayed(page_faults)()) < 10 * 512


def test_the_active_client_is_used(client, expected, ran):
    with Client(client.scheduler.address):
        assert_same(infer(client=None), expected)
        assert not ran
        assert "2 in 2 workers" in str(dh.plan(*groups()))


def test_another_release_on_a_worker_is_refused(client, tmp_path):
    with (
        claiming(client, tmp_path, "dask_diffhub", "0.0.1"),
        pytest.raises(dh.InputError, match=r"dask-diffhub 0\.0\.1"),
    ):
        infer(client=client)
    with pytest.raises(dh.RunError, match="Version mismatch"):
        clusters._on_worker("0.0.1", int)


def test_another_scipy_on_a_worker_is_reported(client, tmp_path):
    with (
        claiming(client, tmp_path, "scipy", "0.9"),
        pytest.warns(RuntimeWarning, match=r"scipy .* 0\.9 on workers"),
    ):
        infer(*groups(3), client=client)


def test_a_scheduler_that_is_not_there_is_named():
    with socket.socket() as ours, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(dh.InputError, match=f"cannot reach a Dask scheduler at {address}"):
            connect(address).__enter__()


@pytest.mark.parametrize("address", ["", "tcp://user:cr3t@127.0.0.1", "pigeon://127.0.0.1:1"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(dh.InputError, match="--scheduler") as refusal:
        connect(address).__enter__()
    assert "cr3t" not in str(refusal.value)
