"""Summing single cells or averaging replicates by donor, without making a sparse matrix dense."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dask_diffhub.data.cells import labels
from dask_diffhub.data.matrix import Matrix, name_index
from dask_diffhub.data.options import ReadOptions
from dask_diffhub.errors import InputError, counted


def sum_rows(values: Any, codes: np.ndarray, *, mean: bool = False) -> Any:
    """One row for each code, in float64."""
    from scipy import sparse

    weights = 1 / np.bincount(codes)[codes] if mean else np.ones(len(codes))
    return sparse.csr_array((weights, (codes, np.arange(len(codes))))) @ values


def pool_samples(matrix: Matrix, options: ReadOptions) -> Matrix:
    """One sample for each donor in each group, and in each stratum of `by`."""
    if options.sum_by and (matrix.stored < 0).any():
        raise InputError(
            f"--sum-by adds up counts, but {matrix.source} has negative values. "
            "Choose the counts with --layer."
        )
    for column in options.pooled_by:
        matrix = matrix.drop_samples(labels(matrix.samples[column]) == "", f"no {column}")
    compared = options.along or "group"
    keys = list(dict.fromkeys([*options.pooled_by, compared, *([options.by] if options.by else [])]))
    cells = matrix.samples.reset_index(drop=True)
    codes = cells.groupby(keys, sort=True).ngroup().to_numpy()
    samples = _donor_annotations(cells, codes, options)
    names = name_index(
        "/".join(parts) for parts in zip(*(labels(samples[c]) for c in options.pooled_by), strict=True)
    )
    verb, noun = ("Summed", "cell") if options.sum_by else ("Averaged", "replicate")
    samples[f"{noun}_count"] = sizes = np.bincount(codes)
    samples["library_size"] = sum_rows(cells["library_size"].to_numpy(), codes, mean=not options.sum_by)
    notes = [
        f"{verb} {counted(len(cells), noun)} into {counted(len(samples), 'sample')} by "
        f"{' and '.join(options.pooled_by)}, of {sizes.min():,} to {counted(sizes.max(), noun)} each."
    ]
    if options.sum_by and not matrix.holds_counts:
        notes.append("The summed values are not whole numbers. If they are logs, choose counts with --layer.")
    if (samples.groupby(names.to_numpy())[compared].nunique() > 1).any():
        donor = options.pooled_by[0]
        notes.append(f"Some values of {donor} have more than one {compared}: add --blocks {donor}.")
    if options.average_by and np.isnan(matrix.stored).any():
        values = pd.DataFrame(matrix.dense).groupby(codes).mean().to_numpy()
    else:
        values = sum_rows(matrix.values, codes, mean=not options.sum_by)
    return replace(matrix, values=values, samples=samples.set_axis(names), named_samples=True).noting(*notes)


def _donor_annotations(cells: pd.DataFrame, codes: np.ndarray, options: ReadOptions) -> pd.DataFrame:
    """What is the same for all of a donor's cells, and the mean of any other number that was asked for."""
    donors, flag = cells.groupby(codes), options.pooling_flag
    varies = (donors.nunique() > 1).any()
    samples = donors.first().loc[:, ~varies].copy()
    for name in options.annotations:
        if varies.get(name, False):
            if cells[name].dtype.kind not in "iuf":
                raise InputError(
                    f"{name} differs among the {'cells' if options.sum_by else 'replicates'} that {flag} "
                    f"joins. Add it to {flag}, or keep one of its values with --where."
                )
            samples[name] = donors[name].mean()
    return samples
