"""Averaging the seed's effect out of randomly thinned values, without averaging their noise away.

The mean of several thinnings would have less counting noise than the other group, which is the very
difference that thinning is there to remove. So the covariances are averaged, each with its noise in it, and
one thinning is mapped to the nearest values that have this average covariance.
"""

import numpy as np


class Average:
    """Gathers the thinnings of one group. `basis` spans the group's covariates."""

    def __init__(self, first: np.ndarray, basis: np.ndarray) -> None:
        self._first, self._basis, self._count = first, basis, 0
        self._fitted, self._products = np.zeros(()), np.zeros(())
        # With more genes than this, the average has a higher rank than any values of these samples.
        self.is_possible = first.shape[1] < len(first) - basis.shape[1]
        self.add(first)

    def add(self, values: np.ndarray) -> None:
        if self.is_possible:
            residuals = self._residuals(values)
            self._fitted = self._fitted + values - residuals
            self._products = self._products + residuals.T @ residuals
            self._count += 1

    def values(self) -> np.ndarray:
        """The first thinning, with the means, covariate effects and covariance of all."""
        if not self.is_possible:
            return self._first
        products = self._products / self._count
        scale = np.sqrt(np.diag(products))
        scale[scale == 0] = 1
        sizes, directions = np.linalg.eigh(products / np.outer(scale, scale))
        root = directions * np.sqrt(np.where(sizes > 1e-12, sizes, 0)) @ directions.T
        left, _, right = np.linalg.svd(self._residuals(self._first) / scale @ root, full_matrices=False)
        return self._fitted / self._count + left @ right @ root * scale

    def _residuals(self, values: np.ndarray) -> np.ndarray:
        centred = values - values.mean(0)
        return centred - self._basis @ (self._basis.T @ centred)
