"""Weights that spend α on the pairs that the pooled data show to be connected.

A pair that is connected in one group only is also connected in the pooled data, and by chance alone the
pooled estimate is unrelated to the difference (Xia, Cai and Sun's GAP, 2020). The weights multiply the
strengths in the data and in every draw, so they can change the power but not the level.
"""

import numpy as np
from scipy.special import expit, ndtri

# This share of α is spread over all pairs alike, for edges that reverse and so cancel in the pooled data.
EVEN_SHARE = 0.5
# The weights are made for this level. The tests hold at any other too.
_ALPHA = 0.05
# The log odds of a connection rise by this much for each unit of the pooled |z|.
_STEEPNESS = 3.0


def connectedness(pooled_z: np.ndarray, degree: int) -> np.ndarray:
    """From 0 to 1. It is a half at the |z| that one of a gene's `degree` pairs reaches by chance."""
    return expit(_STEEPNESS * (np.nan_to_num(np.abs(pooled_z)) + ndtri(0.5 / (degree + 1))))


def weights(connected: np.ndarray, total: float, pairs: int) -> np.ndarray:
    """The factor on |z| that moves each pair's own Bonferroni cut to the common one.

    `total` is the summed connectedness of all the `pairs` that are tested.
    """
    share = EVEN_SHARE / pairs + (1 - EVEN_SHARE) * np.minimum(connected / total, 1)
    return ndtri(_ALPHA / 2 / pairs) / ndtri(_ALPHA / 2 * share)
