"""One analysis as a graph of tasks: the fit, the tiles, their reduction and the conclusions."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from dask_diffhub.analysis.scope import Scope
from dask_diffhub.compute.tasks import Pending, Tasks
from dask_diffhub.errors import InputError, counted
from dask_diffhub.estimators.base import Estimator, Fit, FitSummary, Problem
from dask_diffhub.estimators.registry import estimator_for, require_suitable
from dask_diffhub.inference.conclusions import Variables, conclude
from dask_diffhub.inference.devices import compiles
from dask_diffhub.inference.evaluation import NO_VARIANCE, Draws, Survey, Testing
from dask_diffhub.inference.nulls import Multipliers, NullDistribution, Relabellings
from dask_diffhub.inference.reduction import reduce_all
from dask_diffhub.inference.stages import add_survey, add_tiles
from dask_diffhub.inference.summaries import RangeSummary
from dask_diffhub.inference.units import Units
from dask_diffhub.preprocessing import blocks
from dask_diffhub.preprocessing.prepared import Prepared
from dask_diffhub.settings import Settings
from dask_diffhub.targets import Target

# With more relabellings than this, it is the option `draws` that limits the p-values.
_AMPLE_RELABELLINGS = 1000


@dataclass(frozen=True)
class Analysis:
    """Everything that decides a result. Making one raises InputError if the estimator cannot take it."""

    study: xr.Dataset
    settings: Settings
    prepared: Prepared
    scope: Scope
    device: str = "cpu"
    # How many contrasts share the error rate. This analysis is of one of them.
    contrasts: int = 1
    # Over how many analyses like this one the cost of loading the compiled kernels is spread.
    runs: int = 1

    def __post_init__(self) -> None:
        problem = self.problem(self.scope.d)
        require_suitable(self.estimator, problem)
        if not all(own is None or blocks.are_enough(own) for own in problem.blocks_by_group):
            self._require_enough_relabellings(problem)

    def _require_enough_relabellings(self, problem: Problem) -> None:
        """Few blocks are enough only where they are relabelled, which is exact."""
        counts = " and ".join(str(len(np.unique(own))) for own in problem.blocks_by_group if own is not None)
        given = f"blocks={self.settings.blocks!r} gives {counts} blocks in the groups"
        if self.estimator.null_distribution != "relabellings":
            raise InputError(
                f"{given}, and method={self.estimator.name!r} needs {blocks.LEAST_BLOCKS} of comparable "
                "size in each. The default method takes fewer."
            )
        if not self.settings.draws:
            raise InputError(f"{given}. So few can only be tested by relabelling, so draws cannot be 0.")
        others = Units(problem.sizes, problem.blocks).all_relabellings(problem.weights, _AMPLE_RELABELLINGS)
        if others is not None and not blocks.reaches_alpha(labellings := 1 + others.shape[1], self.contrasts):
            raise InputError(
                f"{given}, which allow {counted(labellings, 'labelling')} and so no p-value under "
                f"{min(self.contrasts / labellings, 1):.2g}. {blocks.needed(self.contrasts)}"
            )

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
            pairs=self.scope.count,
            largest_degree=int(self.scope.degrees.max()),
            reasons=(*self.estimator.reasons, NO_VARIANCE),
            device=self.device,
            compiled=compiles(self.device, self.runs * self.scope.count, self.settings.draws),
            contrasts=self.contrasts,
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
            thinned=self.prepared.record["counts_thinned"],
            seen=self.prepared.seen,
            ignores_scale=self.prepared.record["along"] is not None,
            ranked_among=self.prepared.record["ranked_among"],
            block_variance_factor=self.prepared.block_variance_factor,
        )


@dataclass(frozen=True)
class Conclusions:
    """The value of an analysis' graph. Nothing in it grows with the square of the number of genes."""

    # The variables of the result that the tests read.
    tables: Variables
    # Every pair with a p-value up to this is in the table of edges.
    candidate_level: float
    # How many pairs are not estimable for each of `Testing.reasons`.
    not_estimable: np.ndarray
    fit: FitSummary


def build(analysis: Analysis, tasks: Tasks, side: int) -> Pending:
    """Adds all tasks of the analysis, and returns the last, whose value is the `Conclusions`.

    The tiles' blocks of the d × d matrices do not pass through it: `tasks` puts them in their place.
    """
    scope, testing, problem = analysis.scope, analysis.testing, analysis.problem(side)
    fit = analysis.estimator.fit(problem, tasks)
    draws = (
        Draws(_null_distribution(analysis, problem, fit), scope.tested_sets)
        if analysis.settings.draws
        else None
    )
    work = tasks, scope.tiles(side), fit.estimate, fit.inputs, testing
    survey = add_survey(*work, totals=None if draws is None else fit.totals)
    ranges = add_tiles(*work, survey, draws)
    return tasks.add(
        "conclusions", _conclude, ranges, survey, fit.summary, testing, scope.d, scope.set_families
    )


def _null_distribution(analysis: Analysis, problem: Problem, fit: Fit) -> NullDistribution:
    seed, draws, testing = analysis.settings.seed, analysis.settings.draws, analysis.testing
    if analysis.estimator.null_distribution == "multipliers":
        return Multipliers.drawn(seed, draws, fit.scored or problem.sizes, problem.blocks)
    units = Units(problem.sizes, problem.blocks)
    return Relabellings.drawn(
        seed, draws, units, problem.weights, fit.bootstraps_genes, testing.freedom, testing.pairs
    )


def _conclude(
    ranges: Iterable[RangeSummary],
    survey: Survey | None,
    fit: FitSummary,
    testing: Testing,
    d: int,
    families: np.ndarray,
) -> Conclusions:
    summary = reduce_all(ranges)
    level = (survey or Survey()).candidate_level(testing.pairs)
    return Conclusions(
        conclude(summary, d, families, testing.studentized, testing.contrasts),
        level,
        summary.pairs.reason_counts[1:],
        fit,
    )
