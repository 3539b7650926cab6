"""The step from a sparse regression to the plain one, where samples are plentiful.

A sparse fit misses dependence that is weak for each gene but strong for many together.
"""

import numpy as np

# Beyond this the d × d inverse would cost more than the rest of the fit.
_MOST_GENES = 512
_SINGULAR = 1e-7


def is_affordable(d: int, n: float) -> bool:
    return d < n / 2 and d <= _MOST_GENES


def inverse(moments: np.ndarray) -> np.ndarray | None:
    """None if some gene is a combination of others, as in proportions or after removing components."""
    try:
        precision = np.linalg.inv(moments)
    except np.linalg.LinAlgError:
        return None
    inflation = np.diag(precision) * np.diag(moments)
    return precision if np.all((inflation > 0.5) & (inflation < 1 / _SINGULAR)) else None


def step(precision: np.ndarray, genes: np.ndarray, gradient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What to take off each gene's row to cancel its `gradient` S v, and the fall in residual variance.

    Both `precision` and `gradient` may have a further first axis, for several sets of samples.
    """
    change = gradient @ precision
    own = change[..., np.arange(len(genes)), genes] / precision[..., genes, genes]
    change -= own[..., None] * precision[..., genes, :]
    return change, np.vecdot(change, gradient)


def share_of_signal(gain: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """James and Stein's weight for a step that gains this much where chance alone gains `noise`."""
    return 1 - noise / np.maximum(gain, np.maximum(noise, np.finfo(float).tiny))
