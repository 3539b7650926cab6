"""The formulas, compiled into one pass over a strip's pairs and draws. The module loads Numba."""

from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable

from dask_diffhub.estimators.moments import formulas
from dask_diffhub.estimators.moments.formulas import Gene, Pair, Size, Sums
from dask_diffhub.solvers.compiling import compiled

# Draws are taken in runs of a fixed length, since a loop is vectorized only if its strides are known.
_RUN = 128
# Without checks for division by zero or for NaN, which would keep the loops from being vectorized too.
_OPTIONS = {"error_model": "numpy", "fastmath": {"nnan", "ninf", "nsz", "contract", "arcp"}}

for _formula in (
    *(formulas._moments, formulas._terms, formulas._entries, formulas.difference, formulas.fisher_difference),
    *(formulas.precision, formulas.partial_correlation, formulas.correlation, formulas.linear_correlation),
):
    register_jitable(forceinline=True, **_OPTIONS)(_formula)


def in_runs(tables: np.ndarray) -> np.ndarray:
    """From groups × fields × rows × draws to runs × rows × (groups × fields × the draws of a run)."""
    padded = np.pad(tables, [(0, 0)] * 3 + [(0, -tables.shape[-1] % _RUN)])
    runs = padded.reshape(*tables.shape[:-1], -1, _RUN).transpose(3, 2, 0, 1, 4)
    return np.ascontiguousarray(runs).reshape(*runs.shape[:2], -1)


@register_jitable(forceinline=True)
def _at(field: int, draw: int) -> np.uintp:
    """Unsigned, so that Numba adds no test for an index that counts from the end."""
    return np.uintp(field * _RUN + draw)


@register_jitable(forceinline=True)
def _gene(table: np.ndarray, group: int, draw: int) -> Gene:
    at = group * 6
    return Gene(
        table[_at(at, draw)],
        table[_at(at + 1, draw)],
        table[_at(at + 2, draw)],
        table[_at(at + 3, draw)],
        table[_at(at + 4, draw)],
        table[_at(at + 5, draw)],
    )


@register_jitable(forceinline=True)
def _size(table: np.ndarray, group: int, draw: int) -> Size:
    at = group * 5
    return Size(
        table[_at(at, draw)],
        table[_at(at + 1, draw)],
        table[_at(at + 2, draw)],
        table[_at(at + 3, draw)],
        table[_at(at + 4, draw)],
    )


@njit(inline="always")
def _fill(in_group: Any, contrast: Any, arrays: Any) -> None:
    out, products, squares, totals, pairs, weights, sizes, left, right, j, k = arrays
    draws = out.shape[1]
    # For each draw of a run: what is left for the first group, the other groups' weighted estimate and
    # variance, and the first group's own. Several short loops keep the CPU busier than one long one.
    room = np.zeros(6 * _RUN, np.float32)
    for run in range(len(sizes)):
        start, size = run * _RUN, sizes[run, 0]
        for i in range(len(out)):
            own, a, b, row = pairs[i], left[run, j[i]], right[run, k[i]], out[i, start:]
            pair = Pair(own[0], own[1], own[2], own[3], own[4], own[5], own[6], own[7], own[8], own[9])
            count, all_products, all_squares = min(_RUN, len(row)), totals[i, 0], totals[i, 1]
            for draw in range(_RUN):
                room[_at(0, draw)], room[_at(1, draw)] = all_products, all_squares
                room[_at(2, draw)] = room[_at(3, draw)] = 0
            for g in range(1, len(weights)):
                at, weight = (g - 1) * draws + start, weights[g]
                product, square = products[i, at:], squares[i, at:]
                for draw in range(count):
                    sums, of_group = Sums(product[draw], square[draw]), _size(size, g, draw)
                    found = in_group(np, sums, pair, of_group, _gene(a, g, draw), _gene(b, g, draw))
                    room[_at(0, draw)] -= sums.product
                    room[_at(1, draw)] -= sums.squared_influence
                    room[_at(2, draw)] += weight * found[0]
                    room[_at(3, draw)] += weight * weight * found[1]
            for draw in range(count):
                rest = Sums(room[_at(0, draw)], room[_at(1, draw)])
                found = in_group(np, rest, pair, _size(size, 0, draw), _gene(a, 0, draw), _gene(b, 0, draw))
                room[_at(4, draw)], room[_at(5, draw)] = found
            for draw in range(count):
                first, others = (
                    (room[_at(4, draw)], room[_at(5, draw)]),
                    (room[_at(2, draw)], room[_at(3, draw)]),
                )
                row[draw] = abs(contrast(np, pair, first, others))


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


KERNELS = {
    formulas.LINEAR_CORRELATION: _linear_correlation,
    formulas.PRECISION: _precision,
    formulas.PARTIAL_CORRELATION: _partial_correlation,
    formulas.CORRELATION: _correlation,
}
