"""Applies the transforms of `hadamard.py` to 16 pairs at once, in the lanes of a vector. It loads Numba."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from dask_diffhub.inference.alignment import LANES, aligned, padded
from dask_diffhub.inference.hadamard import CHUNK, Transforms
from dask_diffhub.inference.scanning import record
from dask_diffhub.inference.tallies import Ledger
from dask_diffhub.inference.vectors import load, pointer, splat, store, transpose, turn
from dask_diffhub.solvers.compiling import compiled, inlined

_CHUNK = CHUNK * LANES


def sizes_of_draws(transforms: Transforms, scores: np.ndarray, scale: np.ndarray) -> Callable[[Ledger], None]:
    """Records |scores @ transforms.matrix()|, with each row times its `scale`."""
    draws, chunks = len(transforms.radii), transforms.orders.shape[1]
    memory = aligned(chunks * _CHUNK), aligned(chunks * _CHUNK), aligned(padded(draws) * LANES)
    radii = np.zeros(padded(draws), np.float32)
    radii[:draws] = transforms.radii
    tables = transforms.places, transforms.signs, transforms.orders, transforms.round_signs, radii
    return partial(_record, np.ascontiguousarray(scores, np.float32), scale, *tables, *memory)


@inlined
def _transform(values: Any, start: int) -> None:
    """In place, of the 256 vectors from `start`, in four passes that each combine four."""
    for step in (LANES, 4 * LANES, 16 * LANES, 64 * LANES):
        for first in range(start, start + _CHUNK, 4 * step):
            for at in range(first, first + step, LANES):
                a, b = load(values, at), load(values, at + step)
                c, d = load(values, at + 2 * step), load(values, at + 3 * step)
                a, b, c, d = a + b, a - b, c + d, c - d
                store(values, at, a + c)
                store(values, at + step, b + d)
                store(values, at + 2 * step, a - c)
                store(values, at + 3 * step, b - d)


@compiled
def _record(
    scores: np.ndarray,
    scale: np.ndarray,
    places: np.ndarray,
    signs: np.ndarray,
    orders: np.ndarray,
    round_signs: np.ndarray,
    radii: np.ndarray,
    spare: np.ndarray,
    transformed: np.ndarray,
    squares: np.ndarray,
    ledger: Ledger,
) -> None:
    """`spare` holds first the scores, and then one round at a time."""
    rounds, chunks, _ = orders.shape
    values, drawn, order, sign = pointer(transformed), pointer(spare), pointer(orders), pointer(round_signs)
    for top in range(0, len(scores), LANES):
        turn(scores[top : top + LANES], drawn)
        transformed[:] = 0
        for i in range(len(places)):
            store(values, places[i] * LANES, load(drawn, i * LANES) * splat(signs[i]))
        for chunk in range(chunks):
            _transform(values, chunk * _CHUNK)
        for number in range(rounds):
            for i in range(CHUNK):
                total = splat(0)
                for chunk in range(chunks):
                    at = (number * chunks + chunk) * CHUNK + i
                    total = total + load(values, chunk * _CHUNK + order[at] * LANES) * splat(sign[at])
                store(drawn, i * LANES, total)
            _transform(drawn, 0)
            for first in range(number * CHUNK, min((number + 1) * CHUNK, len(radii)), LANES):
                start = first % CHUNK * LANES
                for i in range(LANES):
                    store(drawn, start + i * LANES, load(drawn, start + i * LANES) * splat(radii[first + i]))
                transpose(drawn, start, pointer(squares), first * LANES)
        record(ledger, top, squares, scale)
