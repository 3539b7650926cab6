"""Symmetric, positive semidefinite matrices, seen only through what the LPs and refits ask of them.

A batch of problems may share one matrix, or each may have its own. In the second case the rows and indices
that the methods take are one for each problem.
"""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
from scipy.sparse import csr_array

# Up to this many genes the covariance matrix (32 MiB) is formed, which makes products cheaper.
DENSE_LIMIT = 2048
_ENTRIES_AT_ONCE = 2**16


class Gram(Protocol):
    def of(self, problems: np.ndarray | slice) -> Self:
        """The matrices of these problems, in this order."""

    def times(self, rows: csr_array) -> np.ndarray:
        """rows @ S, dense."""

    def entries(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        """S[i, j] for two flat arrays of indices."""


class GeneGram(Gram, Protocol):
    def blocks(self, genes: np.ndarray) -> np.ndarray:
        """S among the genes in each row."""


@dataclass(frozen=True)
class DenseGram:
    # One matrix, or several on top of each other with the number of each problem's in `chosen`.
    matrix: np.ndarray
    chosen: np.ndarray | None = None

    def of(self, problems: np.ndarray | slice) -> Self:
        return self if self.chosen is None else replace(self, chosen=self.chosen[problems])

    def times(self, rows: csr_array) -> np.ndarray:
        if self.chosen is not None:
            columns = rows.indices + np.repeat(self._first_rows(), np.diff(rows.indptr))
            rows = csr_array((rows.data, columns, rows.indptr), (rows.shape[0], len(self.matrix)))
        return rows @ self.matrix

    def entries(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        return self.matrix[i + self._first_rows(), j]

    def blocks(self, genes: np.ndarray) -> np.ndarray:
        return self.matrix[(genes + self._first_rows()[:, None])[:, :, None], genes[:, None]]

    def _first_rows(self) -> np.ndarray:
        return np.zeros(1, int) if self.chosen is None else self.chosen * self.matrix.shape[1]


@dataclass(frozen=True)
class SampleGram:
    """The second moments of data with genes in rows, never formed."""

    genes: np.ndarray
    # They sum to 1 over the samples. If there are several rows, `chosen` has the number of each problem's.
    weights: np.ndarray
    chosen: np.ndarray | None = None

    def of(self, problems: np.ndarray | slice) -> Self:
        return self if self.chosen is None else replace(self, chosen=self.chosen[problems])

    def times(self, rows: csr_array) -> np.ndarray:
        return (rows @ self.genes * self._weights(slice(None))) @ self.genes.T

    def entries(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        values = np.empty(len(i))
        for part in self._parts(len(i), 1):
            values[part] = np.vecdot(self.genes[i[part]] * self.genes[j[part]], self._weights(part))
        return values

    def blocks(self, genes: np.ndarray) -> np.ndarray:
        parts = ((self.genes[genes[part]], self._weights(part)) for part in self._parts(*genes.shape))
        return np.concatenate([(rows * weights[..., None, :]) @ rows.mT for rows, weights in parts])

    def _weights(self, problems: slice) -> np.ndarray:
        return self.weights if self.chosen is None else self.weights[self.chosen[problems]]

    def _parts(self, count: int, genes_each: int) -> list[slice]:
        step = max(1, _ENTRIES_AT_ONCE // self.genes.shape[1] // genes_each)
        return [slice(start, start + step) for start in range(0, count, step)]


class KroneckerGram:
    """The map Δ ↦ left · Δ · right on flattened d × d matrices."""

    def __init__(self, left: np.ndarray, right: np.ndarray) -> None:
        self.left, self.right = left, right

    def of(self, problems: np.ndarray | slice) -> Self:
        return self

    def times(self, rows: csr_array) -> np.ndarray:
        d = len(self.left)
        return (self.left @ rows.toarray().reshape(-1, d, d) @ self.right).reshape(-1, d * d)

    def entries(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        d = len(self.left)
        return self.left[i // d, j // d] * self.right[i % d, j % d]


def gram_of(genes: np.ndarray) -> GeneGram:
    """The second moments of data with genes in rows."""
    d, n = genes.shape
    return DenseGram(genes @ genes.T / n) if d <= DENSE_LIMIT else SampleGram(genes, np.full(n, 1 / n))
