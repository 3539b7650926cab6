"""Within which modules of co-expressed genes the correlations changed."""

import numpy as np
import pandas as pd
import xarray as xr

from dask_diffhub.errors import InputError
from dask_diffhub.inference.contrasts import for_each_contrast
from dask_diffhub.inference.results import require_draws

_LEADING = 5
_COLUMNS = [
    *("module", "size", "r_x", "r_y", "p_value", "p_fwer"),
    *("leading_genes", "best_set", "shared_genes", "genes"),
]


@for_each_contrast("p_fwer", "p_value")
def modules(result: xr.Dataset) -> pd.DataFrame:
    """Test each module of co-expressed genes for a change of the correlations within it.

    The modules are communities [1]_ of the genes' correlations in the pooled samples. They were found
    without the groups' labels, so the tests hold as if the modules had been chosen beforehand.

    Parameters
    ----------
    result : xarray.Dataset
        A result of ``infer(..., target="correlation")``.

    Returns
    -------
    pandas.DataFrame
        A row for each `module`, strongest first. `p_value` is for the module alone and `p_fwer` for all
        modules at once. `r_x` and `r_y` are the mean correlation of its genes in each group. `genes` lists
        all `size` of them, beginning with those whose mean correlation with the rest changed most, and
        `leading_genes` the first five. `best_set` is the one of the `gene_sets` that is most like the
        module, by Jaccard's index, and `shared_genes` counts the genes that the two have in common.

    References
    ----------
    .. [1] Blondel VD, Guillaume JL, Lambiotte R, Lefebvre E (2008). Fast unfolding of communities in large
       networks. J Stat Mech, P10008.

    Examples
    --------
    >>> import numpy as np
    >>> import dask_diffhub as dh
    >>> x, y, common = np.random.default_rng(0).normal(size=(3, 60, 30))
    >>> y[:, :8] += 1.5 * common[:, [0]]
    >>> first = dh.modules(dh.infer(x, y, target="correlation")).iloc[0]
    >>> print(f"{len(first.genes)} genes, r = {first.r_y:.1f} in Y, p = {first.p_fwer:.3f}")
    8 genes, r = 0.7 in Y, p = 0.001
    """
    require_draws(result, "modules")
    if "node_module" not in result:
        raise InputError(
            f"Modules are tested with target='correlation', but this result has {result.attrs['target']!r}."
        )
    if "module" not in result.coords:
        return pd.DataFrame(columns=_COLUMNS).astype({"p_fwer": float})
    nodes, rows = result["node"].values, []
    labels, groups = result["node_module"].values, unit_genes(result)
    for number in range(1, result.sizes["module"] + 1):
        members = np.flatnonzero(labels == number)
        # Each gene's mean correlation with the others, which needs no matrix of the module's pairs.
        x, y = ((own[members] @ own[members].sum(0) - 1) / (len(members) - 1) for own in groups)
        genes = nodes[members[np.argsort(-np.abs(y - x), kind="stable")]].tolist()
        rows.append((len(genes), x.mean(dtype=float), y.mean(dtype=float), genes[:_LEADING], genes))
    table = pd.DataFrame(rows, columns=["size", "r_x", "r_y", "leading_genes", "genes"]).assign(
        module=result["module"].values,
        **{name: result[f"module_{name}"].values for name in ("p_value", "p_fwer", "shared_genes")},
    )
    sets = result["gene_set"].values.tolist() if "gene_set" in result.coords else []
    table["best_set"] = [sets[at] if at >= 0 else None for at in result["module_best_set"].values]
    # Strong changes all have the least possible p-value.
    order = np.lexsort((-(table["r_y"] - table["r_x"]).abs(), table["p_value"], table["p_fwer"]))
    return table[_COLUMNS].iloc[order].reset_index(drop=True)


def unit_genes(result: xr.Dataset) -> list[np.ndarray]:
    """X's and Y's genes × samples, each gene centred and of length 1, so that products are correlations."""
    values, in_y = result["expression"].values, result["sample_in_y"].values
    groups = [np.array(values[in_y == side].T, order="C") for side in (False, True)]
    for own in groups:
        own -= own.mean(1, keepdims=True)
        own /= np.sqrt(np.einsum("ij,ij->i", own, own, dtype=float)).clip(np.finfo(float).tiny)[:, None]
    return groups
