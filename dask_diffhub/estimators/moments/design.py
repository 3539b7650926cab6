"""What every tile must know of the samples and of the contrast."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dask_diffhub.estimators.base import Problem
from dask_diffhub.estimators.moments import ranks
from dask_diffhub.estimators.moments.formulas import Size, Statistic
from dask_diffhub.estimators.moments.genes import radii
from dask_diffhub.groups import SIGNS, of_side
from dask_diffhub.inference.tiles import Tile
from dask_diffhub.inference.units import Units
from dask_diffhub.targets import Target

# Each pair's estimate and its variance.
Estimate = tuple[Any, Any]


@dataclass(frozen=True)
class Design:
    statistic: Statistic
    target: Target
    units: Units
    radii: np.ndarray
    # For each group: the degrees of freedom that its mean and covariates took, its weight and its position.
    lost_freedom: list[float]
    weights: tuple[float, ...]
    positions: list[int]
    # The share of each gene's values that were not filled in, if any were.
    seen: np.ndarray | None
    ranked_among: int | None
    block_variance_factor: float

    @classmethod
    def of(cls, problem: Problem, statistic: Statistic, data: Sequence[np.ndarray]) -> "Design":
        """`data` has each group's genes × samples."""
        return cls(
            statistic,
            problem.target,
            Units(problem.sizes, problem.blocks),
            radii(data),
            [group.lost_freedom for group in problem.groups],
            problem.weights,
            [group.position for group in problem.groups],
            problem.seen,
            problem.ranked_among,
            problem.block_variance_factor,
        )

    @property
    def relative_weights(self) -> list[float]:
        """Scaled so that the first group's is −1."""
        return [-weight / self.weights[0] for weight in self.weights]

    def widening(self, pooled_correlation: Callable[[], np.ndarray]) -> Any:
        """The factor on a standard error for what relabelling cannot see, of blocks and of ranks."""
        of_ranks = ranks.variance_factor(pooled_correlation(), self.ranked_among) if self.ranked_among else 1
        return np.sqrt(self.block_variance_factor * of_ranks)

    def sizes(self, sums: Callable[[np.ndarray], np.ndarray], lost_freedom: Any, standardizing: bool) -> Size:
        """Of any groups of the units. `sums` takes rows × samples to rows × groups."""
        units = self.units
        n, squares = sums(
            np.array([units.sizes, units.mean_weights])[:, units.of_sample] / units.sizes[units.of_sample]
        )
        freedom = np.maximum(n - lost_freedom - self.statistic.lost_freedom, 1)
        return Size(1 / n, n / (n - 1), squares / n, 1 / freedom, 2 * standardizing / n)

    def reported(
        self, tile: Tile, delta: np.ndarray, se: np.ndarray, correlations: Sequence[np.ndarray]
    ) -> dict[str, Any]:
        """The `delta`, `se` and `extras` of a tile, from each group's plain or partial correlations.

        A value that was filled in follows the pooled data, and so draws the groups' correlations together.
        That is undone here, and leaves z as it is. In an entry of Θ the smaller variances make up for it.
        """
        if self.seen is not None and not self.target.depends_on_scale:
            stretch = 1 / np.sqrt(self.seen[tile.pairs[0]] * self.seen[tile.pairs[1]])
            pooled = np.average(correlations, axis=0, weights=self.units.group_sizes)
            correlations = [pooled + stretch * (own - pooled) for own in correlations]
            delta, se = stretch * delta, stretch * se
        correlations = [np.clip(own, -1, 1) for own in correlations]
        described = {label: of_side(self.weights, correlations, label) for label in SIGNS}
        if len(correlations) > 2:
            described |= dict(zip(map(str, self.positions), correlations, strict=True))
        extras = {self.target.column(label): values for label, values in described.items()}
        return {"delta": delta, "se": se, "extras": extras}


def weighted(weights: Sequence[float], groups: Sequence[Estimate]) -> Estimate:
    """The weighted sum of independent estimates."""
    terms = list(zip(weights, groups, strict=True))
    return sum(w * estimate for w, (estimate, _) in terms), sum(
        w * w * variance for w, (_, variance) in terms
    )


def others_weighted(weights: Sequence[float], groups: Sequence[Estimate]) -> Estimate:
    """That of all groups but the first. The second of two has the relative weight 1."""
    return groups[1] if len(groups) == 2 else weighted(weights[1:], groups[1:])
