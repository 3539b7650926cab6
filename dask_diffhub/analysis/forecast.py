"""What a job will take, from its plan and from a trial on a few of its genes."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from dask.diagnostics import Profiler
from dask.local import get_sync
from dask.utils import key_split
from threadpoolctl import threadpool_limits

from dask_diffhub.analysis.execution import Job
from dask_diffhub.analysis.pipeline import Analysis, build
from dask_diffhub.analysis.plan import Plan, in_units
from dask_diffhub.analysis.scope import Scope
from dask_diffhub.compute.tasks import Tasks
from dask_diffhub.errors import counted

# The trial takes the most genes whose pairs × samples × draws, and genes × data, stay within these.
_TRIAL_GENES = (128, 64, 32, 16)
_TRIAL_BOOTSTRAP, _TRIAL_FIT = 2e10, 3e8
# The tasks that fit some of the genes. Any other, such as a pilot for all at once, is whole in the trial.
_BY_GENE = ("rows", "regressions")


@dataclass(frozen=True)
class Forecast:
    """`str` gives it in words. Sizes are in bytes."""

    plan: Plan
    # On one thread of this machine, and on all of the job's.
    cpu_seconds: float
    seconds: float
    # The store, and what it holds of this analysis already.
    store: str | None
    state: str = ""

    @property
    def memory_bytes(self) -> float:
        """In each worker, or in this process without a cluster."""
        return self.plan.process_bytes

    @property
    def disk_bytes(self) -> float:
        return self.plan.result_bytes + self.plan.work_bytes if self.plan.stored else 0

    def __str__(self) -> str:
        plan, have = self.plan, self.plan.resources
        assert have is not None
        place = f"in {counted(have.workers, 'worker')}" if have.workers else "on this machine"
        memory = f"{in_units(self.memory_bytes)} of the {in_units(have.process_bytes)} free"
        if have.workers:
            memory += f" in each worker, and {in_units(plan.client_bytes)} here"
        disk = f"{in_units(self.disk_bytes)} in {self.store}, of which {in_units(plan.result_bytes)} stays"
        lines = {
            "Data": f"{plan.genes:,} genes, {plan.samples:,} samples",
            "Work": f"{counted(plan.pairs, 'pair')} in {counted(plan.tiles, 'tile')} of up to "
            f"{min(plan.side, plan.genes)} genes a side, {counted(plan.draws, 'draw')}",
            "Threads": f"{have.threads:,} {place}",
            "Time": f"about {_in_time(self.seconds)}, from a short trial on this machine{self.state}",
            "Memory": f"up to {memory}",
            "Disk": f"up to {disk}" if plan.stored else "none, as there is no store",
        }
        return "\n".join(f"{name + ':':9}{text}" for name, text in lines.items())


def forecast(job: Job) -> Forecast:
    """Refuses what the job itself would refuse, and writes nothing."""
    store = None if job.location is None else job.store()
    plan = job.plan(None if store is None else store.tile_side)
    assert plan.resources is not None
    stages = _stages(job.analysis, plan)
    state = ""
    if store is not None and (store.complete or store.tile_side):
        state = f" (the store holds {'the finished result' if store.complete else 'part of it'} already)"
    return Forecast(
        plan,
        sum(seconds for seconds, _ in stages),
        sum(seconds / min(tasks, plan.resources.threads) for seconds, tasks in stages),
        None if job.location is None else str(job.location),
        state,
    )


def _stages(analysis: Analysis, plan: Plan) -> list[tuple[float, int]]:
    """For each kind of task, the seconds on one thread and about how many tasks share them."""
    wanted = np.flatnonzero(analysis.scope.degrees)
    genes = wanted[: _trial_size(plan)]
    pairs = genes[np.array(np.triu_indices(len(genes), 1))]
    trial = build(replace(analysis, scope=Scope(plan.genes, pairs, [], None, [])), Tasks(), plan.side)
    with threadpool_limits(1), Profiler() as profile:
        get_sync(trial.dask, trial.key)
    seconds: defaultdict[str, float] = defaultdict(float)
    for task in profile.results:
        seconds[key_split(task.key).partition("-")[0]] += task.end_time - task.start_time
    by_gene = len(wanted) / len(genes)
    growth = dict.fromkeys(_BY_GENE, (by_gene, int(np.ceil(by_gene))))
    growth["tile"] = plan.pairs / pairs.shape[1], plan.tiles
    stages = []
    for kind, spent in seconds.items():
        factor, tasks = growth.get(kind, (1, 1))
        stages.append((spent * factor, tasks))
    return stages


def _trial_size(plan: Plan) -> int:
    for genes in _TRIAL_GENES:
        bootstrap, fit = genes**2 / 2 * plan.samples * plan.draws, genes * plan.genes * plan.samples
        if bootstrap <= _TRIAL_BOOTSTRAP and fit <= _TRIAL_FIT:
            break
    return genes


def _in_time(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"
