"""Two genes in each group, after taking out what a few other genes explain. Descriptive: no test uses it."""

import math
from dataclasses import dataclass

import numpy as np

from dask_diffhub.report.samples import Group

_MOST_CONTROLS = 15
_SCREENED = 20
_BATCH = 128
_TINY = 1e-6


@dataclass(frozen=True)
class Residuals:
    # For each group: the two genes × samples.
    groups: list[np.ndarray]
    # Positions of the genes that were regressed out.
    controls: list[int]


def partial_residuals(groups: list[Group], pairs: np.ndarray) -> list[Residuals]:
    """`pairs` has a row of two gene positions for each edge."""
    if not len(pairs):
        return []
    neighbours = _most_correlated(groups, np.unique(pairs))
    return [_for_pair(groups, [a, b], np.union1d(neighbours[a], neighbours[b])) for a, b in pairs.tolist()]


def _most_correlated(groups: list[Group], genes: np.ndarray) -> dict[int, np.ndarray]:
    kept = min(_SCREENED + 1, len(groups[0].unit))
    found: dict[int, np.ndarray] = {}
    for batch in np.array_split(genes, math.ceil(len(genes) / _BATCH)):
        closeness = sum(group.unit.shape[1] * (group.unit[batch] @ group.unit.T) ** 2 for group in groups)
        found.update(zip(batch.tolist(), np.argpartition(closeness, -kept)[:, -kept:].copy(), strict=True))
    return found


def _for_pair(groups: list[Group], pair: list[int], near: np.ndarray) -> Residuals:
    genes = np.append(pair, np.setdiff1d(near, pair))
    parts = [group.unit[genes].astype(float) for group in groups]
    grams = np.array([part @ part.T for part in parts])
    chosen = _forward_selection(
        grams.copy(), np.array([part.shape[1] for part in parts]), len(groups[0].unit)
    )
    residuals = []
    for group, part, gram in zip(groups, parts, grams, strict=True):
        weights = np.linalg.solve(gram[np.ix_(chosen, chosen)], gram[chosen, :2])
        residuals.append((part[:2] - weights.T @ part[chosen]) * group.length[pair, None])
    return Residuals(residuals, genes[chosen].tolist())


def _forward_selection(grams: np.ndarray, sizes: np.ndarray, d: int) -> list[int]:
    """The columns that best predict the first two. One set serves both groups, so that they compare."""
    chosen: list[int] = []
    while len(chosen) < min(_MOST_CONTROLS, sizes.min() // 5):
        variance = np.maximum(np.diagonal(grams, axis1=1, axis2=2), _TINY)
        explained = grams[:, :2] ** 2 / (variance[:, :2, None] * variance[:, None])
        gain = -sizes @ np.log1p(-np.minimum(explained, 1 - _TINY)).sum(1)
        gain[:2] = gain[(variance <= _TINY).any(0)] = 0
        best = int(gain.argmax())
        # About what the best of d unrelated genes gains by chance.
        if gain[best] < 2 * math.log(d) + 6:
            break
        chosen.append(best)
        grams -= grams[:, :, [best]] * grams[:, [best]] / variance[:, best, None, None]
    return chosen
