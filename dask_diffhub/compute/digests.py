"""A digest of what a user's function would compute, so that a store is not resumed with another one.

Dask's `tokenize` knows a module's function only by its name, and so misses an edit. It also tells apart
two equal functions that were defined at different lines.
"""

import copyreg
import dis
import hashlib
import inspect
import io
import pickle
import sys
import sysconfig
import uuid
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_PACKAGE = __name__.partition(".")[0]
# SciPy's distributions hold it, and its state differs in every process.
_GLOBAL_GENERATOR = np.random.mtrand._rand


def definition_digest(value: Any) -> str:
    """Covers code, defaults, captured values, and the user's own globals, functions and classes in use.

    It is the same in every process. It does not cover the files that the code reads, or libraries.
    """
    return _digest(value, {})


def _digest(value: Any, known: dict[int, tuple[Any, str]]) -> str:
    if id(value) not in known:
        # The value is kept so that its id is not used again. The text ends a cycle of references.
        known[id(value)] = value, "itself"
        written = io.BytesIO()
        try:
            _Describer(written, known).dump(_parts(value) or value)
            text = written.getvalue()
        except Exception:
            # What cannot be described is never taken for the same again.
            text = uuid.uuid4().bytes
        known[id(value)] = value, hashlib.sha256(text).hexdigest()
    return known[id(value)][1]


class _Describer(pickle.Pickler):
    def __init__(self, file: io.BytesIO, known: dict[int, tuple[Any, str]]) -> None:
        super().__init__(file, protocol=4)
        self._known = known

    def persistent_id(self, value: Any) -> Any:
        """What to write in place of a value whose pickle says too little, or differs between processes."""
        if type(value) is str:
            # A pickle shows which equal strings are one object, which depends on how a module was loaded.
            return value.encode(errors="backslashreplace")
        if isinstance(value, set | frozenset):
            return " ".join(sorted(_digest(each, self._known) for each in value))
        if value is _GLOBAL_GENERATOR:
            return "numpy.random"
        if isinstance(value, ModuleType):
            return value.__name__
        return _digest(value, self._known) if _parts(value) else None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) or type(value) in copyreg.dispatch_table:
            return NotImplemented
        try:
            return value.__reduce_ex__(4)
        except (TypeError, RuntimeError):
            # A lock or an open file, say, which decides no number.
            return str, (type(value).__qualname__,)


def _parts(value: Any) -> list[Any]:
    """What defines code, a function or a class. Empty for anything that a pickle describes well."""
    if isinstance(value, CodeType):
        return [value.co_code, *map(list, (value.co_names, value.co_varnames, value.co_consts))]
    if isinstance(value, FunctionType):
        return _function_parts(value)
    if isinstance(value, type):
        if not _is_users(value.__module__):
            return []
        own = {name: each for name, each in vars(value).items() if callable(each) or name[:2] != "__"}
        return [value.__qualname__, value.__bases__, own]
    if isinstance(value, property):
        return [value.fget]
    # A cache, a static method or a compiled function stands for the function that it wraps.
    if callable(value) or isinstance(value, classmethod):
        wrapped = inspect.getattr_static(value, "__wrapped__", None)
        return [] if wrapped is None else [value.__wrapped__]
    return []


def _function_parts(function: FunctionType) -> list[Any]:
    users = _is_users(function.__globals__.get("__name__"))
    if not users and "<locals>" not in function.__code__.co_qualname:
        return [function.__code__]
    values = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    if users:
        names = _names_in(function.__code__, "LOAD_GLOBAL", "LOAD_NAME")
        values += [function.__globals__[name] for name in names if name in function.__globals__]
    for module in [each for each in values if isinstance(each, ModuleType) and _is_users(each.__name__)]:
        names = _names_in(function.__code__, "LOAD_ATTR", "LOAD_METHOD")
        values += [vars(module)[name] for name in names if name in vars(module)]
    return [function.__code__, *values]


def _names_in(code: CodeType, *operations: str) -> list[str]:
    """The names that these operations read, also in the functions and comprehensions within."""
    names = [step.argval for step in dis.get_instructions(code) if step.opname in operations]
    inner = [_names_in(each, *operations) for each in code.co_consts if isinstance(each, CodeType)]
    return sum(inner, names)


def _is_users(module: str | None) -> bool:
    """Whether a module is neither Python's, nor an installed library's, nor ours."""
    if (module or "").partition(".")[0] in (_PACKAGE, *sys.stdlib_module_names):
        return False
    path = Path(getattr(sys.modules.get(module or ""), "__file__", None) or "")
    installed = "site-packages" in path.parts or path.is_relative_to(sysconfig.get_path("purelib"))
    return module == "__main__" or not installed
