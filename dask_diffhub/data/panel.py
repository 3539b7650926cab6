"""Choosing genes by their values. The groups are pooled, so the choice cannot see the labels."""

import warnings

import numpy as np

from dask_diffhub.data.cells import labels
from dask_diffhub.data.matrix import Matrix
from dask_diffhub.data.options import ReadOptions
from dask_diffhub.errors import InputError, counted

# Non-negative values above this are not logs yet: TPM, intensities.
_LARGEST_LOG = 100


def choose_panel(matrix: Matrix, options: ReadOptions) -> tuple[Matrix, dict[str, np.ndarray]]:
    """Keep the chosen genes. With `by`, each stratum chooses its own, which the second value marks."""
    if options.min_detected is None and options.most_variable is None:
        return matrix, {}
    scale = _scale(matrix) if options.most_variable else ""
    strata = labels(matrix.samples[options.by]) if options.by else np.full(len(matrix.samples), "")
    panels = {
        str(name): _choose(matrix.keep_samples(strata == name), options, scale)
        for name in sorted(set(strata))
    }
    keep = np.any(list(panels.values()), axis=0)
    rule = _rule(options, scale)
    if keep.sum() < 2:
        raise InputError(f"Too few genes of {matrix.source} are left ({keep.sum()}) after keeping {rule}.")
    kept = matrix.keep_genes(keep)
    if not options.by:
        return kept.noting(f"Kept {keep.sum():,} of {counted(len(keep), 'gene')}: {rule}."), {}
    note = f"Of {counted(len(keep), 'gene')}, kept within each {options.by} {rule}."
    return kept.noting(note), {name: panel[keep] for name, panel in panels.items()}


def _rule(options: ReadOptions, scale: str) -> str:
    rules = []
    if options.most_variable:
        rules.append(f"the {options.most_variable:,} with the most variable {scale}")
    if options.min_detected is not None:
        rules.append(f"those that are not zero in at least {100 * options.min_detected:g}% of the samples")
    return ", among ".join(rules)


def _choose(matrix: Matrix, options: ReadOptions, scale: str) -> np.ndarray:
    keep = np.ones(len(matrix.genes), bool)
    if options.min_detected is not None:
        keep = (abs(matrix.values) > 0).sum(axis=0) / len(matrix.samples) >= options.min_detected
    if options.most_variable:
        # Rounding and names break ties, so that the order of rows and columns does not.
        variances = _variances(matrix, scale).astype(np.float32)
        order = np.lexsort((matrix.genes.index.to_numpy(str), -variances))
        keep[order[keep[order]][options.most_variable :]] = False
    return keep


def _scale(matrix: Matrix) -> str:
    """The scale on which variances are compared. On that of counts, the most abundant genes would win."""
    largest = np.nanmax(matrix.stored, initial=0)
    if matrix.holds_counts and largest > 2:
        return "log counts at equal depth"
    return "log values" if largest > _LARGEST_LOG and np.nanmin(matrix.stored) >= 0 else "values"


def _variances(matrix: Matrix, scale: str) -> np.ndarray:
    values = matrix.values.astype(float)
    stored = values.data if matrix.is_sparse else values
    if scale == "log counts at equal depth":
        sizes = matrix.samples["library_size"].to_numpy(float)
        factors = np.divide(np.median(sizes) or sizes.mean(), sizes, out=np.ones_like(sizes), where=sizes > 0)
        stored *= np.repeat(factors, np.diff(values.indptr)) if matrix.is_sparse else factors[:, None]
    if scale != "values":
        np.log1p(stored, out=stored)
    if not matrix.is_sparse:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            # A gene that one stratum lacks altogether has no variance there, and sorts last.
            return np.nanvar(values, axis=0)
    means = values.mean(axis=0)
    np.square(stored, out=stored)
    return values.mean(axis=0) - means**2
