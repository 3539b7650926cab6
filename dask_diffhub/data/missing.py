"""Cells without a usable number, and the numbers that programs and surveys write for "missing"."""

import re
from dataclasses import replace

import numpy as np

from dask_diffhub.data.matrix import Matrix
from dask_diffhub.data.options import ReadOptions
from dask_diffhub.errors import InputError, counted, listed

_CELLS_SHOWN = 3
_MAX_MISSING = 0.2
_NINES_AND_EIGHTS = [77, 88, 97, 98, 99, 777, 888, 997, 998, 999, 9999, 99999]
_USUAL_CODES = [-666, -9, -1, *_NINES_AND_EIGHTS, *(-code for code in _NINES_AND_EIGHTS)]
# Counts that have zeros also have small values. Intensities, and their logs, leap from zero to these.
_LEAST_INTENSITY, _LEAST_LOG_INTENSITY = 1000, 12
# A smaller leap is enough where the zeros are scattered, unlike those of a gene that one group has off.
_LEAST_IF_SCATTERED, _LEAST_LOG_IF_SCATTERED = 100, 3
_INTENSITIES = re.compile(r"(?i)lfq|ibaq|intensity|\.(raw|mzml|wiff)$")


def blank_codes(matrix: Matrix, options: ReadOptions) -> Matrix:
    """Make the given codes missing, or else those that the values show."""
    given = options.missing_codes
    if matrix.is_sparse or given == () or not matrix.values.size:
        return matrix
    values = matrix.values
    codes = list(given or _zeros_of_intensities(matrix) or _off_the_scale(values) or _far_codes(values))
    if not codes:
        return matrix
    blanked = replace(matrix, values=np.where(np.isin(values, codes), np.nan, values))
    return blanked if given else blanked.noting(_told(codes, matrix.source))


def blank_annotation_codes(matrix: Matrix, options: ReadOptions) -> Matrix:
    """The same for the numeric annotations that will be used, such as an age of -999."""
    for name in filter(None, (*options.annotations, options.along)) if options.missing_codes != () else ():
        numbers = matrix.samples[name].to_numpy()
        if numbers.dtype.kind in "iuf" and len(numbers) and (codes := _far_codes(numbers)):
            matrix = matrix.annotated(name, np.where(np.isin(numbers, codes), np.nan, numbers))
            matrix = matrix.noting(_told(codes, name))
    return matrix


def _told(codes: list[float], place: str) -> str:
    return (
        f"Took {listed(f'{code:g}' for code in codes)} in {place} to mean missing, as it lies far from the "
        "other values. Only if it was measured, add --missing-codes none."
    )


def _zeros_of_intensities(matrix: Matrix) -> list[float]:
    """Label-free proteomics writes 0 for a protein that it could not quantify."""
    values, step = matrix.values, 1 + len(matrix.samples) // 50
    named = [bool(_INTENSITIES.search(f"{matrix.measure} {name}")) for name in matrix.samples.index]
    if np.mean(named) < 0.5 and not _leaps_from_zero(values[::step]):
        return []
    return [0] if ((values == 0).any(axis=0) & (values > 0).any(axis=0)).any() else []


def _leaps_from_zero(rows: np.ndarray) -> bool:
    decimals = (rows > np.floor(rows)).any(axis=1)
    # Whole numbers beside decimals are no samples, but numbers of peptides and the like.
    rows = rows[decimals] if decimals.any() else rows
    others, shares = rows[np.isfinite(rows) & (rows != 0)], (rows == 0).mean(axis=0)
    if not (others.size and shares.any()):
        return False
    scattered = decimals.any() and (shares > 0).sum() > 2 and np.median(shares[shares > 0]) < 0.25
    if decimals.any() and others.max() < 50:
        return others.min() >= (_LEAST_LOG_IF_SCATTERED if scattered else _LEAST_LOG_INTENSITY)
    return others.min() >= (_LEAST_IF_SCATTERED if scattered else _LEAST_INTENSITY)


def _off_the_scale(values: np.ndarray) -> list[float]:
    """The rare values that a gap sets off from a rating scale, such as 9 among answers from 1 to 5."""
    if values.shape[1] > 1000 or len(np.unique(values[:20])) > 20:
        return []
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    runs = np.split(np.arange(len(distinct)), np.flatnonzero(np.diff(distinct) != 1) + 1)
    scale = max(runs, key=lambda run: counts[run].sum())
    if len(scale) < 2 or counts[scale].sum() < 0.8 * counts.sum():
        return []
    # A scale ends with an answer in common use, whereas small counts thin out and leave gaps by chance.
    low, high = counts[scale[[0, -1]]] >= max(15, counts.sum() / 100)
    above = distinct[scale[-1] + 1 :]
    return [*distinct[: scale[0] * low], *above[high & (above >= 7)]]


def _far_codes(values: np.ndarray) -> list[float]:
    """The usual codes that are the only negative values, or are three times the size of any other."""
    if {np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)}.isdisjoint(_USUAL_CODES):
        return []
    distinct = np.unique(values[np.isfinite(values)])
    rest = np.setdiff1d(distinct, _USUAL_CODES)
    codes = np.setdiff1d(distinct, rest).tolist() if len(rest) > 1 else []
    # A -1 near the other values may be one of them, such as log2(0 + 0.5).
    codes = [code for code in codes if code != -1 or rest[0] > 2]
    return [code for code in codes if code < 0 <= rest[0] or abs(code) > 3 * np.abs(rest).max()]


def settle_missing(matrix: Matrix, choice: str, max_missing: float | None = None) -> Matrix:
    """Refuse missing, infinite and unreadable values, keep them as NaN, or drop what has them."""
    if np.isfinite(matrix.stored).all():
        return matrix
    if choice == "keep":
        return _with_gaps(_without_sparse_genes(matrix, _MAX_MISSING if max_missing is None else max_missing))
    if max_missing is not None:
        return settle_missing(_without_sparse_genes(matrix, max_missing), choice)
    if matrix.is_sparse:
        cells = matrix.values.tocoo()
        rows, columns = (axis[~np.isfinite(cells.data)] for axis in cells.coords)
    else:
        rows, columns = np.nonzero(~np.isfinite(matrix.values))
    samples = np.bincount(rows, minlength=len(matrix.samples)) > 0
    genes = np.bincount(columns, minlength=len(matrix.genes)) > 0
    if choice == "drop-genes":
        return matrix.drop_genes(genes, "missing values")
    if choice == "drop-samples":
        return matrix.drop_samples(samples, "missing values")

    shown = "; ".join(map(lambda row, column: _describe(matrix, row, column), rows[:_CELLS_SHOWN], columns))
    text = sorted({gene for _, gene in matrix.unreadable} & set(matrix.genes.index[genes]))
    ways = [
        f", or --missing drop-{noun}s (loses {lost.sum():,} of {counted(len(lost), noun)})"
        for noun, lost in (("gene", genes), ("sample", samples))
        if (~lost).sum() > 1
    ]
    raise InputError(
        f"{matrix.source} has {counted(len(rows), 'cell')} without a finite number: {shown}"
        f"{'; ...' if len(rows) > _CELLS_SHOWN else '.'} Fill them in, "
        f"or add --missing keep to use the values that are there{''.join(ways)}."
        + (f" If {listed(text, 3)} is not a gene, name it with --annotations." if text else "")
        + "".join(f" {note}" for note in matrix.notes if "--missing-codes" in note)
    )


def _without_sparse_genes(matrix: Matrix, max_missing: float) -> Matrix:
    """The share is of all groups together, so that the choice cannot see the labels."""
    matrix = replace(matrix, values=matrix.dense)
    matrix = matrix.drop_samples(~np.isfinite(matrix.values).any(axis=1), "no values")
    gaps = (~np.isfinite(matrix.values)).sum(axis=0) / max(len(matrix.samples), 1)
    sparse = (gaps > max_missing) | (gaps == 1)
    return matrix.drop_genes(sparse, f"missing in over {100 * max_missing:g}% of the samples (--max-missing)")


def _with_gaps(matrix: Matrix) -> Matrix:
    genes = set(matrix.genes.index)
    words = {repr(text) for (_, gene), text in matrix.unreadable.items() if gene in genes}
    words |= {"infinity"} if np.isinf(matrix.values).any() else set()
    matrix = replace(matrix, values=np.where(np.isfinite(matrix.values), matrix.values, np.nan))
    return matrix.noting(f"Took {listed(sorted(words))} as missing." if words else "")


def _describe(matrix: Matrix, row: int, column: int) -> str:
    sample, gene = matrix.samples.index[row], matrix.genes.index[column]
    text = matrix.unreadable.get((sample, gene))
    state = repr(text) if text else "infinite" if np.isinf(matrix.values[row, column]) else "missing"
    return f"gene {gene} in {'sample ' if matrix.named_samples else ''}{sample} is {state}"
