"""A tile of edges, and what a model knows about it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from types import ModuleType
from typing import Any

import numpy as np

from dask_diffhub.inference.devices import band_rows
from dask_diffhub.inference.subsets import Subsets
from dask_diffhub.inference.weights import Connections, Totals

# The sizes of a strip's statistics by chance, as pairs × draws. For a compiled tile that array would outgrow
# the cache, so it is a function that makes the draws and records them at once in a `tallies.Ledger`.
StripDraws = Any


@dataclass(frozen=True)
class Tile:
    """The tested pairs j < k with j in `rows` and k in `columns`."""

    rows: range
    columns: range
    # The pairs, as gene numbers in two rows, where not all are tested.
    chosen: np.ndarray | None = None
    # NumPy, or the array library of the device on which the scores are wanted.
    xp: ModuleType = np
    # Whether its draws are made by the compiled kernels, which give the same numbers up to rounding.
    compiled: bool = False

    @cached_property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Gene numbers j and k. Every per-pair array of the tile is in this order."""
        if self.chosen is not None:
            return self.chosen[0], self.chosen[1]
        # Column by column within bands of rows, so that a run of pairs touches few genes.
        bands = self.rows.start + np.arange(-(-len(self.rows) // self.band) * self.band)
        j, k = np.broadcast_arrays(bands.reshape(-1, 1, self.band), np.array(self.columns)[:, None])
        tested = (j < self.rows.stop) & (j < k)
        return j[tested], k[tested]

    @cached_property
    def offsets(self) -> tuple[np.ndarray, np.ndarray]:
        """`pairs`, counted from the tile's first row and first column."""
        j, k = self.pairs
        return j - self.rows.start, k - self.columns.start

    @property
    def name(self) -> str:
        return f"{self.rows.start}-{self.columns.start}"

    @property
    def band(self) -> int:
        return min(band_rows(self.xp), len(self.rows))

    def strips(self, most: int) -> Iterator["Strip"]:
        """The pairs in runs of at most so many: rectangles, if the tile is whole and its bands are."""
        count, whole = len(self.pairs[0]), self.chosen is None and self.rows != self.columns
        if not whole or len(self.rows) % self.band or most < self.band:
            yield from (Strip(slice(start, min(start + most, count))) for start in range(0, count, most))
            return
        width = len(self.columns)
        cuts = np.linspace(0, width, 1 + -(-width // (most // self.band)), dtype=int).tolist()
        for top in range(0, len(self.rows), self.band):
            for left, right in pairwise(cuts):
                pairs = slice(top * width + left * self.band, top * width + right * self.band)
                yield Strip(pairs, (slice(top, top + self.band), slice(left, right)))


@dataclass(frozen=True)
class Strip:
    """A run of a tile's pairs."""

    pairs: slice
    # The tile's rows and columns that it fills, column by column, if it is a rectangle.
    rectangle: tuple[slice, slice] | None = None


@dataclass(frozen=True)
class Relabelling:
    """What an estimator adds to a tile's estimates if relabellings calibrate it."""

    # The size of each pair's statistic in the data.
    strength: np.ndarray
    # Given the group that each draw deals each unit to, and a factor for each pair: a function from a strip
    # to its draws.
    draws: Callable[[Subsets, np.ndarray], Callable[[Strip], StripDraws]]
    # For weighted tests.
    connections: Connections | None = None


@dataclass(frozen=True)
class TileEstimates:
    """Estimates for each pair of a tile. `delta` is NaN where a pair is not estimable."""

    delta: np.ndarray
    se: np.ndarray
    # For a strip of the pairs, each sample's term in the estimate's error: pairs × samples (group after
    # group), float32 and finite. The terms need not be centred, and each pair's may have any scale.
    scores: Callable[[Strip], Any]
    # The norm of each pair's scores, once centred within each group and summed within blocks.
    score_norm: np.ndarray
    # 0 for an estimable pair, else the number of its reason. None if all are estimable.
    reason: np.ndarray | None = None
    # Further columns for the table of edges, such as pcor_x and pcor_y.
    extras: dict[str, np.ndarray] = field(default_factory=dict)
    relabelling: Relabelling | None = None

    @property
    def totals(self) -> Totals | None:
        connections = None if self.relabelling is None else self.relabelling.connections
        return None if connections is None else Totals.of(connections.z, connections.coefficient)


@dataclass(frozen=True)
class Observed:
    """A tile's statistics, on the scale on which they are compared with the draws."""

    strength: np.ndarray
    # What each pair's standardized draws are multiplied by: 1 for z, and 0 if it is not estimable.
    spread: np.ndarray
    # Each pair's share of α in the draws, if the tests are weighted.
    share: np.ndarray | None = None
