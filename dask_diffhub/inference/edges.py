"""Which edges changed."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtr, ndtri, stdtrit

from dask_diffhub.errors import InputError
from dask_diffhub.inference.contrasts import for_each_contrast
from dask_diffhub.inference.results import require_draws, require_result
from dask_diffhub.plain_attributes import attributes
from dask_diffhub.settings import require_alpha, require_choice

CONTROLS = {"fwer": "edge_p_fwer", "fdr": "edge_q_value", "none": "edge_p_value"}
# The words for a connection that grew and for one that shrank, by the stem of the groups' columns.
_CHANGES = {"pcor": ("stronger", "weaker"), "r": ("gained", "lost")}


@for_each_contrast("p_fwer", "q_value", "p_value")
def edges(result: xr.Dataset, alpha: float = 0.05, control: str = "fwer") -> pd.DataFrame:
    """List the edges that changed, strongest evidence first.

    Parameters
    ----------
    result : xarray.Dataset
        A result of `infer` or `open_result`.
    alpha : float, default 0.05
        The error rate to hold. The intervals have confidence 1 − alpha.
    control : {"fwer", "fdr", "none"}, default "fwer"
        What `alpha` limits: the chance of any false edge [1]_, the expected share of false edges [2]_, or
        each unchanged pair's chance of being listed.

    Returns
    -------
    pandas.DataFrame
        A row for each pair, with the change `delta` (Y minus X), `se`, `z`, `p_value`, `p_fwer` and
        `q_value`. `lower` and `upper` hold for each pair alone, and the `_simultaneous` ends for all pairs
        at once. Gaussian results also describe the pair in each group, and name its `change` in a word.
        With several contrasts there is a column `contrast`, and `alpha` holds over all. For weights over
        three or more groups, X and Y are the sides with negative and positive weights.

    Notes
    -----
    With ``target="precision"``, a positive `delta` means that the partial correlation fell, at equal
    variances. With every other target, and for the Ising family, it means a higher value in Y.

    References
    ----------
    .. [1] Romano JP, Wolf M (2005). Exact and approximate stepdown methods for multiple hypothesis testing.
       J Am Stat Assoc 100, 94–108.
    .. [2] Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate. J R Stat Soc B 57, 289–300.

    Examples
    --------
    >>> import numpy as np
    >>> import dask_diffhub as dh
    >>> x, y = np.random.default_rng(0).normal(size=(2, 200, 6))
    >>> y[:, 1] += y[:, 0]
    >>> dh.edges(dh.infer(x, y))[["node_a", "node_b", "change"]]
       node_a  node_b    change
    0       0       1  stronger
    """
    return edge_table(result, rejected(result, alpha, control), alpha)


def edge_table(result: xr.Dataset, rows: np.ndarray, alpha: float) -> pd.DataFrame:
    """The columns of `edges` for these candidates, whether they are rejected or not."""
    column = partial(_column, result, rows)
    nodes, delta, se = result["node"].values, column("delta"), column("se")
    half = _quantile(result, -ndtri(alpha / 2)) * se
    simultaneous = _simultaneous_half_width(result, rows, alpha)
    table = {
        "node_a": nodes[column("a")],
        "node_b": nodes[column("b")],
        "delta": delta,
        "se": se,
        "lower": delta - half,
        "upper": delta + half,
        "z": delta / se,
        **{name: column(name) for name in ("p_value", "p_fwer", "q_value")},
    }
    for stem, words in _CHANGES.items():
        if f"edge_{stem}_x" in result:
            x, y = column(f"{stem}_x"), column(f"{stem}_y")
            table |= {f"{stem}_x": x, f"{stem}_y": y, "change": _change(result, x, y, *words)}
        if f"edge_{stem}_0" in result:
            levels = enumerate(attributes(result)["weights"])
            table |= {f"{stem}_in_{level}": column(f"{stem}_{position}") for position, level in levels}
    table |= {"lower_simultaneous": delta - simultaneous, "upper_simultaneous": delta + simultaneous}
    return pd.DataFrame(table)


def rejected_ends(result: xr.Dataset, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the genes of the edges rejected at the family-wise level."""
    rows = np.flatnonzero(_passed(result, alpha, "fwer"))
    return _column(result, rows, "a"), _column(result, rows, "b")


def _column(result: xr.Dataset, rows: np.ndarray, name: str) -> np.ndarray:
    # One slice reads a stored table much faster than scattered rows do.
    return result[f"edge_{name}"].variable[: rows.max(initial=-1) + 1].values[rows]


def _passed(result: xr.Dataset, alpha: float, control: str) -> np.ndarray:
    require_choice("control", control, tuple(CONTROLS))
    if not np.array_equal(alpha, 1):
        require_alpha(alpha)
    require_result(result)
    if control == "fwer":
        require_draws(result, "control='fwer'")
    return result[CONTROLS[control]].values <= alpha


def rejected(result: xr.Dataset, alpha: float, control: str) -> np.ndarray:
    """Rows of the result's table of candidates."""
    passed = _passed(result, alpha, control)
    level = result.attrs["candidate_level"]
    if alpha > level and len(passed) and passed.all():
        raise InputError(
            f"alpha={alpha} with control={control!r} reaches beyond this large result's table of edges, "
            f"which ends at p = {level:.2g}. Choose a smaller alpha, or read result['p_value']."
        )
    return np.flatnonzero(passed)


def _quantile(result: xr.Dataset, normal: Any) -> Any:
    """A cut for normal statistics, moved to Student's t where samples come in blocks."""
    freedom = attributes(result)["freedom"]
    return normal if freedom is None else -stdtrit(freedom, ndtr(-normal))


def _simultaneous_half_width(result: xr.Dataset, rows: np.ndarray, alpha: float) -> np.ndarray:
    se = _column(result, rows, "se")
    if not result.attrs["draws"]:
        return np.full(len(se), np.nan)
    maxima = np.sort(result["null_statistic"].values[:, 0])
    alpha /= result.attrs.get("contrast_count", 1)
    allowed = min(int(alpha * (1 + len(maxima)) + 1e-9), len(maxima))
    cut = float(maxima[-allowed]) if allowed else np.inf
    if "edge_weight" in result:
        # Relabelled statistics are on their own scale already, and each pair's was multiplied by its weight.
        return cut / _column(result, rows, "weight") * se
    if result.attrs["studentized"]:
        return _quantile(result, cut) * se
    return se * _quantile(result, cut / se)


def _change(result: xr.Dataset, x: np.ndarray, y: np.ndarray, grew: str, shrank: str) -> np.ndarray:
    """An edge that appears or vanishes has a sign by chance in one group, which is no reversal."""
    n_x, n_y = result.attrs["n_x"], result.attrs["n_y"]
    plain_in_both = (np.abs(x) > 2 / np.sqrt(n_x)) & (np.abs(y) > 2 / np.sqrt(n_y))
    kind = np.where(plain_in_both & (x * y < 0), 2, np.abs(y) > np.abs(x))
    return np.array([shrank, grew, "reversed"], object)[kind]
