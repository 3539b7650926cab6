"""Calls HiGHS safely. It raises nothing by itself, and it keeps state in the calling thread."""

from collections.abc import Iterator
from contextlib import contextmanager

from highspy import Highs, HighsModelStatus, HighsStatus

from dask_diffhub.errors import RunError

_OPTIONS: dict[str, bool | int | str] = {
    "output_flag": False,
    "threads": 1,
    "solver": "simplex",
    "presolve": "off",
    "simplex_scale_strategy": 0,
    # Devex: exact steepest-edge weights cost more to set up, at each re-solve, than they save.
    "simplex_dual_edge_weight_strategy": 1,
}
# Our objectives are never negative, so they cannot be unbounded.
_INFEASIBLE = (HighsModelStatus.kInfeasible, HighsModelStatus.kUnboundedOrInfeasible)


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
    # A basis kept from the last run can be too ill-conditioned to decide, so the second try starts afresh.
    for _ in range(2):
        highs.run()
        if (status := highs.getModelStatus()) in (HighsModelStatus.kOptimal, *_INFEASIBLE):
            return status == HighsModelStatus.kOptimal
        highs.clearSolver()
    outcome = highs.modelStatusToString(status)
    raise RunError(f"HiGHS neither solved a linear program nor proved it infeasible: {outcome}.")
