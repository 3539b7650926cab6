"""Results go through xarray's own writers, and answer as before."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import dask_diffhub as dh
from dask_diffhub.plain_attributes import plain

scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
values = st.recursive(scalars, lambda v: st.lists(v) | st.dictionaries(st.text(), v), max_leaves=4)


@given(st.dictionaries(st.sampled_from("abc"), values))
def test_any_json_value_comes_back(attrs):
    assert repr(dh.attributes(xr.Dataset(attrs=plain(attrs)))) == repr(attrs)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("options", [{"draws": 0, "seed": 2**70}, {"gene_sets": {"α": ["g0", "g1", "g2"]}}])
@pytest.mark.parametrize(("write", "read"), [("to_netcdf", xr.load_dataset), ("to_zarr", xr.open_zarr)])
@pytest.mark.parametrize("stored", [False, True])
def test_xarray_writes_a_result_that_still_answers(tmp_path, options, write, read, stored):
    x, y = np.random.default_rng(0).standard_normal((2, 80, 6))
    y[:, 1] += y[:, 0]
    x[:, 5] = 1
    x, y = (pd.DataFrame(group).add_prefix("g") for group in (x, y))
    result = dh.infer(x, y, store=tmp_path / "store" if stored else None, **options)
    getattr(result, write)(tmp_path / "copy")
    copy = read(tmp_path / "copy").compute()
    xr.testing.assert_equal(copy, result)
    assert dh.attributes(copy) == dh.attributes(result)
    assert [entry["name"] for entry in dh.attributes(copy)["left_out"]] == ["g5"]
    assert dh.verdict(copy) == dh.verdict(result)
    dh.save_result(copy, tmp_path / "again")
    assert dh.attributes(dh.open_result(tmp_path / "again")) == dh.attributes(result)
