import json
import shutil
import warnings

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from zarr.buffer import default_buffer_prototype
from zarr.storage import MemoryStore

import dask_diffhub as dh
from dask_diffhub.analysis import result as stored
from dask_diffhub.compute.arrays import Layout
from dask_diffhub.data.study import from_groups
from tests.compute.cases import DAMAGES, assert_same, files_of, groups, infer

pytestmark = pytest.mark.usefixtures("small_tiles")


@pytest.fixture
def lazily(monkeypatch):
    monkeypatch.setattr(stored, "LOADED_GENES", 0)


@given(st.data(), st.sampled_from(["f8", "f4", "i8", "i4", "u1", "?", "O"]))
def test_zarr_reads_what_a_layout_encodes(data, dtype):
    text = st.text(st.characters(codec="utf-8", min_codepoint=1)) if dtype == "O" else None
    values = data.draw(arrays.arrays(dtype, arrays.array_shapes(max_dims=2, min_side=0), elements=text))
    chunks = tuple(data.draw(st.integers(1, 4)) for _ in values.shape)
    layout = Layout("a", values.shape, chunks, Layout.of("a", values).fill)
    files = {layout.key(region): layout.encode(values[region]) for region in layout.regions()}
    files["a/zarr.json"] = json.dumps(layout.metadata(("i", "j")[: values.ndim], {})).encode()
    store = MemoryStore({key: default_buffer_prototype().buffer.from_bytes(v) for key, v in files.items()})
    read = zarr.open_array(store, path="a", mode="r")[...]
    np.testing.assert_array_equal(read.astype(dtype), values, strict=True)


def test_a_stored_result_equals_one_in_memory(tmp_path, expected):
    returned = infer(store=tmp_path / "r.zarr", workers=2)
    assert expected["estimable"].sum() == 20 * 19
    assert_same(returned, expected)
    xr.testing.assert_identical(dh.open_result(tmp_path / "r.zarr"), returned)


def test_names_sets_and_untested_tiles_are_kept(tmp_path, lazily):
    names = [f"gène {number}" for number in range(17)]
    data = [pd.DataFrame(group, columns=names) for group in groups(17)]
    options = {"edges": names[:1], "gene_sets": {"α": names[:5]}}
    infer(*data, store=tmp_path / "r[1].zarr", **options)
    opened = dh.open_result(tmp_path / "r[1].zarr")
    assert np.isnan(opened["z"][9, 10]) and np.isfinite(opened["z"][0, 16])
    assert_same(opened, infer(*data, **options))


@pytest.mark.parametrize("options", [{}, {"consolidated": False}])
def test_plain_xarray_opens_a_result_without_warnings(finished, expected, options):
    with warnings.catch_warnings(action="error"):
        xr.testing.assert_equal(xr.open_zarr(finished, chunks=None, **options).load(), expected)


def test_the_same_call_neither_computes_nor_writes(finished, expected, ran):
    before = finished.stat().st_mtime_ns
    assert_same(infer(store=finished), expected)
    assert not ran and finished.stat().st_mtime_ns == before


def test_intermediates_stay_only_if_asked_for(finished, tmp_path):
    infer(store=tmp_path / "kept", keep_work=True)
    extra = set(files_of(tmp_path / "kept")) - set(files_of(finished))
    assert "work/tile-0-0" in extra and all(name.startswith("work/") for name in extra)
    assert not (finished / "work").exists()


@pytest.mark.parametrize(
    "other", [{"seed": 1}, {"draws": 51}, {"edges": [0]}, {"gene_sets": {"s": [0, 1]}}, {"data": 1}]
)
def test_another_analysis_is_refused_and_nothing_is_lost(finished, other):
    before, other = files_of(finished), dict(other)
    with pytest.raises(dh.InputError, match="holds a different analysis"):
        infer(*groups(seed=other.pop("data", 0)), store=finished, **other)
    assert files_of(finished) == before


def test_options_that_the_model_refuses_cost_nothing(finished, tmp_path):
    before = files_of(finished)
    for store in (finished, tmp_path / "new/r.zarr"):
        with pytest.raises(dh.InputError, match="lam='cv'"):
            infer(store=store, lam="cv", overwrite=True)
    assert files_of(finished) == before and not (tmp_path / "new").exists()


def test_a_folder_of_other_work_is_never_overwritten(tmp_path):
    (tmp_path / "thesis.txt").write_text("years")
    with pytest.raises(dh.InputError, match="not a result"):
        infer(store=tmp_path, overwrite=True)
    with pytest.raises(dh.InputError, match="is a file"):
        infer(store=tmp_path / "thesis.txt", overwrite=True)
    assert files_of(tmp_path) == {"thesis.txt": b"years"}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("key", ["delta/c/1/2", "edge_a/c/0", "node/c/0", "zarr.json", "manifest/zarr.json"])
def test_damage_is_never_read_as_a_result(finished, lazily, key, damage):
    DAMAGES[damage](finished / key)
    with pytest.raises(dh.InputError, match="is damaged"):
        dh.open_result(finished).load()


def test_a_whole_chunk_in_the_wrong_place_is_damage(finished, lazily, expected):
    opened = dh.open_result(finished)
    shutil.copy(finished / "z/c/0/1", finished / "z/c/1/0")
    np.testing.assert_array_equal(opened["z"][:8], expected["z"][:8])
    with pytest.raises(dh.InputError, match="z/c/1/0 is lost or has changed"):
        opened["z"][8].load()


def test_an_open_result_never_shows_the_analysis_that_replaced_it(finished, lazily):
    opened = dh.open_result(finished)
    assert_same(infer(store=finished, seed=1, overwrite=True), infer(seed=1))
    with pytest.raises(dh.InputError, match="has changed"):
        opened["delta"].load()


def test_a_later_format_is_refused(finished):
    root = finished / "zarr.json"
    root.write_text(root.read_text().replace('"format_version": 1', '"format_version": 2'))
    with pytest.raises(dh.InputError, match="later release"):
        dh.open_result(finished)


@pytest.mark.parametrize("url", ["memory://key:s3/cr3t@bucket/r.zarr", "memory://bucket/r.zarr?token=cr3t"])
def test_credentials_in_a_url_are_neither_used_nor_shown(url, tmp_path):
    with pytest.raises(dh.InputError, match="through the environment") as refusal:
        infer(store=url)
    assert "cr3t" not in str(refusal.value)
    infer(from_groups(*groups()).assign_attrs(source=url), store=tmp_path / "r.zarr")
    assert "bucket" in dh.open_result(tmp_path / "r.zarr").attrs["source"]
    assert not any(b"cr3t" in data for data in files_of(tmp_path).values())
