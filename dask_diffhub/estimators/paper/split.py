"""The estimator of Zhou, Tan and Lu: V from one half of the samples, and the rest from the other.

`split` does this once. `crossfit` does it both ways round and averages. Equation numbers are the paper's.
Its formulas treat the groups unequally, so here the larger group plays the paper's X whatever its label.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from dask_diffhub.compute.tasks import Tasks
from dask_diffhub.errors import InputError
from dask_diffhub.estimators.base import Estimator, Fit, FitSummary, Problem
from dask_diffhub.estimators.citations import ZHOU_TAN_LU
from dask_diffhub.estimators.paper import tolerances
from dask_diffhub.estimators.paper.programs import clime_rows, common_variance, joint_pilot, moments
from dask_diffhub.inference.devices import concatenated
from dask_diffhub.inference.tiles import Strip, Tile, TileEstimates
from dask_diffhub.settings import Settings
from dask_diffhub.solvers.gram import DenseGram


class Split(Estimator):
    name = "split"
    version = 2
    description = "the debiased sample-splitting estimator of Zhou, Tan and Lu"
    citations = (ZHOU_TAN_LU,)
    options = ("lam", "lam_v")
    takes_blocks = False
    # The joint LP has d² variables and as many constraints, and is solved by one task.
    most_genes = 500
    studentized = False
    # The halves on which Δ is estimated.
    halves: tuple[int, ...] = (0,)

    @property
    def tuning(self) -> dict[str, Any]:
        return tolerances.TUNING

    def check(self, problem: Problem) -> None:
        tolerances.require_usable_lam_v(problem.settings, problem.d, min(problem.sizes) // 2)
        _halved(problem)

    def fit(self, problem: Problem, tasks: Tasks) -> Fit:
        settings, (by_half, variance) = problem.settings, _halved(problem)
        samples = [tasks.share(f"samples-{half}", groups) for half, groups in enumerate(by_half)]
        debiased = []
        for half in self.halves:
            pilot = tasks.add(f"pilot-{half}", _pilot, samples[half], settings, variance)
            own, other = samples[half], samples[1 - half]
            debiased.append(tasks.add(f"half-{half}", _debias, own, other, pilot, settings))
        summary = tasks.add("describe-halves", partial(_summary, problem.names), debiased)
        # The formulas give the second group's matrix less the first's.
        unit = problem.signs[1] / (variance * len(self.halves))
        columns = [problem.target.column(group.label) for group in problem.groups]
        first, second = (sum(by_half[half][g].shape[1] for half in self.halves) for g in (0, 1))
        return Fit(partial(_estimate, unit, columns), lambda tile: (debiased,), summary, (first, second))


class Crossfit(Split):
    name = "crossfit"
    description = "the debiased estimator of Zhou, Tan and Lu, averaged over both halves of the samples"
    halves = (0, 1)


def halve(seed: int, group: int, n: int) -> np.ndarray:
    """The half, 0 or 1, of each sample of a group."""
    return tolerances.random_parts(seed, (0, group), np.arange(n), 2)


def _halved(problem: Problem) -> tuple[list[list[np.ndarray]], float]:
    """For each half, each group's genes × samples in a common unit, and the variance that is that unit."""
    assigned = [halve(problem.settings.seed, number, n) for number, n in enumerate(problem.sizes)]
    by_half = [
        [
            np.ascontiguousarray(g.values[own == half].T)
            for g, own in zip(problem.groups, assigned, strict=True)
        ]
        for half in (0, 1)
    ]
    variance = common_variance(by_half[0] + by_half[1], problem.names, problem.settings.method)
    return [[group / np.sqrt(variance) for group in groups] for groups in by_half], variance


@dataclass(frozen=True)
class _Pilot:
    """The sparse estimate (2.1) of Δ, and the tolerance that gave it."""

    delta: np.ndarray
    lam: float


def _pilot(groups: list[np.ndarray], settings: Settings, variance: float) -> _Pilot:
    x, y = groups
    lam = tolerances.choose_lam(settings.lam, x, y, variance, settings.seed)
    s_x, s_y = moments(x), moments(y)
    if (delta := joint_pilot(s_x, s_y, lam / variance)) is None:
        raise InputError(
            f"lam={lam:.3g} is too small for this data: the joint LP of method={settings.method!r} has no "
            "solution, or none sparse enough to find quickly. lam is in the units of the covariances, which "
            f"differ by up to {np.abs(s_x - s_y).max() * variance:.3g}. Give a larger lam or lam='cv', or "
            "use the default method."
        )
    return _Pilot(delta, lam)


@dataclass(frozen=True)
class _ScoreTerms:
    """One group's scores (3.8), u_j w_k + u_k w_j − mean_jk, with their variance (4.5) and their sandwich."""

    u: np.ndarray
    w: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    sandwich: np.ndarray


@dataclass(frozen=True)
class _Half:
    """The estimate (3.1) from one half of the samples. Each list has an entry for each group."""

    delta: np.ndarray
    lam: float
    pilot_entries: int
    # The tolerance that was chosen for V, and the one at which each of its rows was solved.
    lam_v: list[float]
    lam_v_by_row: list[np.ndarray]
    partial_correlations: list[np.ndarray]
    terms: list[_ScoreTerms]


def _debias(
    groups: list[np.ndarray], other_half: list[np.ndarray], pilot: _Pilot, settings: Settings
) -> _Half:
    lam_v = [tolerances.choose_lam_v(settings.lam_v, other, None, settings.seed) for other in other_half]
    rows = [
        clime_rows(DenseGram(moments(other)), np.arange(len(other)), len(other), other.shape[1], tolerance)
        for other, tolerance in zip(other_half, lam_v, strict=True)
    ]
    (x, y), (s_x, s_y), (v_x, v_y) = groups, map(moments, groups), (own.v.toarray() for own in rows)
    delta = pilot.delta - v_x @ (s_x @ pilot.delta @ s_y - (s_x - s_y)) @ v_y.T
    return _Half(
        delta=(delta + delta.T) / 2,
        lam=pilot.lam,
        pilot_entries=int(np.count_nonzero(pilot.delta)),
        lam_v=lam_v,
        lam_v_by_row=[own.lam_v for own in rows],
        partial_correlations=[_partial_correlations(v_x, s_x), _partial_correlations(v_y, s_y)],
        terms=[
            _score_terms((v_y - pilot.delta.T) @ x, v_x @ x),
            _score_terms(v_y @ y, -(v_x + pilot.delta) @ y),
        ],
    )


def _partial_correlations(v: np.ndarray, s: np.ndarray) -> np.ndarray:
    """From V + Vᵀ − V S Vᵀ. CLIME shrinks its rows, so each is scaled to make (V S Vᵀ)_jj = v_jj."""
    product = v @ s @ v.T
    scale = 1 / np.sqrt(np.diag(product))
    v = v * np.outer(scale, 1 / np.maximum(np.abs(np.diag(v)) * scale, np.finfo(np.float32).tiny))
    return np.clip(product * np.outer(scale, scale) - v - v.T, -1, 1)


def _score_terms(u: np.ndarray, w: np.ndarray) -> _ScoreTerms:
    """The terms of one group's mean over its samples of (u_j w_k + u_k w_j) / 2."""
    n, uu, ww = u.shape[1], moments(u), moments(w)
    uw = u @ w.T / n
    mean = (uw + uw.T) / 2
    normal = np.outer(np.diag(uu), np.diag(ww)) + uw**2 + uu * ww + np.outer(np.diag(uw), np.diag(uw))
    squares = u**2 @ (w**2).T / n + moments(u * w)
    return _ScoreTerms(
        u=(u / (2 * n)).astype(np.float32),
        w=w.astype(np.float32),
        mean=(mean / n).astype(np.float32),
        variance=(normal + normal.T) / (4 * n),
        sandwich=np.maximum((squares + squares.T) / 4 - mean**2, 0) / n,
    )


def _summary(names: list[str], halves: Iterable[_Half]) -> FitSummary:
    described, raised_anywhere = [], []
    for half in halves:
        raised = [
            tolerances.raised_rows(names, np.arange(len(names)), by_row, chosen)
            for by_row, chosen in zip(half.lam_v_by_row, half.lam_v, strict=True)
        ]
        raised_anywhere += raised
        described.append(
            {
                "lam": half.lam,
                "pilot_entries": half.pilot_entries,
                "lam_v": half.lam_v,
                "raised_lam_v": raised,
            }
        )
    return FitSummary({"halves": described}, tolerances.raised_note(raised_anywhere))


def _estimate(unit: float, columns: list[str], tile: Tile, halves: list[_Half]) -> TileEstimates:
    def total(matrices: Iterable[np.ndarray]) -> np.ndarray:
        return np.sum([matrix[tile.pairs] for matrix in matrices], axis=0)

    # Half by half within each group: the multipliers are alike, so the order of the samples is free.
    terms = [half.terms[group] for group in (0, 1) for half in halves]
    return TileEstimates(
        delta=total(half.delta for half in halves) * unit,
        se=np.sqrt(total(own.variance for own in terms)) * abs(unit),
        scores=_Scores(tile, terms, unit),
        score_norm=np.sqrt(total(own.sandwich for own in terms)) * abs(unit),
        extras={
            name: total(half.partial_correlations[group] for half in halves) / len(halves)
            for group, name in enumerate(columns)
        },
    )


class _Scores:
    def __init__(self, tile: Tile, terms: list[_ScoreTerms], unit: float) -> None:
        self._xp = xp = tile.xp
        self._pairs = xp.asarray(np.stack(tile.pairs))
        self._parts = [
            [xp.asarray(array) for array in (own.u * unit, own.w, own.mean[tile.pairs][:, None] * unit)]
            for own in terms
        ]

    def __call__(self, strip: Strip) -> Any:
        xp, j, k = self._xp, self._pairs[0, strip.pairs], self._pairs[1, strip.pairs]
        scores = []
        for u, w, mean in self._parts:
            terms = xp.take(u, j, axis=0) * xp.take(w, k, axis=0)
            terms += xp.take(u, k, axis=0) * xp.take(w, j, axis=0)
            scores.append(terms - mean[strip.pairs, :])
        return concatenated(xp, scores, axis=1)
