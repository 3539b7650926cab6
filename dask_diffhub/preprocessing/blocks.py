"""Blocks of samples that are not independent: labelling them, and counting what they are worth."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from dask_diffhub.errors import InputError, counted
from dask_diffhub.preprocessing.annotations import annotation

LEAST_BLOCKS = 10
OVERRIDE = "If the samples are independent all the same, say so with --independent (independent=True)."


def block_labels(study: xr.Dataset, blocks: str | int) -> np.ndarray:
    """A label for each sample: its annotation, or its group and the number of its run of rows."""
    if isinstance(blocks, str):
        # The reader renames an annotation called "sample" that does not hold the samples' own names.
        name = "sample_label" if blocks == "sample" and "sample_label" in study.coords else blocks
        if name == "sample" and not study.attrs["named_samples"]:
            raise InputError("blocks='sample' needs sample names, but these rows have only numbers.")
        return annotation(study, name, "blocks").astype(str)
    groups = pd.Series(study["group"].values)
    runs = groups.groupby(groups).cumcount() // blocks
    return (groups + runs.map("/{:09}".format)).to_numpy(str)


def require_enough_blocks(blocks: np.ndarray, spent: float, level: str, option: str | int | None) -> None:
    """`spent` is how many of the group's blocks its covariates use up."""
    count, worth = len(np.unique(blocks)), effective_blocks(blocks)
    taken = int(spent + 1e-6)
    if count - taken < LEAST_BLOCKS or worth - taken < LEAST_BLOCKS / 2:
        uneven = f", so uneven that they count as {worth:.1f}" if count - taken >= LEAST_BLOCKS else ""
        less = f", of which covariates take {taken}" if taken else ""
        raise InputError(
            f"blocks={option!r} gives {counted(count, 'block')} in {level}{uneven}{less}. At least "
            f"{LEAST_BLOCKS} blocks of comparable size are needed in each group, however many samples "
            "each holds: only the differences between blocks show what chance can do."
        )


def blocks_spent(basis: np.ndarray, blocks: np.ndarray) -> float:
    """How much of the covariates' orthonormal basis lies between blocks: 1 for each that a donor fixes."""
    return float((pd.DataFrame(basis).groupby(blocks).transform("mean").to_numpy() ** 2).sum())


def block_freedom(blocks: Sequence[np.ndarray], spent: Sequence[float]) -> float:
    """Degrees of freedom for Student's t: Welch's, but no more than the blocks of both groups allow."""
    counts = np.array([effective_blocks(group) for group in blocks]) - spent
    welch = (1 / counts).sum() ** 2 / (1 / counts**2 / (counts - 1)).sum()
    return float(min(welch, effective_blocks(np.concatenate(blocks)) - 1 - max(spent)))


def effective_blocks(blocks: np.ndarray) -> float:
    sizes = np.unique(blocks, return_counts=True)[1]
    return float(sizes.sum() ** 2 / (sizes**2).sum())
