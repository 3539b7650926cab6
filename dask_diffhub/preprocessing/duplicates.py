"""Noticing samples that are in a table twice, under other names or under none."""

import numpy as np
from scipy.special import ndtri

from dask_diffhub.errors import InputError, counted, listed
from dask_diffhub.preprocessing.blocks import OVERRIDE
from dask_diffhub.preprocessing.resemblance import some_genes, whitened

# A copy is this much nearer, in squared distance, than the sample's _NEIGHBOURS-th nearest neighbour.
_NEARER, _NEIGHBOURS = 0.005, 20
# With fewer genes, samples are that near by chance, and only equal ones count.
_LEAST_GENES = 6
# So few copies add too little to any variance to matter.
_HARMLESS = 0.02
_MOST_ROWS = 2000


def copied_samples(values: np.ndarray) -> tuple[list[tuple[int, int]], int]:
    """Each row that repeats an earlier one, with that one, and how many rows were compared.

    Coarse values, such as votes or answers, coincide by chance. There a row is no nearer to its equal than
    one step of the scale, which is not much nearer than to other rows.
    """
    values = some_genes(values)
    rows = np.flatnonzero(np.ptp(values, axis=1) > 0)
    if len(rows) > _MOST_ROWS:
        # Copies have the same total, so a run in the order of the totals keeps them together.
        start = (len(rows) - _MOST_ROWS) // 2
        rows = np.sort(rows[np.argsort(values[rows].sum(1), kind="stable")[start : start + _MOST_ROWS]])
    if len(rows) < 4:
        return [], len(values)
    places, steps = _places(values[rows])
    distances, usual = _distances(places)
    is_copy = distances + np.median(steps) ** 2 < _NEARER * usual
    if values.shape[1] < _LEAST_GENES:
        is_copy &= distances < 1e-12
    elif is_copy.sum() > np.trace(is_copy):
        # Highly correlated genes put all samples near one line, where neighbours are close by chance.
        distances, usual = _distances(whitened(places - places.mean(0)))
        is_copy &= distances < 4 * _NEARER * usual
    is_copy = np.tril(is_copy, -1)
    later = np.flatnonzero(is_copy.any(1))
    return list(zip(rows[later].tolist(), rows[is_copy[later].argmax(1)].tolist(), strict=True)), len(rows)


def _distances(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The squared distances between the rows, and a column of each row's distance to ordinary neighbours."""
    lengths = (places**2).sum(1)
    distances = lengths[:, None] + lengths - 2 * places @ places.T
    neighbour = min(_NEIGHBOURS, len(places) // 2)
    return distances, np.partition(distances, neighbour, axis=1)[:, [neighbour]]


def _places(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values on a roughly normal scale, and for each gene the step that its ties make there.

    Skewed values crowd together at one end. Ranks would not, but they put the most extreme samples side by
    side in all correlated genes. So the scale is a straight line between a few normal scores.
    """
    places, steps = np.empty_like(values), np.zeros(values.shape[1])
    distinct = np.unique(values, axis=0)
    for gene, column in enumerate(distinct.T):
        levels, counts = np.unique(column, return_counts=True)
        scores = ndtri((counts.cumsum() - counts / 2) / len(column))
        knots = np.unique(scores.searchsorted(np.arange(-4, 4.5, 0.5)).clip(max=len(levels) - 1))
        places[:, gene] = np.interp(values[:, gene], levels[knots], scores[knots])
        if 1 < len(levels) < len(column):
            steps[gene] = np.median(np.diff(scores))
    return places, steps


def refuse_copies(values: np.ndarray, names: np.ndarray, level: str) -> list[str]:
    """Of one group's values as they were given. Returns a note if the copies are too few to matter."""
    copies, compared = copied_samples(values)
    if not copies:
        return []
    pairs = listed((f"{names[later]} of {names[earlier]}" for later, earlier in copies), 3)
    finding = (
        f"{level} has {counted(len(copies), 'sample')} with the same values as another, or nearly: {pairs}."
    )
    if len(copies) <= _HARMLESS * compared:
        return [finding]
    raise InputError(
        f"{finding} Copies give false findings if they are taken as independent. Keep one of each, or give "
        f"them a common label in an annotation and name that with --blocks. {OVERRIDE}"
    )
