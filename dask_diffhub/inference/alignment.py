"""Arrays of float32 that suit the vectors of the compiled kernels. The module does not load Numba."""

import math

import numpy as np

# The numbers in a vector.
LANES = 16


def padded(count: int) -> int:
    """Rounded up to whole vectors."""
    return count + -count % LANES


def aligned(*shape: int) -> np.ndarray:
    """An empty array that starts at a multiple of 64 bytes, where vectors are fastest."""
    room = np.empty(math.prod(shape) + LANES, np.float32)
    start = -room.ctypes.data // 4 % LANES
    return room[start : start - LANES].reshape(shape)
