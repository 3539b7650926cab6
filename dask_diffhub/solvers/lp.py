"""Many Dantzig selectors at once, min ‖v‖₁ s.t. |S v − b| ≤ tolerance, on HiGHS with working sets.

Solutions are sparse, so HiGHS sees only the constraints that were violated and the variables that
had a negative reduced cost. A batch of problems forms one block-diagonal model, which spreads the
cost of each call from Python. A problem is done when one product with S shows its solution primal
feasible, and another its multipliers dual feasible, for the whole problem: that proves it optimal.
"""

from collections.abc import Callable
from dataclasses import dataclass

import highspy
import numpy as np
from scipy.sparse import csr_array, vstack

from dask_diffhub.solvers.gram import Gram
from dask_diffhub.solvers.highs import optimize, simplex_solver

# HiGHS's own feasibility tolerance, so S and b must be on a scale near 1.
_SLACK = 1e-7
_ZERO = 1e-9
# Each run of HiGHS passes over its whole model, also over the problems that are done, so batches are small.
# With many variables the products with S cost more, and are cheaper for many problems at once.
_BATCH, _WIDE_BATCH, _WIDE_FROM = 20, 64, 1500
_ADDED_AT_ONCE = 4
_GROWTH = 4


@dataclass(frozen=True)
class Solutions:
    rows: csr_array
    # False where a problem is infeasible or outgrew its limit. Its row is then zero.
    solved: np.ndarray


# From the numbers of some problems and their solutions to a factor on the tolerance of each.
Rescaling = Callable[[np.ndarray, csr_array], np.ndarray]


@dataclass(frozen=True)
class _Problems:
    gram: Gram
    targets: np.ndarray
    tolerance: np.ndarray
    limit: np.ndarray
    numbers: np.ndarray
    rescaling: Rescaling | None

    def at(self, part: slice) -> "_Problems":
        own = self.targets[part], self.tolerance[part], self.limit[part], self.numbers[part]
        return _Problems(self.gram.of(part), *own, self.rescaling)


def dantzig(
    gram: Gram,
    targets: np.ndarray,
    tolerance: np.ndarray | float,
    limit: np.ndarray | float = np.inf,
    rescaling: Rescaling | None = None,
) -> Solutions:
    """Solves one problem for each row b of `targets`.

    An infinite tolerance removes that constraint and holds its variable at zero. A problem is given
    up when its solution passes `limit` entries, since the cost explodes as a support nears the rank of S.

    Where `rescaling` gives a factor other than 1, the problem is solved a second time, from the basis and the
    working sets of the first. If that fails, its first solution stays.
    """
    count, variables = targets.shape
    tolerance, limit = np.broadcast_to(tolerance, targets.shape), np.broadcast_to(limit, count)
    problems = _Problems(gram, targets, tolerance, limit, np.arange(count), rescaling)
    with simplex_solver() as highs:
        return _solve_in_batches(highs, problems, _BATCH if variables < _WIDE_FROM else _WIDE_BATCH)


def _solve_in_batches(highs: highspy.Highs, problems: _Problems, size: int) -> Solutions:
    starts = range(0, max(len(problems.numbers), 1), size)
    parts = [_solve(highs, problems.at(slice(start, start + size))) for start in starts]
    if len(parts) == 1:
        return parts[0]
    return Solutions(vstack([p.rows for p in parts], format="csr"), np.concatenate([p.solved for p in parts]))


def _solve(highs: highspy.Highs, problems: _Problems) -> Solutions:
    """One infeasible block spoils the model, so the blocks are then solved one by one."""
    count, model = (
        len(problems.numbers),
        _WorkingModel(highs, problems.gram, problems.targets, problems.tolerance),
    )
    solved = _proved(model, model.grow(np.arange(count), problems.targets, None), problems.limit)
    if solved is None:
        unsolved = Solutions(csr_array(problems.targets.shape), np.zeros(count, bool))
        return unsolved if count == 1 else _solve_in_batches(highs, problems, 1)
    first = Solutions(model.solutions(solved), solved)
    if problems.rescaling is None:
        return first
    factor = np.where(solved, problems.rescaling(problems.numbers, first.rows), 1)
    if (factor == 1).all():
        return first
    model.rescale(factor)
    if (again := _proved(model, np.flatnonzero(factor != 1), problems.limit)) is None:
        return first if count == 1 else _solve_in_batches(highs, problems, 1)
    again &= factor != 1
    return Solutions(csr_array(first.rows.multiply(~again[:, None])) + model.solutions(again), solved)


def _proved(model: "_WorkingModel", unproved: np.ndarray, limit: np.ndarray) -> np.ndarray | None:
    """Solves and grows the model until these problems are optimal, or beyond their limit.

    Returns which problems stayed within it, or None if the model is infeasible.
    """
    within = np.ones(len(limit), bool)
    while len(unproved):
        if not model.optimize():
            return None
        within[unproved] = (model.support_sizes() <= limit)[unproved]
        unproved = unproved[within[unproved]]
        gram = model.gram.of(np.append(unproved, unproved))
        reached, price = np.split(gram.times(model.solutions_and_multipliers(unproved)), 2)
        unproved = model.grow(unproved, np.subtract(model.targets[unproved], reached, out=reached), price)
    return within


class _WorkingModel:
    """The block-diagonal LP on the working sets. Members are (problem, index) pairs in two rows.

    The usual form of an ℓ1 norm has two columns for each variable, its positive and its negative part.
    In a regression the sign with which a variable enters is nearly always its last, so the model starts
    with only that column, and HiGHS has half the coefficients to go through. As soon as that restriction
    matters to any variable, all get their second column. So each optimum is that of the usual form.
    """

    def __init__(self, highs: highspy.Highs, gram: Gram, targets: np.ndarray, tolerance: np.ndarray) -> None:
        highs.clearModel()
        self.highs, self.gram, self.targets, self.tolerance = highs, gram, targets, tolerance
        self.constraints = self.variables = np.zeros((2, 0), np.intp)
        # For each variable, its column with the sign in `signs`, and later its column with the other sign.
        self.columns = np.zeros((0, 1), np.intp)
        self.has_constraint = np.zeros(targets.shape, bool)
        self.has_variable = np.isinf(tolerance)
        self.sizes = np.zeros(len(targets), np.intp)
        self.signs = self.values = self.multipliers = np.zeros(0)

    def grow(self, problems: np.ndarray, shortfall: np.ndarray, price: np.ndarray | None) -> np.ndarray:
        """Adds what these problems violate most, and returns those that violated anything.

        `shortfall` is b − S v, and `price` is S times the multipliers. Each has a row for each problem.
        """
        constraints = self._worst(problems, shortfall, self.tolerance[problems], self.has_constraint)
        priced = constraints[:, :0] if price is None else self._worst(problems, price, 1.0, self.has_variable)
        if not constraints.size and not priced.size:
            return problems[:0]
        self.has_constraint[*constraints] = self.has_variable[*priced] = True
        # With a variable for each constraint, the small LP is feasible whenever the whole one is.
        partners = constraints[:, ~self.has_variable[*constraints]]
        self.has_variable[*partners] = True
        pulls = [
            values[np.searchsorted(problems, new[0]), new[1]]
            for values, new in ((price, priced), (shortfall, partners))
            if values is not None
        ]
        self._add_variables(np.hstack([priced, partners]), np.sign(np.concatenate(pulls)))
        self._add_constraints(constraints)
        added = np.bincount(np.concatenate([constraints[0], priced[0]]), minlength=len(self.sizes))
        self.sizes += added
        return np.flatnonzero(added)

    def _worst(
        self, problems: np.ndarray, values: np.ndarray, bound: np.ndarray | float, present: np.ndarray
    ) -> np.ndarray:
        """Each problem's few values that are furthest beyond their bound, and not in the model yet."""
        excess = np.abs(values)
        excess -= bound
        row, index = np.divmod(np.flatnonzero(excess > _SLACK), excess.shape[1])
        new = ~present[problems[row], index]
        row, index = row[new], index[new]
        order = np.lexsort((-excess[row, index], row))
        rank = np.arange(len(row)) - np.searchsorted(row, row)
        # Larger steps for large supports keep the number of rounds small.
        kept = order[rank < _ADDED_AT_ONCE + self.sizes[problems[row]] // _GROWTH]
        return np.array([problems[row[kept]], index[kept]])

    def optimize(self) -> bool:
        """Solves the LP on the working sets. False if it is infeasible."""
        feasible = optimize(self.highs)
        # The reduced costs of a variable's two columns add up to 2.
        if len(self.sides) == 1 and not (feasible and max(self.highs.getSolution().col_dual) <= 2 + _SLACK):
            self._add_second_columns()
            feasible = optimize(self.highs)
        if feasible:
            found = self.highs.getSolution()
            self.values = self.signs * (np.array(found.col_value)[self.columns] @ self.sides)
            self.multipliers = np.array(found.row_dual)
        return feasible

    def rescale(self, factor: np.ndarray) -> None:
        """Multiplies each problem's tolerance. The basis stays dual feasible, which is a good start."""
        self.tolerance = self.tolerance * factor[:, None]
        for row, (lower, upper) in enumerate(np.transpose(self._bounds(self.constraints)).tolist()):
            self.highs.changeRowBounds(row, lower, upper)

    @property
    def sides(self) -> np.ndarray:
        """The factor of each of a variable's columns."""
        return np.array([1.0, -1.0][: self.columns.shape[1]])

    def support_sizes(self) -> np.ndarray:
        return np.bincount(self.variables[0], np.abs(self.values) > _ZERO, len(self.sizes))

    def solutions(self, wanted: np.ndarray) -> csr_array:
        """A row for every problem, zero unless it is wanted."""
        problem, index = self.variables
        return self._rows(len(wanted), problem, index, self.values * wanted[problem])

    def solutions_and_multipliers(self, problems: np.ndarray) -> csr_array:
        """These problems' solutions and, below them, their constraints' multipliers."""
        place = np.full(len(self.sizes), -2 * len(self.sizes))
        place[problems] = np.arange(len(problems))
        row = np.concatenate([place[self.variables[0]], place[self.constraints[0]] + len(problems)])
        index = np.concatenate([self.variables[1], self.constraints[1]])
        return self._rows(
            2 * len(problems), row, index, np.append(self.values, self.multipliers) * (row >= 0)
        )

    def _rows(self, count: int, row: np.ndarray, index: np.ndarray, values: np.ndarray) -> csr_array:
        kept = np.flatnonzero(np.abs(values) > _ZERO)
        kept = kept[np.argsort(row[kept] * self.targets.shape[1] + index[kept])]
        starts = np.searchsorted(row[kept], np.arange(count + 1))
        return csr_array((values[kept], index[kept], starts), shape=(count, self.targets.shape[1]))

    def _coefficients(self, new: np.ndarray, old: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each new member, the old members of its problem: (counts, their positions, entries of S)."""
        order = np.argsort(old[0], kind="stable")
        sizes = np.bincount(old[0], minlength=len(self.targets))
        counts = sizes[new[0]]
        positions = order[_ranges((np.cumsum(sizes) - sizes)[new[0]], counts)]
        problems, indices = np.repeat(new, counts, axis=1)
        return counts, positions, self.gram.of(problems).entries(indices, old[1, positions])

    def _add_columns(self, counts: np.ndarray, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Returns the new columns' numbers."""
        first, ones = self.highs.getNumCol(), np.ones(len(counts))
        self.highs.addCols(len(counts), ones, 0 * ones, np.inf * ones, *_packed(counts, rows, values))
        return first + np.arange(len(counts))

    def _add_second_columns(self) -> None:
        first = self.columns[:, 0]
        _, starts, rows, values = self.highs.getColsEntries(len(first), first.astype(np.int32))
        second = self._add_columns(np.diff(starts, append=len(rows)), rows, -values)
        self.columns = np.column_stack([first, second])

    def _add_variables(self, new: np.ndarray, signs: np.ndarray) -> None:
        counts, positions, values = self._coefficients(new, self.constraints)
        values = values * np.repeat(signs, counts)
        columns = [self._add_columns(counts, positions, side * values) for side in self.sides]
        self.columns = np.vstack([self.columns, np.column_stack(columns)])
        self.signs = np.append(self.signs, signs)
        self.variables = np.hstack([self.variables, new])

    def _add_constraints(self, new: np.ndarray) -> None:
        counts, positions, values = self._coefficients(new, self.variables)
        entries = np.outer(values * self.signs[positions], self.sides)
        matrix = _packed(len(self.sides) * counts, self.columns[positions], entries)
        lower, upper = self._bounds(new)
        self.highs.addRows(len(lower), lower, upper, *matrix)
        self.constraints = np.hstack([self.constraints, new])

    def _bounds(self, constraints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centre, width = self.targets[*constraints], self.tolerance[*constraints]
        return centre - width, centre + width


def _ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The ranges start, …, start + count − 1, joined."""
    return np.arange(counts.sum()) + np.repeat(starts - (np.cumsum(counts) - counts), counts)


def _packed(
    counts: np.ndarray, indices: np.ndarray, values: np.ndarray
) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
    starts = (np.cumsum(counts) - counts).astype(np.int32)
    return values.size, starts, indices.ravel().astype(np.int32), values.ravel()
