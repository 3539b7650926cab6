"""Whether the groups' means differ by more than chance."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri


def any_mean_differs(values: np.ndarray, sizes: Sequence[int], level: float) -> bool:
    """In any column of a table that has the groups' samples one after the other. `level` is family-wise."""
    spread = values.std(0)
    values, spread = values[:, spread > 1e-12], spread[spread > 1e-12]
    groups = np.split(values, np.cumsum(sizes)[:-1])
    # Each of two groups differs from the other by the same amount.
    compared = groups[:1] if len(groups) == 2 else groups
    cut = -ndtri(level / 2 / len(compared) / max(len(spread), 1))
    return any(
        (np.abs(own.mean(0) - values.mean(0)) > cut * spread * np.sqrt(1 / len(own) - 1 / len(values))).any()
        for own in compared
    )
