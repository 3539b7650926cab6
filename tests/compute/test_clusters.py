"""On worker processes of this machine, reached by loopback."""

import importlib
import platform
import socket
import sys
from contextlib import contextmanager

import cloudpickle
import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster

import dask_diffhub as dh
from dask_diffhub.analysis import plan
from dask_diffhub.analysis.result import ResultStore
from dask_diffhub.compute.clusters import call_packed, connect
from dask_diffhub.compute.zarr_shelf import ZarrShelf
from tests.compute.cases import assert_same, groups, infer

pytestmark = pytest.mark.usefixtures("small_tiles")


@pytest.fixture(scope="module")
def client():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@contextmanager
def claiming(client, folder, package, version):
    """One worker finds the metadata of another version of a package."""
    (folder / f"{package}-{version}.dist-info").mkdir()
    (folder / f"{package}-{version}.dist-info/METADATA").write_text(f"Name: {package}\nVersion: {version}\n")

    def look_there(first):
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
    saved, save = [], ZarrShelf.save
    monkeypatch.setattr(ZarrShelf, "save", lambda *args: saved.append(args[1]) or save(*args))
    monkeypatch.chdir(tmp_path)
    assert_same(infer(client=client, store="r.zarr"), expected)
    assert saved == ["samples", "draws"]


@pytest.mark.parametrize("keep_work", [False, True])
def test_the_workers_remove_many_records_unless_they_are_wanted(client, tmp_path, monkeypatch, keep_work):
    left, remove_work = [], ResultStore.remove_work
    monkeypatch.setattr(
        ResultStore,
        "remove_work",
        lambda store: left.extend(tmp_path.glob("r/work/tile-*")) or remove_work(store),
    )
    result = infer(*groups(64), client=client, store=tmp_path / "r", keep_work=keep_work)
    assert not left
    assert len(list(tmp_path.glob("r/work/tile-*"))) == 36 * keep_work
    assert_same(dh.open_result(tmp_path / "r"), result)


def test_with_a_store_that_the_workers_cannot_see(client, expected, tmp_path, monkeypatch):
    store = f"memory://{tmp_path}/r.zarr"
    with monkeypatch.context() as patch:
        patch.setattr(plan, "MOST_GENES_UNSHARED", 10)
        with pytest.raises(dh.InputError, match=r"workers cannot see memory://.*every worker mounts"):
            infer(client=client, store=store)
    assert_same(infer(client=client, store=store), expected)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the setting is glibc's")
def test_a_worker_reuses_the_memory_of_freed_arrays(client):
    def page_faults():
        import resource

        before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
        for _ in range(100):
            np.ones(2**18)
        return resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before

    # Each array has 512 pages.
    assert client.submit(call_packed, dh.__version__, cloudpickle.dumps(page_faults)).result() < 10 * 512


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
    with pytest.raises(dh.InputError, match="Version mismatch"):
        call_packed("0.0.1", b"")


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
