"""Names that are taken as written, and one writer at a time."""

import errno
import fcntl
import os
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import zarr

import dask_diffhub as dh
from dask_diffhub.compute.locations import Location
from dask_diffhub.compute.store import Draft, LocationStore, create_array
from tests.compute.cases import DAMAGES, files_of, infer


@pytest.mark.parametrize("scheme", ["", "memory://"])
@pytest.mark.parametrize("name", ["run[1]", "run*", "run**"])
def test_a_name_is_no_pattern(tmp_path, scheme, name):
    infer(store=f"{scheme}{tmp_path}/run1", keep_work=True)
    neighbour = Location(f"{scheme}{tmp_path}/run1")
    before = neighbour.sizes()
    for seed in (0, 1):
        infer(store=f"{scheme}{tmp_path}/{name}", seed=seed, overwrite=True)
    assert neighbour.sizes() == before
    assert dh.open_result(f"{scheme}{tmp_path}/{name}").attrs["seed"] == 1
    assert not {"work", ".lock-owner"} & set(Location(f"{scheme}{tmp_path}/{name}").listing())


def test_two_colons_are_part_of_a_path_and_refused_in_a_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    infer(store="a::b")
    assert [path.name for path in tmp_path.iterdir()] == ["a::b"]
    assert dh.open_result("a::b").sizes["node"] == 20
    with pytest.raises(dh.InputError, match="'::'"):
        infer(store="memory://bucket/a::b")


def test_of_runs_that_start_together_one_goes_ahead(tmp_path):
    start, all_tried = threading.Barrier(4), threading.Barrier(4)

    def contend(_):
        start.wait()
        try:
            with Location(tmp_path / "r").locked():
                all_tried.wait(60)
            return "held"
        except dh.RunError as error:
            all_tried.wait(60)
            return str(error)[:11]

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(contend, range(4))) == ["Another run"] * 3 + ["held"]


@pytest.mark.parametrize("scheme", ["", "memory://"])
def test_without_file_locks_the_later_run_stops_the_earlier(tmp_path, monkeypatch, scheme):
    def unsupported(*_):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    earlier, later = (Location(f"{scheme}{tmp_path}/r") for _ in range(2))
    with earlier.locked():
        earlier.require_lock()
        with later.locked():
            with pytest.raises(dh.RunError, match="taken over"):
                earlier.require_lock()
            pickle.loads(pickle.dumps(later)).require_lock()
    assert not later.listing()


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="lists open files as Linux does")
def test_no_file_is_removed_while_it_is_open(tmp_path, monkeypatch):
    """NFS would keep such a file under another name, and then refuse to remove its folder."""
    was_open, unlink = {}, Path.unlink

    def watched(path, **options):
        was_open[path.name] = str(path) in {os.path.realpath(fd) for fd in Path("/proc/self/fd").iterdir()}
        unlink(path, **options)

    monkeypatch.setattr(Path, "unlink", watched)
    with Location(tmp_path / "new/r").locked():
        pass
    assert ".lock" in was_open and not any(was_open.values())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("damage", ["emptied", "truncated", "altered"])
def test_zarr_notices_a_damaged_chunk(tmp_path, damage):
    draft, location = Draft(), Location(tmp_path)
    create_array(draft.group, "a", shape=(9,), dtype=float)[:] = 1
    location.write(draft.take_files())
    array = zarr.open_array(LocationStore(location), path="a", mode="r")
    assert set(files_of(tmp_path)) == {"zarr.json", "a/zarr.json", "a/c/0"}
    DAMAGES[damage](tmp_path / "a/c/0")
    with pytest.raises(ValueError, match="checksum"):
        array[:]
