"""A result's attributes in the few types that netCDF can hold, and back."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr

# This attribute says, in JSON, what kind of value each of the others stands for, if not for itself.
_KINDS = "attribute_kinds"
_DECODERS: dict[str, Callable[[Any], Any]] = {
    "none": lambda value: value or None,
    "bool": bool,
    # netCDF gives a list of one item back as that item, and a list of numbers as an array.
    "list": lambda value: np.array(value, object, ndmin=1).tolist(),
    "json": lambda value: json.loads(value) if isinstance(value, str) else value,
    "list of json": lambda value: [_DECODERS["json"](item) for item in _DECODERS["list"](value)],
}


def attributes(result: xr.Dataset) -> dict[str, Any]:
    """Give the attributes of a result as Python values.

    So that ``to_netcdf`` works, ``result.attrs`` holds only text, numbers and flat lists of them. There a
    mapping is JSON text, None is the empty string, and False and True are 0 and 1.

    Parameters
    ----------
    result : xarray.Dataset
        A result of `infer` or `open_result`, or one that xarray has written and read again.

    Returns
    -------
    dict
        The settings, ``fit`` (what the estimator chose), ``left_out``, ``notes``, ``versions`` and the rest.

    Examples
    --------
    >>> import numpy as np
    >>> import dask_diffhub as dh
    >>> x, y = np.random.default_rng(0).standard_normal((2, 40, 5))
    >>> dh.attributes(dh.infer(x, y, repeats=3))["fit"]["repeats"]
    3
    """
    attrs = {name: v.item() if isinstance(v, np.generic) else v for name, v in result.attrs.items()}
    kinds = json.loads(attrs.pop(_KINDS, "{}"))
    return {name: _DECODERS[kinds[name]](value) if name in kinds else value for name, value in attrs.items()}


def plain(attrs: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `attributes`, for values that JSON can hold."""
    encoded = {name: _encoded(value) for name, value in attrs.items()}
    kinds = {name: kind for name, (kind, _) in encoded.items() if kind}
    return {name: value for name, (_, value) in encoded.items()} | {_KINDS: json.dumps(kinds)}


def _encoded(value: Any) -> tuple[str | None, Any]:
    if value is None:
        return "none", ""
    if isinstance(value, bool):
        return "bool", int(value)
    if isinstance(value, list | tuple):
        if {type(item) for item in value} in (set(), {str}, {int}, {float}):
            return "list", list(value)
        return "list of json", [json.dumps(item, ensure_ascii=False) for item in value]
    if isinstance(value, str | float) or (isinstance(value, int) and abs(value) < 2**63):
        return None, value
    return "json", json.dumps(value, ensure_ascii=False)
