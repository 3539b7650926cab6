"""Sums over many subsets of the samples, with less arithmetic than a product with zeros and ones.

This is the method of the "four Russians". All 32 sums of five samples are tabulated once, and each subset
then takes one addition for the five instead of five multiplications and additions. Sixteen rows go through
together, in the lanes of a vector. The module loads Numba.
"""

import numpy as np
from numba.extending import register_jitable

from dask_diffhub.inference.vectors import LANES, add_vectors, transpose
from dask_diffhub.solvers.compiling import compiled

_SAMPLES_A_TABLE = 5
_TABLE = 2**_SAMPLES_A_TABLE * LANES
# This many tables take 20 KiB, and so leave room for the running sums in a CPU's fastest cache.
_TABLES = 10
_SAMPLES_A_PASS = _TABLES * _SAMPLES_A_TABLE


def table_places(members: np.ndarray) -> np.ndarray:
    """Passes × subsets × tables: where each subset finds its sums. `members` is samples × subsets."""
    padded = np.pad(members, [(0, -len(members) % _SAMPLES_A_PASS), (0, 0)])
    bits = padded.reshape(-1, _TABLES, _SAMPLES_A_TABLE, members.shape[1])
    entries = np.packbits(bits, axis=2, bitorder="little")[:, :, 0].transpose(0, 2, 1).astype(np.uint16)
    return np.ascontiguousarray(entries * LANES + np.arange(_TABLES, dtype=np.uint16) * _TABLE)


@register_jitable(forceinline=True)
def _five(places: np.ndarray, number: int, subset: int, first: int) -> tuple[np.intp, ...]:
    a, b, c, d, e = (first, first + 1, first + 2, first + 3, first + 4)
    own = places[number, subset]
    return np.intp(own[a]), np.intp(own[b]), np.intp(own[c]), np.intp(own[d]), np.intp(own[e])


@compiled
def subset_sums(values: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    """Fills rows × subsets from rows × samples, both float32 and contiguous. See `table_places`."""
    passes, subsets = places.shape[:2]
    # One array holds the tables, then the running sums. Vectors are fastest at multiples of 64 bytes.
    sums = _TABLES * _TABLE
    room = np.zeros(sums + (subsets + 1) * LANES, np.float32)
    memory = room[(-np.intp(room.ctypes.data) // 4) % LANES :]
    for top in range(0, len(values), LANES):
        lanes = min(LANES, len(values) - top)
        memory[sums:] = 0
        for number in range(passes):
            for bit in range(min(_SAMPLES_A_PASS, values.shape[1] - number * _SAMPLES_A_PASS)):
                # A table's entries with this sample are those without it, plus the sample alone.
                table, step = bit // _SAMPLES_A_TABLE * _TABLE, LANES << bit % _SAMPLES_A_TABLE
                for lane in range(lanes):
                    memory[np.uintp(table + step + lane)] = values[
                        np.uintp(top + lane), np.uintp(number * _SAMPLES_A_PASS + bit)
                    ]
                for entry in range(table + LANES, table + step, LANES):
                    add_vectors(memory, entry + step, (entry, table + step))
            for i in range(subsets):
                at = sums + i * LANES
                add_vectors(memory, at, _five(places, number, i, 0) + _five(places, number, i, 5) + (at,))
        whole = subsets - subsets % LANES if lanes == LANES else 0
        for i in range(0, whole, LANES):
            transpose(memory, sums + i * LANES, out, top * subsets + i, subsets)
        for lane in range(lanes):
            for i in range(whole, subsets):
                out[top + lane, i] = memory[np.uintp(sums + i * LANES + lane)]
