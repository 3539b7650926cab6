"""The multiplier bootstrap of one tile, reduced strip by strip to what the tests need.

Only large values matter to maxima, ranks and step-down p-values, so those come from the entries
above a floor. Values below it are read as the floor, which can only make a test more careful.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array
from scipy.special import ndtr, ndtri

from dask_diffhub.inference import rankings
from dask_diffhub.inference.devices import (
    keep_freed_memory,
    raised_to,
    strip_pairs,
    summing_matrix,
    to_host,
    unbuffered,
)
from dask_diffhub.inference.tiles import Strip, Tile, TileEstimates

# A pair's excess is (|z| − 1)₊. Summed over a gene's pairs it sees many small changes, with more
# power for hubs than the sum of z², and with less weight on one wild pair.
EXCESS_OVER = 1.0
# The floor lets this many of the best-connected gene's pairs through in a typical draw.
_ABOVE_FLOOR = 5


@dataclass(frozen=True)
class Observed:
    """A tile's statistics, on the scale on which they are compared with the draws."""

    strength: np.ndarray
    # Each pair's standard deviation on that scale: 1 for z, and 0 if it is not estimable.
    spread: np.ndarray


def multipliers(seed: int, draws: int, n_x: int, n_y: int, blocks: np.ndarray | None) -> np.ndarray:
    """Samples × draws, equal within blocks. Centring them within each group centres the scores for free."""
    units = n_x + n_y if blocks is None else blocks.max() + 1
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(0,)))
    values = rng.standard_normal((draws, units), np.float32).T
    values = np.ascontiguousarray(values if blocks is None else values[blocks])
    for group in (values[:n_x], values[n_x:]):
        group -= group.mean(0)
    return values


def bootstrap_tile(
    tile: Tile,
    estimates: TileEstimates,
    observed: Observed,
    multipliers: np.ndarray,
    largest_degree: int,
    sets: csr_array | None = None,
) -> dict[str, np.ndarray]:
    """`sets` is genes × gene sets. In the sums returned, column 0 is the data and the rest the draws."""
    xp, draws, count = tile.xp, multipliers.shape[1], len(observed.strength)
    floor = _floor(observed.spread, _ABOVE_FLOOR / largest_degree)
    scale = np.divide(observed.spread, estimates.score_norm, out=np.zeros(count), where=observed.spread > 0)
    scale, multipliers = xp.asarray(scale.astype(np.float32)[:, None]), xp.asarray(multipliers)
    strength = observed.strength.astype(np.float32)
    gene_sums = _GeneSums(tile, strength, draws)
    set_sums = None if sets is None else _SetSums(tile, sets, strength, draws)
    positions, values = [], []
    keep_freed_memory()
    for strip in tile.strips(strip_pairs(xp, *multipliers.shape)):
        with unbuffered():
            null = abs(estimates.scores(strip) @ multipliers)
            null *= scale[strip.pairs, :]
        flat = xp.reshape(null, (-1,))
        large = xp.nonzero(flat > floor)[0]
        positions.append(to_host(large) + strip.pairs.start * draws)
        values.append(to_host(xp.take(flat, large)))
        if set_sums is not None:
            set_sums.add(strip.pairs, null)
        gene_sums.add(strip, raised_to(xp, null, EXCESS_OVER))
        # So that the next strip takes the same memory, which is in the cache.
        del null, flat
    pair, draw = np.divmod(np.concatenate(positions), draws)
    value = np.concatenate(values)
    return {
        "floor": np.array([floor], np.float32),
        **_step_down_points(strength[pair], draw, value, floor, draws),
        **_largest_by_gene(tile, pair, draw, value, draws),
        **gene_sums.record(),
        **({} if set_sums is None else set_sums.record()),
    }


def excess(values: np.ndarray) -> np.ndarray:
    return np.maximum(values - EXCESS_OVER, 0)


def _floor(spread: np.ndarray, share: float) -> float:
    """A level that about this share of the entries exceed."""
    spread = spread[spread > 0]
    if share >= 1 or not len(spread):
        return 0.0
    low, high = -ndtri(share / 2) * np.array([spread.min(), spread.max()])
    while high > 1.02 * low:
        middle = np.sqrt(low * high)
        low, high = (middle, high) if 2 * ndtr(-middle / spread).mean() > share else (low, middle)
    return float(np.float32(low))


def _step_down_points(
    strength: np.ndarray, draw: np.ndarray, value: np.ndarray, floor: float, draws: int
) -> dict[str, np.ndarray]:
    """Enough to give, for any t, each draw's maximum over the pairs no stronger than t, if that reaches t."""
    weak_maximum = np.full(draws, floor, np.float32)
    weak = strength <= floor
    np.maximum.at(weak_maximum, draw[weak], value[weak])
    kept = (value > weak_maximum[draw]) & (value >= strength)
    return {
        "weak_maximum": weak_maximum,
        "point_draw": draw[kept],
        "point_strength": strength[kept],
        "point_value": value[kept],
    }


def _largest_by_gene(
    tile: Tile, pair: np.ndarray, draw: np.ndarray, value: np.ndarray, draws: int
) -> dict[str, np.ndarray]:
    ends = (rankings.pack(offsets[pair] * draws + draw, value) for offsets in tile.offsets)
    return dict(zip(("row_largest", "column_largest"), ends, strict=True))


class _GeneSums:
    """The excess, summed for each gene of the tile's rows and then of its columns."""

    def __init__(self, tile: Tile, strength: np.ndarray, draws: int) -> None:
        self._xp, self._rows = tile.xp, len(tile.rows)
        self._ends = np.stack([tile.offsets[0], tile.offsets[1] + self._rows], 1)
        self._sums = np.zeros((self._rows + len(tile.columns), 1 + draws), np.float32)
        self._sums[:, 0] = np.bincount(self._ends.ravel(), np.repeat(excess(strength), 2), len(self._sums))

    def add(self, strip: Strip, raised: Any) -> None:
        """`raised` is the strip's draws, none below EXCESS_OVER."""
        if strip.rectangle is None:
            self._add_scattered(self._ends[strip.pairs], raised)
        else:
            self._add_rectangle(*strip.rectangle, raised)

    def _add_rectangle(self, rows: slice, columns: slice, raised: Any) -> None:
        """By products with ones, which the BLAS does faster than NumPy sums."""
        xp, height, width = self._xp, rows.stop - rows.start, columns.stop - columns.start
        by_row = xp.ones(width, dtype=xp.float32) @ xp.reshape(raised, (width, -1))
        by_column = xp.ones(height, dtype=xp.float32) @ xp.reshape(raised, (width, height, -1))
        self._sums[rows, 1:] += to_host(by_row).reshape(height, -1) - EXCESS_OVER * width
        self._sums[self._rows :][columns, 1:] += to_host(by_column) - EXCESS_OVER * height

    def _add_scattered(self, ends: np.ndarray, raised: Any) -> None:
        genes, places, sizes = np.unique(ends.ravel(), return_inverse=True, return_counts=True)
        incidence = csc_array((np.ones(ends.size, np.float32), places, np.arange(0, ends.size + 1, 2)))
        sums = to_host(summing_matrix(self._xp, incidence) @ raised)
        self._sums[genes, 1:] += sums - np.float32(EXCESS_OVER * sizes[:, None])

    def record(self) -> dict[str, np.ndarray]:
        return {"row_excess": self._sums[: self._rows], "column_excess": self._sums[self._rows :]}


class _SetSums:
    """The maximum and the summed excess within each gene set that has pairs in the tile."""

    def __init__(self, tile: Tile, sets: csr_array, strength: np.ndarray, draws: int) -> None:
        j, k = tile.pairs
        self._xp = tile.xp
        pair, of_set = sets[j].multiply(sets[k]).nonzero()
        self._sets, of_set = np.unique(of_set, return_inverse=True)
        self._members = csr_array((np.ones(len(pair), bool), (pair, of_set)), (len(j), len(self._sets)))
        self._maximum, self._excess = np.zeros((2, len(self._sets), 1 + draws), np.float32)
        np.maximum.at(self._maximum[:, 0], of_set, strength[pair])
        np.add.at(self._excess[:, 0], of_set, excess(strength[pair]))

    def add(self, strip: slice, null: Any) -> None:
        members = self._members[strip].tocsc()
        for number in np.flatnonzero(np.diff(members.indptr)):
            pairs = members.indices[members.indptr[number] : members.indptr[number + 1]]
            values = to_host(self._xp.take(null, self._xp.asarray(pairs), axis=0))
            self._maximum[number, 1:] = np.maximum(self._maximum[number, 1:], values.max(0))
            self._excess[number, 1:] += excess(values).sum(0)

    def record(self) -> dict[str, np.ndarray]:
        return {
            "sets": self._sets,
            "set_pairs": np.bincount(self._members.indices, minlength=len(self._sets)),
            "set_maximum": self._maximum,
            "set_excess": self._excess,
        }
