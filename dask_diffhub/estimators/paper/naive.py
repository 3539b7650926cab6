"""The paper's comparator: each precision matrix debiased alone from CLIME on all samples, then subtracted."""

import numpy as np

from dask_diffhub.compute.tasks import Record, Run, Task
from dask_diffhub.errors import InputError
from dask_diffhub.estimators.base import Fit, Problem
from dask_diffhub.estimators.default.residuals import GROUPS, Rows, gene_batches, residual_fit
from dask_diffhub.estimators.paper import tolerances
from dask_diffhub.estimators.paper.programs import clime_rows, common_variance
from dask_diffhub.settings import Settings
from dask_diffhub.solvers.gram import gram_of


def fit(problem: Problem, run: Run) -> Fit:
    settings, groups = problem.settings, (problem.x.T, problem.y.T)
    if settings.lam is not None:
        raise InputError("lam does not apply to method='naive', which has no pilot. Its tolerance is lam_v.")
    tolerances.require_usable(settings, len(problem.names), min(len(problem.x), len(problem.y)))
    variance = common_variance(groups, problem.names, settings.method)
    scaled = (np.ascontiguousarray(group / np.sqrt(variance)) for group in groups)
    data = run.put("samples", dict(zip(GROUPS, scaled, strict=True)))
    [chosen] = run.stage("Choosing lam_v", [Task("lam-v", _choose, (data, settings, problem.blocks))])
    lam_v, batches = run.get(chosen)["lam_v"], gene_batches(problem)
    tasks = [Task(f"rows-{genes[0]}", _fit_rows, (data, genes, lam_v, variance)) for genes in batches]
    records = run.stage("Fitting each gene", tasks)
    used = np.hstack([run.get(ref)["lam_v"] for ref in records])
    raised = [
        tolerances.raised_rows(problem.names, np.concatenate(batches), *group)
        for group in zip(used, lam_v, strict=True)
    ]
    details = {"lam_v": lam_v.tolist(), "raised_lam_v": raised}
    return residual_fit(problem, batches, records, details=details, notes=tolerances.raised_note(raised))


def _choose(data: Record, settings: Settings, blocks: np.ndarray | None) -> Record:
    by_group = (None, None) if blocks is None else np.split(blocks, [data["x"].shape[1]])
    chosen = [
        tolerances.choose_lam_v(settings.lam_v, data[name], own, settings.seed)
        for name, own in zip(GROUPS, by_group, strict=True)
    ]
    return {"lam_v": np.array(chosen)}


def _fit_rows(data: Record, genes: np.ndarray, lam_v: np.ndarray, variance: float) -> Record:
    record, used = {"genes": genes, "explained": np.zeros(len(genes), bool)}, []
    for name, tolerance in zip(GROUPS, lam_v, strict=True):
        rows = clime_rows(gram_of(data[name]), genes, len(data[name]), data[name].shape[1], tolerance)
        residuals = rows.v @ data[name] / np.sqrt(variance)
        record |= Rows(rows.v / variance, residuals, residuals).record(name)
        used.append(rows.lam_v)
    return record | {"lam_v": np.array(used)}
