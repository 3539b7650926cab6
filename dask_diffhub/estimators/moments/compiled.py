"""The sums and the formulas, compiled into one pass over a strip's pairs and draws. The module loads Numba.

Sixteen pairs get their sums together, a pair in each lane of a vector. Sixteen draws of those are then turned
around, and the formulas take one pair at a time, with a draw in each lane.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numba import njit

from dask_diffhub.estimators.moments import formulas
from dask_diffhub.estimators.moments.design import Design
from dask_diffhub.estimators.moments.formulas import Gene, Pair, Size, Sums
from dask_diffhub.inference import vectors
from dask_diffhub.inference.subset_tables import SCRATCH, SQUARE, lookups, picked, runs, tabulate
from dask_diffhub.inference.subsets import Subsets
from dask_diffhub.inference.vectors import LANES, absolute, aligned, load, pointer, splat, store, transpose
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
        self._out, sums = aligned(0, self._draws), aligned(len(others), 2, self._others[0].size)
        self._memory = aligned(SCRATCH), sums, aligned(1 + len(others), 2, SQUARE)

    def _in_runs(self, groups: Iterable[Sequence[np.ndarray]]) -> np.ndarray:
        """Rows × runs × the fields of each group × 16 draws, so that a run is read from one place."""
        fields = [np.atleast_2d(field) for group in groups for field in group]
        shape, whole = (len(fields[0]), len(runs(self._draws)), len(fields), LANES), self._draws // LANES
        # The spare row keeps a load of a field that was left out within the array.
        table = aligned(1 + shape[0], *shape[1:])[:-1]
        for number, field in enumerate(fields):
            table[:, :whole, number] = field[:, : whole * LANES].reshape(len(field), whole, LANES)
            table[:, -1, number] = field[:, -LANES:]
        return table

    def __call__(self, terms: Sums, columns: Any, spread: Any, j: np.ndarray, k: np.ndarray) -> Any:
        """The next call overwrites the array, since a new one would cost its page faults each time."""
        if len(self._out) < len(j):
            self._out = aligned(len(j), self._draws)
        out, terms = self._out[: len(j)], Sums(*map(np.ascontiguousarray, terms))
        # Where each pair's genes begin in their tables.
        j, k = (genes * self._tables[-1][0].size for genes in (j, k))
        self._kernel((out, terms, columns, spread, j, k, self._others, *self._tables, *self._memory))
        return out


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


@njit(inline="always")
def _fill(in_group: Any, contrast: Any, arrays: Any) -> None:
    out, terms, columns, spread, j, k, others, weights, sizes, left, right, scratch, sums, squares = arrays
    # The length of a tuple is known to the compiler, which then unrolls the loops over the groups.
    groups, draws, count = len(others) + 1, out.shape[1], sizes.shape[1]
    per_gene = left.shape[2] // groups * LANES
    picks, parts = pointer(others[0].picks), others[0].picks.shape[1]
    # For each group, two squares of pairs × draws: first its sums, and then its estimates and variances.
    cells, totals = pointer(squares), np.empty((LANES, 2), np.float32)
    for top in range(0, len(out), LANES):
        pairs = min(LANES, len(out) - top)
        for term in range(2):
            for g in range(1, groups):
                tabulate(terms[term][top : top + pairs], others[g - 1], scratch, sums[g - 1, term])
            for i in range(pairs):
                totals[i, term] = _total(terms[term][top + i])
        for run in range(count):
            # Sixteen pairs of a whole tile share their second gene, which is not in the cache yet. Nor is the
            # output, and the CPU foresees neither.
            for at in range(
                (run + _AHEAD) * groups * per_gene, (run + _AHEAD + 1) * groups * per_gene, LANES
            ):
                vectors.prefetch(pointer(right), k[top] + at)
            for i in range(pairs):
                vectors.prefetch(pointer(out), (top + i) * draws + (run + _AHEAD) * LANES)
            for table in range(2 * len(others)):
                picked(pointer(sums), table * sums.shape[2], picks, parts, run, pointer(scratch))
                transpose(pointer(scratch), 0, cells, (2 + table) * SQUARE, LANES)
            # Several short loops keep the CPU busier than one long one.
            for i in range(pairs):
                for term in range(2):
                    rest = splat(totals[i, term])
                    for g in range(1, groups):
                        rest = rest - load(cells, (2 * g + term) * SQUARE + i * LANES)
                    store(cells, term * SQUARE + i * LANES, rest)
            for g in range(groups):
                size, field = _size(pointer(sizes), (run * groups + g) * _SIZE), (run * groups + g) * per_gene
                for i in range(pairs):
                    a = _gene(pointer(left), j[top + i] + field)
                    b = _gene(pointer(right), k[top + i] + field)
                    at, pair = 2 * g * SQUARE + i * LANES, _pair(pointer(columns), (top + i) * _PAIR)
                    found = in_group(
                        vectors, Sums(load(cells, at), load(cells, at + SQUARE)), pair, size, a, b
                    )
                    store(cells, at, found[0])
                    store(cells, at + SQUARE, found[1])
            for i in range(pairs):
                first = load(cells, i * LANES), load(cells, SQUARE + i * LANES)
                estimate = variance = splat(0)
                for g in range(1, groups):
                    at, weight = 2 * g * SQUARE + i * LANES, splat(weights[g])
                    estimate = estimate + weight * load(cells, at)
                    variance = variance + weight * weight * load(cells, at + SQUARE)
                pair = _pair(pointer(columns), (top + i) * _PAIR)
                value = absolute(contrast(vectors, pair, first, (estimate, variance)))
                at = (top + i) * draws + min(run * LANES, draws - LANES)
                store(pointer(out), at, value * splat(spread[top + i, 0]))


@compiled
def _precision(arrays: Any) -> None:
    _fill(formulas.precision, formulas.difference, arrays)


@compiled
def _partial_correlation(arrays: Any) -> None:
    _fill(formulas.partial_correlation, formulas.difference, arrays)


@compiled
def _correlation(arrays: Any) -> None:
    _fill(formulas.correlation, formulas.fisher_difference, arrays)


@compiled
def _linear_correlation(arrays: Any) -> None:
    _fill(formulas.linear_correlation, formulas.difference, arrays)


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
