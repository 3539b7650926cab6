"""A continuous variable as groups: its bins, and the contrast that is the slope over them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from dask_diffhub.errors import InputError
from dask_diffhub.preprocessing.blocks import block_labels
from dask_diffhub.settings import LEAST_SAMPLES, Settings
from dask_diffhub.weighting import KINDS, Contrast, slope_weights

# More bins lose less of the variable, but each must estimate a network of its own.
_MOST_BINS, _SAMPLES_A_BIN = 5, 30
# The name under which a column `group` of the data stays at hand, once the bins have taken its place.
GIVEN_GROUP = "given group"


def binned(study: xr.Dataset, settings: Settings) -> tuple[xr.Dataset, Settings, Contrast]:
    """The study with bins for groups. Within each bin, the variable is one more covariate."""
    name = study.attrs["along"]
    if settings.contrast != KINDS[:1]:
        raise InputError(f"contrast compares groups, but this study follows {name}. Leave it out.")
    if name in (*settings.covariates, settings.blocks):
        raise InputError(f"{name} is the variable that is followed, so it cannot be a covariate or a block.")
    values = study[name].values
    units = block_labels(study, settings.blocks) if isinstance(settings.blocks, str) else None
    bins = _bins(values, units, LEAST_SAMPLES + 1 + settings.components + len(settings.covariates))
    parts = [values[bins == number] for number in np.unique(bins)]
    levels = [f"{name} {_span(part)}" for part in parts]
    weights = slope_weights(levels, [part.mean() for part in parts], [len(part) for part in parts])
    contrast = replace(Contrast.of(weights, f"along {name}"), x=f"lower {name}", y=f"higher {name}")

    def renamed(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(GIVEN_GROUP if each == "group" else each for each in names)

    groups = np.array(levels, object)[np.searchsorted(np.unique(bins), bins)]
    study = study.rename({"group": GIVEN_GROUP} if "group" in study.coords else {})
    settings = replace(
        settings,
        covariates=(*renamed(settings.covariates), name),
        categorical=renamed(settings.categorical),
        continuous=(*renamed(settings.continuous), name),
        blocks=GIVEN_GROUP if settings.blocks == "group" else settings.blocks,
    )
    return study.assign_coords(group=("sample", groups)).assign_attrs(levels=levels), settings, contrast


def _bins(values: np.ndarray, units: np.ndarray | None, least: int) -> np.ndarray:
    """Of about equal size, and as many as leave `least` samples, or blocks, in each. Ties stay together."""
    places = (pd.Series(values).rank().to_numpy() - 0.5) / len(values)
    members = pd.Series(np.arange(len(values)) if units is None else units)
    for count in range(int(np.clip(len(values) // _SAMPLES_A_BIN, 3, _MOST_BINS)), 2, -1):
        bins = (places * count).astype(int)
        if members.groupby(bins).nunique().min() >= least:
            return bins
    # The cut between two values that comes nearest to halves.
    distinct, counts = np.unique(values, return_counts=True)
    return (values > distinct[np.abs(np.cumsum(counts)[:-1] - len(values) / 2).argmin()]).astype(int)


def _span(values: np.ndarray) -> str:
    low, high = (np.format_float_positional(end, trim="-") for end in (values.min(), values.max()))
    short = [f"{float(end):.6g}" for end in (low, high)]
    return low if low == high else " to ".join(short if short[0] != short[1] else (low, high))


def trend_note(study: xr.Dataset) -> str:
    name = study.attrs["along"]
    return (
        f"Δ is the change per unit of {name}: the slope over {len(study.attrs['levels'])} bins of it, after "
        "its effect on each gene's mean and variance was taken out."
    )
