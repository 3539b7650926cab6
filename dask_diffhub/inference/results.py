"""What the tests require of a result."""

from typing import Any

import xarray as xr

from dask_diffhub.errors import InputError


def require_result(result: Any) -> None:
    if not isinstance(result, xr.Dataset) or "edge_delta" not in result:
        raise InputError(f"Expected a result of infer() or open_result(), not this {type(result).__name__}.")
    # The tables name genes by position.
    nodes, rows = result.indexes.get("node"), result.indexes.get("node_a")
    is_cut = "edge_contrast" in result and result.sizes.get("contrast") != result.attrs["contrast_count"]
    if is_cut:
        raise InputError("This result was cut to some of its contrasts. Take them from dh.contrasts(result).")
    if nodes is None or len(nodes) != result.attrs["genes"] or not nodes.equals(rows):
        raise InputError("This result was cut or reordered. Test the whole, and filter or sort the table.")


def require_draws(result: Any, needed_by: str) -> None:
    require_result(result)
    if not result.attrs["draws"]:
        raise InputError(
            f"{needed_by} needs the bootstrap, but this result was made with draws=0. "
            "Run it again with draws=1000, or list edges with control='fdr'."
        )
