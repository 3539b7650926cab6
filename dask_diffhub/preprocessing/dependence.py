"""Refusing samples that are plainly not independent."""

from collections.abc import Collection, Sequence

import numpy as np
import xarray as xr

from dask_diffhub.groups import split_like
from dask_diffhub.preprocessing import donors, duplicates, series
from dask_diffhub.preprocessing.gaps import roughly_filled
from dask_diffhub.preprocessing.resemblance import some_genes, unit_ranks
from dask_diffhub.settings import NAME_PREFIX

# Samples that lack more than this share of their values look alike for that reason alone.
_MOST_GAPS = 0.2


def require_independent(
    study: xr.Dataset,
    rows: Sequence[np.ndarray],
    adjusted: Sequence[np.ndarray],
    regressed_out: Collection[str | None],
) -> list[str]:
    """`rows` and `adjusted` are each group's rows of the study and its values after the covariates.

    Returns notes on what is too slight to refuse.
    """
    levels, names, notes = study.attrs["levels"], study["sample"].values, []
    if study.attrs["named_samples"]:
        for own, level in zip(rows, levels, strict=True):
            donors.refuse_repeated_names(names[own], level)
    else:
        names = np.array([f"row {row + 1}" for row in range(len(names))])
    ranks = [unit_ranks(part) for part in split_like(some_genes(*adjusted), rows)]
    columns = [name for name in donors.possible_donors(study) if name not in regressed_out]
    donors.refuse_shared_donors(study, columns, rows, ranks)
    for own, level in zip(rows, levels, strict=True):
        values = study["expression"].values[own]
        if np.isnan(values).any():
            judged = np.isnan(values).mean(1) <= _MOST_GAPS
            own, values = own[judged], roughly_filled(values)[judged]
        notes += duplicates.refuse_copies(values, names[own], level) if len(own) > 2 else []
    if study.attrs["named_samples"] and NAME_PREFIX not in regressed_out:
        donors.refuse_shared_donors(study, [NAME_PREFIX], rows, ranks)
    for own, own_ranks, level in zip(rows, ranks, levels, strict=True):
        series.refuse_time_series(study, own, own_ranks, level, min(map(len, rows)))
    return notes
