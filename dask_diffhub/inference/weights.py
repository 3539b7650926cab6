"""Weights that spend α on the pairs that the pooled data show to be connected.

A pair that is connected in one group only is also connected in the pooled data, and by chance alone the
pooled estimate is unrelated to the difference (Xia, Cai and Sun's GAP, 2020). The weights multiply the
strengths in the data and in every draw, so they can change the power but not the level.
"""

from types import ModuleType
from typing import Any

import numpy as np
from scipy.special import expit, ndtri

# This share of α is spread over all pairs alike, for edges that reverse and so cancel in the pooled data.
EVEN_SHARE = 0.5
# The weights are made for this level. The tests hold at any other too.
_ALPHA = 0.05
# The log odds of a connection rise by this much for each unit of the pooled |z|.
_STEEPNESS = 3.0
# Pooled |z| are counted in bins of this width, the last of which is open.
_BIN_WIDTH, _BINS = 1 / 256, 4096


def counted(pooled_z: np.ndarray) -> np.ndarray:
    """A histogram of the sizes. Those of several tiles add up."""
    bins = np.minimum(np.nan_to_num(pooled_z) / _BIN_WIDTH, _BINS - 1)
    return np.bincount(bins.astype(np.intp), minlength=_BINS)


def shares(pooled_z: np.ndarray, counts: np.ndarray, degree: int) -> np.ndarray:
    """Each pair's share of α, over that of the average pair.

    `counts` is the histogram of all pairs that are tested, and `degree` the most that one gene has.
    """
    sizes, pairs = (np.arange(_BINS) + 0.5) * _BIN_WIDTH, counts.sum()
    # In real data, hidden factors connect all genes faintly, and the pooled z of the typical pair is well
    # above that of chance. Changes are seen in the pairs that stand out even from those.
    typical = max(1, sizes[np.searchsorted(np.cumsum(counts), pairs / 2)] / ndtri(0.75))
    total = counts @ _connectedness(sizes / typical, degree)
    connected = _connectedness(np.minimum(np.nan_to_num(pooled_z), sizes[-1]) / typical, degree)
    return EVEN_SHARE + (1 - EVEN_SHARE) * pairs * np.minimum(connected / total, 1)


def weights(share: np.ndarray, pairs: int) -> np.ndarray:
    """The factor on |z| that moves each pair's own Bonferroni cut to the common one."""
    return ndtri(_ALPHA / 2 / pairs) / ndtri(_ALPHA / 2 / pairs * share)


def priority(xp: ModuleType, z: Any, share: Any) -> Any:
    """What the q-values rank pairs by: about the |z| of a pair's p-value divided by its share.

    The factor of `weights` suits the family-wise cut, and does too little at the lower cuts of the false
    discovery rate. A share may at most double z², so that it cannot make a finding by itself.
    """
    squared = z * z
    return xp.sqrt(xp.clip(squared + xp.minimum(2 * xp.log(share), squared), 0.0, np.inf))


def _connectedness(z: np.ndarray, degree: int) -> np.ndarray:
    """From 0 to 1. It is a half at the |z| that one of a gene's `degree` pairs reaches by chance."""
    return expit(_STEEPNESS * (z + ndtri(0.5 / (degree + 1))))
