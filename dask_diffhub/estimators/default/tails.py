"""How much heavy tails raise the variance of a product of residuals.

One pair's own fourth moment is too noisy to say. Samples that are extreme in many genes at once show it.
"""

import numpy as np

from dask_diffhub.estimators.default.tuning import Tuning


def radii(group: np.ndarray, tuning: Tuning) -> np.ndarray:
    """Each sample's mean squared standardized value, from centred samples × genes."""
    squares = group**2
    return np.minimum(squares @ (1 / squares.mean(0)) / group.shape[1], tuning.largest_radius)


def inflation(squares: np.ndarray, radii: np.ndarray, tuning: Tuning) -> np.ndarray:
    """For each row of squared residuals, how much more they fall on samples of large radius. At least 1."""
    return np.maximum(squares @ radii / squares.sum(1) / radii.mean() - tuning.chance_inflation, 1)


def wild_share(squares: np.ndarray, tuning: Tuning) -> np.ndarray:
    """For each row of squared residuals, by what share its inverse variance would move without wild samples.

    One wild value shrinks a gene's whole row of the precision matrix, and its scores with it, so the
    sandwich cannot see that. This is the jackknife's term for it, and zero for normal data.
    """
    ordinary = squares.shape[1] - 1 - squares.shape[1] // 100
    usual = np.partition(squares, ordinary)[:, :ordinary].mean(1, keepdims=True)
    excess = np.maximum(squares - tuning.wild_square * usual, 0)
    return np.linalg.norm(excess, axis=1) / (squares - excess).sum(1)
