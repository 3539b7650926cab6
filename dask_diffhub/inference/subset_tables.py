"""Sums over many subsets of the samples, with less arithmetic than a product with zeros and ones.

All 32 sums of five samples are tabulated once, as in the method of the "four Russians". Up to ten such tables
give the sums of all choices that a part of the samples offers, and a subset adds up the choices that it
picked. Sixteen rows go through together, in the lanes of a vector. The module loads Numba.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dask_diffhub.inference.alignment import LANES, aligned, padded
from dask_diffhub.inference.scanning import record
from dask_diffhub.inference.subsets import SAMPLES_A_PASS, Subsets
from dask_diffhub.inference.tallies import Ledger
from dask_diffhub.inference.vectors import SQUARE, load, pointer, splat, store, transpose, turn
from dask_diffhub.solvers.compiling import compiled, inlined

_SAMPLES_A_TABLE = 5
_TABLE = 2**_SAMPLES_A_TABLE * LANES
# So many sums are added up side by side, since each addition would otherwise wait for the one before.
_ABREAST = 4


class Lookups(NamedTuple):
    """Subsets as the kernels read them."""

    # Passes × tables × 5: the samples of each pass, and −1 for none. Each pass lies within one part.
    samples: np.ndarray
    parts: np.ndarray
    # Passes × fours of choices × tables × 4: where each choice finds its sums.
    places: np.ndarray
    # Fours of draws × parts × 4: where each draw finds the sums of the choices that it picked.
    picks: np.ndarray


class Memory(NamedTuple):
    """What `subset_squares` works in."""

    samples: np.ndarray
    tables: np.ndarray
    choices: np.ndarray

    @classmethod
    def of(cls, subsets: Lookups) -> "Memory":
        (passes, fours, tables, _), parts = subsets.places.shape, subsets.picks.shape[1]
        return cls(
            aligned(padded(passes * tables * _SAMPLES_A_TABLE) * LANES),
            aligned(tables * _TABLE),
            aligned(parts * fours * _ABREAST * LANES),
        )


def lookups(subsets: Subsets) -> Lookups:
    """The draws are filled up to whole vectors with copies of the last."""
    (parts, draws), choices = subsets.picks.shape, subsets.choices.shape[1]
    members = [np.flatnonzero(subsets.part == part) for part in range(parts)]
    passes = [math.ceil(len(own) / SAMPLES_A_PASS) for own in members]
    runs = [run for own, count in zip(members, passes, strict=True) for run in np.array_split(own, count)]
    tables = math.ceil(max(map(len, runs)) / _SAMPLES_A_TABLE)
    samples = np.full((len(runs), tables, _SAMPLES_A_TABLE), -1)
    for own, run in zip(samples, runs, strict=True):
        own.flat[: len(run)] = run

    bits = np.pad(subsets.choices, ((0, 1), (0, -choices % _ABREAST)))[samples]
    entries = np.einsum("ptsc,s->ptc", bits, LANES << np.arange(_SAMPLES_A_TABLE, dtype=np.uint16))
    places = entries + np.arange(tables, dtype=np.uint16)[:, None] * _TABLE
    picks = np.pad(subsets.picks, ((0, 0), (0, padded(draws) - draws)), "edge")
    picks = (picks + bits.shape[-1] * np.arange(parts)[:, None]) * LANES
    return Lookups(
        samples, np.repeat(np.arange(parts), passes), _in_fours(places, np.uint16), _in_fours(picks, np.int32)
    )


def _in_fours(terms: np.ndarray, dtype: Any) -> np.ndarray:
    """From terms × sums to fours of sums × terms × 4, in the last axes."""
    return np.ascontiguousarray(terms.reshape(*terms.shape[:-1], -1, _ABREAST).swapaxes(-2, -3), dtype)


@inlined
def _add_four(source: Any, places: Any, first: int, terms: int, out: Any, to: int, anew: bool) -> None:
    """Gives four vectors of `out` their terms from `source`, whose places are listed from `first` on."""
    if anew:
        a = b = c = d = splat(0)
    else:
        a, b = load(out, to), load(out, to + LANES)
        c, d = load(out, to + 2 * LANES), load(out, to + 3 * LANES)
    for term in range(terms):
        at = first + term * _ABREAST
        a, b = a + load(source, places[at]), b + load(source, places[at + 1])
        c, d = c + load(source, places[at + 2]), d + load(source, places[at + 3])
    store(out, to, a)
    store(out, to + LANES, b)
    store(out, to + 2 * LANES, c)
    store(out, to + 3 * LANES, d)


@inlined
def _tabulate(samples: Any, members: Any, first: int, tables: Any, start: int) -> None:
    """Fills the table at `start` with all sums of the five samples that are listed from `first` on."""
    a, b = _sample(samples, members[first]), _sample(samples, members[first + 1])
    c, d = _sample(samples, members[first + 2]), _sample(samples, members[first + 3])
    e = _sample(samples, members[first + 4])
    for high, rest in enumerate((splat(0), c, d, c + d, e, c + e, d + e, c + d + e)):
        at = start + 4 * high * LANES
        store(tables, at, rest)
        store(tables, at + LANES, rest + a)
        store(tables, at + 2 * LANES, rest + b)
        store(tables, at + 3 * LANES, rest + (a + b))


@inlined
def _sample(samples: Any, number: int) -> Any:
    return load(samples, number * LANES) if number >= 0 else splat(0)


@compiled
def subset_squares(values: np.ndarray, subsets: Lookups, memory: Memory, out: np.ndarray) -> None:
    """The sums of up to 16 rows of values. `out` gets a square of rows × draws for each 16 draws."""
    (passes, fours, tables, _), parts = subsets.places.shape, subsets.picks.shape[1]
    samples, table, choices = pointer(memory.samples), pointer(memory.tables), pointer(memory.choices)
    members, places, picks = pointer(subsets.samples), pointer(subsets.places), pointer(subsets.picks)
    turn(values, samples)
    for number in range(passes):
        for own in range(tables):
            _tabulate(samples, members, (number * tables + own) * _SAMPLES_A_TABLE, table, own * _TABLE)
        part = subsets.parts[number]
        is_first = number == 0 or part != subsets.parts[number - 1]
        for four in range(fours):
            first, to = (number * fours + four) * tables * _ABREAST, (part * fours + four) * _ABREAST * LANES
            _add_four(table, places, first, tables, choices, to, is_first)
    for draw in range(0, len(subsets.picks) * _ABREAST, LANES):
        for own in range(0, LANES, _ABREAST):
            _add_four(choices, picks, (draw + own) * parts, parts, table, own * LANES, True)
        transpose(table, 0, pointer(out), draw * LANES)


def subset_sums(subsets: Lookups, draws: int, values: np.ndarray) -> np.ndarray:
    """Rows × draws from rows × samples of float32."""
    out = aligned(len(values), padded(draws))
    _fill(np.ascontiguousarray(values, np.float32), subsets, *_memory(subsets), out)
    return out[:, :draws]


def subset_sizes(subsets: Lookups, values: np.ndarray, scale: np.ndarray) -> Callable[[Ledger], None]:
    """Records the sizes of those sums, times each row's `scale`."""
    return partial(_record, np.ascontiguousarray(values, np.float32), scale, subsets, *_memory(subsets))


def _memory(subsets: Lookups) -> tuple[Memory, np.ndarray]:
    return Memory.of(subsets), aligned(len(subsets.picks) * _ABREAST * LANES)


@compiled
def _fill(values: np.ndarray, subsets: Lookups, memory: Memory, squares: np.ndarray, out: np.ndarray) -> None:
    for top in range(0, len(values), LANES):
        subset_squares(values[top : top + LANES], subsets, memory, squares)
        for row in range(top, min(top + LANES, len(values))):
            for run in range(len(squares) // SQUARE):
                sums = load(pointer(squares), run * SQUARE + (row - top) * LANES)
                store(pointer(out), row * out.shape[1] + run * LANES, sums)


@compiled
def _record(
    values: np.ndarray,
    scale: np.ndarray,
    subsets: Lookups,
    memory: Memory,
    squares: np.ndarray,
    ledger: Ledger,
) -> None:
    for top in range(0, len(values), LANES):
        subset_squares(values[top : top + LANES], subsets, memory, squares)
        record(ledger, top, squares, scale)
