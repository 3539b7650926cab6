"""A strip's statistics under relabellings, from the sums over each draw's groups.

The sums are pairs × (the draws of the second group, then of the third, and so on), and the first group has
what they leave of the totals. The tables of the sizes and of both sides' genes are groups × fields × rows ×
draws.
"""

from typing import Any

import numpy as np

from dask_diffhub.estimators.moments.design import Design, others_weighted
from dask_diffhub.estimators.moments.formulas import Gene, Pair, Size, Sums
from dask_diffhub.inference.devices import concatenated

# NumPy goes through the formulas in pieces of this many numbers, which stay in the cache.
_AT_ONCE = 2**15


def fields(kind: Any, columns: Any) -> Any:
    return kind(*(columns[:, i : i + 1] for i in range(len(kind._fields))))


class InArrays:
    """In any array library."""

    def __init__(self, xp: Any, design: Design, *tables: np.ndarray) -> None:
        self._xp, self._statistic, self._weights = xp, design.statistic, design.relative_weights
        self._sizes, *self._genes = map(xp.asarray, tables)

    def __call__(self, others: Sums, totals: Any, columns: Any, j: np.ndarray, k: np.ndarray) -> Any:
        xp, draws, pieces = self._xp, self._sizes.shape[-1], []
        step = max(1, _AT_ONCE // draws) if xp is np else len(j)
        for start in range(0, len(j), step):
            at = slice(start, min(start + step, len(j)))
            pair, rest, groups = fields(Pair, columns[at, :]), fields(Sums, totals[at, :]), []
            for first in range(0, others.product.shape[1], draws):
                groups.append(Sums(*(sums[at, first : first + draws] for sums in others)))
                rest = Sums(*(total - sums for total, sums in zip(rest, groups[-1], strict=True)))
            genes = [
                xp.take(table, xp.asarray(ends[at]), axis=2)
                for table, ends in zip(self._genes, (j, k), strict=True)
            ]
            found = [self._in_group(g, sums, pair, genes) for g, sums in enumerate((rest, *groups))]
            pieces.append(
                abs(self._statistic.contrast(xp, pair, found[0], others_weighted(self._weights, found)))
            )
        return concatenated(xp, pieces, axis=0)

    def _in_group(self, group: int, sums: Sums, pair: Pair, genes: list[Any]) -> Any:
        def row(kind: Any, table: Any) -> Any:
            return kind(*(table[group, field, ...] for field in range(len(kind._fields))))

        ends = (row(Gene, table) for table in genes)
        return self._statistic.in_group(self._xp, sums, pair, row(Size, self._sizes), *ends)


class Compiled:
    """The same in one compiled pass."""

    def __init__(self, xp: Any, design: Design, *tables: np.ndarray) -> None:
        from dask_diffhub.estimators.moments import compiled

        self._kernel, self._draws = compiled.KERNELS[design.statistic], tables[0].shape[-1]
        self._tables = np.array(design.relative_weights, np.float32), *map(compiled.in_runs, tables)

    def __call__(self, others: Sums, totals: Any, columns: Any, j: np.ndarray, k: np.ndarray) -> Any:
        out = np.empty((len(j), self._draws), np.float32)
        self._kernel((out, *others, totals, columns, *self._tables, j, k))
        return out
