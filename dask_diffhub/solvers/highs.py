"""Calls HiGHS safely. It raises nothing by itself, and it keeps state in the calling thread."""

from collections.abc import Iterator
from contextlib import contextmanager

from highspy import Highs, HighsModelStatus, HighsStatus

from dask_diffhub.errors import RunError

_SCALING, _EQUILIBRATION = "simplex_scale_strategy", 2
_DUAL, _PRIMAL = 1, 4
_OPTIONS: dict[str, bool | int | str] = {
    "output_flag": False,
    "threads": 1,
    "solver": "simplex",
    "simplex_strategy": _DUAL,
    "presolve": "off",
    _SCALING: 0,
    # Devex: exact steepest-edge weights cost more to set up, at each re-solve, than they save.
    "simplex_dual_edge_weight_strategy": 1,
}
# Our objectives are never negative, so the last of these means infeasible.
_DECIDED = (HighsModelStatus.kOptimal, HighsModelStatus.kInfeasible, HighsModelStatus.kUnboundedOrInfeasible)
_UNDECIDED = [status for status in HighsModelStatus.__members__.values() if status not in _DECIDED]
# What is tried in turn, each time from scratch: after which outcomes, and with which option changed.
_RETRIES: list[tuple[list[HighsModelStatus], str, int | str]] = [
    # The last basis and the unscaled model save time, but can be too ill-conditioned to decide.
    (_UNDECIDED, _SCALING, _EQUILIBRATION),
    # Nearly singular programs that the dual simplex method leaves unknown mostly yield to another method.
    ([HighsModelStatus.kUnknown], "simplex_strategy", _PRIMAL),
    ([HighsModelStatus.kUnknown], "solver", "ipm"),
]


@contextmanager
def simplex_solver() -> Iterator[Highs]:
    """A solver that neither suffers from another use of HiGHS in this thread nor disturbs one.

    The first run in a thread fixes the number of threads there, and a run that asks for another number
    fails. So that choice is undone both before and after our runs.
    """
    highs = Highs()
    for name, value in _OPTIONS.items():
        if highs.setOptionValue(name, value) != HighsStatus.kOk:
            raise RunError(f"HiGHS {highs.version()} does not take the option {name}={value!r}.")
    Highs.resetGlobalScheduler(True)
    try:
        yield highs
    finally:
        Highs.resetGlobalScheduler(True)


def optimize(highs: Highs) -> bool:
    """True for an optimum and False for an infeasible model. Any other outcome raises RunError."""
    highs.run()
    for outcomes, name, value in _RETRIES:
        if highs.getModelStatus() in outcomes:
            highs.clearSolver()
            highs.setOptionValue(name, value)
            highs.run()
            highs.setOptionValue(name, _OPTIONS[name])
    if (status := highs.getModelStatus()) in _DECIDED:
        return status == HighsModelStatus.kOptimal
    outcome = highs.modelStatusToString(status)
    raise RunError(f"HiGHS neither solved a linear program nor proved it infeasible: {outcome}.")
