"""Tallies the draws of 16 pairs while they are in the cache. The module loads Numba."""

import numpy as np

from dask_diffhub.inference.alignment import LANES
from dask_diffhub.inference.summaries import BIN_WIDTH
from dask_diffhub.inference.tallies import EXCESS_OVER, CountsLedger, Ledger, SetsLedger
from dask_diffhub.inference.vectors import (
    SQUARE,
    absolute,
    first_lane,
    lanes_above,
    load,
    maximum,
    pointer,
    splat,
    store,
)
from dask_diffhub.inference.weights import priority
from dask_diffhub.solvers.compiling import compiled, inlined

inlined(priority)


@compiled
def record(ledger: Ledger, top: int, squares: np.ndarray, scale: np.ndarray) -> None:
    """Does what `Tally` does in arrays, for up to 16 of a strip's pairs from `top` on.

    `squares` has a square of pairs × draws for each 16 draws. Their sizes count, times each pair's `scale`.
    """
    row, bins = np.empty(ledger.sums.shape[1], np.float32), np.empty(ledger.counts.draws, np.uint32)
    for pair in range(top, min(top + LANES, len(scale))):
        for run in range(len(row) // LANES):
            size = absolute(load(pointer(squares), run * SQUARE + (pair - top) * LANES))
            store(pointer(row), run * LANES, size * splat(scale[pair]))
        row[ledger.draws :] = 0
        _scan(row, pair, ledger)
        total = np.float32(0)
        for draw in range(len(row)):
            total += row[draw] * row[draw]
        ledger.mean_squares[pair] = total / ledger.draws
        if ledger.counts.draws:
            _count(row, pair, ledger.floor, bins, ledger.counts)
        if len(ledger.sets.sets):
            _add_to_sets(row, pair, ledger.sets)


@inlined
def _scan(row: np.ndarray, pair: int, ledger: Ledger) -> None:
    """Adds the excess to both genes' sums, and lists the values above the floor."""
    values, sums, found = pointer(row), pointer(ledger.sums), ledger.found[0]
    places, large = pointer(ledger.places), pointer(ledger.values)
    first, second = ledger.ends[pair, 0] * len(row), ledger.ends[pair, 1] * len(row)
    for draw in range(0, len(row), LANES):
        vector = load(values, draw)
        excess = maximum(vector - splat(EXCESS_OVER), splat(0))
        store(sums, first + draw, load(sums, first + draw) + excess)
        store(sums, second + draw, load(sums, second + draw) + excess)
        lanes = lanes_above(vector, splat(ledger.floor))
        while lanes:
            own = draw + first_lane(lanes)
            places[found], large[found] = pair * ledger.draws + own, values[own]
            found, lanes = found + 1, lanes & (lanes - 1)
    ledger.found[0] = found


@inlined
def _count(row: np.ndarray, pair: int, floor: np.float32, bins: np.ndarray, ledger: CountsLedger) -> None:
    inverse_spread, bonus = ledger.weighing[pair, 0], ledger.weighing[pair, 1]
    scale, last = np.float32(1 / BIN_WIDTH), np.float32(len(ledger.counts) - 1)
    for draw in range(len(bins)):
        place = priority(np, row[draw] * inverse_spread, bonus) * scale
        # Written this way round, a NaN stays within the histogram.
        bins[draw] = (place if place < last else last) if row[draw] <= floor else np.float32(0)
    for draw in range(len(bins)):
        ledger.counts[bins[draw]] += 1


@inlined
def _add_to_sets(row: np.ndarray, pair: int, ledger: SetsLedger) -> None:
    """The sets' tables have the data's column before the draws."""
    for place in range(ledger.starts[pair], ledger.starts[pair + 1]):
        largest, total = ledger.maximum[ledger.sets[place], 1:], ledger.excess[ledger.sets[place], 1:]
        for draw in range(len(total)):
            largest[draw] = max(largest[draw], row[draw])
            total[draw] += max(row[draw] - np.float32(EXCESS_OVER), np.float32(0))


@compiled
def centred(scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Pairs × samples, less each pair's mean in each of the groups of these sizes."""
    out = np.empty_like(scores)
    for pair in range(len(scores)):
        start = 0
        for size in sizes:
            given, own, total = scores[pair, start : start + size], out[pair, start:], np.float32(0)
            for sample in range(size):
                total += given[sample]
            mean = total / np.float32(size)
            for sample in range(size):
                own[sample] = given[sample] - mean
            start += size
    return out
