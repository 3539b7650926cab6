"""The results of several contrasts as one Dataset, and back."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import numpy as np
import pandas as pd
import xarray as xr

from dask_diffhub.inference.calibration import q_values
from dask_diffhub.inference.results import require_result
from dask_diffhub.plain_attributes import attributes, plain

# Each contrast has its own number of these, so they are joined end to end. `edge_contrast` and its like
# give each one's contrast. All other variables get the dimension `contrast`.
_JOINED = ("edge", "claim", "sample", "level", "draw")
_Options = ParamSpec("_Options")
_Table = Callable[Concatenate[xr.Dataset, _Options], pd.DataFrame]


def contrasts(result: xr.Dataset) -> dict[str, xr.Dataset]:
    """Split a result into one for each of its contrasts.

    Parameters
    ----------
    result : xarray.Dataset
        A result of `infer` or `open_result`.

    Returns
    -------
    dict
        Each contrast's name, such as ``"b - a"``, with a result like that of two groups. Its family-wise
        p-values, q-values and simultaneous intervals hold for all the contrasts together.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import dask_diffhub as dh
    >>> table = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 4))).add_prefix("g")
    >>> study = dh.read(table.assign(dose=["a", "b", "c"] * 30), group="dose", levels=("a", "b", "c"))
    >>> list(dh.contrasts(dh.infer(study)))
    ['b - a', 'c - a']
    """
    require_result(result)
    attrs = attributes(result)
    if "contrast" not in result.dims:
        return {attrs.get("contrast", f"{attrs['y']} - {attrs['x']}"): result}
    parts, joined = {}, [dim for dim in _JOINED if dim in result.dims]
    for number, own in enumerate(attrs.pop("contrasts")):
        ends = {dim: result[f"{dim}_contrast"].values.searchsorted([number, number + 1]) for dim in joined}
        part = result.isel({"contrast": number, **{dim: slice(*ends[dim]) for dim in joined}}, drop=True)
        part = part.drop_vars([*own.pop("lacks"), *(f"{dim}_contrast" for dim in joined)])
        part.attrs = plain(attrs | own)
        parts[own["contrast"]] = part
    return parts


def combined(results: Sequence[xr.Dataset]) -> xr.Dataset:
    """One result from those of all contrasts, which share their genes, gene sets and modules."""
    if len(results) == 1:
        return results[0]
    templates = {str(name): own.variable for result in results for name, own in result.data_vars.items()}
    variables = {name: _joined(name, template, results) for name, template in templates.items()}
    for dim in set(_JOINED).intersection(results[0].dims):
        numbers = np.repeat(np.arange(len(results), dtype=np.int16), [own.sizes[dim] for own in results])
        variables[f"{dim}_contrast"] = xr.Variable(dim, numbers, {"long_name": "Position of its contrast"})
    pooled_q = q_values(variables["edge_by_chance"].values, len(results))
    variables["edge_q_value"] = variables["edge_q_value"].copy(data=pooled_q)

    described = [attributes(result) for result in results]
    common = {key: value for key, value in described[0].items() if all(value == d[key] for d in described)}
    own = [
        {key: attrs[key] for key in sorted({*attrs} - {*common})}
        | {"lacks": sorted({*templates} - {*result})}
        for attrs, result in zip(described, results, strict=True)
    ]
    fingerprint = joint_fingerprint(attrs["fingerprint"] for attrs in described)
    attrs = common | {"levels": common["groups"], "fingerprint": fingerprint, "contrasts": own}
    names = np.array([attrs["contrast"] for attrs in described], object)
    return xr.Dataset(variables, {**results[0].coords, "contrast": names}, plain(attrs))


def joint_fingerprint(of_each: Iterable[str]) -> str:
    return hashlib.sha256("".join(of_each).encode()).hexdigest()


def _joined(name: str, template: xr.Variable, results: Sequence[xr.Dataset]) -> xr.Variable:
    """A contrast of fewer groups than another lacks some columns of the edges, and gets NaN there."""
    parts = [
        own[name].variable if name in own else xr.Variable("edge", np.full(own.sizes["edge"], np.nan))
        for own in results
    ]
    is_ragged = bool(template.dims) and template.dims[0] in _JOINED
    joined = xr.Variable.concat(parts, template.dims[0] if is_ragged else "contrast")
    joined.attrs = template.attrs
    return joined


def for_each_contrast(*order: str) -> Callable[[_Table[_Options]], _Table[_Options]]:
    """Lets a function that makes one contrast's table stack those of several, sorted by these columns."""

    def decorate(table_of: _Table[_Options]) -> _Table[_Options]:
        @wraps(table_of)
        def stacked(result: xr.Dataset, *args: Any, **options: Any) -> pd.DataFrame:
            if "contrast" not in getattr(result, "dims", ()):
                return table_of(result, *args, **options)
            tables = {name: table_of(own, *args, **options) for name, own in contrasts(result).items()}
            filled = {name: table for name, table in tables.items() if len(table)} or tables
            table = pd.concat(filled, names=["contrast"]).reset_index(level=0)
            columns, rising = [name.lstrip("-") for name in order], [name[0] != "-" for name in order]
            return table.sort_values(columns, ascending=rising, kind="stable", ignore_index=True)

        return stacked

    return decorate
