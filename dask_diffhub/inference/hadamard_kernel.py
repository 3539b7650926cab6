"""Applies the transforms of `hadamard.py` to 16 pairs at once, in the lanes of a vector. It loads Numba."""

from typing import Any

import numpy as np

from dask_diffhub.inference.hadamard import CHUNK, Transforms
from dask_diffhub.inference.vectors import LANES, absolute, aligned, load, pointer, splat, store, transpose
from dask_diffhub.solvers.compiling import compiled, inlined

_CHUNK = CHUNK * LANES


def sizes_of_draws(scores: np.ndarray, scale: np.ndarray, transforms: Transforms) -> np.ndarray:
    """|scores @ transforms.matrix()|, with each row times its `scale`."""
    (rounds, chunks, _), rows = transforms.orders.shape, len(scores) + -len(scores) % LANES
    out, memory = aligned(rows, len(transforms.radii)), aligned((chunks + rounds) * _CHUNK)
    factors = np.zeros(rows, np.float32)
    factors[: len(scale)] = scale
    tables = transforms.places, transforms.signs, transforms.orders, transforms.round_signs, transforms.radii
    _fill(np.ascontiguousarray(scores, np.float32), factors, *tables, memory, out)
    return out[: len(scores)]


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
def _fill(
    scores: np.ndarray,
    factors: np.ndarray,
    places: np.ndarray,
    signs: np.ndarray,
    orders: np.ndarray,
    round_signs: np.ndarray,
    radii: np.ndarray,
    memory: np.ndarray,
    out: np.ndarray,
) -> None:
    """`memory` has the chunks, and then the rounds."""
    (rounds, chunks, _), count, draws = orders.shape, scores.shape[1], len(radii)
    values, given, order, sign = pointer(memory), pointer(scores), pointer(orders), pointer(round_signs)
    drawn = chunks * _CHUNK
    for top in range(0, len(scores), LANES):
        memory[:drawn] = 0
        lanes = min(LANES, len(scores) - top)
        # Whole squares of 16 × 16 scores are turned around in the room of the rounds, which is still free.
        whole = count - count % LANES if lanes == LANES else 0
        for first in range(0, whole, LANES):
            for lane in range(LANES):
                store(values, drawn + lane * LANES, load(given, (top + lane) * count + first))
            transpose(values, drawn, values, drawn, LANES)
            for i in range(first, first + LANES):
                store(values, places[i] * LANES, load(values, drawn + (i - first) * LANES) * splat(signs[i]))
        for i in range(whole, count):
            for lane in range(lanes):
                values[places[i] * LANES + lane] = given[(top + lane) * count + i] * signs[i]
        for chunk in range(chunks):
            _transform(values, chunk * _CHUNK)
        for number in range(rounds):
            start = drawn + number * _CHUNK
            memory[start : start + _CHUNK] = 0
            for chunk in range(chunks):
                for i in range(CHUNK):
                    at, to = (number * chunks + chunk) * CHUNK + i, start + i * LANES
                    term = load(values, chunk * _CHUNK + order[at] * LANES) * splat(sign[at])
                    store(values, to, load(values, to) + term)
            _transform(values, start)
        factor = load(pointer(factors), top)
        for run in range(0, draws, LANES):
            # The last run overlaps the one before, so each is scaled into the room of the chunks.
            first = min(run, draws - LANES)
            for i in range(LANES):
                value = load(values, drawn + (first + i) * LANES) * splat(radii[first + i])
                store(values, i * LANES, absolute(value) * factor)
            transpose(values, 0, pointer(out), top * draws + first, draws)
