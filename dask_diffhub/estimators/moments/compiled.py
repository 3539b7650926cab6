"""The sums and the formulas, compiled into one pass over a strip's pairs and draws. The module loads Numba.

Sixteen pairs get their sums together, a pair in each lane of a vector. Sixteen draws of those are then turned
around, and the formulas take one pair at a time, with a draw in each lane.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numba import njit

from dask_diffhub.estimators.moments import formulas
from dask_diffhub.estimators.moments.design import Design
from dask_diffhub.estimators.moments.formulas import Gene, Pair, Size, Sums
from dask_diffhub.inference import vectors
from dask_diffhub.inference.alignment import LANES, aligned, padded
from dask_diffhub.inference.scanning import record
from dask_diffhub.inference.subset_tables import Memory, lookups, subset_squares
from dask_diffhub.inference.subsets import Subsets
from dask_diffhub.inference.tallies import Ledger
from dask_diffhub.inference.vectors import SQUARE, load, pointer, splat, store
from dask_diffhub.solvers.compiling import compiled, inlined

_SIZE, _PAIR = len(Size._fields) * LANES, len(Pair._fields)
# Memory is asked for so many runs before it is needed.
_AHEAD = 2

for _formula in (
    *(formulas._moments, formulas._terms, formulas._entries, formulas.difference, formulas.fisher_difference),
    *(formulas.precision, formulas.partial_correlation, formulas.correlation, formulas.linear_correlation),
    formulas.influence,
):
    inlined(_formula)


class Compiled:
    """Does what `relabelled.InArrays` does."""

    def __init__(
        self, xp: Any, design: Design, others: Sequence[Subsets], *tables: Iterable[Size | Gene]
    ) -> None:
        self._kernel, self._draws = _KERNELS[design.statistic], others[0].picks.shape[1]
        self._others = tuple(map(lookups, others))
        sizes, *sides = tables
        genes = (self._in_runs(own[: design.statistic.gene_fields] for own in side) for side in sides)
        self._tables = np.array(design.relative_weights, np.float32), self._in_runs(sizes), *genes
        self._memory = Memory.of(self._others[0]), aligned(len(others), 2, padded(self._draws) * LANES)

    def _in_runs(self, groups: Iterable[Sequence[np.ndarray]]) -> np.ndarray:
        """Rows × runs × the fields of each group × 16 draws, so that a run is read from one place."""
        fields = [np.atleast_2d(field) for group in groups for field in group]
        # The spare row keeps a load of a field that was left out within the array.
        table = aligned(1 + len(fields[0]), padded(self._draws) // LANES, len(fields), LANES)[:-1]
        for number, field in enumerate(fields):
            _copy_in_runs(np.ascontiguousarray(field, np.float32), table, number)
        return table

    def __call__(
        self, terms: Sums, columns: Any, spread: Any, j: np.ndarray, k: np.ndarray
    ) -> Callable[[Ledger], None]:
        # Where each pair's genes begin in their tables.
        j, k = (genes * self._tables[-1][0].size for genes in (j, k))
        pairs = Sums(*map(np.ascontiguousarray, terms)), columns, spread, j, k
        return partial(self._kernel, (*pairs, self._others, *self._tables, *self._memory))


@compiled
def _copy_in_runs(field: np.ndarray, table: np.ndarray, number: int) -> None:
    """The last run is filled up with copies of the last draw."""
    (rows, draws), (_, runs, fields, _) = field.shape, table.shape
    for row in range(rows):
        for run in range(draws // LANES):
            at = ((row * runs + run) * fields + number) * LANES
            store(pointer(table), at, load(pointer(field), row * draws + run * LANES))
        for lane in range(LANES):
            table[row, runs - 1, number, lane] = field[row, min((runs - 1) * LANES + lane, draws - 1)]


@inlined
def _gene(table: Any, at: int) -> Gene:
    """The compiler drops the loads of the fields that a formula does not read."""
    a, b, c = load(table, at), load(table, at + LANES), load(table, at + 2 * LANES)
    return Gene(
        a, b, c, load(table, at + 3 * LANES), load(table, at + 4 * LANES), load(table, at + 5 * LANES)
    )


@inlined
def _size(table: Any, at: int) -> Size:
    a, b, c = load(table, at), load(table, at + LANES), load(table, at + 2 * LANES)
    return Size(a, b, c, load(table, at + 3 * LANES), load(table, at + 4 * LANES))


@inlined
def _pair(table: Any, at: int) -> Pair:
    a, b, c, d = splat(table[at]), splat(table[at + 1]), splat(table[at + 2]), splat(table[at + 3])
    e, f, g, h = splat(table[at + 4]), splat(table[at + 5]), splat(table[at + 6]), splat(table[at + 7])
    return Pair(a, b, c, d, e, f, g, h, splat(table[at + 8]), splat(table[at + 9]))


@inlined
def _total(row: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(row)):
        total += row[i]
    return total


@inlined
def _apart(pair: Pair) -> Pair:
    """Of two genes that are not in each other's rows. The compiler drops the terms that are then zero."""
    return Pair(splat(0), splat(0), *pair[2:])


@inlined
def _apart_and_unstandardized(pair: Pair) -> Pair:
    return Pair(splat(0), splat(0), splat(0), splat(0), *pair[4:])


@njit(inline="always")
def _statistic(
    in_group: Any, contrast: Any, pair: Pair, totals: Any, groups: int, tables: Any, places: Any
) -> Any:
    """Of one pair in 16 draws. The first group's sums are what the others leave of the pair's totals.

    `places` says where its numbers begin in the `tables`, and how far apart those of its sums and groups are.
    """
    squares, weights, sizes, left, right = tables
    (at, size_at, a_at, b_at), (step, fields) = places
    product, squared_influence = totals
    estimate = variance = splat(0)
    for g in range(1, groups):
        sums = Sums(load(squares, at + (2 * g - 2) * step), load(squares, at + (2 * g - 1) * step))
        a, b = _gene(left, a_at + g * fields), _gene(right, b_at + g * fields)
        size, weight = _size(sizes, size_at + g * _SIZE), splat(weights[g])
        own = in_group(vectors, sums, pair, size, a, b)
        estimate, variance = estimate + weight * own[0], variance + weight * weight * own[1]
        product, squared_influence = product - sums.product, squared_influence - sums.squared_influence
    a, b = _gene(left, a_at), _gene(right, b_at)
    first = in_group(vectors, Sums(product, squared_influence), pair, _size(sizes, size_at), a, b)
    return contrast(vectors, pair, first, (estimate, variance))


@njit(inline="always")
def _record(in_group: Any, contrast: Any, apart: Any, arrays: Any, ledger: Ledger) -> None:
    terms, columns, spread, j, k, others, weights, sizes, left, right, memory, squares = arrays
    # The length of a tuple is known to the compiler, which then unrolls the loop over the groups.
    groups, step = len(others) + 1, squares.shape[2]
    fields, totals = left.shape[2] // groups * LANES, np.empty((LANES, 2), np.float32)
    tables = pointer(squares), pointer(weights), pointer(sizes), pointer(left), pointer(right)
    for top in range(0, len(j), LANES):
        pairs = min(LANES, len(j) - top)
        for term in range(2):
            for g in range(groups - 1):
                subset_squares(terms[term][top : top + pairs], others[g], memory, squares[g, term])
            for i in range(pairs):
                totals[i, term] = _total(terms[term][top + i])
        for run in range(step // SQUARE):
            genes_at, size_at = run * groups * fields, run * groups * _SIZE
            # Sixteen pairs of a whole tile share their second gene, which is not in the cache yet.
            for field in range(0, groups * fields, LANES):
                vectors.prefetch(pointer(right), k[top] + genes_at + _AHEAD * groups * fields + field)
            for i in range(pairs):
                sums, at = (splat(totals[i, 0]), splat(totals[i, 1])), run * SQUARE + i * LANES
                places = (at, size_at, j[top + i] + genes_at, k[top + i] + genes_at), (step, fields)
                pair = _pair(pointer(columns), (top + i) * _PAIR)
                if columns[top + i, 0] == 0 and columns[top + i, 1] == 0:
                    value = _statistic(in_group, contrast, apart(pair), sums, groups, tables, places)
                else:
                    value = _statistic(in_group, contrast, pair, sums, groups, tables, places)
                # The statistic takes the place of the first of its sums.
                store(pointer(squares), at, value)
        record(ledger, top, squares[0, 0], spread)


@compiled
def _precision(arrays: Any, ledger: Ledger) -> None:
    _record(formulas.precision, formulas.difference, _apart_and_unstandardized, arrays, ledger)


@compiled
def _partial_correlation(arrays: Any, ledger: Ledger) -> None:
    _record(formulas.partial_correlation, formulas.difference, _apart, arrays, ledger)


@compiled
def _correlation(arrays: Any, ledger: Ledger) -> None:
    _record(formulas.correlation, formulas.fisher_difference, _apart, arrays, ledger)


@compiled
def _linear_correlation(arrays: Any, ledger: Ledger) -> None:
    _record(formulas.linear_correlation, formulas.difference, _apart, arrays, ledger)


_KERNELS = {
    formulas.LINEAR_CORRELATION: _linear_correlation,
    formulas.PRECISION: _precision,
    formulas.PARTIAL_CORRELATION: _partial_correlation,
    formulas.CORRELATION: _correlation,
}


@compiled
def products(left: np.ndarray, right: np.ndarray, j: np.ndarray, k: np.ndarray) -> np.ndarray:
    """Pairs × samples, from both sides' genes × samples."""
    out = np.empty((len(j), left.shape[1]), np.float32)
    for i in range(len(j)):
        u, w, row = left[j[i]], right[k[i]], out[i]
        for sample in range(len(row)):
            row[sample] = u[sample] * w[sample]
    return out


@compiled
def influences(
    left: np.ndarray,
    right: np.ndarray,
    j: np.ndarray,
    k: np.ndarray,
    columns: np.ndarray,
    sizes: np.ndarray,
    factors: np.ndarray,
) -> np.ndarray:
    """Likewise. `columns` has the fields of `Pair`, and `factors` a column for each of the `sizes`."""
    out = np.empty((len(j), left.shape[1]), np.float32)
    for i in range(len(j)):
        own, start = columns[i], 0
        pair = Pair(own[0], own[1], own[2], own[3], own[4], own[5], own[6], own[7], own[8], own[9])
        for group in range(factors.shape[1]):
            u, w, row, factor = left[j[i], start:], right[k[i], start:], out[i, start:], factors[i, group]
            for sample in range(sizes[group]):
                row[sample] = formulas.influence(u[sample], w[sample], pair) * factor
            start += sizes[group]
    return out
