"""One tile's draws from the null distribution, reduced strip by strip to what the tests need.

Only large values matter to maxima, ranks and step-down p-values, so those come from the entries
above a floor. Values below it are read as the floor, which can only make a test more careful.
"""

from dataclasses import replace
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array

from dask_diffhub.inference import rankings, weights
from dask_diffhub.inference.alignment import aligned_rows
from dask_diffhub.inference.devices import (
    counts_of,
    keep_freed_memory,
    raised_to,
    strip_pairs,
    summing_matrix,
    to_host,
)
from dask_diffhub.inference.nulls import NullDistribution
from dask_diffhub.inference.summaries import (
    BIN_WIDTH,
    BINS,
    GeneDraws,
    Maxima,
    PairSummary,
    SetDraws,
    TileSummary,
)
from dask_diffhub.inference.tiles import Observed, Strip, Tile, TileEstimates

# A pair's excess is (|z| − 1)₊. Summed over a gene's pairs it sees many small changes, with more
# power for hubs than the sum of z², and with less weight on one wild pair.
EXCESS_OVER = 1.0
# The floor lets this many of the best-connected gene's pairs through in a typical draw.
_ABOVE_FLOOR = 5
# Values under the floor are so common that this many draws are enough to count them.
_DRAWS_UNDER_FLOOR = 100


def with_draws(
    pairs: PairSummary,
    tile: Tile,
    estimates: TileEstimates,
    observed: Observed,
    null: NullDistribution,
    largest_degree: int,
    sets: csr_array | None,
) -> TileSummary:
    """Completes the summary of a tile's pairs. `sets` is genes × gene sets."""
    source = null.of_tile(tile, estimates, observed, _ABOVE_FLOOR / largest_degree)
    strength = observed.strength.astype(np.float32)
    set_sums = None if sets is None else _SetSums(tile, sets, strength, null.draws)
    counts = None if estimates.relabelling is None else _Counts(tile, observed, source.floor, null.draws)
    kinds: list[_Draws] = []
    keep_freed_memory()
    for strip in tile.strips(strip_pairs(tile.xp, null.samples, null.draws, tile.compiled)):
        values = source.strips(strip)
        kinds = kinds or [_Draws(tile, source.floor, null.draws) for _ in values]
        if set_sums is not None:
            set_sums.add(strip.pairs, values[0])
        if counts is not None:
            counts.add(strip.pairs, values[0])
        for kind in kinds:
            # Nothing else refers to these values, so the next strip takes the same memory, in the cache.
            kind.add(strip, values.pop(0))
    pair, draw, value = kinds[0].large
    weak, under = np.full(null.draws, source.floor, np.float32), strength[pair] <= source.floor
    np.maximum.at(weak, draw[under], value[under])
    pairs = replace(
        pairs,
        maxima=Maxima.of(weak, draw, strength[pair], value),
        sets=None if set_sums is None else set_sums.summary(),
        null_counts=None if counts is None else counts.with_large(pair, value),
    )
    return TileSummary(pairs, *(_gene_draws(tile, side, strength, kinds) for side in (0, 1)))


def excess(values: np.ndarray) -> np.ndarray:
    return np.maximum(values - EXCESS_OVER, 0)


class _Draws:
    """One kind of draws: the entries above the floor, and the excess summed for each gene."""

    def __init__(self, tile: Tile, floor: float, count: int) -> None:
        self._xp, self._compiled, self.floor, self.count = tile.xp, tile.compiled, floor, count
        self._ends = np.stack([tile.offsets[0], tile.offsets[1] + len(tile.rows)], 1)
        self._sums = aligned_rows(len(tile.rows) + len(tile.columns), count)
        self._sums[:] = 0
        # For the tile's rows and for its columns.
        self.sums = np.split(self._sums, [len(tile.rows)])
        self._positions: list[np.ndarray] = []
        self._values: list[np.ndarray] = []

    def add(self, strip: Strip, null: Any) -> None:
        """May overwrite `null`."""
        xp = self._xp
        if self._compiled:
            from dask_diffhub.inference.scanning import scan

            large, values = scan(null, self._ends[strip.pairs], self.floor, EXCESS_OVER, self._sums)
        else:
            flat = xp.reshape(null, (-1,))
            large = xp.nonzero(flat > self.floor)[0]
            values = xp.take(flat, large)
        self._positions.append(to_host(large) + strip.pairs.start * self.count)
        self._values.append(to_host(values))
        if self._compiled:
            return
        raised = raised_to(xp, null, EXCESS_OVER)
        if strip.rectangle is None:
            self._add_scattered(self._ends[strip.pairs], raised)
        else:
            self._add_rectangle(*strip.rectangle, raised)

    @cached_property
    def large(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The pair, the draw and the value of each entry above the floor, once all strips are added."""
        pair, draw = np.divmod(np.concatenate(self._positions), self.count)
        return pair, draw, np.concatenate(self._values)

    def _add_rectangle(self, rows: slice, columns: slice, raised: Any) -> None:
        """Sums by products with ones, which the BLAS does faster than NumPy sums."""
        xp, height, width = self._xp, rows.stop - rows.start, columns.stop - columns.start
        by_row = xp.ones(width, dtype=xp.float32) @ xp.reshape(raised, (width, -1))
        by_column = xp.ones(height, dtype=xp.float32) @ xp.reshape(raised, (width, height, -1))
        self.sums[0][rows] += to_host(by_row).reshape(height, -1) - EXCESS_OVER * width
        self.sums[1][columns] += to_host(by_column) - EXCESS_OVER * height

    def _add_scattered(self, ends: np.ndarray, raised: Any) -> None:
        genes, places, sizes = np.unique(ends.ravel(), return_inverse=True, return_counts=True)
        incidence = csc_array((np.ones(ends.size, np.float32), places, np.arange(0, ends.size + 1, 2)))
        sums = to_host(summing_matrix(self._xp, incidence) @ raised)
        self._sums[genes] += sums - np.float32(EXCESS_OVER * sizes[:, None])


def _gene_draws(tile: Tile, side: int, strength: np.ndarray, kinds: list[_Draws]) -> GeneDraws:
    gene, width = tile.offsets[side], sum(kind.count for kind in kinds)
    observed = np.bincount(gene, excess(strength), len(kinds[0].sums[side])).astype(np.float32)
    largest = []
    for number, kind in enumerate(kinds):
        pair, draw, value = kind.large
        largest.append(rankings.pack(gene[pair] * width + number * kind.count + draw, value))
    sums = np.column_stack([observed, *(kind.sums[side] for kind in kinds)])
    return GeneDraws(kinds[0].floor, sums, np.concatenate(largest))


class _Counts:
    """The histogram, in an average draw, of what the q-values rank pairs by."""

    def __init__(self, tile: Tile, observed: Observed, floor: float, draws: int) -> None:
        self._tile, self._floor = tile, floor
        self._draws, self._counted = draws, min(draws, _DRAWS_UNDER_FLOOR)
        self._counts = np.zeros(BINS, np.int64)
        # Each pair's inverse spread and its bonus.
        self._weighing = np.zeros((len(observed.spread), 2), np.float32)
        np.divide(1, observed.spread, out=self._weighing[:, 0], where=observed.spread > 0)
        self._weighing[:, 1] = 0 if observed.share is None else weights.bonus(observed.share)

    def add(self, pairs: slice, null: Any) -> None:
        """Counts the first draws. Values above the floor go into the lowest bin, which no q-value reads."""
        if self._tile.compiled:
            from dask_diffhub.inference.scanning import count

            count(null, self._counted, self._floor, self._weighing[pairs], self._counts)
            return
        xp, first = self._tile.xp, null[:, : self._counted]
        weighing, weak = xp.asarray(self._weighing[pairs]), xp.where(first <= self._floor, first, 0 * first)
        self._counts += _histogram(xp, weights.priority(xp, weak * weighing[:, :1], weighing[:, 1:]))

    def with_large(self, pair: np.ndarray, above_floor: np.ndarray) -> np.ndarray:
        inverse_spread, bonus = self._weighing[pair].T
        large = _histogram(np, weights.priority(np, above_floor * inverse_spread, bonus))
        return self._counts / self._counted + large / self._draws


def _histogram(xp: ModuleType, values: Any) -> np.ndarray:
    return counts_of(xp, xp.clip(values / BIN_WIDTH, 0.0, BINS - 1.0), BINS)


class _SetSums:
    """The maximum and the summed excess within each gene set that has pairs in the tile."""

    def __init__(self, tile: Tile, sets: csr_array, strength: np.ndarray, draws: int) -> None:
        j, k = tile.pairs
        self._xp, self._compiled = tile.xp, tile.compiled
        pair, of_set = sets[j].multiply(sets[k]).nonzero()
        self._sets, of_set = np.unique(of_set, return_inverse=True)
        self._members = csr_array((np.ones(len(pair), bool), (pair, of_set)), (len(j), len(self._sets)))
        self._maximum, self._excess = np.zeros((2, len(self._sets), 1 + draws), np.float32)
        np.maximum.at(self._maximum[:, 0], of_set, strength[pair])
        np.add.at(self._excess[:, 0], of_set, excess(strength[pair]))

    def add(self, strip: slice, null: Any) -> None:
        starts = self._members.indptr[strip.start : strip.stop + 1]
        if starts[0] == starts[-1]:
            return
        if self._compiled:
            from dask_diffhub.inference.scanning import add_to_sets

            add_to_sets(null, starts, self._members.indices, EXCESS_OVER, self._maximum, self._excess)
            return
        xp, members = self._xp, self._members[strip].tocsc()
        for number in np.flatnonzero(np.diff(members.indptr)):
            pairs = members.indices[members.indptr[number] : members.indptr[number + 1]]
            values = xp.take(null, xp.asarray(pairs), axis=0)
            self._maximum[number, 1:] = np.maximum(self._maximum[number, 1:], to_host(xp.max(values, axis=0)))
            raised = raised_to(xp, values, EXCESS_OVER)
            self._excess[number, 1:] += to_host(xp.sum(raised, axis=0)) - EXCESS_OVER * len(pairs)

    def summary(self) -> SetDraws:
        pairs = np.bincount(self._members.indices, minlength=len(self._sets))
        return SetDraws(self._sets, pairs, self._maximum, self._excess)
