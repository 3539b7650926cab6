"""What `draws.py` does with a strip in several passes of an array library, in one. The module loads Numba."""

import numpy as np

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
from dask_diffhub.solvers.compiling import compiled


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
def count(values: np.ndarray, width: float, counts: np.ndarray) -> None:
    """Adds a table of values, none negative, to a histogram whose last bin is open."""
    scale, last = np.float32(1 / width), np.float32(len(counts) - 1)
    for row in range(len(values)):
        for column in range(values.shape[1]):
            place = values[row, column] * scale
            # Written this way round, a NaN falls into the last bin and not outside the array.
            counts[np.uintp(np.int32(place if place < last else last))] += 1
