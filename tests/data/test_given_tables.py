"""Tables that are given as x and y, of any library."""

import dask.dataframe as dd
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import dask_diffhub as dh
from dask_diffhub.data.study import from_groups
from tests.samples import named, unchanged

LIBRARIES = {
    "polars": pl.from_pandas,
    "lazy polars": lambda frame: pl.from_pandas(frame).lazy(),
    "dask": lambda frame: dd.from_pandas(frame, npartitions=3),
    "pyarrow": pa.Table.from_pandas,
}
each_library = pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)


@each_library
def test_columns_are_matched_by_name(convert):
    x, y = (group.reset_index(names="sample").assign(site="north") for group in named(unchanged()))
    study = from_groups(convert(x), convert(y.iloc[:, ::-1]))
    xr.testing.assert_allclose(study, from_groups(x, y))
    assert study["node"].values.tolist() == [f"g{number}" for number in range(12)]
    with pytest.raises(dh.InputError, match="never matched by position"):
        from_groups(convert(x), unchanged()[1])


@each_library
def test_read_takes_them_as_data_and_as_metadata(convert):
    table = named(unchanged())[0].reset_index(names="sample")
    sheet = table[["sample"]].assign(arm=["a", "b"] * 75)[::-1].reset_index(drop=True)
    study = dh.read(convert(table), metadata=convert(sheet), group="arm")
    assert study.equals(dh.read(table, metadata=sheet, group="arm"))


def test_every_column_of_measurements_is_a_variable_until_an_option_names_it():
    names = ["age", "time", "rin", "run", "weight", "id"]
    x, y = (group.set_axis(names, axis=1) for group in named(unchanged(d=6)))
    x, y = (group.assign(mouse=np.arange(len(group)), library_size=1e6) for group in (x, y))
    assert dh.infer(x, y, draws=0)["node"].values.tolist() == names
    assert dh.infer(x, y, covariates="age", draws=0)["node"].values.tolist() == names[1:]
