"""From a curve of power against sample size to the sample size that reaches a target."""

import numpy as np
import pandas as pd
import xarray as xr

from dask_diffhub.errors import InputError
from dask_diffhub.simulation.cube import DONE, PENDING
from dask_diffhub.simulation.design import require_number
from dask_diffhub.simulation.rates import exact_interval
from dask_diffhub.simulation.summary import grid_dims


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
        A row for each method and other swept value. ``n`` is for the hub test. ``n_low`` and ``n_high`` are
        where the ends of the powers' 95% intervals reach `power`. Each is the least n of the grid if that
        suffices, and NaN if the largest does not.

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
    cube = cube[["status", "hub_power"]].sortby("n").compute()
    status, found = cube["status"], cube["hub_power"]
    counts = xr.Dataset(
        {
            "found": ((status == DONE) & (found == 1)).sum("replicate"),
            "tried": ((status != PENDING) & ((status != DONE) | found.notnull())).sum("replicate"),
        }
    )
    others = [dim for dim in grid_dims(cube) if dim != "n"]
    table = counts.to_dataframe([*others, "n"]).reset_index()
    rows = [
        dict(zip(others, point, strict=True))
        | {"power": power}
        | _crossings(curve[curve["tried"] > 0], power)
        for point, curve in (table.groupby(others, sort=False) if others else [((), table)])
    ]
    return pd.DataFrame(rows)


def _crossings(curve: pd.DataFrame, power: float) -> dict[str, float]:
    from scipy.optimize import isotonic_regression

    if curve.empty:
        return dict.fromkeys(("n", "n_low", "n_high"), np.nan)
    n, found, tried = (curve[column].to_numpy(float) for column in ("n", "found", "tried"))
    lower, upper = exact_interval(found, tried)
    return {
        name: _crossing(n, isotonic_regression(rates, weights=tried).x, power)
        for name, rates in (("n", found / tried), ("n_low", upper), ("n_high", lower))
    }


def _crossing(n: np.ndarray, rates: np.ndarray, power: float) -> float:
    if rates[-1] < power:
        return np.nan
    if (first := int(np.argmax(rates >= power))) == 0:
        return n[0]
    step = slice(first - 1, first + 1)
    return np.ceil(np.round(np.exp(np.interp(power, rates[step], np.log(n[step]))), 6))
