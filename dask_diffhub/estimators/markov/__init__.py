"""Estimators for binary and other Markov networks. They load Numba, so import them only to run them."""

import numpy as np


def writable(array: np.ndarray) -> np.ndarray:
    """Arrays that crossed a network may be read-only, which Numba takes for another type."""
    return np.require(array, requirements=["C", "W"])
