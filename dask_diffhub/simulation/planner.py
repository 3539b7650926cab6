"""From a curve of power against sample size to the sample size that reaches a target."""

import numpy as np
import pandas as pd
import xarray as xr

from dask_diffhub.errors import InputError
from dask_diffhub.simulation.cube import DONE, PENDING
from dask_diffhub.simulation.design import require_number
from dask_diffhub.simulation.summary import grid_dims, summarize

# Each sample size in a plan, with the metric whose power it reaches.
COLUMNS = {
    "n": "hub_power",
    "n_edge": "planted_power",
    "n_named_edge": "planted_power_alone",
    "n_global": "global_reject",
}


def sample_size(cube: xr.Dataset, power: float = 0.8) -> pd.DataFrame:
    """Read off a cube how many samples a group it takes to reach a power.

    The curve of power is made monotone, and interpolated in log n. A failed replicate counts as one that
    found nothing.

    Parameters
    ----------
    cube : xarray.Dataset
        Of a simulation that sweeps ``n``.
    power : float, default 0.8
        The chance of the finding that is to be reached.

    Returns
    -------
    pandas.DataFrame
        A row for each method and other swept value, such as ``target``. ``n`` is for the hub test and
        ``n_global`` for the global test. ``n_edge`` is for one given changed edge to be listed among all
        pairs, and ``n_named_edge`` for one that is tested alone. Each has a Monte Carlo range, such as
        ``n_low`` to ``n_high``, where the ends of the powers' 95% intervals reach `power`. A size is the
        least n of the grid if that suffices, and NaN if the largest does not.

    Examples
    --------
    >>> import dask_diffhub as dh
    >>> spec = {"design": "band", "methods": ["efficient"], "replicates": 5, "grid": {"n": [20, 9000]}}
    >>> dh.sample_size(dh.simulate(spec, workers=1))["n"].between(20, 9000).item()
    True
    """
    require_number("power", power, 0, 1, ends=False)
    if "n" not in cube.dims or "hub_power" not in cube:
        raise InputError("To plan a sample size, the cube needs the dimension n and the metric hub_power.")
    powers = xr.Dataset(_powers(cube)).sortby("n").compute()
    status = cube["status"].sortby("n").compute()
    powers = powers.where(status == DONE, 0).assign(status=status.where(status == PENDING, DONE))
    table, others = summarize(powers), [dim for dim in grid_dims(cube) if dim != "n"]
    rows = []
    for point, curve in table.groupby(others, sort=False) if others else [((), table)]:
        rows.append(row := dict(zip(others, point, strict=True)) | {"power": power})
        for column, metric in COLUMNS.items():
            if metric in curve:
                row |= _crossings(curve[curve[f"{metric}_count"] > 0], column, metric, power)
    return pd.DataFrame(rows)


def _powers(cube: xr.Dataset) -> dict[str, xr.DataArray]:
    """Where a design planted edges, it is those that count, and not what else changed with them."""
    found = {name: cube[name] for name in (*COLUMNS.values(), "edge_power", "edge_type2") if name in cube}
    if (listed := found.pop("edge_power", None)) is not None:
        found.setdefault("planted_power", listed)
    if (missed := found.pop("edge_type2", None)) is not None:
        found.setdefault("planted_power_alone", 1 - missed)
    return found


def _crossings(curve: pd.DataFrame, column: str, metric: str, power: float) -> dict[str, float]:
    from scipy.optimize import isotonic_regression

    n, weights = curve["n"].to_numpy(float), curve[f"{metric}_count"].to_numpy(float)
    ends = {column: metric, f"{column}_low": f"{metric}_upper", f"{column}_high": f"{metric}_lower"}
    if curve.empty:
        return dict.fromkeys(ends, np.nan)
    return {
        name: _crossing(n, isotonic_regression(curve[rates], weights=weights).x, power)
        for name, rates in ends.items()
    }


def _crossing(n: np.ndarray, rates: np.ndarray, power: float) -> float:
    if rates[-1] < power:
        return np.nan
    if (first := int(np.argmax(rates >= power))) == 0:
        return n[0]
    step = slice(first - 1, first + 1)
    return np.ceil(np.round(np.exp(np.interp(power, rates[step], np.log(n[step]))), 6))
