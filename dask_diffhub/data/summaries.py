"""Rows and columns that are not genes or samples: totals, means, tallies, decoys and parent taxa."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from dask_diffhub.data.cells import labels
from dask_diffhub.data.matrix import Matrix
from dask_diffhub.data.names import loose
from dask_diffhub.data.vocabulary import COMPARISONS, DECOY_FLAGS, DECOYS, STATISTICS, SUMMARIES, TESTS, says
from dask_diffhub.errors import InputError

# Among more columns than this, only a sum of all the others is looked for.
_MOST_SEARCHED = 300
# With fewer genes that vary, a sample could equal a median by chance.
_FEWEST_VARYING = 6
_RANKS = re.compile(r"[|;]|[./][a-z]__")


def refuse_symmetric(values: np.ndarray, source: str) -> None:
    """Refuse correlations, covariances or distances, with or without columns of names before them."""
    size, square = len(values), values[:, -len(values) :]
    if 2 < size <= values.shape[1] <= size + 2:
        upper, lower = (half[np.triu_indices(size, 1)] for half in (square, square.T))
        mirrored = np.allclose(upper, lower, equal_nan=True) and len(np.unique(upper)) > 1
        # People often leave one triangle empty.
        if mirrored or (np.isnan(upper) != np.isnan(lower)).all():
            raise InputError(
                f"{source} is a symmetric {size} × {size} matrix, such as one of correlations or distances. "
                "The tests need the values of each sample: give the table that it was computed from."
            )


def drop_summaries(matrix: Matrix, wanted: set[str]) -> Matrix:
    """Leave out what would also distort the library sizes, but for the genes that are `wanted` by name."""
    names = matrix.genes.index
    flags = [labels(cells) == "+" for name, cells in matrix.genes.items() if says(DECOY_FLAGS, name)]
    decoys = np.any([[bool(DECOYS.match(name)) for name in names], *flags], axis=0)
    matrix = matrix.drop_genes(decoys & ~names.isin(wanted), "a decoy or contaminant")
    tallies = np.array([says(SUMMARIES, name) for name in matrix.genes.index], bool)
    matrix = matrix.drop_genes(tallies, "a summary, not a gene")
    if matrix.is_sparse:
        return matrix
    if matrix.named_samples:
        summaries = _named_as_summaries(list(matrix.samples.index)) | _sums_of_others(matrix.values.T)
        summaries |= _statistics_of_series(matrix)
        matrix = matrix.drop_samples(summaries, "a summary, not a sample")
    matrix = matrix.drop_genes(_parents(matrix) & ~matrix.genes.index.isin(wanted), "a parent of other rows")
    totals = _sums_of_others(matrix.values) & ~matrix.genes.index.isin(wanted)
    return matrix.drop_genes(totals, "the sum or mean of other genes")


def _named_as_summaries(names: Sequence[str]) -> np.ndarray:
    """Such as Total, log2FC, and ctl_mean beside ctl01 and ctl02. SD_1 and P1_SD are samples."""
    plain = [loose(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", "_", name)) for name in names]
    found = np.array([bool(SUMMARIES.fullmatch(name) or TESTS.search(name)) for name in plain], bool)
    marks = {at: mark for at, name in enumerate(plain) if (mark := STATISTICS.search(name))}
    uses = Counter(mark[0] for mark in marks.values())
    others = [name for at, name in enumerate(plain) if at not in marks]
    for at, mark in marks.items():
        subject = plain[at].replace(mark[0], "")
        if 3 * uses[mark[0]] <= len(names) and not subject.isdecimal():
            found[at] |= sum(subject in name for name in others) > 1
    return found


def _statistics_of_series(matrix: Matrix) -> np.ndarray:
    """The odd ones among numbered samples (ctl01, ctl02, ...) that compare or summarize such a series."""
    names, values = matrix.samples.index, matrix.values[:, :: 1 + len(matrix.genes) // 200].astype(float)
    by_stem = defaultdict(list)
    for at, name in enumerate(names):
        by_stem[re.sub(r"\d+(?=\D*$)", "#", name)].append(at)
    series = [members for members in by_stem.values() if len(members) > 2]
    odd = np.setdiff1d(np.arange(len(names)), [at for members in series for at in members])
    found = np.zeros(len(names), bool)
    if not 0 < len(odd) <= min(2 * len(names) / 3, _MOST_SEARCHED):
        return found
    found[odd] = [bool(COMPARISONS.search(loose(name))) for name in names[odd]]
    for members in [*series, np.delete(np.arange(len(names)), odd)]:
        complete = np.isfinite(values[members]).all(axis=0)
        own = values[members][:, complete]
        sd = own.std(axis=0, ddof=1)
        if (sd > 0).sum() < _FEWEST_VARYING:
            continue
        centres = own.mean(axis=0), np.median(own, axis=0), own.sum(axis=0)
        for statistic in (*centres, sd, own.std(axis=0), sd**2, sd / len(own) ** 0.5):
            # A sample strays from any of these by about one standard deviation; rounding does far less.
            gaps = np.abs(values[odd][:, complete] - statistic)[:, sd > 0] / sd[sd > 0]
            found[odd] |= (gaps < 0.05).mean(axis=1) > 0.9
    return found


def _parents(matrix: Matrix) -> np.ndarray:
    """The genes that others extend with | or ;, as species do their genus, if none exceeds its parent."""
    places = {name: at for at, name in enumerate(matrix.genes.index)}
    starts = ((at, name[: cut.start()]) for name, at in places.items() for cut in _RANKS.finditer(name))
    pairs = [(at, places[start]) for at, start in starts if start in places]
    nested = len(pairs) > 1 and all(
        (matrix.values[:, child] <= 1.001 * matrix.values[:, parent]).all() for child, parent in pairs
    )
    return np.isin(np.arange(len(matrix.genes)), [parent for _, parent in pairs if nested])


def _sums_of_others(values: np.ndarray) -> np.ndarray:
    """The columns that are, but for rounding, the sum or the mean of two or more others."""
    width = values.shape[1]
    found = np.zeros(width, bool)
    rows = values[:: 1 + len(values) // (2000 if width <= _MOST_SEARCHED else 20)].astype(float)
    rows = rows[np.isfinite(rows).all(axis=1)]
    if width < 3 or len(rows) < 8:
        return found
    spread = np.median(np.abs(rows - np.median(rows, axis=0)), axis=0)
    guesses = {int(rows.sum(axis=0).argmax()): np.ones(width, bool)}
    if width <= min(_MOST_SEARCHED, len(rows) - 5):
        scaled = rows / (rows.std(axis=0) + (spread == 0))
        unexplained = 1 / np.diag(np.linalg.inv(np.cov(scaled.T) + 1e-6 * np.eye(width)))
        for column in np.flatnonzero((unexplained < 1e-3) & (spread > 0)).tolist():
            from scipy.optimize import lsq_linear

            weights = lsq_linear(rows * (np.arange(width) != column), rows[:, column], (0, 1), "bvls").x
            guesses[column] = weights > np.delete(weights, column).max() / 2
    for column, members in guesses.items():
        parts = rows[:, members & (np.arange(width) != column)]
        gaps = (np.abs(parts.sum(axis=1) / size - rows[:, column]).max() for size in (1, parts.shape[1]))
        # The mean of copies is one more copy, of which the analysis keeps one.
        distinct = parts.size and not np.allclose(parts, parts[:, :1])
        found[column] = distinct and min(gaps) < 0.03 * spread[column]
    return found
