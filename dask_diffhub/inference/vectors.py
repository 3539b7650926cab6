"""A vector of 16 float32 numbers as a type of Numba, for loops that it would not vectorize by itself.

Vectors have the arithmetic operators, and this module has the functions that formulas ask of an array
library, so the same formula serves NumPy and a compiled loop. LLVM turns them into the widest instructions
that the CPU has. Memory is reached through a `pointer`, which spares inner loops the counting of references.
Nothing checks its bounds, and the caller must keep its array alive.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from dask_diffhub.inference.alignment import LANES
from dask_diffhub.solvers.compiling import compiled

# The numbers of 16 vectors.
SQUARE = LANES * LANES
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)
# LLVM may shorten chains of operations, which changes only their rounding, and drop products with zero.
_REARRANGING = ["contract", "reassoc", "arcp", "nsz", "nnan"]


class _VectorType(types.Type):
    pass


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


_VECTOR, _POINTER, _PLACE = _VectorType("Vector"), types.CPointer(types.float32), types.intp


def _instruction(signature: Any, emit: Callable[..., Any]) -> Any:
    """A function for compiled code. `emit` gets LLVM's builder and the arguments."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        value = emit(builder, *arguments)
        return context.get_dummy_value() if signature.return_type == types.void else value

    # Numba reads the number of arguments from the function that types them.
    return intrinsic(
        {
            1: lambda _, a: (signature, generate),
            2: lambda _, a, b: (signature, generate),
            3: lambda _, a, b, c: (signature, generate),
            4: lambda _, a, b, c, d: (signature, generate),
        }[len(signature.args)]
    )


def _pointer(_: Any, array: Any) -> Any:
    """To the first element of a contiguous array."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return (types.CPointer(array.dtype)(array), generate) if array.layout == "C" else None


def _load(builder: Any, start: Any, place: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(start, [place]), _FLOATS.as_pointer()), align=4)


def _store(builder: Any, start: Any, place: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(builder.gep(start, [place]), _FLOATS.as_pointer()), align=4)


def _splat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_FLOATS(None), number, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)([0] * LANES))


def _transpose(builder: Any, source: Any, place: Any, target: Any, to: Any) -> None:
    """Copies the 16 vectors that follow each other from `place` to `to`, with rows as columns."""
    rows = [_load(builder, source, builder.add(place, place.type(row * LANES))) for row in range(LANES)]
    # Each step swaps one bit of the row's number with the same bit of the lane's.
    for bit in (1, 2, 4, 8):
        low = [lane ^ bit | LANES if lane & bit else lane for lane in range(LANES)]
        masks = [ir.VectorType(_INDEX, LANES)([lane | own for lane in low]) for own in (0, bit)]
        rows = [
            builder.shuffle_vector(rows[row & ~bit], rows[row | bit], masks[bool(row & bit)])
            for row in range(LANES)
        ]
    for number, row in enumerate(rows):
        _store(builder, target, builder.add(to, to.type(number * LANES)), row)


def _prefetch(builder: Any, start: Any, place: Any) -> None:
    """Asks for a vector to be brought into the cache. A place beyond the array does no harm."""
    address = builder.bitcast(builder.gep(start, [place]), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[_INDEX] * 3])
    function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
    # The numbers ask for data, for reading, in all levels of the cache.
    builder.call(function, [address, _INDEX(0), _INDEX(3), _INDEX(1)])


def _of_llvm(name: str) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [vector])

    return _instruction(_VECTOR(_VECTOR), emit)


def _choosing(comparison: str) -> Any:
    return _instruction(
        _VECTOR(_VECTOR, _VECTOR),
        lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b),
    )


def _define(operation: Callable[..., Any], name: str) -> None:
    instruction = _instruction(
        _VECTOR(_VECTOR, _VECTOR), lambda builder, a, b: getattr(builder, name)(a, b, flags=_REARRANGING)
    )
    overload(operation, jit_options={"forceinline": True})(
        lambda a, b: (lambda a, b: instruction(a, b)) if a == b == _VECTOR else None
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

pointer: Any = intrinsic(_pointer)
load = _instruction(_VECTOR(_POINTER, _PLACE), _load)
store = _instruction(types.void(_POINTER, _PLACE, _VECTOR), _store)
prefetch = _instruction(types.void(_POINTER, _PLACE), _prefetch)
splat = _instruction(_VECTOR(types.float32), _splat)
transpose = _instruction(types.void(_POINTER, _PLACE, _POINTER, _PLACE), _transpose)
negative = _instruction(_VECTOR(_VECTOR), lambda builder, vector: builder.fneg(vector))
sqrt, absolute = _of_llvm(f"llvm.sqrt.v{LANES}f32"), _of_llvm(f"llvm.fabs.v{LANES}f32")
maximum, minimum = _choosing(">"), _choosing("<")
# A bit for each lane in which the first vector is the larger.
lanes_above = _instruction(
    types.int64(_VECTOR, _VECTOR),
    lambda builder, a, b: builder.zext(
        builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(LANES)), ir.IntType(64)
    ),
)
first_lane = _instruction(
    types.int64(types.int64), lambda builder, bits: builder.cttz(bits, cgutils.false_bit)
)


@compiled
def turn(rows: np.ndarray, out: Any) -> None:
    """Writes a vector for each column of up to 16 rows. Where there are fewer, the other lanes are zero."""
    (count, width), values = rows.shape, pointer(rows)
    whole = width - width % LANES
    for first in range(0, whole, LANES):
        for lane in range(LANES):
            row = load(values, lane * width + first) if lane < count else splat(0)
            store(out, (first + lane) * LANES, row)
        transpose(out, first * LANES, out, first * LANES)
    for column in range(whole, width):
        store(out, column * LANES, splat(0))
        for lane in range(count):
            out[column * LANES + lane] = values[lane * width + column]
