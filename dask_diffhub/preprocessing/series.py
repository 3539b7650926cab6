"""Noticing rows that follow each other in time, as opposed to rows that were merely sorted."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from dask_diffhub.errors import InputError
from dask_diffhub.preprocessing.blocks import LEAST_BLOCKS, OVERRIDE
from dask_diffhub.preprocessing.covariates import basis
from dask_diffhub.preprocessing.resemblance import label_means
from dask_diffhub.preprocessing.screening import sums_of_squares

_PLAIN_AUTOCORRELATION = 0.25
# Rows are sorted by a kind of sample if its stretches are at least this long on average.
_LEAST_STRETCH = 20


def refuse_time_series(
    study: xr.Dataset, rows: np.ndarray, ranks: np.ndarray, level: str, fewest: int
) -> None:
    """`rows` and `ranks` are one group's, in the given order. `fewest` is the size of the smaller group."""
    often = autocorrelation(ranks)
    if often is None or any(autocorrelation(rest) is None for rest in _without_sorting(study, rows, ranks)):
        return
    wanted = int(np.ceil(8 / max(1 - often, 0.01)))
    length = min(wanted, fewest // LEAST_BLOCKS)
    way_on = f"Give a block length, such as --blocks {length} (blocks={length})"
    if 2 * length < wanted:
        way_on = f"There are too few for the {LEAST_BLOCKS} blocks of about {wanted} rows that this needs"
    raise InputError(
        f"The rows of {level} look like a time series: neighbouring rows correlate at {often:.2f} or "
        "more in a quarter of the genes, and taking them as independent gives false findings. "
        f"{way_on}. If an annotation ties rows together, name it with --blocks, or with --covariates if it "
        f"is a batch. {OVERRIDE}"
    )


def neighbour_correlations(centred: np.ndarray) -> np.ndarray:
    """Each gene's correlation between a row and the next."""
    return np.einsum("ij,ij->j", centred[1:], centred[:-1]) / np.maximum(sums_of_squares(centred), 1e-6)


def autocorrelation(centred: np.ndarray) -> float | None:
    """The upper quartile of the genes' correlations between neighbouring rows, if they are plain."""
    typical, often = np.quantile(neighbour_correlations(centred), [0.5, 0.75], method="lower")
    # With few rows a correlation is large by chance.
    is_plain = max(typical, often / 2) > max(_PLAIN_AUTOCORRELATION, 4 / np.sqrt(len(centred)))
    return float(often) if is_plain else None


def _without_sorting(study: xr.Dataset, rows: np.ndarray, ranks: np.ndarray) -> Iterator[np.ndarray]:
    """The ranks less what each key that the rows are sorted by explains. A time series stays one."""
    values = study["expression"].values[rows]
    annotations = [
        c.values[rows] for name, c in study.coords.items() if c.dims == ("sample",) and name != "sample"
    ]
    numbers = [column for column in annotations if column.dtype.kind in "iuf"]
    steps = np.diff(np.column_stack([values, values.sum(1), *numbers]), axis=0)
    is_sorted = ((steps >= 0).all(0) & (steps > 0).any(0)) | ((steps <= 0).all(0) & (steps < 0).any(0))
    if is_sorted.any():
        place = ndtri(np.arange(1, len(rows) + 1) / (len(rows) + 1))
        trend = basis(place[:, None] ** np.arange(1, 6))
        rest = ranks - trend @ (trend.T @ ranks)
        # Of the key itself, only the error of this curve is left.
        yield rest * (sums_of_squares(rest) > 0.02 * sums_of_squares(ranks))
    codes = [pd.factorize(column)[0] for column in annotations]
    changes = [np.diff(code, prepend=-2) != 0 for code in codes]
    sorting = [change for change in changes if change.sum() * _LEAST_STRETCH <= len(rows)]
    if sorting:
        yield ranks - label_means(ranks, np.any(sorting, axis=0).cumsum())
    # A batch may also come in many short stretches.
    for code in codes:
        if 1 < len(np.unique(code)) <= len(rows) / _LEAST_STRETCH:
            yield ranks - label_means(ranks, code)
