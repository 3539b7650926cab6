"""Samples that are not independent: finding them, and numbering their blocks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from dask_diffhub.data.vocabulary import DONOR_NAMES, says
from dask_diffhub.errors import InputError, counted, listed
from dask_diffhub.preprocessing.covariates import annotation
from dask_diffhub.preprocessing.screening import sums_of_squares

LEAST_BLOCKS = 10
_PLAIN_AUTOCORRELATION = 0.25
_OVERRIDE = "If the samples are independent all the same, say so with --independent (independent=True)."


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
    count, worth = len(np.unique(blocks)), _effective_blocks(blocks)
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
    counts = np.array([_effective_blocks(group) for group in blocks]) - spent
    welch = (1 / counts).sum() ** 2 / (1 / counts**2 / (counts - 1)).sum()
    return float(min(welch, _effective_blocks(np.concatenate(blocks)) - 1 - max(spent)))


def _effective_blocks(blocks: np.ndarray) -> float:
    sizes = np.unique(blocks, return_counts=True)[1]
    return float(sizes.sum() ** 2 / (sizes**2).sum())


def refuse_repeated_names(names: np.ndarray, level: str) -> None:
    index = pd.Index(names)
    if index.has_duplicates:
        raise InputError(
            f"Sample names are repeated in {level}: {listed(index[index.duplicated()].unique())}. Repeated "
            "measurements give false findings if they are taken as independent. Name the annotation that "
            f"ties them together with --blocks (blocks='sample' uses the names). {_OVERRIDE}"
        )


def refuse_repeated_donors(
    study: xr.Dataset, rows: np.ndarray, level: str, covariates: Sequence[str]
) -> None:
    """Samples with names of their own may still share a donor, a patient or an animal."""
    for name, values in study.coords.items():
        is_regressed_out = name in covariates and values.dtype.kind not in "iuf"
        if values.dims != ("sample",) or not says(DONOR_NAMES, str(name)) or is_regressed_out:
            continue
        donors = pd.Index(values.values[rows]).dropna()
        # With one donor the findings are about that donor, whose samples may well be independent.
        if donors.has_duplicates and donors.nunique() > 1:
            shared = listed(donors[donors.duplicated()].unique())
            raise InputError(
                f"Several samples of {level} share their {name}: {shared}. "
                "Repeated measurements give false findings if they are taken as independent. Give "
                f"--blocks {name} (blocks={name!r}), or sum cells with --sum-by {name}. {_OVERRIDE}"
            )


def refuse_time_series(centred: np.ndarray, level: str) -> None:
    """The rows are one group's, in the order in which they were given."""
    lagged = np.einsum("ij,ij->j", centred[1:], centred[:-1]) / sums_of_squares(centred)
    typical, often = np.quantile(lagged, [0.5, 0.75], method="lower")
    # With few rows a correlation is large by chance.
    if max(typical, often / 2) > max(_PLAIN_AUTOCORRELATION, 4 / np.sqrt(len(centred))):
        length = int(np.ceil(8 / max(1 - often, 0.01)))
        raise InputError(
            f"The rows of {level} look like a time series: neighbouring rows correlate at {often:.2f} or "
            "more in a quarter of the genes, and taking them as independent gives false findings. Give a "
            f"block length, such as --blocks {length} (blocks={length}), or the annotation that ties rows "
            f"together; if they are sorted by batch, name that in --covariates. {_OVERRIDE}"
        )
