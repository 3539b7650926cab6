"""The default estimator: common regressions from all samples, and departures from them by repeated splits.

The common rows never see the group labels, so under "no change" the estimate has mean zero however
poor they are. Only the departures use the labels, and they are learned on other samples than they
are applied to. docs/methods.md has the reasoning.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from dask_diffhub.compute.tasks import Record, Run, Task
from dask_diffhub.errors import InputError
from dask_diffhub.estimators.base import LARGE_GENES, Fit, Problem
from dask_diffhub.estimators.default import pilot
from dask_diffhub.estimators.default.common_rows import common_rows, default_tolerance
from dask_diffhub.estimators.default.residuals import GROUPS, Rows, gene_batches, is_explained, residual_fit
from dask_diffhub.inference.scores import block_membership

FOLDS = 4
DEFAULT_REPEATS = 2
# Noise in a departure biases Δ one way on held-out samples and the other way on training samples.
# These are the shares of the average over all folds in the residuals for the estimate and the variance.
_SEEN_IN_ESTIMATE = 0.4
_SEEN_IN_VARIANCE = 0.3
_PLAIN_RATIO = 1.5


@dataclass(frozen=True)
class _Tuning:
    lam_v: float
    threshold: float
    worth: tuple[float, float]


def fit(problem: Problem, run: Run) -> Fit:
    settings = problem.settings
    if "cv" in (settings.lam, settings.lam_v):
        raise InputError(
            "lam='cv' and lam_v='cv' are for the methods split, crossfit and naive. The method "
            "'repeated' already adapts each gene's penalty to the data; leave them out, or give numbers."
        )
    groups, d = (problem.x, problem.y), len(problem.wanted)
    blocks = (None, None) if problem.blocks is None else np.split(problem.blocks, [len(problem.x)])
    worth = _worth(problem.x, blocks[0], problem.spent[0]), _worth(problem.y, blocks[1], problem.spent[1])
    n = worth[0] * len(problem.x) + worth[1] * len(problem.y)
    tuning = _Tuning(
        float(settings.lam_v or default_tolerance(d, n)),
        float(settings.lam) / np.sqrt(np.log(d) / (n / 4)) if settings.lam else pilot.DEFAULT_THRESHOLD,
        worth,
    )
    repeats = settings.repeats or DEFAULT_REPEATS
    scales = _scales(*groups, separate=settings.target != "precision")
    # Every task reads all of this record, which on many workers is most of what a run moves.
    kept = np.float64 if d <= LARGE_GENES else np.float32
    record = {
        name: np.divide(g.T, s[:, None], out=np.empty(g.T.shape, kept))
        for name, g, s in zip(GROUPS, groups, scales, strict=True)
    }
    record["scales"] = np.array(scales)
    record["folds"] = folds(settings.seed, repeats, len(problem.x), len(problem.y), problem.blocks)
    data = run.put("samples", record)
    batches = gene_batches(problem)
    tasks = [Task(f"rows-{genes[0]}", _fit_rows, (data, genes, tuning)) for genes in batches]
    details = {"repeats": repeats, "folds": FOLDS, "lam_v": tuning.lam_v}
    return residual_fit(
        problem, batches, run.stage("Fitting each gene", tasks), guarded=True, details=details
    )


def folds(seed: int, repeats: int, n_x: int, n_y: int, blocks: np.ndarray | None) -> np.ndarray:
    """Repeats × samples. A block stays whole, and each group is spread evenly over the folds."""
    blocks = np.arange(n_x + n_y) if blocks is None else blocks
    count = blocks.max() + 1
    kind = np.isin(np.arange(count), blocks[n_x:]) * 2 - np.isin(np.arange(count), blocks[:n_x])
    assigned = np.empty((repeats, count), np.int8)
    for repeat in range(repeats):
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(1, repeat)))
        assigned[repeat, np.lexsort((rng.random(count), kind))] = np.arange(count) % FOLDS
    return assigned[:, blocks]


def _worth(group: np.ndarray, blocks: np.ndarray | None, spent: int) -> float:
    """How much of an independent sample a sample is worth for second moments."""
    free = 1 - (spent - 1) / len(group)
    if blocks is None:
        return free
    squares = group**2 - (group**2).mean(0)
    within_blocks = ((block_membership(blocks).T @ squares) ** 2).sum(0)
    return free / max(1.0, float(np.mean(within_blocks / np.maximum((squares**2).sum(0), 1e-300))))


def _scales(x: np.ndarray, y: np.ndarray, separate: bool) -> list[np.ndarray]:
    """Each gene's unit in X and in Y: the pooled standard deviation, unless the two plainly differ."""
    squares = [x**2, y**2]
    variances = [own.mean(0) for own in squares]
    pooled = np.average(variances, axis=0, weights=[len(x), len(y)])
    noise = sum(np.maximum((s / v).var(0), 2) / len(s) for s, v in zip(squares, variances, strict=True))
    gap = np.abs(np.log(variances[0] / variances[1]))
    own = separate | (gap > np.maximum(2 * np.log(_PLAIN_RATIO), 4 * np.sqrt(noise)))
    return [np.sqrt(np.where(own, variance, pooled)) for variance in variances]


def _fit_rows(data: Record, genes: np.ndarray, tuning: _Tuning) -> Record:
    parts = [data[name] for name in GROUPS]
    n = sum(worth * part.shape[1] for worth, part in zip(tuning.worth, parts, strict=True))
    common = common_rows(np.hstack(parts, dtype=float), genes, tuning.lam_v, n)
    groups = [
        pilot.Group(np.asarray(part, float), common, genes, worth)
        for part, worth in zip(parts, tuning.worth, strict=True)
    ]
    averages = [_Average(group, common) for group in groups]
    for assigned in data["folds"]:
        for fold in range(FOLDS):
            held = (np.flatnonzero(part == fold) for part in np.split(assigned, [parts[0].shape[1]]))
            x, y = (pilot.Training(group, samples) for group, samples in zip(groups, held, strict=True))
            found = pilot.departures(x, y, tuning.threshold)
            for average, training, departure in zip(averages, (x, y), found, strict=True):
                average.add(departure, training.held_out, 1 / len(data["folds"]))
    record = {"genes": genes, "explained": np.zeros(len(genes), bool)}
    for name, average, scale in zip(GROUPS, averages, data["scales"], strict=True):
        rows, explained = average.rows(genes, scale)
        record |= rows.record(name)
        record["explained"] |= explained
    return record


class _Average:
    """One group's rows averaged over folds and repeats, and each sample's residuals when held out."""

    def __init__(self, group: pilot.Group, common: csr_array) -> None:
        self._data, self._rows, self._held_out = group.data, common, group.residuals.copy()

    def add(self, departure: csr_array, samples: np.ndarray, weight: float) -> None:
        if departure.nnz:
            self._held_out[:, samples] -= weight * (departure @ self._data)[:, samples]
            self._rows = self._rows - departure * (weight * len(samples) / self._data.shape[1])

    def rows(self, genes: np.ndarray, scale: np.ndarray) -> tuple[Rows, np.ndarray]:
        """Rows of V, scaled by the residual variance, and which genes have none left."""
        seen = self._rows @ self._data - self._held_out
        residuals = self._held_out + _SEEN_IN_ESTIMATE * seen
        variance = (residuals**2).mean(1)
        explained = is_explained(variance)
        residuals[explained], variance[explained] = 1, 1
        factor = (1 / variance / scale[genes])[:, None]
        v = csr_array(self._rows.multiply(factor).multiply(1 / scale))
        honest = residuals + (_SEEN_IN_VARIANCE - _SEEN_IN_ESTIMATE) * seen
        return Rows(v, residuals * factor, honest * factor), explained
