"""What is kept of a tile's draws as they go by, strip after strip."""

from functools import cached_property
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array

from dask_diffhub.inference import weights
from dask_diffhub.inference.alignment import aligned, padded
from dask_diffhub.inference.devices import counts_of, raised_to, squared_norms, summing_matrix, to_host
from dask_diffhub.inference.summaries import BIN_WIDTH, BINS, SetDraws
from dask_diffhub.inference.tiles import Observed, Strip, StripDraws, Tile

# A pair's excess is (|z| − 1)₊. Summed over a gene's pairs it sees many small changes, with more
# power for hubs than the sum of z², and with less weight on one wild pair.
EXCESS_OVER = 1.0
# Values under the floor are so common that this many draws are enough to count them.
_DRAWS_UNDER_FLOOR = 100


def excess(values: np.ndarray) -> np.ndarray:
    return np.maximum(values - EXCESS_OVER, 0)


class CountsLedger(NamedTuple):
    # So many of the draws are counted, which may be none.
    draws: int
    weighing: np.ndarray
    counts: np.ndarray


class SetsLedger(NamedTuple):
    # A pair is in the `sets` between two `starts`.
    starts: np.ndarray
    sets: np.ndarray
    maximum: np.ndarray
    excess: np.ndarray


# These have the types of the others, so that one compiled kernel serves all.
_NO_COUNTS = CountsLedger(0, np.zeros((0, 2), np.float32), np.zeros(0, np.int64))
_NO_SETS = SetsLedger(np.zeros(0, np.intp), np.zeros(0, np.intp), *np.zeros((2, 0, 0), np.float32))


class Ledger(NamedTuple):
    """The arrays of a `Tally` for one strip, which `scanning.record` fills from within a compiled kernel."""

    draws: int
    floor: np.float32
    ends: np.ndarray
    sums: np.ndarray
    mean_squares: np.ndarray
    # The flat places and the values above the floor, and in a single entry how many there are so far.
    places: np.ndarray
    values: np.ndarray
    found: np.ndarray
    counts: CountsLedger
    sets: SetsLedger


class Tally:
    """One kind of draws: the entries above the floor, and the excess summed for each gene."""

    def __init__(
        self,
        tile: Tile,
        floor: float,
        count: int,
        counts: "Counts | None" = None,
        sets: "SetSums | None" = None,
    ) -> None:
        self._xp, self._compiled, self.floor, self.count = tile.xp, tile.compiled, floor, count
        self._counts, self._sets = counts, sets
        self._ends = np.stack([tile.offsets[0], tile.offsets[1] + len(tile.rows)], 1).astype(np.intp)
        self._sums = aligned(len(tile.rows) + len(tile.columns), padded(count))
        self._sums[:] = 0
        # For the tile's rows and for its columns.
        self.sums = np.split(self._sums[:, :count], [len(tile.rows)])
        self._positions: list[np.ndarray] = []
        self._values: list[np.ndarray] = []

    def add(self, strip: Strip, null: StripDraws) -> Any:
        """Returns each pair's mean square. May overwrite `null`."""
        places, values, mean_squares = (self._by_kernel if self._compiled else self._in_arrays)(strip, null)
        self._positions.append(places + strip.pairs.start * self.count)
        self._values.append(values)
        return mean_squares

    @cached_property
    def large(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The pair, the draw and the value of each entry above the floor, once all strips are added."""
        pair, draw = np.divmod(np.concatenate(self._positions), self.count)
        return pair, draw, np.concatenate(self._values)

    def _by_kernel(self, strip: Strip, kernel: StripDraws) -> tuple[np.ndarray, np.ndarray, Any]:
        ends = self._ends[strip.pairs]
        ledger = Ledger(
            self.count,
            np.float32(self.floor),
            ends,
            self._sums,
            np.empty(len(ends), np.float32),
            np.empty(len(ends) * self.count, np.uint32),
            np.empty(len(ends) * self.count, np.float32),
            np.zeros(1, np.intp),
            _NO_COUNTS if self._counts is None else self._counts.ledger(strip.pairs),
            _NO_SETS if self._sets is None else self._sets.ledger(strip.pairs),
        )
        kernel(ledger)
        found = slice(ledger.found[0])
        return ledger.places[found].astype(np.intp), ledger.values[found].copy(), ledger.mean_squares

    def _in_arrays(self, strip: Strip, null: Any) -> tuple[np.ndarray, np.ndarray, Any]:
        if self._counts is not None:
            self._counts.add(strip.pairs, null)
        if self._sets is not None:
            self._sets.add(strip.pairs, null)
        xp, flat = self._xp, self._xp.reshape(null, (-1,))
        places, mean_squares = xp.nonzero(flat > self.floor)[0], squared_norms(xp, null) / self.count
        values = to_host(xp.take(flat, places))
        raised = raised_to(xp, null, EXCESS_OVER)
        if strip.rectangle is None:
            self._add_scattered(self._ends[strip.pairs], raised)
        else:
            self._add_rectangle(*strip.rectangle, raised)
        return to_host(places), values, mean_squares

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
        self._sums[genes, : self.count] += sums - np.float32(EXCESS_OVER * sizes[:, None])


class Counts:
    """The histogram, in an average draw, of what the q-values rank pairs by."""

    def __init__(self, tile: Tile, observed: Observed, floor: float, draws: int) -> None:
        self._xp, self._floor = tile.xp, floor
        self._draws, self._counted = draws, min(draws, _DRAWS_UNDER_FLOOR)
        self._counts = np.zeros(BINS, np.int64)
        # Each pair's inverse spread and its bonus.
        self._weighing = np.zeros((len(observed.spread), 2), np.float32)
        np.divide(1, observed.spread, out=self._weighing[:, 0], where=observed.spread > 0)
        self._weighing[:, 1] = 0 if observed.share is None else weights.bonus(observed.share)

    def add(self, pairs: slice, null: Any) -> None:
        """Counts the first draws. Values above the floor go into the lowest bin, which no q-value reads."""
        xp, first = self._xp, null[:, : self._counted]
        weighing, weak = xp.asarray(self._weighing[pairs]), xp.where(first <= self._floor, first, 0 * first)
        self._counts += _histogram(xp, weights.priority(xp, weak * weighing[:, :1], weighing[:, 1:]))

    def ledger(self, pairs: slice) -> CountsLedger:
        return CountsLedger(self._counted, self._weighing[pairs], self._counts)

    def with_large(self, pair: np.ndarray, above_floor: np.ndarray) -> np.ndarray:
        inverse_spread, bonus = self._weighing[pair].T
        large = _histogram(np, weights.priority(np, above_floor * inverse_spread, bonus))
        return self._counts / self._counted + large / self._draws


def _histogram(xp: ModuleType, values: Any) -> np.ndarray:
    return counts_of(xp, xp.clip(values / BIN_WIDTH, 0.0, BINS - 1.0), BINS)


class SetSums:
    """The maximum and the summed excess within each gene set that has pairs in the tile."""

    def __init__(self, tile: Tile, sets: csr_array, strength: np.ndarray, draws: int) -> None:
        j, k = tile.pairs
        self._xp = tile.xp
        pair, of_set = sets[j].multiply(sets[k]).nonzero()
        self._sets, of_set = np.unique(of_set, return_inverse=True)
        self._members = csr_array((np.ones(len(pair), bool), (pair, of_set)), (len(j), len(self._sets)))
        self._maximum, self._excess = np.zeros((2, len(self._sets), 1 + draws), np.float32)
        np.maximum.at(self._maximum[:, 0], of_set, strength[pair])
        np.add.at(self._excess[:, 0], of_set, excess(strength[pair]))

    def add(self, strip: slice, null: Any) -> None:
        if self._members.indptr[strip.start] == self._members.indptr[strip.stop]:
            return
        xp, members = self._xp, self._members[strip].tocsc()
        for number in np.flatnonzero(np.diff(members.indptr)):
            pairs = members.indices[members.indptr[number] : members.indptr[number + 1]]
            values = xp.take(null, xp.asarray(pairs), axis=0)
            self._maximum[number, 1:] = np.maximum(self._maximum[number, 1:], to_host(xp.max(values, axis=0)))
            raised = raised_to(xp, values, EXCESS_OVER)
            self._excess[number, 1:] += to_host(xp.sum(raised, axis=0)) - EXCESS_OVER * len(pairs)

    def ledger(self, pairs: slice) -> SetsLedger:
        starts = self._members.indptr[pairs.start : pairs.stop + 1].astype(np.intp)
        sets = self._members.indices[starts[0] : starts[-1]].astype(np.intp)
        return SetsLedger(starts - starts[0], sets, self._maximum, self._excess)

    def summary(self) -> SetDraws:
        pairs = np.bincount(self._members.indices, minlength=len(self._sets))
        return SetDraws(self._sets, pairs, self._maximum, self._excess)
