"""The annotations that options name."""

import numpy as np
import pandas as pd
import xarray as xr

from dask_diffhub.errors import InputError, listed
from dask_diffhub.settings import NAME_PREFIX, Settings


def _coordinate(study: xr.Dataset, name: object) -> str:
    """The reader renames a column called sample or group unless it holds the study's own names or groups."""
    is_renamed = name in ("sample", "group") and f"{name}_label" in study.coords
    return f"{name}_label" if is_renamed else str(name)


def annotation(study: xr.Dataset, name: str, option: str) -> np.ndarray:
    """A sample annotation that has a value for every sample."""
    name = _coordinate(study, name)
    known = [str(key) for key, coord in study.coords.items() if coord.dims == ("sample",)]
    if name == NAME_PREFIX and name not in known and study.attrs["named_samples"]:
        return name_prefixes(study)
    if name not in known:
        if name in study["node"].values.tolist():
            raise InputError(
                f"{option}: {name!r} was read as a gene. Name it in read(..., annotations=[{name!r}])."
            )
        raise InputError(f"{option}: there is no sample annotation {name!r}. There are: {listed(known, 12)}.")
    values = study[name].values
    if (missing := _is_missing(values)).any():
        raise InputError(
            f"{option}: {name} is missing for the samples {listed(study['sample'].values[missing])}. "
            "Fill it in, or read the data with --missing drop-samples."
        )
    return values


def _is_missing(values: np.ndarray) -> np.ndarray:
    return ~np.isfinite(values) if values.dtype.kind == "f" else pd.isna(values)


def with_complete_samples(study: xr.Dataset, settings: Settings) -> xr.Dataset:
    """Without the samples that lack a covariate or a block, if the study was read to allow for gaps."""
    if study.attrs.get("missing") not in ("drop-samples", "keep"):
        return study
    for name in (_coordinate(study, each) for each in (*settings.covariates, settings.blocks) if each):
        if name in study.coords and study[name].dims == ("sample",):
            missing = _is_missing(study[name].values)
            gone = [
                {"kind": "sample", "name": str(sample), "reason": f"no {name}"}
                for sample in study["sample"].values[missing]
            ]
            study = study.isel(sample=~missing).assign_attrs(left_out=[*study.attrs["left_out"], *gone])
    return study


def name_prefixes(study: xr.Dataset) -> np.ndarray:
    """Each sample's name without its last part, as M3 is of M3_rep2."""
    return (
        pd.Series(study["sample"].values)
        .astype(str)
        .str.replace(r"[-_.][^-_.]*$", "", regex=True)
        .to_numpy(object)
    )
