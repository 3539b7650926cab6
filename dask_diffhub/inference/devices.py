"""The array library on which scores are built and bootstrapped."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array

_LIBRARIES = {"cpu": "numpy", "gpu": "cupy"}

# Below this many pairs times draws, the work takes less time than loading the compiled kernels.
COMPILED_FROM = 1e7
# The kernels work on vectors of 16 draws.
_LEAST_COMPILED_DRAWS = 16


def compiles(device: str, pairs: int, draws: int) -> bool:
    return device == "cpu" and pairs * draws >= COMPILED_FROM and draws >= _LEAST_COMPILED_DRAWS


def array_library(device: str) -> ModuleType:
    return import_module(_LIBRARIES[device])


def gpu_problem() -> str | None:
    """Why this process cannot use a GPU, if it cannot."""
    try:
        # CuPy loads its compiler and its BLAS only when they are first used.
        ones = array_library("gpu").ones((2, 2), "float32")
        to_host(abs(ones @ ones))
    except ModuleNotFoundError:
        return "CuPy is not installed (it comes with the extra 'gpu')"
    except (ImportError, OSError, RuntimeError) as error:
        return f"CuPy finds no usable GPU ({error})"
    return None


def choose_gpu(xp: ModuleType, task: str) -> None:
    """Spreads the tasks over the GPUs that this process can see. The choice holds for the calling thread."""
    if hasattr(xp, "cuda"):
        xp.cuda.Device(zlib.crc32(task.encode()) % xp.cuda.runtime.getDeviceCount()).use()


def counts_of(xp: ModuleType, bins: Any, count: int) -> np.ndarray:
    """How often each of the numbers below `count` occurs. The array API has no function for it."""
    flat = xp.reshape(xp.asarray(bins, dtype=xp.int64), (-1,))
    library = xp if hasattr(xp, "bincount") else np
    return to_host(library.bincount(flat if library is xp else to_host(flat), minlength=count))


def to_host(array: Any) -> np.ndarray:
    if isinstance(array, np.ndarray):
        return array
    return array.get() if hasattr(array, "get") else np.from_dlpack(array)


def raised_to(xp: ModuleType, values: Any, least: float) -> Any:
    """Overwrites `values` where the library can, which spares the cache."""
    # With both limits given, NumPy's clip is three times as fast as its maximum.
    return np.clip(values, least, np.inf, out=values) if xp is np else xp.clip(values, least, np.inf)


@contextmanager
def unbuffered() -> Iterator[None]:
    """NumPy copies a broadcast operand into a buffer if its rows are shorter, which doubles the time."""
    with np.errstate():
        np.setbufsize(64)
        yield


def summing_matrix(xp: ModuleType, matrix: csc_array | csr_array) -> Any:
    """A sparse matrix in the form in which the device multiplies it fastest."""
    return matrix if xp is np else xp.asarray(matrix.toarray())


def strip_pairs(xp: ModuleType, samples: int, draws: int, compiled: bool) -> int:
    """How many pairs to draw at once: within a CPU's cache, but enough for a fast product or a GPU."""
    if compiled:
        return 2 ** int(np.log2(max(16, min(2**20 // draws, 2**19 // samples))))
    entries = 2**20 if xp is np else 2**24
    return 2 ** int(np.log2(max(128, entries // max(draws, samples // 4))))


def band_rows(xp: ModuleType) -> int:
    """The height of a strip of pairs. On a CPU, the tables of its genes then stay in the cache."""
    return 16 if xp is np else 128


def keep_freed_memory() -> None:
    """Stops glibc from returning each strip's arrays to the system, only to fault them in again.

    It keeps up to twice the largest block, of at most 32 MiB, that it has seen freed.
    """
    np.empty(2**25 - 2**16, np.uint8)


def summed(xp: ModuleType, summing: csr_array | None, values: Any) -> Any:
    """Rows × sums from rows × samples. `summing` is sums × samples, and None stands for the identity."""
    if summing is None:
        return values
    return (
        summing_matrix(xp, summing.astype(np.float32) if values.dtype == xp.float32 else summing) @ values.T
    ).T


def concatenated(xp: ModuleType, arrays: list[Any], axis: int) -> Any:
    # CuPy 13 does not have the array API's name for it yet.
    return (xp.concat if hasattr(xp, "concat") else xp.concatenate)(arrays, axis=axis)


def squared_norms(xp: ModuleType, values: Any) -> Any:
    """Of each row. CuPy has no `vecdot`, which spares NumPy a copy."""
    return np.vecdot(values, values) if xp is np else xp.sum(values * values, axis=1)
