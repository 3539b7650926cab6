"""Sums over many subsets of the samples, with less arithmetic than a product with zeros and ones.

All 32 sums of five samples are tabulated once, as in the method of the "four Russians". Ten such tables give
the sums of all choices that a part of the samples offers, and a subset adds up the choices that it picked.
Sixteen rows go through together, in the lanes of a vector. The module loads Numba.
"""

from typing import Any, NamedTuple

import numpy as np

from dask_diffhub.inference.subsets import SAMPLES_A_PASS, Subsets
from dask_diffhub.inference.vectors import LANES, absolute, aligned, load, pointer, splat, store, transpose
from dask_diffhub.solvers.compiling import compiled, inlined

_SAMPLES_A_TABLE = 5
_TABLES = SAMPLES_A_PASS // _SAMPLES_A_TABLE
_TABLE = 2**_SAMPLES_A_TABLE * LANES
# The numbers of 16 rows in 16 draws.
SQUARE = LANES * LANES
# The scratch memory of `tabulate` and `picked`.
SCRATCH = _TABLES * _TABLE


class Lookups(NamedTuple):
    """Subsets as the kernels read them."""

    # Passes × 50: the samples of each pass, and −1 for none. Each pass lies within one part.
    samples: np.ndarray
    parts: np.ndarray
    # Passes × choices × tables: where each choice finds its sums.
    places: np.ndarray
    # Runs × parts × 16: where each draw finds the sums of the choices that it picked.
    picks: np.ndarray
    # How many numbers the sums of all choices of all parts are.
    size: int


def runs(draws: int) -> np.ndarray:
    """The draws in rows of 16. The last row overlaps the one before, so that nothing needs padding."""
    assert draws >= LANES
    return np.minimum(np.arange(0, draws, LANES), draws - LANES)[:, None] + np.arange(LANES)


def lookups(subsets: Subsets) -> Lookups:
    (parts, draws), choices = subsets.picks.shape, subsets.choices.shape[1]
    padded = [
        np.pad(own, (0, -len(own) % SAMPLES_A_PASS), constant_values=-1).reshape(-1, SAMPLES_A_PASS)
        for own in (np.flatnonzero(subsets.part == part) for part in range(parts))
    ]
    samples = np.concatenate(padded)
    bits = (subsets.choices[samples] & (samples >= 0)[:, :, None]).reshape(len(samples), _TABLES, -1, choices)
    entries = np.einsum("ptsc,s->pct", bits, LANES << np.arange(_SAMPLES_A_TABLE, dtype=np.uint16))
    picks = (subsets.picks + choices * np.arange(parts)[:, None]) * LANES
    return Lookups(
        samples,
        np.repeat(np.arange(parts), list(map(len, padded))),
        np.ascontiguousarray(entries + np.arange(_TABLES, dtype=np.uint16) * _TABLE, np.uint16),
        np.ascontiguousarray(picks[:, runs(draws)].transpose(1, 0, 2), np.int32),
        parts * choices * LANES,
    )


@inlined
def _five(tables: Any, places: Any, at: int) -> Any:
    a, b = load(tables, places[at]), load(tables, places[at + 1])
    c, d = load(tables, places[at + 2]), load(tables, places[at + 3])
    return (a + b) + (c + d) + load(tables, places[at + 4])


@compiled
def tabulate(values: np.ndarray, subsets: Lookups, scratch: np.ndarray, out: np.ndarray) -> None:
    """Fills `out` with the sums of every choice, for up to 16 rows of values."""
    tables, sums, places, rows = pointer(scratch), pointer(out), pointer(subsets.places), pointer(values)
    (lanes, width), choices = values.shape, subsets.places.shape[1]
    scratch[:] = 0
    for number in range(len(subsets.parts)):
        part = subsets.parts[number]
        for bit in range(SAMPLES_A_PASS):
            sample = subsets.samples[number, bit]
            if sample >= 0:
                alone = bit // _SAMPLES_A_TABLE * _TABLE + (LANES << bit % _SAMPLES_A_TABLE)
                for lane in range(lanes):
                    tables[alone + lane] = rows[lane * width + sample]
        # A table's entries with a sample are those without it, plus the sample alone.
        for table in range(0, SCRATCH, _TABLE):
            for bit in range(1, _SAMPLES_A_TABLE):
                step = LANES << bit
                for entry in range(table + LANES, table + step, LANES):
                    store(tables, entry + step, load(tables, entry) + load(tables, table + step))
        is_first = number == 0 or part != subsets.parts[number - 1]
        for choice in range(choices):
            at, to = (number * choices + choice) * _TABLES, (part * choices + choice) * LANES
            total = _five(tables, places, at) + _five(tables, places, at + 5)
            store(sums, to, total if is_first else total + load(sums, to))


@inlined
def picked(sums: Any, start: int, picks: Any, parts: int, run: int, square: Any) -> None:
    """Fills `square` with a vector for each draw of a run, from the sums that `tabulate` put at `start`."""
    first, zero = run * parts * LANES, splat(0)
    for draw in range(0, LANES, 4):
        a = b = c = d = zero
        for at in range(first + draw, first + parts * LANES, LANES):
            a, b = a + load(sums, start + picks[at]), b + load(sums, start + picks[at + 1])
            c, d = c + load(sums, start + picks[at + 2]), d + load(sums, start + picks[at + 3])
        store(square, draw * LANES, a)
        store(square, (draw + 1) * LANES, b)
        store(square, (draw + 2) * LANES, c)
        store(square, (draw + 3) * LANES, d)


def subset_sums(values: np.ndarray, subsets: Lookups, draws: int, signed: bool) -> np.ndarray:
    """Rows × draws from rows × samples of float32."""
    out, memory = (
        aligned(len(values) + -len(values) % LANES, draws),
        (aligned(SCRATCH), aligned(subsets.size)),
    )
    _fill(np.ascontiguousarray(values, np.float32), subsets, signed, *memory, out)
    return out[: len(values)]


@compiled
def _fill(
    values: np.ndarray, subsets: Lookups, signed: bool, scratch: np.ndarray, sums: np.ndarray, out: np.ndarray
) -> None:
    square, draws = pointer(scratch), out.shape[1]
    for top in range(0, len(values), LANES):
        tabulate(values[top : top + LANES], subsets, scratch, sums)
        for run in range(len(subsets.picks)):
            picked(pointer(sums), 0, pointer(subsets.picks), subsets.picks.shape[1], run, square)
            if not signed:
                for at in range(0, SQUARE, LANES):
                    store(square, at, absolute(load(square, at)))
            transpose(square, 0, pointer(out), top * draws + min(run * LANES, draws - LANES), draws)
