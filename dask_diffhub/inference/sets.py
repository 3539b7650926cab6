"""Within which gene sets something changed."""

import pandas as pd
import xarray as xr

from dask_diffhub.errors import InputError
from dask_diffhub.inference.contrasts import for_each_contrast
from dask_diffhub.inference.results import require_draws


@for_each_contrast("p_fwer", "p_value")
def set_test(result: xr.Dataset) -> pd.DataFrame:
    """Test each gene set for a changed edge among its own genes.

    Parameters
    ----------
    result : xarray.Dataset
        A result that was made with `gene_sets`.

    Returns
    -------
    pandas.DataFrame
        A row for each `gene_set`, strongest first. `p_value` is for the set alone and `p_fwer` for all sets
        at once. `genes` and `pairs` count what was tested; a set without a tested pair has no p-values.

    Examples
    --------
    >>> import numpy as np
    >>> import dask_diffhub as dh
    >>> x, y = np.random.default_rng(0).normal(size=(2, 200, 6))
    >>> y[:, 1] += y[:, 0]
    >>> result = dh.infer(x, y, gene_sets={"first": [0, 1, 2], "last": [3, 4, 5]})
    >>> dh.set_test(result).query("p_fwer <= 0.05")["gene_set"].tolist()
    ['first']
    """
    require_draws(result, "set_test")
    if "gene_set" not in result.coords:
        raise InputError("This result has no gene sets. Give them to infer as gene_sets, or use --gene-sets.")
    columns = {name: result[f"set_{name}"].values for name in ("genes", "pairs", "p_value", "p_fwer")}
    table = pd.DataFrame({"gene_set": result["gene_set"].values, **columns})
    return table.sort_values(["p_fwer", "p_value"], kind="stable", ignore_index=True)
