"""Runs the graph of an analysis, into memory or into a store."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from dask_diffhub.analysis import provenance
from dask_diffhub.analysis.assembly import assemble
from dask_diffhub.analysis.pipeline import Analysis, build
from dask_diffhub.analysis.plan import Plan
from dask_diffhub.analysis.result import ResultStore, holding_contrasts, matrix_layouts, open_result
from dask_diffhub.analysis.variables import PAIR, described
from dask_diffhub.compute import resources
from dask_diffhub.compute.checkpoints import WORK, Checkpoints
from dask_diffhub.compute.locations import Location
from dask_diffhub.compute.scheduler import Scheduler
from dask_diffhub.compute.tasks import ImmediateTasks, Tasks
from dask_diffhub.errors import InputError
from dask_diffhub.inference.contrasts import combined, joint_fingerprint

# A process that runs replicates is expected to run at least so many.
_REPLICATES = 20


@dataclass(frozen=True)
class Job:
    """An analysis, the scheduler that is to run it, and its store if it has one."""

    analysis: Analysis
    scheduler: Scheduler
    progress: bool = False
    location: Location | None = None
    overwrite: bool = False
    keep_work: bool = False

    @cached_property
    def fingerprint(self) -> str:
        return provenance.fingerprint(self.analysis)

    def store(self) -> ResultStore:
        assert self.location is not None
        return ResultStore(self.location, self.fingerprint, self.overwrite)

    def plan(self, side: int | None = None) -> Plan:
        """Raises InputError if the job cannot fit."""
        client = self.scheduler.client
        have = resources.of_cluster(client) if client else resources.of_this_machine(self.scheduler.workers)
        stored = self.location is not None
        plan = replace(_sizes(self.analysis), resources=have, stored=stored, fixed_side=side).fitted()
        if self.location is not None:
            plan.require_disk(self.location)
        elif client is not None:
            plan.require_unshared_fits(None)
        return plan

    def result(self) -> xr.Dataset:
        return self._in_memory() if self.location is None else self._stored(self.location)

    def try_fit(self, location: Location) -> None:
        """Runs the tasks before the tiles, with their values in the location's `work/` for the time being."""
        plan, tasks = self.plan(), Tasks()
        build(self.analysis, tasks, plan.side)
        with location.locked():
            scheduler = self._scheduler_for(plan)
            checkpoints = Checkpoints(
                location, f"{self.fingerprint}-{plan.side}", {}, scheduler.sees(location)
            )
            try:
                checkpoints.run_before_tiles(tasks, scheduler, "Fitting" if self.progress else None)
            finally:
                if location.is_held():
                    location.remove(WORK)

    def _in_memory(self) -> xr.Dataset:
        plan, tasks, values = self.plan(), Tasks(), {}
        end, matrices = build(self.analysis, tasks, plan.side), _empty_matrices(plan)

        def finished(key: str, value: Any) -> None:
            if key in tasks.tiles:
                value[1].write_into(matrices)
            else:
                values[key] = value

        self._scheduler_for(plan).run(tasks.graph, [*tasks.tiles, end.key], finished, self._label)
        return _joined(matrices, assemble(self.analysis, values[end.key]))

    def _stored(self, location: Location) -> xr.Dataset:
        # A first look without the lock, so that a refusal disturbs nothing and a result may be read-only.
        seen = self.store()
        if seen.complete and _is_tidy(location, self.keep_work):
            return open_result(str(location))
        plan = None if seen.complete else self.plan(seen.tile_side)
        with location.locked():
            store = self.store()
            if not store.complete:
                if plan is None or store.tile_side != seen.tile_side:
                    plan = self.plan(store.tile_side)
                self._fill(store, plan)
            if not self.keep_work and location.is_held():
                location.remove(WORK)
            return open_result(str(location))

    def _fill(self, store: ResultStore, plan: Plan) -> None:
        location, tasks, scheduler = store.location, Tasks(), self._scheduler_for(plan)
        end = build(self.analysis, tasks, plan.side)
        if not (shared := scheduler.sees(location)):
            plan.require_unshared_fits(location)
        matrices = matrix_layouts(plan.matrices, plan.genes, plan.side)
        checkpoints = Checkpoints(location, f"{self.fingerprint}-{plan.side}", matrices, shared)
        try:
            if store.tile_side is None:
                if not store.is_empty:
                    # A fit may yet refuse its data or its options, so what is there stays until it has ended.
                    checkpoints.run_before_tiles(tasks, scheduler, "Fitting" if self.progress else None)
                store.start(plan.side)
            value, stamps = checkpoints.compute(tasks, end.key, scheduler, self._label)
            tables = assemble(self.analysis, value)
        except InputError:
            # The same call would be refused again, so there is nothing to resume.
            if store.tile_side is None and location.is_held():
                location.remove(WORK, *(location.entries() if store.is_empty else ()))
            raise
        store.finish(tables, matrices, stamps)

    def _scheduler_for(self, plan: Plan) -> Scheduler:
        """The plan may use fewer of this machine's cores than it was given, for lack of memory."""
        assert plan.resources is not None
        return (
            self.scheduler if self.scheduler.client else self.scheduler.with_workers(plan.resources.threads)
        )

    @property
    def _label(self) -> str | None:
        """`diffhub run` has two analyses, which the target tells apart."""
        return f"Testing {self.analysis.target.network}" if self.progress else None


def result_of(jobs: Sequence[Job], store: str | os.PathLike[str] | None) -> xr.Dataset:
    """The result of one job, or of those of several contrasts, whose stores lie inside `store`."""
    if store is None or len(jobs) == 1:
        return combined([job.result() for job in jobs])
    location, fingerprint = Location(store), joint_fingerprint(job.fingerprint for job in jobs)
    if not (seen := ResultStore(location, fingerprint, jobs[0].overwrite)).complete:
        # What is there is replaced only once no contrast can be refused, for its size or by its fit.
        for job in jobs:
            job.plan()
        if seen.tile_side is None and not seen.is_empty:
            for job in jobs:
                job.try_fit(location)
        with holding_contrasts(location, fingerprint, jobs[0].overwrite, len(jobs)):
            for job in jobs:
                # A finished contrast is part of an unfinished analysis, which even `overwrite` resumes.
                replace(job, overwrite=False).result()
    return open_result(store)


def in_loop(analysis: Analysis) -> xr.Dataset:
    """The result of a small analysis, computed in the calling thread without Dask."""
    plan, analysis = _sizes(analysis), replace(analysis, runs=_REPLICATES)
    matrices = _empty_matrices(plan)
    return _joined(matrices, assemble(analysis, build(analysis, ImmediateTasks(matrices), plan.side)))


def _is_tidy(location: Location, keep_work: bool) -> bool:
    """Whether a finished store has nothing left in it by a run that was killed at the very end."""
    entries = location.entries()
    return len(entries) == len(location.listing()) and (keep_work or WORK not in entries)


def _sizes(analysis: Analysis) -> Plan:
    scope = analysis.scope
    sets = scope.tested_sets
    set_sizes = () if sets is None else tuple(np.bincount(sets.indices).tolist())
    samples, relabels = (
        sum(g.n for g in analysis.prepared.groups),
        analysis.estimator.null_distribution == "relabellings",
    )
    return Plan(scope.d, samples, analysis.settings.draws, scope.count, set_sizes, relabels)


def _empty_matrices(plan: Plan) -> dict[str, np.ndarray]:
    return {name: np.full((plan.genes,) * 2, empty) for name, empty in plan.matrices.items()}


def _joined(matrices: Mapping[str, np.ndarray], tables: xr.Dataset) -> xr.Dataset:
    variables = {name: xr.Variable(PAIR, matrix, described(name)) for name, matrix in matrices.items()}
    return xr.Dataset(variables | dict(tables.data_vars.variables), tables.coords, tables.attrs)
