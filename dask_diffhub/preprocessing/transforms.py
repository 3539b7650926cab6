"""Transforms of the expression values, applied before anything else."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from dask_diffhub.errors import InputError, counted
from dask_diffhub.preprocessing.compositions import logs_with_zeros_replaced, whole_of_shares

# Counts that reach this are skewed enough to need a transform.
_LARGE_COUNT = 100
# Logarithms of expression stay under this, and are less skewed than this.
_LARGEST_LOG, _SKEW_OF_LOGS = 30, 2.5
_ZEROS = "If zeros mean not measured, read with --missing-codes 0; if they are counts, use log1p."


def transformed(study: xr.Dataset, transform: str | None) -> np.ndarray:
    values = study["expression"].values
    match transform:
        case "log":
            _require(study, transform, values > 0, f"above 0. {_ZEROS}")
            return np.log(values)
        case "log1p":
            _require(study, transform, values >= 0, "of 0 or more; were they transformed already?")
            return np.log1p(values)
        case "logcpm":
            _require(study, transform, values >= 0, "of 0 or more; were they transformed already?")
            _refuse_logs(values, study.attrs["source"])
            return np.log2(1 + values * (1e6 / _library_sizes(study))[:, None])
        case "clr":
            _require(study, transform, values >= 0, "of 0 or more; log ratios need no transform.")
            # The rows are centred later, over the genes that stay in.
            return logs_with_zeros_replaced(values)
        case "rank":
            return _within_groups(normal_scores, values, study["group"].values)
    return values


def raw_counts_note(values: np.ndarray) -> list[str]:
    if values.min() < 0 or values.max() < _LARGE_COUNT or not np.array_equal(values, np.round(values)):
        return []
    return [
        "The values look like raw counts, and no transform was chosen. "
        "Consider --transform logcpm, or log1p for a small panel."
    ]


def _refuse_logs(values: np.ndarray, source: str) -> None:
    if not 1 < values.max() < _LARGEST_LOG or whole_of_shares(values):
        return
    positive = values[values > 0]
    is_even = np.mean((positive - positive.mean()) ** 3) < _SKEW_OF_LOGS * positive.std() ** 3
    if is_even and np.mean(positive != np.round(positive)) > 0.5:
        raise InputError(
            f"Transform logcpm needs counts, but the values of {source} are not whole and reach only "
            f"{values.max():.3g}, as logarithms do. If they are logarithms, give no transform; if not, "
            "use log1p."
        )


def _require(study: xr.Dataset, transform: str, valid: np.ndarray, wanted: str) -> None:
    if valid.all():
        return
    row, column = np.unravel_index(np.argmin(valid), valid.shape)
    raise InputError(
        f"{study.attrs['source']}: gene {study['node'].values[column]} is "
        f"{study['expression'].values[row, column]:g} in sample {study['sample'].values[row]} "
        f"({counted(int((~valid).sum()), 'such value')}), but transform {transform} needs values {wanted}"
    )


def _library_sizes(study: xr.Dataset) -> np.ndarray:
    sizes = study["library_size"].values
    if (sizes <= 0).any():
        sample = study["sample"].values[np.argmin(sizes)]
        raise InputError(
            f"{study.attrs['source']}: sample {sample} has no counts, so logcpm cannot scale it."
        )
    return sizes


def _within_groups(
    function: Callable[[np.ndarray], np.ndarray], values: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    result = np.empty_like(values)
    for level in set(groups):
        result[groups == level] = function(values[groups == level])
    return result


def normal_scores(values: np.ndarray) -> np.ndarray:
    """A gap stays NaN."""
    return ndtri(pd.DataFrame(values).rank().to_numpy() / ((~np.isnan(values)).sum(0) + 1))


def equally_ranked(
    values: np.ndarray, rows: Sequence[np.ndarray], blocks: np.ndarray | None, seed: int
) -> np.ndarray:
    """Normal scores of ranks that are taken among equally many samples in both groups.

    Ranks among few samples are coarse, and that noise weakens every dependence, strong ones most of all. So
    the larger group is ranked in random sets of the smaller one's size. `rows` are each group's.
    """
    size = min(map(len, rows))
    if size == max(map(len, rows)):
        return values
    scores = np.empty_like(values)
    for own in rows:
        # A set is made of whole blocks, as the smaller group is.
        codes = np.arange(len(own)) if blocks is None else pd.factorize(blocks[own])[0]
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(12,)))
        shuffled = own[np.argsort(rng.random(codes.max() + 1)[codes], kind="stable")]
        for start in range(0, len(own), size):
            # The last set is filled up with samples of the one before it.
            members = shuffled[min(start, len(own) - size) :][:size]
            scores[members] = normal_scores(values[members])
    return scores
