"""An array that came over the network may lie at an odd address, where NumPy's products round otherwise."""

import copy
import dataclasses
from typing import Any

import numpy as np


def realigned(value: Any) -> Any:
    """The value with copies of such arrays, in its lists, tuples and dataclasses. Else the value itself."""
    if isinstance(value, np.ndarray):
        return np.require(value, requirements="A")
    if type(value) in (list, tuple):
        parts = [realigned(part) for part in value]
        return value if all(a is b for a, b in zip(parts, value, strict=True)) else type(value)(parts)
    if not dataclasses.is_dataclass(value) or isinstance(value, type):
        return value
    changed = value
    for field in dataclasses.fields(value):
        given = getattr(value, field.name, None)
        if (part := realigned(given)) is not given:
            changed = copy.copy(changed)
            object.__setattr__(changed, field.name, part)
    return changed
