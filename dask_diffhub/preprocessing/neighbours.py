"""The genes that say most about each gene with gaps, and what they predict for it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

_MOST_NEIGHBOURS, _SAMPLES_A_NEIGHBOUR = 8, 10
# The share of genes that get a neighbour by chance alone.
_BY_CHANCE = 0.1
# In samples. It keeps a regression on near copies from blowing up their differences.
_RIDGE = 2.0
# The most numbers that are in memory at once.
_BATCH_VALUES = 2**22


@dataclass(frozen=True)
class Neighbours:
    # The genes that have gaps.
    genes: np.ndarray
    # A row for each of them: its neighbours, and its correlation with each, or 0 where that may be chance.
    others: np.ndarray
    correlations: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Neighbours":
        """`values` is samples × genes with mean 0 and variance 1, and NaN in the gaps."""
        (n, d), genes = values.shape, np.flatnonzero(np.isnan(values).any(0))
        unit = np.nan_to_num(values)
        unit /= np.maximum(np.linalg.norm(unit, axis=0), 1e-9)
        count = min(_MOST_NEIGHBOURS, d, max(n // _SAMPLES_A_NEIGHBOUR, 1))
        others, correlations = np.empty((len(genes), count), int), np.empty((len(genes), count))
        for part in _batches(len(genes), d):
            products = unit[:, genes[part]].T @ unit
            products[np.arange(len(products)), genes[part]] = 0
            others[part] = np.argpartition(np.abs(products), -count)[:, -count:]
            correlations[part] = np.take_along_axis(products, others[part], 1)
        plain = np.arctanh(np.abs(correlations).clip(max=0.999)) * np.sqrt(n - 3) > -ndtri(_BY_CHANCE / 2 / d)
        return cls(genes, others, correlations * plain)

    def sums(self, complete: np.ndarray) -> np.ndarray:
        """Samples × `genes`: each gene's neighbours, added up by their correlations with it."""
        terms = zip(self.others.T, self.correlations.T, strict=True)
        return sum((complete[:, others] * weights for others, weights in terms), np.zeros(1))

    def predictions(self, values: np.ndarray) -> np.ndarray:
        """Samples × all genes: each gene's regression on its neighbours, whose own gaps count as 0."""
        known, predicted = np.nan_to_num(values).T, np.zeros_like(values)
        for part in _batches(len(self.genes), self.others.shape[1] * len(values)):
            genes = self.genes[part]
            predictors = known[self.others[part]] * (self.correlations[part] != 0)[:, :, None]
            where_seen = predictors * ~np.isnan(values.T[genes])[:, None]
            moments = where_seen @ predictors.mT + _RIDGE * np.eye(self.others.shape[1])
            slopes = np.linalg.solve(moments, where_seen @ known[genes][:, :, None])
            predicted[:, genes] = (slopes.mT @ predictors)[:, 0].T
        return predicted


def _batches(count: int, values_each: int) -> list[slice]:
    step = max(1, _BATCH_VALUES // values_each)
    return [slice(start, start + step) for start in range(0, count, step)]
