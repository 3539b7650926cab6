"""The groups of one contrast as an estimator gets them, in an order that does not depend on the user's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dask_diffhub.groups import Group, of_side
from dask_diffhub.preprocessing import block_variance, blocks, screening
from dask_diffhub.preprocessing.panel import PanelGroup
from dask_diffhub.weighting import Contrast

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


@dataclass(frozen=True)
class Preparation:
    """What was done to the study, which holds for all of its contrasts."""

    nodes: pd.Index
    notes: list[str]
    left_out: list[dict[str, str]]
    # Those of the notes that a Python user must not miss.
    warnings: list[str]
    # What was decided from the data, for the result's attributes.
    record: dict[str, Any]
    # The share of each gene's values that were not filled in. None without gaps.
    seen: np.ndarray | None
    # The factor by which a time series varies more than its blocks show, and otherwise 1.
    lost_between_runs: float


@dataclass(frozen=True)
class Description:
    """One group's genes, for the tables and the report."""

    # Of the values as they were given.
    means: np.ndarray
    # The QUANTILES × genes, after the transform.
    quantiles: np.ndarray

    @classmethod
    def of(cls, given: np.ndarray, transformed: np.ndarray) -> "Description":
        places = np.round(np.multiply(QUANTILES, len(transformed) - 1)).astype(int)
        return cls(np.nanmean(given, 0), np.sort(transformed.astype(np.float32), 0)[places])


@dataclass(frozen=True)
class Prepared(Preparation):
    contrast: Contrast
    # The largest group first, whichever label it has.
    groups: tuple[Group, ...]
    # The block of each sample, in the order of `groups`.
    blocks: np.ndarray | None
    # Of Student's t, where blocks make z less than normal.
    freedom: float | None
    # The factor on each variance that is taken between blocks.
    block_variance_factor: float
    # In the order of `groups`.
    descriptions: list[Description]

    @classmethod
    def of(
        cls,
        preparation: Preparation,
        contrast: Contrast,
        all_groups: Sequence[PanelGroup],
        descriptions: dict[str, Description],
        labels: np.ndarray | None,
    ) -> "Prepared":
        """`labels` has the block of each row of the study."""
        chosen, levels = (
            _in_order([g for g in all_groups if g.level in contrast.weights]),
            [*contrast.weights],
        )
        weights = [contrast.weights[group.level] for group in chosen]
        groups = tuple(
            Group("xy"[w > 0], g.values, g.spent + g.spent_in_blocks, abs(w), levels.index(g.level))
            for g, w in zip(chosen, weights, strict=True)
        )
        numbers, freedom, factor = None, None, preparation.lost_between_runs
        if labels is not None:
            by_group = [labels[group.rows] for group in chosen]
            numbers = pd.factorize(np.concatenate(by_group))[0]
            freedom = blocks.block_freedom(by_group, [group.blocks_spent for group in chosen])
            if not preparation.record["centred_within_blocks"]:
                factor *= block_variance.lost_to_centring(by_group)
        return cls(
            **vars(preparation),
            contrast=contrast,
            groups=groups,
            blocks=numbers,
            freedom=freedom,
            block_variance_factor=factor,
            descriptions=[descriptions[group.level] for group in chosen],
        )

    @property
    def x(self) -> Group:
        """The group X of two."""
        return next(group for group in self.groups if group.label == "x")

    @property
    def weights(self) -> list[float]:
        return [group.weight for group in self.groups]

    def size_of(self, label: str) -> int:
        return sum(group.n for group in self.groups if group.label == label)

    def means_of(self, label: str) -> np.ndarray:
        return of_side(self.weights, [own.means for own in self.descriptions], label)

    @property
    def variance_ratio(self) -> np.ndarray:
        """Y's over X's."""
        variances = [group.values.var(0) for group in self.groups]
        return of_side(self.weights, variances, "y") / of_side(self.weights, variances, "x")


def _in_order(groups: list[PanelGroup]) -> list[PanelGroup]:
    """The larger first, or else the more correlated: a rule that ignores units, names and order."""
    sizes = [len(group.rows) for group in groups]

    def rank(group: PanelGroup) -> tuple[int, float]:
        is_tied = sizes.count(len(group.rows)) > 1
        return len(group.rows), _squared_correlations(group.values) if is_tied else 0

    return sorted(groups, key=rank, reverse=True)


def _squared_correlations(values: np.ndarray) -> float:
    unit = values - values.mean(0)
    unit /= np.sqrt(screening.sums_of_squares(unit))
    return float(np.linalg.norm(unit @ unit.T if len(unit) < unit.shape[1] else unit.T @ unit))
