"""Sums over many subsets of the samples, with less arithmetic than a product with zeros and ones.

This is the method of the "four Russians". All 64 sums of six samples are tabulated once, and each subset
then takes one addition for the six instead of six multiplications and additions. Sixteen rows go through
together, in the lanes of a vector. The module loads Numba.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from dask_diffhub.solvers.compiling import compiled

_LANES = 16
_SAMPLES_A_TABLE = 6
_TABLE = 2**_SAMPLES_A_TABLE * _LANES
# This many tables fit into the fastest cache together.
_TABLES = 8
_SAMPLES_A_PASS = _TABLES * _SAMPLES_A_TABLE


def table_places(members: np.ndarray) -> np.ndarray:
    """Passes × subsets × tables: where each subset finds its sums. `members` is samples × subsets."""
    padded = np.pad(members, [(0, -len(members) % _SAMPLES_A_PASS), (0, 0)])
    bits = padded.reshape(-1, _TABLES, _SAMPLES_A_TABLE, members.shape[1])
    entries = np.packbits(bits, axis=2, bitorder="little")[:, :, 0].transpose(0, 2, 1).astype(np.uint16)
    return np.ascontiguousarray(entries * _LANES + np.arange(_TABLES, dtype=np.uint16) * _TABLE)


def _vector_sum(typing_context: Any, memory: Any, target: Any, sources: Any) -> Any:
    """Stores at `target` the sum of the vectors that start at `sources`. Plain loops are not vectorized."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        vector = ir.VectorType(ir.FloatType(), _LANES)

        def at(place: Any) -> Any:
            return builder.bitcast(builder.gep(start, [place]), vector.as_pointer())

        terms = [builder.load(at(place), align=4) for place in cgutils.unpack_tuple(builder, arguments[2])]
        while len(terms) > 1:
            terms = [*terms[2:], builder.fadd(terms[0], terms[1])]
        builder.store(terms[0], at(arguments[1]), align=4)
        return context.get_dummy_value()

    return types.void(memory, types.intp, types.UniTuple(types.intp, len(sources))), emit


# Numba supplies the first argument itself, which a type checker cannot know.
_add_vectors: Any = intrinsic(_vector_sum)


@compiled
def subset_sums(values: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    """Fills rows × subsets from rows × samples, both float32. `places` comes from `table_places`."""
    passes, subsets = places.shape[:2]
    # One array holds the tables, then the running sums. Vectors are fastest at multiples of 64 bytes.
    sums = _TABLES * _TABLE
    room = np.zeros(sums + (subsets + 1) * _LANES, np.float32)
    memory = room[(-np.intp(room.ctypes.data) // 4) % _LANES :]
    for top in range(0, len(values), _LANES):
        lanes = min(_LANES, len(values) - top)
        memory[sums:] = 0
        for number in range(passes):
            for bit in range(min(_SAMPLES_A_PASS, values.shape[1] - number * _SAMPLES_A_PASS)):
                # A table's entries with this sample are those without it, plus the sample alone.
                table, step = bit // _SAMPLES_A_TABLE * _TABLE, _LANES << bit % _SAMPLES_A_TABLE
                for lane in range(lanes):
                    memory[np.uintp(table + step + lane)] = values[
                        np.uintp(top + lane), np.uintp(number * _SAMPLES_A_PASS + bit)
                    ]
                for entry in range(table + _LANES, table + step, _LANES):
                    _add_vectors(memory, entry + step, (entry, table + step))
            own = places[number]
            for i in range(subsets):
                at = sums + i * _LANES
                first = (np.intp(own[i, 0]), np.intp(own[i, 1]), np.intp(own[i, 2]), np.intp(own[i, 3]))
                last = (np.intp(own[i, 4]), np.intp(own[i, 5]), np.intp(own[i, 6]), np.intp(own[i, 7]))
                _add_vectors(memory, at, first + last + (at,))
        for lane in range(lanes):
            row = out[top + lane]
            for i in range(subsets):
                row[i] = memory[np.uintp(sums + i * _LANES + lane)]
