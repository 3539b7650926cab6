"""Operations on vectors of 16 float32 numbers, for compiled loops that Numba would not vectorize by itself.

LLVM turns them into the widest instructions that the CPU has. A place is the number of an array's element,
and nothing checks its bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def _pointers(context: Any, builder: Any, kind: Any, array: Any) -> Callable[[Any], Any]:
    """From a place in the array to a pointer to the vector that starts there."""
    start = context.make_array(kind)(context, builder, array).data
    return lambda place: builder.bitcast(builder.gep(start, [place]), _VECTOR.as_pointer())


def _add_vectors(typing_context: Any, memory: Any, target: Any, sources: Any) -> Any:
    """Stores at the place `target` the sum of the vectors at the places `sources`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        at = _pointers(context, builder, memory, arguments[0])
        terms = [builder.load(at(place), align=4) for place in cgutils.unpack_tuple(builder, arguments[2])]
        while len(terms) > 1:
            terms = [*terms[2:], builder.fadd(terms[0], terms[1])]
        builder.store(terms[0], at(arguments[1]), align=4)
        return context.get_dummy_value()

    return types.void(memory, types.intp, types.UniTuple(types.intp, len(sources))), emit


def _transpose(typing_context: Any, source: Any, place: Any, target: Any, to: Any, stride: Any) -> Any:
    """Copies the 16 vectors that follow each other from `place`, as columns, to rows `stride` apart."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def places(first: Any, step: Any) -> list[Any]:
            return [builder.add(first, builder.mul(step, first.type(row))) for row in range(LANES)]

        read = _pointers(context, builder, source, arguments[0])
        write = _pointers(context, builder, target, arguments[2])
        rows = [builder.load(read(own), align=4) for own in places(arguments[1], arguments[1].type(LANES))]
        # Each step swaps one bit of the row's number with the same bit of the lane's.
        for bit in (1, 2, 4, 8):
            low = [lane ^ bit | LANES if lane & bit else lane for lane in range(LANES)]
            masks = [ir.VectorType(ir.IntType(32), LANES)([lane | own for lane in low]) for own in (0, bit)]
            rows = [
                builder.shuffle_vector(rows[row & ~bit], rows[row | bit], masks[bool(row & bit)])
                for row in range(LANES)
            ]
        for row, own in zip(rows, places(arguments[3], arguments[4]), strict=True):
            builder.store(row, write(own), align=4)
        return context.get_dummy_value()

    return types.void(source, types.intp, target, types.intp, types.intp), emit


# Numba supplies the first argument itself, which a type checker cannot know.
add_vectors: Any = intrinsic(_add_vectors)
transpose: Any = intrinsic(_transpose)
