"""What takes an array library several passes over a strip, in one. The module loads Numba."""

import numpy as np

from dask_diffhub.inference.summaries import BIN_WIDTH
from dask_diffhub.inference.vectors import (
    LANES,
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
def scan(null: np.ndarray, ends: np.ndarray, floor: float, over: float, sums: np.ndarray) -> np.ndarray:
    """Adds each pair's excess to the rows `ends` of `sums`, and gives the flat places above the floor."""
    values, totals, draws = pointer(null), pointer(sums), null.shape[1]
    large, count, whole = np.empty(null.size, np.uint32), 0, draws - draws % LANES
    for pair in range(len(null)):
        row, first, second = pair * draws, ends[pair, 0] * draws, ends[pair, 1] * draws
        for draw in range(0, whole, LANES):
            vector = load(values, row + draw)
            excess = maximum(vector - splat(over), splat(0))
            store(totals, first + draw, load(totals, first + draw) + excess)
            store(totals, second + draw, load(totals, second + draw) + excess)
            lanes = lanes_above(vector, splat(floor))
            while lanes:
                large[count] = row + draw + first_lane(lanes)
                count, lanes = count + 1, lanes & (lanes - 1)
        for draw in range(whole, draws):
            totals[first + draw] += max(values[row + draw] - over, 0)
            totals[second + draw] += max(values[row + draw] - over, 0)
            large[count] = row + draw
            count += values[row + draw] > floor
    return large[:count].astype(np.intp)


@compiled
def count(null: np.ndarray, draws: int, floor: float, weighing: np.ndarray, counts: np.ndarray) -> None:
    """Adds the priorities in the first `draws` to a histogram, and those above the floor to its lowest bin.

    `weighing` has each pair's inverse spread and bonus.
    """
    bins, limit = np.empty(draws, np.uint32), np.float32(floor)
    scale, last = np.float32(1 / BIN_WIDTH), np.float32(len(counts) - 1)
    for pair in range(len(null)):
        row, inverse_spread, bonus = null[pair], weighing[pair, 0], weighing[pair, 1]
        for draw in range(draws):
            place = priority(np, row[draw] * inverse_spread, bonus) * scale
            # Written this way round, a NaN stays within the histogram.
            bins[draw] = (place if place < last else last) if row[draw] <= limit else np.float32(0)
        for draw in range(draws):
            counts[bins[draw]] += 1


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
