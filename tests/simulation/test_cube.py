import errno
import shutil
from itertools import count
from pathlib import Path

import dask
import numpy as np
import pytest
import xarray as xr
import zarr
from dask.diagnostics import Profiler

import dask_diffhub as dh
from dask_diffhub.simulation import runner
from tests.simulation import toys

pytestmark = pytest.mark.usefixtures("in_process")


def numbers(cube):
    return cube.drop_vars("seconds").drop_attrs().load()


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A finished study, with a log of every time that its data was drawn."""
    folder = tmp_path_factory.mktemp("study")
    grid = {"n": [8, 12], "log": str(folder / "log"), "alpha": [0.05, 0.5]}
    spec = toys.spec(grid=grid)
    with dask.config.set(scheduler="synchronous"):
        return spec, dh.simulate(spec, store=folder / "cube.zarr").load(), folder


@pytest.fixture
def study(stored, tmp_path):
    spec, cube, folder = stored
    shutil.copytree(folder / "cube.zarr", tmp_path / "cube.zarr")
    (folder / "log").write_text("")
    return spec, cube, tmp_path / "cube.zarr", lambda: (folder / "log").read_text().count("drawn")


def test_the_store_is_a_labelled_cube_for_any_reader(study):
    _, cube, store, _ = study
    plain = xr.open_zarr(store)
    assert dict(plain["first"].sizes) == {"n": 2, "alpha": 2, "method": 1, "replicate": 6}
    assert plain.attrs["finished"]
    np.testing.assert_array_equal(plain["first"].sel({"n": 12, "method": "products"}), cube["first"][1, :, 0])
    assert len(np.unique(cube["first"])) == 12


def test_a_finished_study_computes_nothing_again(study):
    spec, cube, store, draws = study
    xr.testing.assert_equal(dh.simulate(spec, store=store), cube)
    assert draws() == 0


def test_an_extended_cube_keeps_its_entries_and_equals_a_fresh_one(study):
    spec, cube, store, draws = study
    longer = spec | {"replicates": 9, "grid": spec["grid"] | {"n": [10, 12, 8]}}
    dh.simulate(longer, store=store)
    assert draws() == 3 + 3 + 9

    grid = longer["grid"] | {"alpha": [0.5, 0.1, 0.05], "shift": [1.0, 0.0], "scale": [1.0, 2.0]}
    wider = longer | {"methods": [toys.vandal, toys.products], "grid": grid}
    extended = dh.simulate(wider, store=store)
    old = {"n": [8, 12], "alpha": [0.05, 0.5], "shift": 0.0, "scale": 1.0, "method": ["products"]}
    xr.testing.assert_equal(extended.sel(old, drop=True).isel(replicate=slice(6)), cube)
    xr.testing.assert_equal(numbers(extended), numbers(dh.simulate(wider)))
    # One replicate's data serves every method, option and level, whatever a method does to it.
    assert (extended["first"] == extended["first"].isel(method=1, scale=0, alpha=0)).all()
    xr.testing.assert_equal(dh.simulate(spec, store=store), cube)

    point = {"n": 10, "alpha": 0.5, "shift": 1.0, "scale": 2.0, "method": "products"}
    for name, value in dh.replay(wider, 7, **point).metrics.items():
        assert extended[name].sel(point | {"replicate": 7}) == value


@pytest.mark.parametrize("writes", [3, 12, 20, 28, 35])
def test_a_full_disk_while_adding_a_dimension_loses_nothing(study, monkeypatch, writes):
    spec, cube, store, draws = study
    wider, write, calls = spec | {"grid": spec["grid"] | {"shift": [0.0]}}, Path.write_bytes, count()

    def until_full(path, data):
        if next(calls) >= writes:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, data)

    with monkeypatch.context() as patch, pytest.raises(dh.RunError, match="No space left"):
        patch.setattr(Path, "write_bytes", until_full)
        dh.simulate(wider, store=store)
    np.testing.assert_array_equal(dh.open_cube(store)["first"].squeeze(), cube["first"].squeeze())
    xr.testing.assert_equal(dh.simulate(wider, store=store).squeeze("shift", drop=True), cube)
    assert draws() == 0
    assert {chunk.name.count(".") for chunk in store.glob("*/c.*")} == {5}


@pytest.mark.parametrize("variable", ["first", "status"])
@pytest.mark.parametrize("harm", ["lost", "cut", "emptied", "altered"])
def test_a_damaged_chunk_is_never_summarized_and_is_computed_again(study, variable, harm):
    spec, cube, store, draws = study
    chunk = min(store.glob(f"{variable}/c.*"))
    data = chunk.read_bytes()
    chunk.unlink()
    if harm != "lost":
        chunk.write_bytes({"cut": data[:-3], "emptied": b"", "altered": b"?" + data[1:]}[harm])
    if (variable, harm) == ("status", "lost"):
        assert dh.summarize(dh.open_cube(store))["pending"].tolist() == [6, 6, 0, 0]
    else:
        with pytest.raises(dh.InputError, match=f"damaged: {variable}/c"):
            dh.summarize(dh.open_cube(store))
    xr.testing.assert_equal(numbers(dh.simulate(spec, store=store)), numbers(cube))
    assert draws() == 6


def test_a_slow_method_that_is_added_later_is_shared_out(study, monkeypatch):
    spec, _, store, _ = study
    monkeypatch.setattr(runner, "_MOST_CHUNK_SECONDS", 0)
    monkeypatch.setattr(runner, "_MOST_IN_A_BATCH", 2)
    wider = spec | {"methods": [toys.products, toys.vandal], "replicates": 9}
    with Profiler() as profiler:
        extended = dh.simulate(wider, store=store)
    assert sum(task.key.startswith("replicates-") for task in profiler.results) == 2 * 4
    xr.testing.assert_equal(numbers(extended), numbers(dh.simulate(wider)))


def test_another_closure_is_not_resumed(tmp_path):
    def spec(shift):
        def method(x, y):
            return {"delta": np.full((3, 3), shift), "se": np.ones((3, 3))}

        return toys.spec(methods=[method])

    assert dh.simulate(spec(0.0), store=tmp_path / "cube.zarr")["edge_type1"].mean() == 0
    assert dh.simulate(spec(0.0), store=tmp_path / "cube.zarr")["edge_type1"].mean() == 0
    with pytest.raises(dh.InputError, match=r"\(methods method\) has other code, or uses other values"):
        dh.simulate(spec(9.0), store=tmp_path / "cube.zarr")


@pytest.mark.parametrize(
    ("change", "grid", "named"),
    [
        ({"seed": 1}, {}, "seed"),
        ({"version": "2"}, {}, "version 2"),
        ({"methods": {"products": toys.faulty}}, {}, "products"),
        ({"metrics": [toys.first]}, {}, "metrics"),
        ({}, {"shift": 1.0}, "shift"),
    ],
)
def test_another_study_is_refused_and_changes_nothing(study, change, grid, named):
    spec, cube, store, _ = study
    with pytest.raises(dh.InputError, match=named):
        dh.simulate(spec | change | {"grid": spec["grid"] | grid}, store=store)
    xr.testing.assert_equal(dh.open_cube(store), cube)


def test_overwrite_starts_anew(study):
    _, cube, store, _ = study
    other = dh.simulate(toys.spec(seed=1, replicates=2), store=store, overwrite=True)
    assert set(xr.open_zarr(store).coords) == {"method", "replicate"}
    assert other["first"].notnull().all() and not np.isin(other["first"], cube["first"]).any()


def test_a_store_of_something_else_is_left_alone(tmp_path):
    zarr.open_group(tmp_path / "other.zarr").create_array("first", data=np.arange(3))
    with pytest.raises(dh.InputError, match=r"other\.zarr"):
        dh.simulate(toys.spec(), store=tmp_path / "other.zarr", overwrite=True)
    assert list(zarr.open_group(tmp_path / "other.zarr")["first"][:]) == [0, 1, 2]


def unpacked(version, folder):
    shutil.unpack_archive(Path(__file__).with_name(f"cube_format_{version}.zip"), folder / "cube.zarr")
    return folder / "cube.zarr"


@pytest.mark.parametrize("version", [1, 2])
def test_a_cube_of_each_format_opens_whole(tmp_path, version):
    cube = dh.open_cube(unpacked(version, tmp_path))
    summary = dh.summarize(cube)
    assert summary[["n", "method", "done"]].to_numpy().tolist() == [[8, "products", 3], [12, "products", 3]]
    np.testing.assert_allclose(summary["length_unchanged"], 2 * 1.959964 * np.sqrt([2 / 8, 2 / 12]))
    np.testing.assert_array_equal(
        cube["first"], dh.simulate(toys.spec(replicates=3, grid={"n": [8, 12]}))["first"]
    )


def test_a_cube_of_the_first_format_is_not_extended_and_its_damage_is_named(tmp_path):
    store = unpacked(1, tmp_path)
    with pytest.raises(dh.InputError, match="an earlier release"):
        dh.simulate(toys.spec(grid={"n": [8, 12]}), store=store)
    (store / "first/c/0/0/0").write_bytes((store / "first/c/0/0/0").read_bytes()[:20])
    with pytest.raises(dh.InputError, match="damaged: first/c/0/0/0"):
        dh.summarize(dh.open_cube(store))


def test_a_cube_at_a_url_is_extended_like_one_on_disk(tmp_path):
    store, wider = f"memory://{tmp_path.name}/run[1]", toys.spec(replicates=8, grid={"n": [8, 12]})
    dh.simulate(toys.spec(), store=store)
    xr.testing.assert_equal(numbers(dh.simulate(wider, store=store)), numbers(dh.simulate(wider)))
