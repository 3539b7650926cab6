"""A task's value as bytes, without pickle: a description in JSON, and then the bytes of its arrays."""

import dataclasses
import json
import math
import re
import sys
from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np
from scipy.sparse import csr_array

# Dataclasses and named tuples, by "module:Name".
Classes = dict[str, type]

_ALIGNMENT = 16
_CONTAINERS: dict[str, Any] = {"list": list, "tuple": tuple, "dict": dict}


class Unpackable(TypeError):
    """The value holds something that only pickle could keep, or is of a class that is not loaded."""


def pack(value: Any, classes: Classes) -> bytes:
    """Adds the classes that the value holds to `classes`."""
    arrays: list[np.ndarray] = []
    description = _describe(value, arrays, classes)
    # An array keeps its order in memory, which decides the last digits of products.
    layouts = [(array.dtype.str, array.shape, "F" if array.flags.f_contiguous else "C") for array in arrays]
    line = json.dumps([description, layouts]).encode() + b"\n"
    parts: list[Any] = [line]
    parts += [array.ravel("F" if array.flags.f_contiguous else "C").view(np.uint8) for array in arrays]
    return b"".join(piece for part in parts for piece in (part, bytes(-len(part) % _ALIGNMENT)))


def unpack(data: bytes | memoryview, classes: Classes) -> Any:
    """Arrays are read-only views of `data`. Classes are looked for in `classes` first, and added to it."""
    if (line := re.match(b".*\n", data)) is None:
        raise ValueError("The value has no description.")
    start, (description, layouts) = line.end(), json.loads(line[0])
    arrays = []
    for dtype, shape, order in layouts:
        start += -start % _ALIGNMENT
        # Unlike `np.ndarray`, this refuses to take bytes for pointers to objects.
        arrays.append(np.frombuffer(data, dtype, math.prod(shape), start).reshape(shape, order=order))
        start += arrays[-1].nbytes
    return _build(description, iter(arrays), classes)


def _describe(value: Any, arrays: list[np.ndarray], classes: Classes) -> Any:
    """A number, a string or None stands for itself. Anything else is a list of its kind and its parts."""
    kind, parts = type(value), None
    if value is None or kind in (bool, int, float, str):
        return value
    if (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in "biufcU":
        arrays.append(np.asarray(value))
        return ["array" if kind is np.ndarray else "scalar"]
    if kind in (list, tuple, dict):
        name, parts = kind.__name__, value.items() if kind is dict else value
    elif kind is range:
        name, parts = "range", (value.start, value.stop, value.step)
    elif kind is csr_array:
        name, parts = "csr", ((value.data, value.indices, value.indptr), value.shape)
    elif _record_class(name := f"{kind.__module__}:{kind.__qualname__}", classes) is kind:
        is_tuple = isinstance(value, tuple)
        parts = value if is_tuple else [getattr(value, field.name) for field in dataclasses.fields(value)]
    if parts is None:
        raise Unpackable(name)
    return [name, *(_describe(part, arrays, classes) for part in parts)]


def _build(description: Any, arrays: Iterator[np.ndarray], classes: Classes) -> Any:
    if not isinstance(description, list):
        return description
    name, parts = description[0], [_build(part, arrays, classes) for part in description[1:]]
    if name in ("array", "scalar"):
        return next(arrays) if name == "array" else next(arrays)[()]
    if name in _CONTAINERS:
        return _CONTAINERS[name](parts)
    if name in ("range", "csr"):
        return (range if name == "range" else csr_array)(*parts)
    # A store may come from anywhere, so no module that it names is imported and no constructor is run.
    kind = _record_class(name, classes)
    if issubclass(kind, tuple):
        return tuple.__new__(kind, parts)
    record = object.__new__(kind)
    for field, part in zip(dataclasses.fields(record), parts, strict=True):
        object.__setattr__(record, field.name, part)
    return record


def _record_class(name: str, classes: Classes) -> Any:
    """The dataclass or named tuple "module:Name", from a module that is loaded already."""
    if name in classes:
        return classes[name]
    module, _, path = name.partition(":")
    kind = reduce(lambda owner, part: getattr(owner, part, None), path.split("."), sys.modules.get(module))
    if isinstance(kind, type) and (dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")):
        return classes.setdefault(name, kind)
    raise Unpackable(name)
