"""Symmetric, positive semidefinite matrices, seen only through what the LPs and refits ask of them."""

from typing import Protocol

import numpy as np
from scipy.sparse import csr_array

# Up to this many genes the covariance matrix (32 MiB) is formed, which makes products cheaper.
DENSE_LIMIT = 2048


class Gram(Protocol):
    def times(self, rows: csr_array) -> np.ndarray:
        """rows @ S, dense."""

    def entries(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        """S[i, j] for two flat arrays of indices."""


class GeneGram(Gram, Protocol):
    def blocks(self, genes: np.ndarray) -> np.ndarray:
        """S among the genes in each row."""


class DenseGram:
    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix = matrix

    def times(self, rows: csr_array) -> np.ndarray:
        return rows @ self.matrix

    def entries(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        return self.matrix[i, j]

    def blocks(self, genes: np.ndarray) -> np.ndarray:
        return self.matrix[genes[:, :, None], genes[:, None]]


class SampleGram:
    """The second moments of data with genes in rows, never formed. `weights` sum to 1 over the samples."""

    _ENTRIES_AT_ONCE = 2**16

    def __init__(self, genes: np.ndarray, weights: np.ndarray) -> None:
        self.genes, self.weights = genes, weights

    def times(self, rows: csr_array) -> np.ndarray:
        return (rows @ self.genes * self.weights) @ self.genes.T

    def entries(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        step = max(1, self._ENTRIES_AT_ONCE // len(self.weights))
        values = np.empty(len(i))
        for start in range(0, len(i), step):
            part = slice(start, start + step)
            values[part] = (self.genes[i[part]] * self.genes[j[part]]) @ self.weights
        return values

    def blocks(self, genes: np.ndarray) -> np.ndarray:
        step = max(1, self._ENTRIES_AT_ONCE // len(self.weights) // genes.shape[1])
        parts = (self.genes[genes[start : start + step]] for start in range(0, len(genes), step))
        return np.concatenate([(rows * self.weights) @ rows.mT for rows in parts])


class KroneckerGram:
    """The map Δ ↦ left · Δ · right on flattened d × d matrices."""

    def __init__(self, left: np.ndarray, right: np.ndarray) -> None:
        self.left, self.right = left, right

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
