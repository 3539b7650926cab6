"""Blocks of samples that are not independent: labelling them, and counting what they are worth."""

import math
from collections.abc import Sequence
from itertools import count as from_number

import numpy as np
import pandas as pd
import xarray as xr

from dask_diffhub.errors import InputError, counted
from dask_diffhub.preprocessing.annotations import annotation
from dask_diffhub.settings import LEAST_SAMPLES, Settings

LEAST_BLOCKS = 10
# Relabelling is exact for any number of blocks, but a variance between them needs this many.
_LEAST_RELABELLED = 3
_ALPHA = 0.05
_WITHIN_NEEDS_FEWER = " Fewer will do to compare the variation within blocks alone (--within-blocks)."
OVERRIDE = "If the samples are independent all the same, say so with --independent (independent=True)."


def block_labels(study: xr.Dataset, blocks: str | int) -> np.ndarray:
    """A label for each sample: its annotation, or its group and the number of its run of rows."""
    if isinstance(blocks, str):
        if blocks == "sample" and "sample_label" not in study.coords and not study.attrs["named_samples"]:
            raise InputError("blocks='sample' needs sample names, but these rows have only numbers.")
        return annotation(study, blocks, "blocks").astype(str)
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
            + (_WITHIN_NEEDS_FEWER if isinstance(option, str) and len(blocks) > 2 * count else "")
        )


def are_enough(blocks: np.ndarray) -> bool:
    """Whether one group has so many blocks that their variance can be trusted without relabelling."""
    return len(np.unique(blocks)) >= LEAST_BLOCKS and effective_blocks(blocks) >= LEAST_BLOCKS / 2


def require_some_blocks(blocks: np.ndarray, level: str, option: str) -> None:
    if (count := len(np.unique(blocks))) < _LEAST_RELABELLED:
        raise InputError(f"blocks={option!r} gives {counted(count, 'block')} in {level}. {needed(1)}")


def reaches_alpha(labellings: int, contrasts: int) -> bool:
    return contrasts / labellings <= _ALPHA


def needed(contrasts: int) -> str:
    """Says how many blocks can give a p-value of 0.05. A labelling and its mirror image count as one."""
    paired = next(n for n in from_number(1) if reaches_alpha(2 ** (n - 1), contrasts))
    apart = next(n for n in from_number(1) if reaches_alpha(math.comb(2 * n, n) // 2, contrasts))
    several = f" over {contrasts} contrasts" if contrasts > 1 else ""
    return (
        f"To reach p = {_ALPHA}{several} takes {apart} blocks against {apart}, or {paired} blocks that are "
        "each in both groups, however many samples each holds."
    )


def are_large(blocks: Sequence[np.ndarray]) -> bool:
    """Whether a typical block has enough samples in a group for a network of its own."""
    return bool(np.median(_sizes(blocks)) >= LEAST_SAMPLES)


def _sizes(blocks: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.unique(own, return_counts=True)[1] for own in blocks])


def centres_within(labels: np.ndarray | None, rows: Sequence[np.ndarray], settings: Settings) -> bool:
    """Whether each block's own mean is taken out. By default it is for donors of many cells each."""
    if labels is None:
        if settings.within_blocks:
            raise InputError("within_blocks needs blocks: name the annotation of the donors with --blocks.")
        return False
    if settings.within_blocks is not None:
        return settings.within_blocks
    return (
        isinstance(settings.blocks, str) and not settings.binary and are_large([labels[own] for own in rows])
    )


def blocks_note(
    labels: np.ndarray | None, rows: Sequence[np.ndarray], settings: Settings, is_within: bool
) -> list[str]:
    """Says which dependence is compared, where a block has several samples in a group."""
    if labels is None or settings.binary:
        return []
    name = settings.blocks if isinstance(settings.blocks, str) else "block"
    if is_within:
        return [
            f"This compares how genes vary together within each {name}, whose own means were taken out. "
            f"--no-within-blocks would also count how they vary from one {name} to the next."
        ]
    if name == "block" or _sizes([labels[own] for own in rows]).max() == 1:
        return []
    return [
        f"This compares how genes vary together over all samples, both within each {name} and from one to "
        "the next. --within-blocks would compare the first alone."
    ]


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
