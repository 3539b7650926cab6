"""Weights that spend α on the pairs that the pooled data show to be connected.

A pair that is connected in one group only is also connected in the pooled data, and by chance alone the
pooled estimate is unrelated to the difference (Xia, Cai and Sun's GAP, 2020). The weights multiply the
strengths in the data and in every draw, so they can change the power but not the level.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
from scipy.special import expit, ndtri

# The weights are made for this level. The tests hold at any other too.
_ALPHA = 0.05
# The log odds of a connection rise by this much for each unit of the pooled |z|.
_STEEPNESS = 3.0
# Pooled |z| are counted in bins of this width, the last of which is open.
_BIN_WIDTH, _BINS = 1 / 256, 4096
# Added to each squared coefficient, so that their share is even where all are zero.
_TINY = 1e-12


@dataclass(frozen=True)
class Totals:
    """What the weights must know of all pairs."""

    # The histogram of `Connections.z`, and the sum of the squared coefficients.
    counts: np.ndarray
    squares: float

    @classmethod
    def of(cls, z: np.ndarray, coefficient: np.ndarray) -> "Totals":
        counts = np.bincount((_bounded(z) / _BIN_WIDTH).astype(np.intp), minlength=_BINS)
        return cls(counts, float(_squares(coefficient).sum()))

    @classmethod
    def merged(cls, parts: Sequence["Totals"]) -> "Totals":
        return cls(np.sum([part.counts for part in parts], axis=0), sum(part.squares for part in parts))


@dataclass(frozen=True)
class Connections:
    """How the pooled data connect each pair of a tile."""

    # The size of the pair's z, blind to the labels. It weighs the draws.
    z: np.ndarray
    # No larger, and unrelated to the difference even if the groups' variances differ. It weighs the data.
    cautious_z: np.ndarray
    # The size of each gene's coefficient in the other's pooled regression, summed.
    coefficient: np.ndarray

    def shares(self, totals: Totals, degree: int) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's share of α over that of the average pair, in the draws and in the data.

        A third of α is even, for edges that reverse and so cancel in the pooled data. A third goes to all
        plainly connected pairs, and a third to the strongest connections, which have the most to lose.
        `degree` is the most pairs that a gene has.
        """
        sizes, counts, pairs = (np.arange(_BINS) + 0.5) * _BIN_WIDTH, totals.counts, totals.counts.sum()
        # In real data, hidden factors connect all genes faintly, and the pooled z of the typical pair is well
        # above that of chance. Changes are seen in the pairs that stand out even from those.
        typical = max(1, sizes[np.searchsorted(np.cumsum(counts), pairs / 2)] / ndtri(0.75))
        total = counts @ _connectedness(sizes / typical, degree)
        blind, cautious = (_connectedness(_bounded(z) / typical, degree) for z in (self.z, self.cautious_z))
        earned = pairs * (np.minimum(blind / total, 1) + _squares(self.coefficient) / totals.squares)
        return (1 + earned) / 3, (1 + earned * cautious / blind) / 3


def _squares(coefficient: np.ndarray) -> np.ndarray:
    return np.nan_to_num(coefficient) ** 2 + _TINY


def _bounded(z: np.ndarray) -> np.ndarray:
    return np.minimum(np.nan_to_num(z), (_BINS - 0.5) * _BIN_WIDTH)


def weights(share: np.ndarray, pairs: int) -> np.ndarray:
    """The factor on |z| that moves each pair's own Bonferroni cut to the common one."""
    return ndtri(_ALPHA / 2 / pairs) / ndtri(_ALPHA / 2 / pairs * share)


def bonus(share: np.ndarray) -> np.ndarray:
    """Added to z², it gives about the z² of a pair's p-value divided by its share."""
    return 2 * np.log(share)


def priority(xp: ModuleType, z: Any, bonus: Any) -> Any:
    """What the q-values rank pairs by, on the scale of |z|.

    The factor of `weights` suits the family-wise cut, and does too little at the lower cuts of the false
    discovery rate. A bonus may at most double z², so that it cannot make a finding by itself.
    """
    squared = z * z
    return xp.sqrt(squared + xp.maximum(xp.minimum(bonus, squared), -squared))


def _connectedness(z: np.ndarray, degree: int) -> np.ndarray:
    """From 0 to 1. It is a half at the |z| that one of a gene's `degree` pairs reaches by chance."""
    return expit(_STEEPNESS * (z + ndtri(0.5 / (degree + 1))))
