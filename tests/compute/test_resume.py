"""Faults at chosen points. tests/services and benchmarks/resume.py kill real processes."""

import errno
import itertools
import pickle
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import dask_diffhub as dh
from dask_diffhub.analysis.result import ResultStore, matrix_layouts
from dask_diffhub.compute.locations import Location
from dask_diffhub.compute.store import write_chunks
from dask_diffhub.compute.tasks import Blocks
from tests.compute.cases import DAMAGES, assert_same, files_of, groups, infer

pytestmark = pytest.mark.usefixtures("small_tiles")


@contextmanager
def failing(owner, method, error, after=0):
    calls, original = itertools.count(), getattr(owner, method)

    def fail(*args):
        if next(calls) >= after:
            raise error
        return original(*args)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, method, fail)
        yield


@pytest.fixture
def unfinished(tmp_path):
    with failing(ResultStore, "finish", KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        infer(store=tmp_path / "unfinished.zarr")
    return tmp_path / "unfinished.zarr"


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_kill_at_any_write_or_removal_is_resumed(tmp_path, monkeypatch, ran, overwrite):
    """A copy of the store from just before a step, with its lock and its scraps, is what a kill leaves."""
    data, store, copies = groups(9), tmp_path / "r.zarr", []
    if overwrite:
        infer(*data, store=store, seed=1)
    old = files_of(store)

    def copying(step, every):
        calls = itertools.count()

        def copy_first(path, *args):
            key = str(args[0]).removeprefix(str(tmp_path)) if args else ""
            if next(calls) % every == 0 or key.endswith(".zarr/zarr.json") or "work/tile" in key:
                copies.append(shutil.copytree(store, tmp_path / str(len(copies))))
            return step(path, *args)

        return copy_first

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copying(Path.replace, 25))
        patch.setattr(shutil, "rmtree", copying(shutil.rmtree, 12))
        ran.clear()
        infer(*data, store=store, overwrite=overwrite)
    tasks, whole = set(ran), files_of(store)
    assert len(copies) >= 14
    for copy in copies:
        done = {path.parent.stem for path in copy.glob("work/*/zarr.json")}
        root = files_of(copy).get("zarr.json", b"no root")
        if root not in (whole["zarr.json"], old.get("zarr.json")):
            with pytest.raises(dh.InputError, match=r"unfinished|not a stored result"):
                dh.open_result(copy)
        ran.clear()
        infer(*data, store=copy, overwrite=overwrite and root != whole["zarr.json"])
        assert sorted(ran) == sorted(tasks - done)
        assert files_of(copy) == whole


@pytest.mark.parametrize("damage", DAMAGES)
def test_damaged_work_is_done_again_and_nothing_else(unfinished, expected, ran, damage):
    for key in (
        "work/rows-8.zarr/c/0",
        "work/tile-0-0.zarr/c/0",
        "work/tile-0-16.zarr/zarr.json",
        "se/c/2/1",
    ):
        # A flipped bit may leave the metadata's meaning as it was.
        DAMAGES["lost" if key.endswith("json") and damage == "altered" else damage](unfinished / key)
    ran.clear()
    assert_same(infer(store=unfinished), expected)
    assert sorted(ran) == ["rows-8", "tile-0-0", "tile-0-16", "tile-8-16"]


def test_checkpoints_of_another_form_are_made_again(unfinished, expected, ran, monkeypatch):
    monkeypatch.setattr("dask_diffhub.compute.checkpoints._VERSION", 0)
    ran.clear()
    assert_same(infer(store=unfinished), expected)
    assert {"rows-0", "tile-0-0"} <= set(ran)


def test_checkpoints_of_another_analysis_are_not_used(unfinished, expected, tmp_path):
    infer(store=tmp_path / "other", seed=1, keep_work=True)
    shutil.copytree(tmp_path / "other/work", unfinished / "work", dirs_exist_ok=True)
    assert_same(infer(store=unfinished), expected)


def test_a_full_disk_is_named_and_resumed(tmp_path, expected, ran):
    full = OSError(errno.ENOSPC, "No space left on device")
    with failing(Path, "write_bytes", full, after=50), pytest.raises(dh.RunError, match="No space left"):
        infer(store=tmp_path / "r.zarr", workers=2)
    done = {path.parent.stem for path in tmp_path.glob("r.zarr/work/*/zarr.json")}
    ran.clear()
    assert_same(infer(store=tmp_path / "r.zarr"), expected)
    assert len(done) >= 3 and not done & set(ran)


def test_a_task_that_outlives_its_run_writes_nothing(finished, tmp_path):
    location = Location(tmp_path / "r.zarr")
    with location.locked():
        on_worker = pickle.loads(pickle.dumps(location))
    infer(store=tmp_path / "r.zarr")
    blocks = Blocks(0, 0, {"z": np.ones((8, 8))})
    with pytest.raises(dh.RunError, match="taken over"):
        write_chunks(on_worker, matrix_layouts({"z": np.float64(0)}, 20, 8), blocks.write_into)
    assert files_of(tmp_path / "r.zarr") == files_of(finished)


def test_a_second_run_is_kept_out(tmp_path, expected):
    with Location(tmp_path / "r").locked(), pytest.raises(dh.RunError, match="Another run is writing"):
        infer(store=tmp_path / "r")
    assert_same(infer(store=tmp_path / "r"), expected)
