"""A strip's statistics under relabellings, in any array library."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from dask_diffhub.estimators.moments.design import Design, others_weighted
from dask_diffhub.estimators.moments.formulas import Gene, Pair, Size, Sums
from dask_diffhub.inference.devices import concatenated
from dask_diffhub.inference.subsets import Subsets

# NumPy goes through the formulas in pieces of this many numbers, which stay in the cache.
_AT_ONCE = 2**15


def fields(kind: Any, columns: Any) -> Any:
    return kind(*(columns[:, i : i + 1] for i in range(len(kind._fields))))


class InArrays:
    def __init__(
        self, xp: Any, design: Design, others: Sequence[Subsets], *tables: Iterable[Size | Gene]
    ) -> None:
        """`others` are all groups but the first. `tables` has the groups' sizes and both sides' genes."""
        self._xp, self._statistic, self._weights = xp, design.statistic, design.relative_weights
        self._summing, self._draws = (
            [own.summing(xp, compiled=False) for own in others],
            others[0].picks.shape[1],
        )
        self._sizes, *self._genes = ([xp.asarray(np.array(group)) for group in table] for table in tables)

    def __call__(self, terms: Sums, columns: Any, spread: Any, j: np.ndarray, k: np.ndarray) -> Any:
        """From each unit's terms, as pairs × units, to pairs × draws. `spread` multiplies each pair's."""
        xp, pieces = self._xp, []
        others = [Sums(*map(sums, terms)) for sums in self._summing]
        totals = [xp.sum(term, axis=1, keepdims=True) for term in terms]
        step = max(1, _AT_ONCE // self._draws) if xp is np else len(j)
        for start in range(0, len(j), step):
            at = slice(start, min(start + step, len(j)))
            pair, rest = fields(Pair, columns[at, :]), Sums(*(total[at, :] for total in totals))
            groups = [Sums(*(sums[at, :] for sums in group)) for group in others]
            for group in groups:
                rest = Sums(*(total - sums for total, sums in zip(rest, group, strict=True)))
            ends = xp.asarray(j[at]), xp.asarray(k[at])
            found = [self._in_group(g, sums, pair, ends) for g, sums in enumerate((rest, *groups))]
            statistic = self._statistic.contrast(xp, pair, found[0], others_weighted(self._weights, found))
            pieces.append(abs(statistic) * spread[at][:, None])
        return concatenated(xp, pieces, axis=0)

    def _in_group(self, group: int, sums: Sums, pair: Pair, ends: Sequence[Any]) -> Any:
        def unstacked(kind: Any, table: Any) -> Any:
            return kind(*(table[field, ...] for field in range(len(kind._fields))))

        sides = zip(self._genes, ends, strict=True)
        genes = (unstacked(Gene, self._xp.take(side[group], own, axis=1)) for side, own in sides)
        return self._statistic.in_group(self._xp, sums, pair, unstacked(Size, self._sizes[group]), *genes)
