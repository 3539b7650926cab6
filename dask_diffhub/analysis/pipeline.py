"""One analysis as a graph of tasks: the fit, the tiles, their reduction and the conclusions."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from dask_diffhub.analysis.scope import Scope
from dask_diffhub.compute.tasks import Pending, Tasks
from dask_diffhub.estimators.base import Estimator, Fit, FitSummary, Problem
from dask_diffhub.estimators.registry import estimator_for, require_suitable
from dask_diffhub.inference.bootstrap import multipliers
from dask_diffhub.inference.conclusions import conclude
from dask_diffhub.inference.evaluation import NO_VARIANCE, Record, Testing, candidate_level, evaluate_tile
from dask_diffhub.inference.reduction import reduce_all, reduce_panel
from dask_diffhub.preprocessing.prepare import Prepared
from dask_diffhub.settings import Settings
from dask_diffhub.targets import Target


@dataclass(frozen=True)
class Analysis:
    """Everything that decides a result. Making one raises InputError if the estimator cannot take it."""

    study: xr.Dataset
    settings: Settings
    prepared: Prepared
    scope: Scope
    device: str = "cpu"

    def __post_init__(self) -> None:
        require_suitable(self.estimator, self.problem(self.scope.d))

    @cached_property
    def estimator(self) -> Estimator:
        return estimator_for(self.settings)

    @property
    def target(self) -> Target:
        return self.estimator.target_for(self.settings.family, self.settings.target)

    @cached_property
    def testing(self) -> Testing:
        return Testing(
            studentized=self.estimator.studentized,
            freedom=self.prepared.freedom,
            candidate_level=candidate_level(self.scope.count),
            largest_degree=int(self.scope.degrees.max()),
            reasons=(*self.estimator.reasons, NO_VARIANCE),
            device=self.device,
        )

    def problem(self, side: int) -> Problem:
        """What the estimator is given, if tiles have `side` genes a side."""
        return Problem(
            groups=self.prepared.groups,
            settings=self.settings,
            target=self.target,
            names=[str(name) for name in self.prepared.nodes],
            wanted=self.scope.degrees > 0,
            gene_ranges=self.scope.gene_ranges(side),
            blocks=self.prepared.blocks,
        )


@dataclass(frozen=True)
class Conclusions:
    """The value of an analysis' graph. Nothing in it grows with the square of the number of genes."""

    # The variables of the result that the tests read.
    tables: Record
    # How many pairs are not estimable for each of `Testing.reasons`.
    not_estimable: np.ndarray
    fit: FitSummary


def build(analysis: Analysis, tasks: Tasks, side: int) -> Pending:
    """Adds all tasks of the analysis, and returns the last, whose value is the `Conclusions`.

    The tiles' blocks of the d × d matrices do not pass through it: `tasks` puts them in their place.
    """
    scope, testing = analysis.scope, analysis.testing
    fit = analysis.estimator.fit(analysis.problem(side), tasks)
    draws = tasks.share("draws", _draws(analysis, fit))
    in_row: defaultdict[range, list[Pending]] = defaultdict(list)
    in_column: defaultdict[range, list[Pending]] = defaultdict(list)
    for tile in scope.tiles(side):
        name = f"tile-{tile.rows.start}-{tile.columns.start}"
        summary = tasks.add_tile(name, evaluate_tile, tile, testing, draws, fit.estimate, *fit.inputs(tile))
        in_row[tile.rows].append(summary)
        if analysis.settings.draws:
            in_column[tile.columns].append(summary)
    panels = [
        tasks.add(f"panel-{genes.start}", reduce_panel, genes, in_row[genes], in_column[genes], large=True)
        for genes in scope.gene_ranges(side)
        if in_row[genes] or in_column[genes]
    ]
    set_count = len(scope.set_names)
    return tasks.add("conclusions", _conclude, panels, fit.summary, scope.d, set_count, testing.studentized)


def _draws(analysis: Analysis, fit: Fit) -> Record:
    """What the bootstrap of every tile reads: the multipliers, and the gene sets if there are any."""
    settings, prepared, sets = analysis.settings, analysis.prepared, analysis.scope.sets
    if not settings.draws:
        return {}
    first, second = fit.scored or (group.n for group in prepared.groups)
    record = {"multipliers": multipliers(settings.seed, settings.draws, first, second, prepared.blocks)}
    return record | ({} if sets is None else {"set_members": sets.indices, "set_starts": sets.indptr})


def _conclude(
    panels: Iterable[Record], fit: FitSummary, d: int, set_count: int, studentized: bool
) -> Conclusions:
    reduced = reduce_all(panels)
    return Conclusions(conclude(reduced, d, set_count, studentized), reduced["reason_counts"][1:], fit)
