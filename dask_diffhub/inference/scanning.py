"""What takes an array library several passes over a strip, in one. The module loads Numba."""

import numpy as np

from dask_diffhub.inference.alignment import LANES
from dask_diffhub.inference.summaries import BIN_WIDTH
from dask_diffhub.inference.vectors import first_lane, lanes_above, load, maximum, pointer, splat, store
from dask_diffhub.inference.weights import priority
from dask_diffhub.solvers.compiling import compiled, inlined

inlined(priority)


@compiled
def scan(
    null: np.ndarray, ends: np.ndarray, floor: float, over: float, sums: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Adds each pair's excess to the rows `ends` of `sums`. Gives the flat places and values above the floor.

    The rows of `null` and `sums` may have gaps between them, as those of `aligned_rows` do.
    """
    values, totals, draws = pointer(null), pointer(sums), null.shape[1]
    step, sums_step = null.strides[0] // null.itemsize, sums.strides[0] // sums.itemsize
    places, large = np.empty(null.size, np.uint32), np.empty(null.size, np.float32)
    count, whole = np.uintp(0), draws - draws % LANES
    for pair in range(len(null)):
        row, first, second = pair * step, ends[pair, 0] * sums_step, ends[pair, 1] * sums_step
        for draw in range(0, whole, LANES):
            vector = load(values, row + draw)
            excess = maximum(vector - splat(over), splat(0))
            store(totals, first + draw, load(totals, first + draw) + excess)
            store(totals, second + draw, load(totals, second + draw) + excess)
            lanes = lanes_above(vector, splat(floor))
            while lanes:
                own = draw + first_lane(lanes)
                places[count], large[count] = pair * draws + own, values[row + own]
                count, lanes = count + np.uintp(1), lanes & (lanes - 1)
        for draw in range(whole, draws):
            value = values[row + draw]
            totals[first + draw] += max(value - np.float32(over), np.float32(0))
            totals[second + draw] += max(value - np.float32(over), np.float32(0))
            places[count], large[count] = pair * draws + draw, value
            count += np.uintp(value > floor)
    return places[:count].astype(np.intp), large[:count].copy()


@compiled
def add_to_sets(
    null: np.ndarray, starts: np.ndarray, sets: np.ndarray, over: float, maxima: np.ndarray, sums: np.ndarray
) -> None:
    """A pair is in the `sets` between two `starts`. Their tables have the data's column, then the draws."""
    for pair in range(len(null)):
        row = pointer(null[pair])
        for number in sets[starts[pair] : starts[pair + 1]]:
            largest, total = maxima[number, 1:], sums[number, 1:]
            for draw in range(len(total)):
                largest[draw] = max(largest[draw], row[draw])
                total[draw] += max(row[draw] - np.float32(over), np.float32(0))


@compiled
def count(null: np.ndarray, draws: int, floor: float, weighing: np.ndarray, counts: np.ndarray) -> None:
    """Adds the priorities in the first `draws` to a histogram, and those above the floor to its lowest bin.

    `weighing` has each pair's inverse spread and bonus.
    """
    bins, limit = np.empty(draws, np.uint32), np.float32(floor)
    scale, last = np.float32(1 / BIN_WIDTH), np.float32(len(counts) - 1)
    for pair in range(len(null)):
        row, inverse_spread, bonus = pointer(null[pair]), weighing[pair, 0], weighing[pair, 1]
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
