"""The user's own functions: finding them and their parameters."""

import importlib
import inspect
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from dask_diffhub.errors import InputError
from dask_diffhub.estimators.base import Estimator

REQUIRED = inspect.Parameter.empty


def is_users(entry: object) -> bool:
    return callable(entry) or (isinstance(entry, str) and ":" in entry)


def resolve(key: str, entry: Any, folder: str) -> Any:
    """A callable as it is, or what "module:name" names in the installed packages or in `folder`."""
    if callable(entry):
        return entry
    module, _, name = entry.partition(":")
    sys.path.append(folder)
    try:
        importlib.invalidate_caches()
        function = getattr(importlib.import_module(module), name)
    except Exception as error:
        raise InputError(f"{key}: {entry!r} cannot be loaded: {type(error).__name__}: {error}") from error
    finally:
        sys.path.pop(len(sys.path) - 1 - sys.path[::-1].index(folder))
    if not callable(function) and not isinstance(function, Estimator):
        raise InputError(f"{key}: {entry!r} is not a function.")
    return function


def name_of(entry: Any) -> str:
    if isinstance(entry, Estimator):
        return entry.name
    if isinstance(entry, str):
        return entry.rpartition(":")[2]
    return (
        name_of(entry.func)
        if isinstance(entry, partial)
        else getattr(entry, "__name__", type(entry).__name__)
    )


def parameters_of(function: Callable[..., Any], skip: int) -> dict[str, Any]:
    """The named parameters after the first `skip`, with their defaults or `REQUIRED`."""
    named = [
        parameter
        for parameter in list(inspect.signature(function).parameters.values())[skip:]
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    return {parameter.name: parameter.default for parameter in named}


def summary_of(function: Any) -> str:
    """The first paragraph of its docstring, if it has one of its own."""
    text = inspect.getdoc(function) if hasattr(function, "__name__") else None
    return " ".join((text or "").partition("\n\n")[0].split())
