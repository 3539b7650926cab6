"""One group's debiased precision matrix V + Vᵀ − V S Vᵀ on a tile. V S Vᵀ is a product of residuals."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from dask_diffhub.estimators.default import tails
from dask_diffhub.estimators.default.rows import FittedBatch, Rows
from dask_diffhub.estimators.default.tuning import Tuning


@dataclass(frozen=True)
class GroupFacts:
    """What a tile must know of a group besides its rows."""

    label: str
    sign: int
    lost_freedom: int
    # Each sample's radius, if the variance is to be guarded against heavy tails.
    radii: np.ndarray | None


class Side:
    """The fitted genes at one end of a tile's pairs."""

    def __init__(self, batches: Iterable[FittedBatch], ends: np.ndarray) -> None:
        fitted = FittedBatch.joined(batches)
        self.genes, self.groups = fitted.genes, fitted.groups
        # For each pair, its gene's place among these.
        self.place = np.searchsorted(self.genes, ends)
        self.explained = fitted.explained[self.place]


class DebiasedPrecision:
    """One group's debiased entries at a tile's pairs, and the variances of their scores."""

    def __init__(
        self, left: Side, right: Side, number: int, facts: GroupFacts, guards: Tuning | None
    ) -> None:
        a, b, j, k = left.groups[number], right.groups[number], left.place, right.place
        self.label, self.sign = facts.label, facts.sign
        self.n = n = a.residuals.shape[1]
        self.freedom = n - facts.lost_freedom
        self.v_jk, self.v_kj = a.v[:, right.genes].toarray()[j, k], b.v[:, left.genes].toarray()[k, j]
        self.product = (a.residuals @ b.residuals.T)[j, k] / n
        self.theta = self.v_jk + self.v_kj - self.product
        self.roots = _root_diagonal(a, left.genes), _root_diagonal(b, right.genes)
        self.unit = self.roots[0][j] * self.roots[1][k]

        # The residuals from which the scores are built, for the left and for the right genes.
        self.residuals = u, w = a.residuals_for_variance(), b.residuals_for_variance()
        u2, w2 = u**2, w**2
        mean = (u @ w.T)[j, k] / n
        self.sandwich = np.maximum((u2 @ w2.T)[j, k] / n - mean**2, 0)
        # The sandwich is too small exactly when a chance finding is largest, so Isserlis' formula is a floor.
        floor = u2.mean(1)[j] * w2.mean(1)[k] + mean**2
        self.tails = np.ones(len(j))
        wild = 0.0
        if guards is not None and facts.radii is not None:
            # The noise in the rows' scales, which the scores leave out.
            p, q = self.v_jk - self.product, self.v_kj - self.product
            floor += np.maximum(2 * (p**2 + q**2) + 4 * mean * (p + q), 0)
            u_tails, w_tails = (np.sqrt(tails.inflation(own, facts.radii, guards)) for own in (u2, w2))
            self.tails = u_tails[j] * w_tails[k]
            u_wild, w_wild = (tails.wild_share(own, guards) for own in (u2, w2))
            wild = n * ((self.v_jk * u_wild[j]) ** 2 + (self.v_kj * w_wild[k]) ** 2)
        self.floored = np.maximum(self.sandwich, floor * self.tails) + wild

    @property
    def partial_correlation(self) -> np.ndarray:
        return -self.theta / self.unit


def _root_diagonal(rows: Rows, genes: np.ndarray) -> np.ndarray:
    """The square root of θ_jj."""
    return np.abs(rows.v[np.arange(len(genes)), genes]) / np.sqrt((rows.residuals**2).mean(1))
