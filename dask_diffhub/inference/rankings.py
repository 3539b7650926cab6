"""The r-th largest value in each of many cells, by one sort of integers."""

import numpy as np

_LOW_BITS = np.uint64(32)


def pack(cell: np.ndarray, value: np.ndarray) -> np.ndarray:
    """Keys that sort by cell and then by falling value. Values are float32 and not negative."""
    return (cell.astype(np.uint64) << _LOW_BITS) | ~value.view(np.uint32)


def rth_largest(keys: np.ndarray, ranks: tuple[int, ...]) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each rank r, the cells that have r values or more, and the r-th largest of each."""
    values, cells = np.sort(keys).astype("<u8", copy=False).view("<u4").reshape(-1, 2).T
    starts = np.flatnonzero(np.append(len(keys) > 0, cells[1:] != cells[:-1]))
    sizes = np.diff(starts, append=len(keys))
    places = (starts.take(np.flatnonzero(sizes >= rank)) + (rank - 1) for rank in ranks)
    return [(cells[at], (~values[at]).view(np.float32)) for at in places]
