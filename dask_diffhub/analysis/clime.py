"""CLIME (Cai, Liu and Luo, JASA 2011) on its own."""

from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from dask_diffhub.compute.scheduler import Scheduler
from dask_diffhub.compute.tasks import Tasks
from dask_diffhub.errors import InputError, listed
from dask_diffhub.solvers.gram import Gram, gram_of
from dask_diffhub.solvers.lp import dantzig
from dask_diffhub.solvers.supports import unit_rows

_ROWS_A_TASK = 128


def clime(data: Any, lam: float) -> np.ndarray:
    """Estimate a sparse inverse of the correlation matrix R, row by row.

    Parameters
    ----------
    data : array_like
        Samples in rows and genes in columns.
    lam : float
        The tolerance, 0 or more. A larger one gives sparser rows.

    Returns
    -------
    ndarray
        The d × d array whose row j solves min ‖v‖₁ s.t. ‖R v − e_j‖∞ ≤ lam, not symmetrized or rescaled.

    Raises
    ------
    InputError
        Where a row has no solution, as happens with a small `lam` and fewer samples than genes.

    References
    ----------
    .. [1] Cai T, Liu W, Luo X (2011). A constrained ℓ1 minimization approach to sparse precision matrix
       estimation. J Am Stat Assoc 106.

    Examples
    --------
    >>> import dask_diffhub as dh
    >>> dh.clime([[1, 1], [1, -1], [-1, 1], [-1, -1]], lam=0.25)
    array([[0.75, 0.  ],
           [0.  , 0.75]])
    """
    if isinstance(lam, bool) or not isinstance(lam, Real) or not 0 <= float(lam) < np.inf:
        raise InputError(f"lam must be a number of 0 or more; got {lam!r}.")
    genes = _standardized(data)
    d, gram = len(genes), gram_of(genes)
    batches = np.array_split(np.arange(d), -(-d // _ROWS_A_TASK))
    if genes.shape[1] <= d:
        # Where lam is too small most rows are infeasible, and slow to prove so. One is enough.
        _solve(gram, batches[0][:1], d, float(lam))
    tasks = Tasks()
    shared = tasks.share("correlations", gram)
    rows = [tasks.add(f"rows-{batch[0]}", _solve, shared, batch, d, float(lam)) for batch in batches]
    return Scheduler().compute(tasks.add("stack", vstack, rows), "Solving the rows").toarray()


def _solve(gram: Gram, batch: np.ndarray, d: int, lam: float) -> csr_array:
    solutions = dantzig(gram, unit_rows(batch, d).toarray(), lam)
    if not solutions.solved.all():
        raise InputError(
            f"lam={lam} is too small: the correlation matrix is singular, and the LP of column "
            f"{batch[~solutions.solved][0]} is infeasible."
        )
    return solutions.rows


def _standardized(data: Any) -> np.ndarray:
    """Genes × samples."""
    try:
        values = np.asarray(data, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"data must be a table of numbers: {error}") from error
    if values.ndim != 2 or len(values) < 2 or not values.shape[1]:
        raise InputError(
            f"data must have two or more samples in rows and genes in columns; got {values.shape}."
        )
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise InputError(f"data has a missing or infinite value in row {row}, column {column}.")
    if (constant := np.ptp(values, axis=0) == 0).any():
        raise InputError(f"data is constant in the columns {listed(np.flatnonzero(constant))}.")
    return np.ascontiguousarray(((values - values.mean(0)) / values.std(0)).T)
