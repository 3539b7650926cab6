"""The statistics of a density ratio, and sets of them.

`data` has the features in rows, then a row of ones, and X's samples before Y's. Every statistic is the
product of two rows a ≤ b, and is numbered a × len(data) + b: edges, node terms and the intercept alike.
Sums over samples of all statistics are then one matrix product, and the Hessian is never formed.
"""

from typing import NamedTuple

import numpy as np

from dask_diffhub.solvers.compiling import compiled
from dask_diffhub.solvers.markov.glm import dot


class Pilot(NamedTuple):
    """The sparse estimate of step 1, refitted."""

    loss: int
    data: np.ndarray
    response: np.ndarray
    # The intercept, then the selected statistics.
    support: np.ndarray
    coef: np.ndarray
    # Each sample's log ratio.
    eta: np.ndarray
    # The samples' weights in the Hessian, with sum 1, and `data` at those samples, in float32.
    weights: np.ndarray
    weighted_data: np.ndarray
    # λ₂ √H_ll at [a, b] and [b, a]. Infinite for what is no statistic.
    penalty: np.ndarray


@compiled
def statistics(data: np.ndarray, numbers: np.ndarray, samples: int) -> np.ndarray:
    design = np.empty((len(numbers), samples))
    for term in range(len(numbers)):
        first, second, row = data[numbers[term] // len(data)], data[numbers[term] % len(data)], design[term]
        for i in range(samples):
            row[i] = first[i] * second[i]
    return design


@compiled
def effective_size(weights: np.ndarray) -> float:
    return weights.sum() ** 2 / dot(weights, weights)


@compiled
def union(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`first`, then what is new in `second`."""
    merged, size = np.empty(len(first) + len(second), np.int64), 0
    for part in (first, second):
        for number in part:
            if position(merged[:size], number) < 0:
                merged[size] = number
                size += 1
    return merged[:size]


@compiled
def position(numbers: np.ndarray, number: int) -> int:
    for place in range(len(numbers)):
        if numbers[place] == number:
            return place
    return -1


@compiled
def padded(values: np.ndarray, size: int) -> np.ndarray:
    padded = np.zeros(size)
    for place in range(len(values)):
        padded[place] = values[place]
    return padded
