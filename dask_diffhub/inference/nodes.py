"""Which genes are hubs of the change, and whether anything changed at all."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dask_diffhub.inference.contrasts import for_each_contrast
from dask_diffhub.inference.edges import rejected_ends
from dask_diffhub.inference.results import require_draws
from dask_diffhub.settings import require_alpha, require_count


@dataclass(frozen=True)
class HubTest:
    """The test of "no gene has more than k changed edges"."""

    reject: bool
    p_value: float
    # Some gene has at least this many changed edges, with confidence 1 − alpha.
    degree_bound: int
    # The genes whose bound exceeds k, strongest first.
    hubs: list[Any]
    k: int
    alpha: float


@dataclass(frozen=True)
class GlobalTest:
    """The test of "no edge changed"."""

    p_value: float


@for_each_contrast("-degree_bound", "p_node", "-score")
def hubs(result: xr.Dataset, alpha: float = 0.05) -> pd.DataFrame:
    """Rank the genes by how many of their edges changed.

    Parameters
    ----------
    result : xarray.Dataset
        A result of `infer` or `open_result`.
    alpha : float, default 0.05
        The chance that any gene's bound is too high.

    Returns
    -------
    pandas.DataFrame
        A row for each gene, strongest first. `degree_bound` is a lower confidence bound on its true number
        of changed edges, and `degree` counts its edges in ``edges(result, alpha)``. `p_node` is family-wise,
        for "none of its edges changed". `score` is its summed evidence in standard deviations, and
        `variance_ratio` its variance in Y over that in X. `mean_x` and `mean_y` are its means before any
        transform, or NaN in a result of release 0.1. With several contrasts there is a row for each gene and
        `contrast`, and `alpha` holds over all.

    Notes
    -----
    The bound and the list of edges spend `alpha` separately, and either count can be the larger: the bound
    also counts changes that are too small to be named one by one. With ``target="precision"``, a variance
    ratio far from 1 can make a hub by itself.

    Examples
    --------
    >>> import numpy as np
    >>> import dask_diffhub as dh
    >>> x, y = np.random.default_rng(0).normal(size=(2, 400, 6))
    >>> y[:, 1:4] += 0.7 * y[:, [0]]
    >>> dh.hubs(dh.infer(x, y))[["node", "degree_bound"]].head(1)
       node  degree_bound
    0     0             3
    """
    bounds = degree_bounds(result, alpha)
    unknown = np.full(len(bounds), np.nan)
    table = {
        "node": result["node"].values,
        "degree": np.bincount(np.concatenate(rejected_ends(result, alpha)), minlength=len(bounds)),
        "degree_bound": bounds,
        "p_node": result["p_node"].values,
        "score": result["node_score"].values,
        "variance_ratio": result["variance_ratio"].values,
        **{name: result[name].values if name in result else unknown for name in ("mean_x", "mean_y")},
    }
    order = _strongest_first(result, bounds)
    return pd.DataFrame({name: values[order] for name, values in table.items()})


def hub_test(result: xr.Dataset, k: int = 4, alpha: float = 0.05) -> HubTest:
    """Test the hypothesis that no gene has more than `k` changed edges [1]_.

    Parameters
    ----------
    result : xarray.Dataset
        A result of `infer` or `open_result`.
    k : int, default 4
        A hub has more than this many changed edges.
    alpha : float, default 0.05
        The level of the test.

    Returns
    -------
    HubTest
        Has `reject`, `p_value` (the least level that rejects), `degree_bound` (the largest of any gene) and
        `hubs` (the genes whose bound exceeds `k`).

    References
    ----------
    .. [1] Zhou X, Tan KM, Lu J. Inferring hub nodes on differential Gaussian graphical models.
       Statistica Sinica, doi:10.5705/ss.202023.0298.

    Examples
    --------
    >>> import numpy as np
    >>> import dask_diffhub as dh
    >>> x, y = np.random.default_rng(0).normal(size=(2, 400, 6))
    >>> y[:, 1:4] += 0.7 * y[:, [0]]
    >>> dh.hub_test(dh.infer(x, y), k=2).hubs
    [0]
    """
    require_count("k", k, 0)
    bounds = degree_bounds(result, alpha)
    p_value = float(result["claim_p_value"].values[result["claim_degree"].values > k].min(initial=1))
    order = _strongest_first(result, bounds)
    names = result["node"].values[order[bounds[order] > k]].tolist()
    return HubTest(bool(p_value <= alpha), p_value, int(bounds.max()), names, k, alpha)


def global_test(result: xr.Dataset) -> GlobalTest:
    """Test the hypothesis that no edge changed.

    The test combines the largest change, the most changed gene and the sum of all changes, so it can reject
    where no single edge can be named.

    Parameters
    ----------
    result : xarray.Dataset
        A result of `infer` or `open_result`.

    Returns
    -------
    GlobalTest
        Has the `p_value`, which cannot be below 1 / (1 + draws).

    Examples
    --------
    >>> import numpy as np
    >>> import dask_diffhub as dh
    >>> x, y = np.random.default_rng(0).normal(size=(2, 200, 6))
    >>> y[:, 1] += y[:, 0]
    >>> dh.global_test(dh.infer(x, y)).p_value < 0.01
    True
    """
    require_draws(result, "global_test")
    return GlobalTest(float(result["p_global"].values.min()))


def degree_bounds(result: xr.Dataset, alpha: float) -> np.ndarray:
    require_draws(result, "A test of hubs")
    require_alpha(alpha)
    held = result["claim_p_value"].values <= alpha
    bounds = np.zeros(result.sizes["node"], int)
    np.maximum.at(bounds, result["claim_node"].values[held], result["claim_degree"].values[held])
    return bounds


def _strongest_first(result: xr.Dataset, bounds: np.ndarray) -> np.ndarray:
    """With several contrasts, a gene counts by its strongest."""
    score, p_node = (np.atleast_2d(result[name].values) for name in ("node_score", "p_node"))
    return np.lexsort((-score.max(0), p_node.min(0), -bounds))
