"""Where an analysis runs, and where its result is kept."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from dask_diffhub.analysis import provenance
from dask_diffhub.analysis.pipeline import Analysis, fit_model, run_stages
from dask_diffhub.analysis.plan import Plan
from dask_diffhub.analysis.result import LOADED_GENES, ResultStore, open_result
from dask_diffhub.analysis.variables import PAIR, described
from dask_diffhub.compute import resources
from dask_diffhub.compute.arrays import Layout
from dask_diffhub.compute.clusters import workers_agree
from dask_diffhub.compute.locations import Location
from dask_diffhub.compute.runs import LoopRun, ThreadRun
from dask_diffhub.compute.shelves import MemoryShelf, Shelf
from dask_diffhub.compute.tasks import Ref, Task
from dask_diffhub.compute.zarr_shelf import WORK, ZarrShelf, forget_records


@dataclass(frozen=True)
class Job:
    """An analysis, on a Dask cluster or else on this machine's threads, into a store or else into memory."""

    analysis: Analysis
    client: Any = None
    workers: int | None = None
    progress: bool = False
    location: Location | None = None
    overwrite: bool = False
    keep_work: bool = False

    def store(self) -> ResultStore:
        assert self.location is not None
        fingerprint = provenance.fingerprint(
            self.analysis.input_digest, self.analysis.settings, self.analysis.scope
        )
        return ResultStore(self.location, fingerprint, self.overwrite)

    def plan(self, side: int | None = None) -> Plan:
        """Raises InputError if the job cannot fit."""
        here = self.client is None
        have = resources.of_this_machine(self.workers) if here else resources.of_cluster(self.client)
        stored = self.location is not None
        plan = replace(_sizes(self.analysis), resources=have, stored=stored, fixed_side=side).fitted()
        if self.location is not None:
            plan.require_disk(self.location)
        elif not here:
            plan.require_unshared_fits(None)
        return plan

    def result(self) -> xr.Dataset:
        if self.location is not None:
            return self._stored(self.location)
        plan = self.plan()
        shelf = _memory_shelf(plan)
        return _joined(shelf.matrices, run_stages(self.analysis, self._run(shelf, plan), plan.side))

    def _stored(self, location: Location) -> xr.Dataset:
        # A first look without the lock, so that a refusal leaves nothing and a result may be read-only.
        seen = self.store()
        if seen.complete and self._is_tidy():
            return open_result(str(location))
        plan = None if seen.complete else self.plan(seen.tile_side)
        if plan is not None:
            _check_model(self.analysis, plan.side)
        with location.locked():
            store, result = ResultStore(location, seen.fingerprint, self.overwrite), None
            if not store.complete:
                if plan is None or store.tile_side != seen.tile_side:
                    plan = self.plan(store.tile_side)
                result = self._fill(store, plan)
            if not self.keep_work:
                store.remove_work()
            return open_result(str(location)) if result is None else result

    def _is_tidy(self) -> bool:
        """Whether a finished store has nothing left in it by a run that was killed at the very end."""
        assert self.location is not None
        entries = self.location.entries()
        return len(entries) == len(self.location.listing()) and (self.keep_work or WORK not in entries)

    def _fill(self, store: ResultStore, plan: Plan) -> xr.Dataset | None:
        """Returns a small result, which saves opening it."""
        d, side = plan.genes, min(plan.side, plan.genes)
        layouts = {name: Layout(name, (d, d), (side, side), fill) for name, fill in plan.matrices.items()}
        shelf = ZarrShelf(store.location, store.fingerprint, layouts, plan.cache_bytes)
        store.start(plan.side)
        shelf.claim()
        run = self._run(shelf, plan)
        try:
            tables = run_stages(self.analysis, run, plan.side).assign_attrs(fingerprint=store.fingerprint)
        finally:
            self._forget_records()
        store.finish(tables, layouts, run.receipts)
        if not self.keep_work:
            run.discard_records()
        if d > LOADED_GENES:
            return None
        return _joined({name: shelf.matrix(name, run.receipts) for name in layouts}, tables)

    def _run(self, shelf: Shelf, plan: Plan) -> LoopRun:
        if self.client is None:
            assert plan.resources is not None
            return ThreadRun(shelf, self.progress, plan.resources.threads)
        from dask_diffhub.compute.cluster_run import SharedRun, UnsharedRun

        if isinstance(shelf, ZarrShelf) and workers_agree(self.client, shelf.is_claimed):
            return SharedRun(shelf, self.progress, self.client)
        plan.require_unshared_fits(self.location)
        return UnsharedRun(shelf, self.progress, self.client)

    def _forget_records(self) -> None:
        forget_records()
        if self.client is not None and self.client.status == "running":
            # The scheduler may be going just now.
            with suppress(OSError):
                self.client.run(forget_records, on_error="ignore")


class _WorkBegins(Exception):
    pass


class _IdleRun(LoopRun):
    def stage(self, label: str, tasks: Sequence[Task]) -> list[Ref]:
        raise _WorkBegins


def _check_model(analysis: Analysis, side: int) -> None:
    """Lets the model refuse its options before a store is made, or an old one is cleared."""
    with suppress(_WorkBegins):
        fit_model(analysis, _IdleRun(MemoryShelf({})), side)


def in_loop(analysis: Analysis) -> xr.Dataset:
    plan = _sizes(analysis)
    shelf = _memory_shelf(plan)
    return _joined(shelf.matrices, run_stages(analysis, LoopRun(shelf), plan.side))


def _sizes(analysis: Analysis) -> Plan:
    scope = analysis.scope
    set_sizes = () if scope.sets is None else tuple(np.bincount(scope.sets.indices).tolist())
    return Plan(scope.d, analysis.study.sizes["sample"], analysis.settings.draws, scope.count, set_sizes)


def _memory_shelf(plan: Plan) -> MemoryShelf:
    return MemoryShelf({name: np.full((plan.genes,) * 2, empty) for name, empty in plan.matrices.items()})


def _joined(matrices: Mapping[str, np.ndarray], tables: xr.Dataset) -> xr.Dataset:
    variables = {name: xr.Variable(PAIR, matrix, described(name)) for name, matrix in matrices.items()}
    return xr.Dataset(variables | dict(tables.data_vars.variables), tables.coords, tables.attrs)
