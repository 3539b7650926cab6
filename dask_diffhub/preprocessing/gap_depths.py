"""Where in its range a gene's missing values lie, as told by the genes that go with it.

A value is missing when depth × value + sqrt(1 − depth²) × noise falls below a limit. So a depth of 0 means
gaps at random, 1 means a limit of detection, and −1 means saturation. If the missing values are low, the
gene's neighbours are low in those samples too (Pearson and Lawley's formulas for selection). That evidence
is weak only where the gene has no strong dependence, and then the depth has nothing to distort.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri, softmax

from dask_diffhub.preprocessing.neighbours import Neighbours

_DEPTHS = np.linspace(-1, 1, 21)
# The neighbours have gaps too, so the depths are found again with those put where the last round says.
_ROUNDS = 5
_STEPS_OF_EM = 100


def depths_of_gaps(groups: Sequence[np.ndarray]) -> np.ndarray:
    """One for each gene. `groups` are samples × genes with mean 0 and variance 1, and NaN in the gaps."""
    neighbours = Neighbours.of(np.vstack(groups))
    depths = np.zeros(groups[0].shape[1])
    for _ in range(_ROUNDS):
        log_likelihood = sum(_log_likelihood(values, neighbours, depths) for values in groups)
        depths[neighbours.genes] = _posterior_means(np.asarray(log_likelihood))
    return depths


def _drop(depth: np.ndarray, share: np.ndarray) -> np.ndarray:
    """How far the missing values' mean lies below that of the others, in the others' standard deviations."""
    share = np.maximum(share, 1e-9)
    limit = ndtri(share)
    rise = np.exp(-(limit**2) / 2) / np.sqrt(2 * np.pi) / (1 - share)
    return depth * rise / share / np.sqrt(1 - depth**2 * rise * (rise - limit))


def _log_likelihood(values: np.ndarray, neighbours: Neighbours, depths: np.ndarray) -> np.ndarray:
    """Depths × genes with gaps, from one group."""
    gaps = np.isnan(values)
    guide = neighbours.sums(np.where(gaps, -_drop(depths, gaps.mean(0)), values))
    gaps, own = gaps[:, neighbours.genes], np.nan_to_num(values[:, neighbours.genes])
    missing, seen = gaps.sum(0), (~gaps).sum(0)
    guide -= (guide * ~gaps).sum(0) / seen
    slope = (guide * own).sum(0) / seen
    noise = np.maximum(((guide - slope * own) ** 2 * ~gaps).sum(0) / (seen - 2), 1e-9)
    found = -(guide * gaps).sum(0) / np.maximum(missing, 1)
    drop = _drop(_DEPTHS[:, None], missing / len(values))
    variance = noise * (1 / np.maximum(missing, 1) + (1 + drop**2) / seen)
    is_informed = (missing > 0) & neighbours.correlations.any(1)
    return -((found - slope * drop) ** 2 / variance + np.log(variance)) / 2 * is_informed


def _posterior_means(log_likelihood: np.ndarray) -> np.ndarray:
    """The genes of one table mostly share a cause of gaps, so the prior is the one that fits them best."""
    likelihood, prior = softmax(log_likelihood, axis=0) + 1e-300, np.ones((len(_DEPTHS), 1))
    for _ in range(_STEPS_OF_EM):
        posterior = likelihood * prior
        posterior /= posterior.sum(0)
        prior = posterior.mean(1, keepdims=True)
    return _DEPTHS @ posterior
