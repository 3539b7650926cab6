"""A cube's means over replicates, with their Monte Carlo errors and the count of failures."""

import itertools
import warnings

import dask
import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import stdtrit

from dask_diffhub.simulation.cube import DONE, PENDING, STATUS
from dask_diffhub.simulation.metrics import BUILT_IN, RATES
from dask_diffhub.simulation.rates import rate_interval


def metric_names(cube: xr.Dataset) -> list[str]:
    return [str(name) for name in cube.data_vars if name not in ("status", "reason")]


def grid_dims(cube: xr.Dataset) -> list[str]:
    return [str(dim) for dim in cube["status"].dims if dim != "replicate"]


def summarize(cube: xr.Dataset) -> pd.DataFrame:
    """Average a cube over its replicates, reading it a piece at a time.

    Parameters
    ----------
    cube : xarray.Dataset
        As `simulate` or `open_cube` returns it, or a selection from that.

    Returns
    -------
    pandas.DataFrame
        A row for each point of the grid and method. ``done``, ``failed`` and ``pending`` count the
        replicates, and ``finished`` is false while any is pending. Each metric has its mean over the done
        replicates to which it applies, ``<metric>_count`` in number. ``<metric>_se`` is the Monte Carlo
        standard error of that mean, and ``<metric>_lower`` to ``<metric>_upper`` its 95% interval.

    Examples
    --------
    >>> import dask_diffhub as dh
    >>> spec = {"design": "band", "methods": ["efficient"], "replicates": 5, "grid": {"n": [20, 9000]}}
    >>> dh.summarize(dh.simulate(spec, workers=1))[["n", "done", "hub_power"]]
          n  done  hub_power
    0    20     5        0.0
    1  9000     5        1.0
    """
    with dask.config.set({"scheduler": "synchronous", "array.chunk-size": "8MiB"}), warnings.catch_warnings():
        # The mean of no replicates is NaN, as it should be.
        warnings.simplefilter("ignore", RuntimeWarning)
        lazy = cube.drop_vars("reason", errors="ignore").drop_vars("replicate").chunk("auto")
        status = lazy["status"]
        columns = {
            "done": (status == DONE).sum("replicate"),
            "failed": (status > DONE).sum("replicate"),
            "pending": (status == PENDING).sum("replicate"),
        }
        columns["finished"] = columns["pending"] == 0
        names, further = metric_names(cube), {}
        for name in names:
            values = lazy[name].where(status == DONE)
            count = values.count("replicate")
            columns[name] = values.mean("replicate")
            columns[f"{name}_se"] = values.std("replicate", ddof=1) / np.sqrt(count)
            further[f"{name}_count"] = count
            further[f"{name} is signed"] = (values < 0).any()
            further[f"{name} is binary"] = ((values == 0) | (values == 1) | values.isnull()).all()
        table = xr.Dataset(columns | further).compute()
    for name in names:
        mean, se, done = (table[f"{name}{end}"].values for end in ("", "_se", "_count"))
        if name in RATES or (table[f"{name} is binary"] and name not in BUILT_IN):
            lower, upper = rate_interval(mean, se, done)
        else:
            half = stdtrit(done - 1, 0.975) * se
            lower, upper = np.maximum(mean - half, -np.inf if table[f"{name} is signed"] else 0), mean + half
        table = table.assign(
            {f"{name}_lower": (table[name].dims, lower), f"{name}_upper": (table[name].dims, upper)}
        )
    table = table[[*columns, *(f"{name}_{end}" for name in names for end in ("lower", "upper", "count"))]]
    if not (dims := grid_dims(cube)):
        return table.expand_dims("row").to_dataframe().reset_index(drop=True)
    return table.to_dataframe(dims).reset_index()


def failures(cube: xr.Dataset, limit: int = 1000) -> pd.DataFrame:
    """The first `limit` failed replicates, each with its place in the grid and its reason."""
    dims = [*grid_dims(cube), "replicate"]
    status = cube["status"].transpose(*dims).to_numpy()
    places = zip(*np.nonzero(status > DONE), strict=True)
    rows = []
    for cell, group in itertools.groupby(itertools.islice(places, limit), key=lambda place: place[:-1]):
        replicates = [place[-1] for place in group]
        reasons = cube["reason"].isel(dict(zip(dims, (*cell, replicates), strict=True))).to_numpy()
        point = [cube[dim].to_numpy()[i] for dim, i in zip(dims, cell, strict=False)]
        for r, reason in zip(replicates, reasons, strict=True):
            rows.append([*point, cube["replicate"].to_numpy()[r], STATUS[status[*cell, r]], str(reason)])
    return pd.DataFrame(rows, columns=[*dims, "status", "reason"])
