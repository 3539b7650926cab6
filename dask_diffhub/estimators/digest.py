"""Notices that a user's estimator was edited, even if its version was not raised."""

import inspect
from abc import ABC
from typing import Any

from dask.tokenize import tokenize


def definition_digest(estimator: object) -> str | None:
    """A digest of the methods and attributes of an object from outside this package, and else None.

    It does not cover the functions that those methods call, which is what the version is for.
    """
    classes = [cls for cls in type(estimator).__mro__ if not _is_ours_or_pythons(cls)]
    if not classes:
        return None
    members = [member for cls in classes for member in vars(cls).items()] + list(vars(estimator).items())
    return tokenize([(name, _definition(value)) for name, value in members if not _is_bookkeeping(name)])


def _is_ours_or_pythons(cls: type) -> bool:
    return cls in (ABC, object) or cls.__module__.startswith("dask_diffhub.")


def _is_bookkeeping(name: str) -> bool:
    return name.startswith(("__", "_abc_"))


def _definition(value: Any) -> Any:
    """A function's bytecode and captured values. Classes in notebooks have no source to read."""
    value = value.fget if isinstance(value, property) else getattr(value, "__func__", value)
    if inspect.isfunction(value):
        captured = [cell.cell_contents for cell in value.__closure__ or ()]
        # A call of super() captures the class itself.
        captured = [each for each in captured if not isinstance(each, type)]
        return _definition(value.__code__), value.__defaults__, value.__kwdefaults__, captured
    if inspect.iscode(value):
        return value.co_code, value.co_names, [_definition(constant) for constant in value.co_consts]
    # The order of a set of strings differs from one process to the next.
    return sorted(map(repr, value)) if isinstance(value, frozenset) else value
