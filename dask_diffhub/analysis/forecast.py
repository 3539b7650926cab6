"""What a job will take, from its plan and from a trial on a few of its genes."""

from collections import defaultdict
from dataclasses import dataclass, fields, replace

import numpy as np
from dask.diagnostics import Profiler
from dask.local import get_sync
from dask.task_spec import DataNode
from threadpoolctl import threadpool_limits

from dask_diffhub.analysis.execution import Job
from dask_diffhub.analysis.pipeline import Analysis, build
from dask_diffhub.analysis.plan import Plan, in_units
from dask_diffhub.analysis.scope import Scope
from dask_diffhub.compute.tasks import Tasks
from dask_diffhub.errors import counted
from dask_diffhub.inference.tiles import Tile

# The trial's tiles have the longest side at which their draws, and their genes' fit, stay within these
# numbers of products.
_TRIAL_SIDES = (128, 64, 32, 16)
_TRIAL_DRAWS, _TRIAL_FIT = 2e10, 1.5e9
# The kinds of task whose work grows with the genes and with the pairs. Any other, such as a pilot for all
# genes at once, is whole in the trial.
_BY_GENE, _BY_PAIR = ("rows", "regressions", "gene"), ("survey", "tile")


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
    side, tasks = _trial_side(plan), Tasks()
    corner = _Corner.of(analysis.scope, side)
    build(replace(analysis, scope=corner), tasks, side)
    by_gene = float(np.count_nonzero(analysis.scope.degrees) / np.count_nonzero(corner.degrees))
    by_pair = plan.pairs / sum(len(tile.pairs[0]) for tile in corner.first_tiles)
    growth = dict.fromkeys(_BY_GENE, (by_gene, int(np.ceil(by_gene))))
    # Where few pairs are chosen, a tile's time goes to its genes.
    growth |= dict.fromkeys(_BY_PAIR, (min(by_pair, plan.tiles * (plan.side / side) ** 2), plan.tiles))
    kinds = {key: name.partition("-")[0] for key, name in tasks.names.items()}
    whole = [key for key in kinds if kinds[key] not in growth]
    with threadpool_limits(1), Profiler() as profile:
        values = {
            key: DataNode(key, own) for key, own in zip(whole, get_sync(tasks.graph, whole), strict=True)
        }
        # The times that are scaled up come from a second round, as the first also loads compiled code.
        get_sync(tasks.graph | values, list(kinds))
    seconds: defaultdict[str, float] = defaultdict(float)
    for key, task in {task.key: task for task in profile.results if task.key in kinds}.items():
        seconds[kinds[key]] += task.end_time - task.start_time
    stages = []
    for kind, spent in seconds.items():
        factor, count = growth.get(kind, (1, 1))
        stages.append((spent * factor, count))
    return stages


@dataclass(frozen=True, kw_only=True)
class _Corner(Scope):
    """A scope cut down to its first tiles, which are tested just as they would be among all the others."""

    whole: Scope
    first_tiles: list[Tile]

    @classmethod
    def of(cls, scope: Scope, side: int) -> "_Corner":
        if scope.pairs is None:
            part = replace(scope, d=min(scope.d, 2 * side))
        else:
            places = scope.pairs // side
            part = replace(scope, pairs=scope.pairs[:, np.isin(places, places[:, 0]).all(0)])
        own = {field.name: getattr(scope, field.name) for field in fields(scope)}
        return cls(**own, whole=scope, first_tiles=part.tiles(side)[:2])

    @property
    def degrees(self) -> np.ndarray:
        genes = np.hstack([tile.pairs for tile in self.first_tiles])
        return np.where(np.isin(np.arange(self.d), genes), self.whole.degrees, 0)

    @property
    def count(self) -> int:
        return self.whole.count

    def tiles(self, side: int) -> list[Tile]:
        return self.first_tiles


def _trial_side(plan: Plan) -> int:
    for side in _TRIAL_SIDES:
        draws, fit = side**2 * plan.samples * plan.draws, side * plan.genes * plan.samples
        if side <= plan.side and draws <= _TRIAL_DRAWS and fit <= _TRIAL_FIT:
            break
    return side


def _in_time(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"
