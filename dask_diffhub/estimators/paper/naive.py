"""The paper's comparator: each precision matrix debiased alone from CLIME on all samples, then subtracted."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from dask_diffhub.compute.tasks import Tasks
from dask_diffhub.estimators.base import Estimator, Fit, FitSummary, Problem
from dask_diffhub.estimators.batches import batches_of_tile, gene_batches
from dask_diffhub.estimators.paper import tolerances
from dask_diffhub.estimators.paper.debiased import Rows, estimate_tile
from dask_diffhub.estimators.paper.programs import clime_rows, common_variance
from dask_diffhub.settings import Settings
from dask_diffhub.solvers.gram import gram_of


class Naive(Estimator):
    name = "naive"
    version = 2
    description = "the difference of two separately debiased precision matrices"
    options = ("lam_v",)

    @property
    def tuning(self) -> dict[str, Any]:
        return tolerances.TUNING

    def check(self, problem: Problem) -> None:
        tolerances.require_usable_lam_v(problem.settings, problem.d, min(problem.sizes))
        _variance(problem)

    def fit(self, problem: Problem, tasks: Tasks) -> Fit:
        variance, batches = _variance(problem), gene_batches(problem)
        scaled = [np.ascontiguousarray(group.values.T / np.sqrt(variance)) for group in problem.groups]
        samples = tasks.share("samples", scaled)
        lam_v = tasks.add("tolerance", _choose_lam_v, samples, problem.settings, problem.blocks_by_group)
        fitted = [
            tasks.add(f"rows-{genes[0]}", _fit_rows, samples, genes, lam_v, variance, large=True)
            for genes in batches
        ]
        summary = tasks.add("describe-rows", partial(_summary, problem.names), lam_v, fitted)
        lost_freedom = {group.label: group.lost_freedom for group in problem.groups}
        return Fit(
            partial(estimate_tile, lost_freedom, problem.blocks), batches_of_tile(batches, fitted), summary
        )


@dataclass(frozen=True)
class _ClimeBatch(Rows):
    # For each group, the tolerance at which each row was solved.
    lam_v: list[np.ndarray]


def _variance(problem: Problem) -> float:
    return common_variance(
        [group.values.T for group in problem.groups], problem.names, problem.settings.method
    )


def _choose_lam_v(
    groups: list[np.ndarray], settings: Settings, blocks: list[np.ndarray | None]
) -> list[float]:
    return [
        tolerances.choose_lam_v(settings.lam_v, values, own, settings.seed)
        for values, own in zip(groups, blocks, strict=True)
    ]


def _fit_rows(
    groups: list[np.ndarray], genes: np.ndarray, lam_v: list[float], variance: float
) -> _ClimeBatch:
    rows, residuals, used = [], [], []
    for values, tolerance in zip(groups, lam_v, strict=True):
        found = clime_rows(gram_of(values), genes, len(values), values.shape[1], tolerance)
        rows.append(found.v / variance)
        residuals.append(found.v @ values / np.sqrt(variance))
        used.append(found.lam_v)
    return _ClimeBatch(genes, rows, residuals, used)


def _summary(names: list[str], lam_v: list[float], batches: Iterable[_ClimeBatch]) -> FitSummary:
    raised: list[dict[str, float]] = [{} for _ in lam_v]
    for batch in batches:
        for own, used, chosen in zip(raised, batch.lam_v, lam_v, strict=True):
            own.update(tolerances.raised_rows(names, batch.genes, used, chosen))
    return FitSummary({"lam_v": lam_v, "raised_lam_v": raised}, tolerances.raised_note(raised))
