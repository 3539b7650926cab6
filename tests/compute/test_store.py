import shutil
import warnings
from dataclasses import replace

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import dask_diffhub as dh
from dask_diffhub.analysis import result as stored
from dask_diffhub.data.study import from_groups
from dask_diffhub.estimators.default.repeated import Repeated
from tests.compute.cases import DAMAGES, assert_same, files_of, groups, infer

pytestmark = pytest.mark.usefixtures("small_tiles")


@pytest.fixture
def lazily(monkeypatch):
    monkeypatch.setattr(stored, "LOADED_GENES", 0)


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
    assert "work/tile-0-0.zarr/c/0" in extra and all(name.startswith("work/") for name in extra)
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


@pytest.mark.parametrize("scheduler", ["synchronous", "threads"])
def test_a_fit_that_refuses_its_data_costs_nothing(finished, tmp_path, scheduler):
    """The LP is infeasible, which only solving it shows."""
    before = files_of(finished)
    for store in (finished, tmp_path / "new/r.zarr"):
        with dask.config.set(scheduler=scheduler), pytest.raises(dh.InputError, match="lam"):
            dh.infer(*groups(30), store=store, method="split", lam=1e-6, lam_v=1e-6, overwrite=True)
    assert files_of(finished) == before and not (tmp_path / "new").exists()


def test_several_contrasts_replace_a_store_only_once_their_fits_have_ended(finished):
    table = pd.DataFrame(np.random.default_rng(0).standard_normal((120, 10))).add_prefix("g")
    study, before = dh.read(table.assign(group=np.repeat(list("abc"), 40)), group="group"), files_of(finished)

    class Refusing(Repeated):
        def fit(self, problem, tasks):
            return replace(super().fit(problem, tasks), summary=tasks.add("refusal", refuse))

    def refuse():
        raise dh.InputError("The fit refuses.")

    with pytest.raises(dh.InputError, match="The fit refuses"):
        infer(study, store=finished, method=Refusing(), overwrite=True)
    assert files_of(finished) == before
    assert infer(study, store=finished, overwrite=True).sizes["contrast"] == 2


@pytest.mark.parametrize("genes", [3, 520])
def test_a_result_in_memory_is_saved_whole(tmp_path, genes):
    result = infer(*groups(genes), edges=[0], gene_sets={"s": [0, 1, 2]})
    dh.save_result(result, tmp_path / "r.zarr")
    assert_same(dh.open_result(tmp_path / "r.zarr"), result)
    with pytest.raises(dh.InputError, match="overwrite=True"):
        dh.save_result(result, tmp_path / "r.zarr")


def test_saving_never_costs_the_store_that_is_there(finished, lazily, expected):
    before = files_of(finished)
    for bad in (expected.isel(node=[0]), expected.assign_attrs(model=object()), "result"):
        with pytest.raises(dh.InputError):
            dh.save_result(bad, finished, overwrite=True)
    assert files_of(finished) == before
    dh.save_result(dh.open_result(finished), finished, overwrite=True)
    assert_same(dh.open_result(finished), expected)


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
    root.write_text(root.read_text().replace('"format_version": ', '"format_version": 9'))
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
