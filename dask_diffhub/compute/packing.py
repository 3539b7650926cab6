"""A task's value as bytes, without pickle: a description in JSON, and then its arrays as NumPy saves them."""

import dataclasses
import io
import json
import sys
from functools import reduce
from typing import Any

import numpy as np
from scipy.sparse import csr_array

# Dataclasses and named tuples, by "module:Name".
Classes = dict[str, type]

_CONTAINERS: dict[str, Any] = {"list": list, "tuple": tuple, "dict": dict}


class Unpackable(TypeError):
    """The value holds something that only pickle could keep, or is of a class that is not loaded."""


def pack(value: Any, classes: Classes) -> memoryview:
    """Adds the classes that the value holds to `classes`."""
    arrays: list[np.ndarray] = []
    description = json.dumps(_describe(value, arrays, classes))
    packed = io.BytesIO()
    packed.write(description.encode() + b"\n")
    for array in arrays:
        # This keeps an array's order in memory, which decides the last digits of products.
        np.save(packed, array, allow_pickle=False)
    return packed.getbuffer()


def unpack(data: Any, classes: Classes) -> Any:
    """Looks for classes in `classes` first, and adds those that it finds elsewhere."""
    packed = io.BytesIO(data)
    return _build(json.loads(packed.readline()), packed, classes)


def _describe(value: Any, arrays: list[np.ndarray], classes: Classes) -> Any:
    """A number, a string or None stands for itself. Anything else is a list of its kind and its parts."""
    kind, parts = type(value), None
    if value is None or kind in (bool, int, float, str):
        return value
    if (kind is np.ndarray or isinstance(value, np.generic)) and not value.dtype.hasobject:
        arrays.append(value)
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


def _build(description: Any, packed: io.BytesIO, classes: Classes) -> Any:
    if not isinstance(description, list):
        return description
    name, parts = description[0], [_build(part, packed, classes) for part in description[1:]]
    if name in ("array", "scalar"):
        array = np.load(packed, allow_pickle=False)
        return array if name == "array" else array[()]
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
