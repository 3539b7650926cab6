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
    *(formulas.precision, formulas.partial_correlation, formulas.correlation, formulas.linear_correlation),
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
    out, products, squares, totals, pairs, weights, sizes, left, right, j, k = arrays
    last, draws = len(weights) - 1, out.shape[1]
    weight = weights[last]
    # What the groups between the first and the last add up to. With two groups it stays 0.
    between = np.zeros(4 * _RUN, np.float32)
    for run in range(len(sizes)):
        start, size = run * _RUN, sizes[run, 0]
        for i in range(len(out)):
            own, a, b, row = pairs[i], left[run, j[i]], right[run, k[i]], out[i, start:]
            pair = Pair(own[0], own[1], own[2], own[3], own[4], own[5], own[6], own[7], own[8])
            if last > 1:
                between[:] = 0
            for g in range(1, last):
                at, factor = (g - 1) * draws + start, weights[g]
                product, square = products[i, at:], squares[i, at:]
                for draw in range(min(_RUN, len(row))):
                    sums = Sums(product[draw], square[draw])
                    found = in_group(
                        np, sums, pair, _size(size, g, draw), _gene(a, g, draw), _gene(b, g, draw)
                    )
                    between[np.uintp(draw)] += sums.product
                    between[np.uintp(_RUN + draw)] += sums.squared_influence
                    between[np.uintp(2 * _RUN + draw)] += factor * found[0]
                    between[np.uintp(3 * _RUN + draw)] += factor * factor * found[1]
            at = (last - 1) * draws + start
            product, square = products[i, at:], squares[i, at:]
            all_products, all_squares = totals[i, 0], totals[i, 1]
            for draw in range(min(_RUN, len(row))):
                rest = Sums(
                    all_products - product[draw] - between[np.uintp(draw)],
                    all_squares - square[draw] - between[np.uintp(_RUN + draw)],
                )
                first = in_group(np, rest, pair, _size(size, 0, draw), _gene(a, 0, draw), _gene(b, 0, draw))
                sums, of_last = Sums(product[draw], square[draw]), _size(size, last, draw)
                found = in_group(np, sums, pair, of_last, _gene(a, last, draw), _gene(b, last, draw))
                estimate = weight * found[0] + between[np.uintp(2 * _RUN + draw)]
                variance = weight * weight * found[1] + between[np.uintp(3 * _RUN + draw)]
                row[draw] = abs(contrast(np, pair, first, (estimate, variance)))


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
