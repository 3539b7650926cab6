"""Sample names that repeat, and annotations whose names a study uses for itself."""

from collections import Counter
from dataclasses import replace

import numpy as np

from dask_diffhub.data.cells import labels
from dask_diffhub.data.matrix import Matrix, name_index, row_positions
from dask_diffhub.data.options import ReadOptions
from dask_diffhub.data.vocabulary import DONOR_NAMES, SAMPLE_NAMES, says
from dask_diffhub.errors import InputError, listed

_RESERVED = ("sample", "node", "expression")


def settle_names(matrix: Matrix, options: ReadOptions) -> Matrix:
    """A column with repeated values does not name the samples unless the user said so."""
    if options.pooled_by:
        return matrix
    if "sample" in matrix.samples and "sample" in (*options.annotations, options.by):
        # Asked for by this name, as in --blocks sample, it must be what a study calls `sample`.
        samples = matrix.samples.set_axis(name_index(matrix.samples["sample"]))
        return replace(matrix, samples=samples, named_samples=True)
    names, heading = matrix.samples.index, matrix.guessed_names
    if heading is None or names.is_unique:
        return matrix
    _refuse_repeated_samples(matrix, heading, options)
    column = heading if heading not in ("", *_RESERVED) else "sample_label"
    samples = matrix.annotated(column, names).samples.set_axis(row_positions(len(names)))
    return replace(matrix, samples=samples, named_samples=False).noting(
        f"Values of {column} repeat, so they are not sample names. If samples that share one are "
        f"dependent, add --blocks {heading or column}."
    )


def _refuse_repeated_samples(matrix: Matrix, heading: str, options: ReadOptions) -> None:
    """Refuse repeats within a group in a column that plainly names samples, as one of donors does not."""
    strata = [matrix.samples[name] for name in (options.along or "group", options.by) if name]
    counts = Counter(zip(matrix.samples.index, *strata, strict=True))
    repeats = list(dict.fromkeys(key[0] for key, count in counts.items() if count > 1 and key[0]))
    plainly_names = not heading or says(SAMPLE_NAMES, heading) or len(repeats) <= len(matrix.samples) / 4
    if repeats and plainly_names and not says(DONOR_NAMES, heading):
        how = (
            f"--blocks {heading} (in Python, annotations={heading!r} here and blocks={heading!r} in infer)"
            if heading
            else "--blocks, after giving their column a heading (in pandas, rename_axis). If they only "
            "number the rows, drop that column (reset_index(drop=True))"
        )
        raise InputError(
            f"{matrix.source}: sample names occur more than once in a group: {listed(repeats)}. Remove the "
            "repeats. If they are several measurements of one subject, which are not independent, say so "
            f"with {how}. If each row holds one gene of one sample, name the columns of this long form with "
            "--sample-column and --gene-column."
        )


def without_reserved_names(matrix: Matrix) -> Matrix:
    if "sample" in matrix.samples and np.array_equal(labels(matrix.samples["sample"]), matrix.samples.index):
        matrix = replace(matrix, samples=matrix.samples.drop(columns="sample"))
    for name in _RESERVED:
        if name in matrix.samples:
            matrix = set_aside(matrix, name)
    return matrix


def set_aside(matrix: Matrix, name: str) -> Matrix:
    samples = matrix.samples.drop(columns=f"{name}_label", errors="ignore")
    renamed = replace(matrix, samples=samples.rename(columns={name: f"{name}_label"}))
    return renamed.noting(f"The annotation {name} is now called {name}_label.")
