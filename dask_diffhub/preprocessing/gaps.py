"""Filling in missing values in such a way that they cannot make the groups differ.

Any way of filling a gap bends a gene's dependences a little. So the groups are first given the same share
of gaps, in the same part of each gene's range, and are then filled by one model that never sees the labels.
Whatever it bends, it bends alike in all groups.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtr

from dask_diffhub.errors import counted
from dask_diffhub.groups import split_like
from dask_diffhub.preprocessing.gap_depths import depths_of_gaps
from dask_diffhub.preprocessing.neighbours import Neighbours
from dask_diffhub.preprocessing.shifts import any_mean_differs
from dask_diffhub.preprocessing.transforms import normal_scores

# The chance that gaps which do not differ between the groups are made equal all the same.
_NEEDLESS = 0.05
# A gene that lacks more than this share of its values in some group is left out.
_MOST_MISSING = 0.5
# Rounds of refitting the covariates with the gaps at their fitted values.
_ROUNDS = 20
_CORRECTIONS = 2


@dataclass(frozen=True)
class Filled:
    # In the order of the study, and on the scale of the input.
    values: np.ndarray
    # The share of each gene's values that were used as they are.
    seen: np.ndarray
    # Gene numbers, each with the reason to leave it out.
    unusable: dict[int, str]
    note: str


def roughly_filled(values: np.ndarray) -> np.ndarray:
    """With each gene's median, for the decisions that come before the gaps are filled properly."""
    frame = pd.DataFrame(values)
    return frame.fillna(frame.median().fillna(np.nanmax(values))).to_numpy()


def filled(study: xr.Dataset, rows: Sequence[np.ndarray], bases: Sequence[np.ndarray], seed: int) -> Filled:
    """`rows` are each group's, and `bases` span their covariates."""
    given = study["expression"].values
    unusable: dict[int, str] = {}
    for own, level in zip(rows, study.attrs["levels"], strict=True):
        sparse = np.flatnonzero(np.isnan(given[own]).mean(0) > _MOST_MISSING)
        unusable |= dict.fromkeys(sparse.tolist(), f"mostly missing in {level}")
    kept = np.delete(np.arange(given.shape[1]), list(unusable))
    groups = [given[np.ix_(own, kept)] for own in rows]
    gaps = sum(int(np.isnan(group).sum()) for group in groups)
    if _differ(groups):
        groups = _with_equal_gaps(groups, bases, study["node"].values[kept], seed)
    hidden = sum(int(np.isnan(group).sum()) for group in groups) - gaps

    values, seen = roughly_filled(given), np.ones(given.shape[1])
    seen[kept] = 1 - np.isnan(np.vstack(groups)).mean(0)
    if gaps:
        scores = [_Scores.of(*pair) for pair in zip(groups, bases, strict=True)]
        pooled = np.vstack([own.residuals for own in scores])
        parts = split_like(Neighbours.of(pooled).predictions(pooled), rows)
        for own, group, score, part in zip(rows, groups, scores, parts, strict=True):
            values[np.ix_(own, kept)] = _at_scores(group, score.fitted + score.spread * part)
    return Filled(values, seen, unusable, _note(gaps, hidden))


@dataclass(frozen=True)
class _Scores:
    """One group's normal scores, which suit any transform and any skew, split by the covariates."""

    fitted: np.ndarray
    # Of variance 1, with NaN in the gaps, and what they were divided by.
    residuals: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, basis: np.ndarray) -> "_Scores":
        gaps, scores = np.isnan(values), normal_scores(values)
        fitted = np.zeros_like(scores) + np.nanmean(scores, 0)
        for _ in range(_ROUNDS if basis.size else 0):
            whole = np.where(gaps, fitted, scores)
            fitted = whole.mean(0) + basis @ (basis.T @ whole)
        spread = np.maximum(np.nanstd(scores - fitted, 0), 1e-9)
        return cls(fitted, (scores - fitted) / spread, spread)


def _differ(groups: Sequence[np.ndarray]) -> bool:
    """Whether any gene's share of gaps, or that of all together, differs between the groups beyond chance."""
    gaps, sizes = np.isnan(np.vstack(groups)), [len(group) for group in groups]
    return any(any_mean_differs(table, sizes, _NEEDLESS / 2) for table in (gaps, gaps.sum(1, keepdims=True)))


def _with_equal_gaps(
    groups: Sequence[np.ndarray], bases: Sequence[np.ndarray], names: np.ndarray, seed: int
) -> list[np.ndarray]:
    """Hides values until each gene lacks the same share in all groups, at the depth of the gaps that it has.

    The estimate of a depth falls a little short. So the depth is moved until the old and the new gaps
    together give the same estimate as the old ones alone.
    """

    def estimated(values: Sequence[np.ndarray]) -> np.ndarray:
        return depths_of_gaps([_Scores.of(*pair).residuals for pair in zip(values, bases, strict=True)])

    most = np.max([np.isnan(group).mean(0) for group in groups], axis=0)
    depths = wanted = estimated(groups)
    for _ in range(_CORRECTIONS):
        found = estimated([_hidden(group, most, depths, names, seed) for group in groups])
        # The new gaps are about half of all at most, so they move the estimate by half of their own error.
        depths = np.clip(depths + 2 * (wanted - found), -1, 1)
    return [_hidden(group, most, depths, names, seed) for group in groups]


def _hidden(
    group: np.ndarray, shares: np.ndarray, depths: np.ndarray, names: np.ndarray, seed: int
) -> np.ndarray:
    """A copy of one group in which each gene lacks this share of its values."""
    lacking = np.round(shares * len(group)).astype(int) - np.isnan(group).sum(0)
    scores, group = normal_scores(group), group.copy()
    for gene in np.flatnonzero(lacking > 0):
        # Seeded by the gene's name, so that the order of the genes plays no part.
        rng = np.random.default_rng([seed, len(group), zlib.crc32(str(names[gene]).encode())])
        chance = np.sqrt(max(1 - depths[gene] ** 2, 0)) * rng.standard_normal(len(group))
        # The gaps that there are sort last.
        group[np.argsort(depths[gene] * scores[:, gene] + chance)[: lacking[gene]], gene] = np.nan
    return group


def _at_scores(values: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """One group's values, with each gap at the quantile of the gene that its normal score stands for."""
    row, gene = np.nonzero(np.isnan(values))
    ordered, counts = np.sort(values, 0), (~np.isnan(values)).sum(0)[gene]
    place = np.clip(ndtr(scores[row, gene]) * (counts + 1) - 1, 0, counts - 1)
    below, above = ordered[np.floor(place).astype(int), gene], ordered[np.ceil(place).astype(int), gene]
    between, complete = below + place % 1 * (above - below), values.copy()
    # Counts stay whole, so that they are still known for counts.
    complete[row, gene] = np.where((np.nan_to_num(values) % 1).any(0)[gene], between, np.round(between))
    return complete


def _note(gaps: int, hidden: int) -> str:
    note = f"Filled in {counted(gaps, 'missing value')} from related genes, by one model for all groups."
    if not hidden:
        return note
    return (
        f"{note} The groups differ in their gaps, so {hidden:,} more were hidden and filled in, until each "
        "gene lacks the same share of its values, in the same part of its range, in all groups."
    )
