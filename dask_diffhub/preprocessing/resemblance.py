"""Whether samples that share a label resemble each other. Ranks are used, which skew cannot mislead."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc

# More genes than this say little more about how samples relate.
_MOST_GENES = 200
_CHANCE = 1e-3
# Resemblance matters once it adds this share to the variance of a covariance.
_INFLATION = 0.05


def some_genes(*groups: np.ndarray) -> np.ndarray:
    """The groups' rows, with all of a small panel, or genes from all over the order of their variances."""
    d = groups[0].shape[1]
    if d <= _MOST_GENES:
        return np.vstack(groups)
    order = np.argsort(sum(group.var(0) for group in groups), kind="stable")
    return np.vstack([group[:, order[np.linspace(0, d - 1, _MOST_GENES).astype(int)]] for group in groups])


def unit_ranks(values: np.ndarray) -> np.ndarray:
    """Each column's ranks, centred and of variance 1, or 0 if it is constant."""
    columns = np.ascontiguousarray(values.T)
    ranks = np.empty(columns.shape)
    # Sorting with NumPy is several times as fast as pandas' `rank`. Ties get the mean of their places.
    for column, out in zip(columns, ranks, strict=True):
        _, level, counts = np.unique(column, return_inverse=True, return_counts=True)
        out[:] = (counts.cumsum() - (counts + len(column)) / 2)[level]
    ranks = ranks.T
    return ranks / np.maximum(ranks.std(0), 1e-12)


def whitened(centred: np.ndarray) -> np.ndarray:
    """The values with their leading directions, up to one for four samples, cut down to equal variance."""
    left, sizes, right = np.linalg.svd(centred, full_matrices=False)
    leading = sizes[sizes > 1e-6][: max(len(centred) // 4, 1)]
    return left * np.minimum(sizes, leading.min(initial=np.inf)) @ right


def label_means(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each sample, the mean of the samples with its label."""
    return pd.DataFrame(values).groupby(labels).transform("mean").to_numpy()


@dataclass(frozen=True)
class Resemblance:
    p_value: float
    # The correlation of two samples with one label, as a root mean square over the genes.
    correlation: float
    # How many samples share the label of a typical sample.
    size: float

    @property
    def matters(self) -> bool:
        return self.p_value < _CHANCE and (self.size - 1) * self.correlation**2 > _INFLATION


def resemblance(centred: np.ndarray, labels: np.ndarray, spent: int = 1) -> Resemblance:
    """An analysis of variance of all genes together, with Box's allowance for their correlation.

    `labels` are numbers from 0, and `spent` counts what was regressed out of the differences between them.
    """
    n, sizes = len(centred), np.bincount(labels)
    lengths = np.linalg.norm(centred, axis=0)
    unit = centred[:, lengths > 1e-9] / lengths[lengths > 1e-9]
    between_freedom, within_freedom = len(sizes) - spent, n - len(sizes)
    if min(between_freedom, within_freedom, unit.shape[1]) < 1:
        return Resemblance(1, 0, 1)
    explained = (label_means(unit, labels) ** 2).sum(0)
    between, within = explained / between_freedom, np.maximum(1 - explained, 1e-12) / within_freedom
    genes = unit.shape[1] ** 2 / np.linalg.norm(unit.T @ unit) ** 2
    p_value = fdtrc(genes * between_freedom, genes * within_freedom, between.sum() / within.sum())
    size = (sizes**2).sum() / n
    correlations = (between - within) / (between + ((n - size) / (len(sizes) - 1) - 1) * within)
    typical = np.sqrt(np.mean(np.maximum(correlations, 0) ** 2))
    return Resemblance(float(p_value), float(typical), float(size))
