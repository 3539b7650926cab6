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
_OPTIONS = {"error_model": "numpy", "fastmath": {"nnan", "ninf", "nsz", "contract"}}

for _formula in (
    *(formulas._terms, formulas._entries, formulas.difference, formulas.fisher_difference),
    *(formulas.precision, formulas.partial_correlation, formulas.correlation),
):
    register_jitable(forceinline=True, **_OPTIONS)(_formula)


def in_runs(tables: np.ndarray) -> np.ndarray:
    """From groups × fields × rows × draws to runs × rows × (groups × fields × the draws of a run)."""
    padded = np.pad(tables, [(0, 0)] * 3 + [(0, -tables.shape[-1] % _RUN)])
    runs = padded.reshape(*tables.shape[:-1], -1, _RUN).transpose(3, 2, 0, 1, 4)
    return np.ascontiguousarray(runs).reshape(*runs.shape[:2], -1)


@register_jitable(forceinline=True)
def _gene(table: np.ndarray, group: int, draw: int) -> Gene:
    at, run = np.uintp(group * 6 * _RUN + draw), np.uintp(_RUN)
    third = at + run + run + run
    return Gene(
        table[at],
        table[at + run],
        table[at + run + run],
        table[third],
        table[third + run],
        table[third + run + run],
    )


@register_jitable(forceinline=True)
def _size(table: np.ndarray, group: int, draw: int) -> Size:
    at, run = np.uintp(group * 5 * _RUN + draw), np.uintp(_RUN)
    third = at + run + run + run
    return Size(table[at], table[at + run], table[at + run + run], table[third], table[third + run])


@njit(inline="always")
def _fill(in_group: Any, contrast: Any, arrays: Any) -> None:
    out, products, squares, totals, pairs, sizes, left, right, j, k = arrays
    for run in range(len(sizes)):
        start, size = run * _RUN, sizes[run, 0]
        for i in range(len(out)):
            own, a, b = pairs[i], left[run, j[i]], right[run, k[i]]
            pair = Pair(own[0], own[1], own[2], own[3], own[4], own[5], own[6], own[7], own[8])
            product, square, row = products[i, start:], squares[i, start:], out[i, start:]
            all_products, all_squares = totals[i, 0], totals[i, 1]
            for draw in range(min(_RUN, len(row))):
                rest = Sums(all_products - product[draw], all_squares - square[draw])
                first = in_group(np, rest, pair, _size(size, 0, draw), _gene(a, 0, draw), _gene(b, 0, draw))
                sums = Sums(product[draw], square[draw])
                second = in_group(np, sums, pair, _size(size, 1, draw), _gene(a, 1, draw), _gene(b, 1, draw))
                row[draw] = abs(contrast(np, pair, first, second))


@compiled
def _precision(arrays: Any) -> None:
    _fill(formulas.precision, formulas.difference, arrays)


@compiled
def _partial_correlation(arrays: Any) -> None:
    _fill(formulas.partial_correlation, formulas.difference, arrays)


@compiled
def _correlation(arrays: Any) -> None:
    _fill(formulas.correlation, formulas.fisher_difference, arrays)


KERNELS = {
    formulas.PRECISION: _precision,
    formulas.PARTIAL_CORRELATION: _partial_correlation,
    formulas.CORRELATION: _correlation,
}
