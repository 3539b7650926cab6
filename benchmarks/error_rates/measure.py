"""Runs a scenario on `dh.simulate`, and judges each of its cells."""

import math
import warnings
from dataclasses import dataclass, field

import dask
import numpy as np

import dask_diffhub as dh
from benchmarks.error_rates.figures import ALPHA, LEAST_COVERAGE, RATES
from benchmarks.error_rates.scenario import Scenario

SECOND_RUN = 2000


def most_allowed(runs):
    return ALPHA + 2 * math.sqrt(ALPHA * (1 - ALPHA) / runs)


@dataclass(frozen=True)
class Run:
    """The replicates of one scenario and target."""

    # Each figure's value in the replicates to which it applies.
    values: dict
    answered: int
    # The messages of the replicates that raised InputError, and of those that failed otherwise.
    refusals: list
    errors: list

    @classmethod
    def of(cls, scenario, cube, target):
        cube = cube.sel(target=target)
        status, reasons = cube["status"].values.ravel(), cube["reason"].values.ravel()
        refused = np.array([str(reason).startswith("InputError") for reason in reasons])
        values = {figure: cube[scenario.metric(figure)[0]].values.ravel() for figure in scenario.figures}
        if scenario.may_refuse:
            values = {figure: np.where(refused, 0, each) for figure, each in values.items()}
        values = {figure: each[~np.isnan(each)] for figure, each in values.items()}
        errors = reasons[(status > 1) & ~refused]
        return cls(values, int((status == 1).sum()), list(reasons[refused]), list(errors))

    @property
    def size(self):
        return self.answered + len(self.refusals) + len(self.errors)

    @property
    def means(self):
        return {figure: each.mean() for figure, each in self.values.items() if len(each)}

    def out_of_bounds(self):
        return [
            figure
            for figure, mean in self.means.items()
            if (figure in RATES and mean > most_allowed(len(self.values[figure])))
            or mean < LEAST_COVERAGE.get(figure, 0)
        ]


@dataclass(frozen=True)
class Cell:
    scenario: Scenario
    target: str
    first: Run
    # On fresh replicates, if the first run was out of bounds. It decides the figures that were.
    second: Run | None = None
    doubtful: list = field(default_factory=list)

    def final(self, figure):
        return (self.second if self.second and figure in self.doubtful else self.first).means.get(figure)

    def failures(self):
        """What does not hold. A cell that is refused more often than it may err has not passed."""
        first, scenario = self.first, self.scenario
        failed = [f for f in self.doubtful if self.second is None or f in self.second.out_of_bounds()]
        failed += [f for f, goal in scenario.goals.items() if not first.means.get(f, math.nan) >= goal]
        if (
            not scenario.may_refuse
            and scenario.table != "without"
            and len(first.refusals) > ALPHA * first.size
        ):
            failed.append("refused")
        return failed + (["errors"] if first.errors else [])


def measure(scenario, store, targets, replicates=None, second_run=SECOND_RUN):
    """The scenario's cells. What the folder `store` holds of them is not run again."""
    cube = _simulate(scenario.spec(replicates or scenario.replicates, targets), _place(store, scenario))

    def again(target):
        if second_run:
            return _simulate(scenario.spec(second_run, [target], fresh=True), _place(store, scenario, target))
        return None

    return [_cell(scenario, cube, target, again) for target in targets]


def stored(scenario, store, targets):
    """The scenario's cells as far as they are done."""
    if (cube := _open(_place(store, scenario))) is None:
        return []
    cells = [
        _cell(scenario, cube, target, lambda target: _finished(_open(_place(store, scenario, target))))
        for target in targets
        if target in cube["target"]
    ]
    return [cell for cell in cells if cell.first.size]


def _cell(scenario, cube, target, again):
    first = Run.of(scenario, cube, target)
    # The scenarios that leave an option out are meant to mislead.
    doubtful = [] if scenario.table == "without" else first.out_of_bounds()
    second = again(target) if doubtful else None
    return Cell(
        scenario, target, first, None if second is None else Run.of(scenario, second, target), doubtful
    )


def _place(store, scenario, second_run_of=None):
    name = scenario.name + (f"/again-{second_run_of}" if second_run_of else "")
    return store and store / f"{name.replace('/', '--')}.zarr"


def _simulate(spec, store):
    # Scenarios run side by side, each in one process. Their refusals are counted here.
    with dask.config.set(scheduler="synchronous"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Some replicates failed")
        return dh.simulate(spec, store=store, progress=False).load()


def _open(store):
    try:
        return dh.open_cube(store).load()
    except dh.InputError:
        return None


def _finished(cube):
    return cube if cube is not None and (cube["status"] > 0).all() else None
