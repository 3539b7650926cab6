"""The LPs of Zhou, Tan and Lu (Statistica Sinica): the joint pilot (2.1) and the rows of CLIME (3.4).

Data has genes in rows and is in the unit of `common_variance`, since HiGHS needs a scale near 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from dask_diffhub.errors import InputError
from dask_diffhub.solvers.gram import Gram, KroneckerGram
from dask_diffhub.solvers.lp import dantzig
from dask_diffhub.solvers.supports import spread_rows, unit_rows

# The joint LP's working set is dense, and with correlated genes far larger than the solution. Its
# size bounds the time, and unlike a clock gives the same answer on every machine.
MOST_COEFFICIENTS = 1_000_000
MOST_ROW_ENTRIES = 100
# The joint LP's coefficients are products of two variances, and HiGHS drops those under 1e-9.
_WIDEST_SD_RATIO = 300
# The bootstrap holds Δ in float32.
_FARTHEST_SD = 1e9
RAISE = 1.25


@dataclass(frozen=True)
class ClimeRows:
    v: csr_array
    # The tolerance at which each row was solved.
    lam_v: np.ndarray


class _OverBudget(Exception):
    pass


class _BudgetedGram(KroneckerGram):
    """Hands out only so many coefficients."""

    def __init__(self, left: np.ndarray, right: np.ndarray, budget: int) -> None:
        super().__init__(left, right)
        self._budget = budget

    def entries(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        self._budget -= len(i)
        if self._budget < 0:
            raise _OverBudget
        return super().entries(i, j)


def common_variance(parts: Sequence[np.ndarray], names: list[str], method: str) -> float:
    """The geometric middle of the genes' variances. Refuses units that no one factor brings near 1."""
    sd = np.sqrt([(part**2).mean(1) for part in parts])
    low, high = sd.min(), sd.max()
    if not (high <= _WIDEST_SD_RATIO * low and low > 1 / _FARTHEST_SD and high < _FARTHEST_SD):
        raise InputError(
            f"method={method!r} takes the data in the units given, and needs standard deviations within a "
            f"factor of {_WIDEST_SD_RATIO} of each other, between {1 / _FARTHEST_SD:g} and {_FARTHEST_SD:g}. "
            f"Here they run from {low:.3g} ({names[sd.min(0).argmin()]}) to {high:.3g} "
            f"({names[sd.max(0).argmax()]}). Use transform, rescale the genes, or use the default method, "
            "which does not depend on units."
        )
    return float(low * high)


def moments(genes: np.ndarray) -> np.ndarray:
    return genes @ genes.T / genes.shape[1]


def by_formula(d: int, *sizes: float) -> float:
    """sqrt(log d / n) for an LP that sees n samples a group. Unequal groups count by their harmonic mean."""
    return float(np.sqrt(np.log(d) * np.mean(np.reciprocal(np.array(sizes, float)))))


def joint_pilot(
    s_x: np.ndarray, s_y: np.ndarray, lam: float, budget: int = MOST_COEFFICIENTS
) -> np.ndarray | None:
    """min ‖Δ‖₁ s.t. |S_X Δ S_Y − (S_X − S_Y)| ≤ lam. None if it is infeasible or outgrows the budget."""
    try:
        found = dantzig(_BudgetedGram(s_x, s_y, budget), (s_x - s_y).reshape(1, -1), lam)
    except _OverBudget:
        return None
    return found.rows.toarray().reshape(s_x.shape) if found.solved[0] else None


def clime_rows(gram: Gram, genes: np.ndarray, d: int, n: int, lam_v: float) -> ClimeRows:
    """min ‖v‖₁ s.t. |S v − e_j| ≤ lam_v, with lam_v raised for a row that is infeasible or too long.

    It stays below 1, where v = 0 would do; close enough to 1, a multiple of e_j is feasible.
    """
    targets, used = unit_rows(genes, d).toarray(), np.empty(len(genes))
    v, unsolved = csr_array(targets.shape), np.arange(len(genes))
    # Where S is singular, the cost explodes as a row's entries near its rank.
    limit = MOST_ROW_ENTRIES if n > d else min(MOST_ROW_ENTRIES, n // 2)
    while len(unsolved):
        found = dantzig(gram, targets[unsolved], lam_v, limit)
        v = v + spread_rows(found.rows, unsolved, len(genes))
        used[unsolved] = lam_v
        unsolved = unsolved[~found.solved]
        lam_v = min(max(RAISE * lam_v, by_formula(d, n) / 2), (1 + lam_v) / 2)
    return ClimeRows(v, used)
