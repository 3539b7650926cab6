"""The tables of other libraries, such as polars, Dask and PyArrow, as pandas DataFrames."""

import os
from typing import Any

import numpy as np
import pandas as pd


def as_pandas(data: Any) -> Any:
    """A table with its column names. Whatever is no table comes back as it is."""
    if isinstance(data, pd.DataFrame | np.ndarray | str | os.PathLike):
        return data
    if hasattr(data, "npartitions") and hasattr(data, "columns"):
        # Narwhals is giving up Dask, whose own result is a pandas DataFrame.
        return data.compute()
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return data
    if frame.implementation.is_polars():
        # Its own conversion needs PyArrow, which may not be installed.
        return pd.DataFrame({column.name: column.to_numpy() for column in frame.iter_columns()})
    return frame.to_pandas()
