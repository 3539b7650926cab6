"""Compiles inner loops with Numba."""

from collections.abc import Callable
from typing import Any

from numba import njit
from numba.extending import register_jitable

# Reassociation lets sums use vector instructions; NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}


def compiled(function: Callable[..., Any]) -> Any:
    """Keeps the machine code on disk where it can, and otherwise compiles anew in each process."""
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        # Numba found no folder to write to, as in a read-only install whose user has no home.
        return njit(**_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Lets compiled functions call this one, at no cost for the call."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)
