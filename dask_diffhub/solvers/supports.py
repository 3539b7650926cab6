"""Least squares on each row's own support, for many sparse rows at once."""

import numpy as np
from scipy.sparse import csr_array

from dask_diffhub.solvers.gram import GeneGram

# Keeps the equations solvable when genes on a support are collinear. The matrices have diagonals near 1.
RIDGE = 1e-9
# About how many products the BLAS forms in the time that SciPy takes for one entry of a sparse matrix.
_BLAS_SPEEDUP = 16


class Supports:
    """Sparse rows, padded to one length, with the part of S on each row's support."""

    def __init__(self, gram: GeneGram, rows: csr_array) -> None:
        self._rows = rows
        sizes = np.diff(rows.indptr)
        self.used = np.arange(sizes.max(initial=1)) < sizes[:, None]
        self.index, self.values = np.zeros(self.used.shape, np.intp), np.zeros(self.used.shape)
        self.index[self.used], self.values[self.used] = rows.indices, rows.data
        self.moments = np.zeros((*self.used.shape, self.used.shape[1]))
        for size in np.unique(sizes[sizes > 0]):
            alike = sizes == size
            self.moments[alike, :size, :size] = gram.of(alike).blocks(self.index[alike, :size])

    def gather(self, dense: np.ndarray) -> np.ndarray:
        return np.take_along_axis(dense, self.index, 1) * self.used

    def restricted(self, free: np.ndarray, ridge: np.ndarray | float = 0) -> np.ndarray:
        """The moments among the `free` entries with `ridge` on their diagonal, and the identity elsewhere."""
        diagonal = np.where(free, RIDGE + ridge, 1)[:, :, None] * np.eye(free.shape[1])
        return self.moments * (free[:, :, None] & free[:, None, :]) + diagonal

    def solve(self, right: np.ndarray, free: np.ndarray, ridge: np.ndarray | float = 0) -> np.ndarray:
        """The v, zero outside `free`, for which S v equals `right` there."""
        return np.linalg.solve(self.restricted(free, ridge), (right * free)[:, :, None])[:, :, 0]

    def with_values(self, values: np.ndarray) -> csr_array:
        return csr_array((values[self.used], self._rows.indices, self._rows.indptr), shape=self._rows.shape)


def unit_rows(genes: np.ndarray, d: int) -> csr_array:
    """These rows of the identity."""
    return csr_array((np.ones(len(genes)), genes, np.arange(len(genes) + 1)), shape=(len(genes), d))


def spread_rows(rows: csr_array, places: np.ndarray, count: int) -> csr_array:
    """`count` rows that are zero except at the ascending `places`."""
    sizes = np.zeros(count + 1, np.intp)
    sizes[places + 1] = np.diff(rows.indptr)
    return csr_array((rows.data, rows.indices, np.cumsum(sizes)), shape=(count, rows.shape[1]))


def times(rows: csr_array, matrix: np.ndarray) -> np.ndarray:
    """rows @ matrix. Rows that are not very sparse go faster through the BLAS, zeros and all."""
    is_sparse = rows.nnz * _BLAS_SPEEDUP < rows.shape[0] * rows.shape[1]
    return (rows if is_sparse else rows.toarray()) @ matrix
