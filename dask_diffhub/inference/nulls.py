"""Null distributions: what the statistics of a tile's pairs would be by chance alone, draw by draw.

A null distribution only makes the draws. `draws.py` reduces them, the same way for every kind.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Protocol

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from dask_diffhub.inference.devices import concatenated, summed, unbuffered
from dask_diffhub.inference.scores import block_membership
from dask_diffhub.inference.tiles import Observed, Strip, Tile, TileEstimates
from dask_diffhub.inference.units import Units

# Below this many pairs times draws, the work takes less time than loading the compiled kernels.
COMPILED_FROM = 2.5e7
# A multiplier that is 1 with this chance, and else 0, has the kurtosis of the normal distribution. Random
# signs would have too light tails, and normal numbers would need a dense product.
_CHOSEN = (1 - 3**-0.5) / 2


@dataclass(frozen=True)
class TileNull:
    # Gives a strip's strengths as pairs × draws: first the null's own draws, and then any of a second kind.
    strips: Callable[[Strip], list[Any]]
    # About the wanted share of the strengths exceeds this.
    floor: float


class NullDistribution(Protocol):
    @property
    def samples(self) -> int: ...

    @property
    def draws(self) -> int: ...

    def of_tile(self, tile: Tile, estimates: TileEstimates, observed: Observed, share: float) -> TileNull: ...


def _generator(seed: int, purpose: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose,)))


@dataclass(frozen=True)
class Multipliers:
    """The multiplier bootstrap: each sample's score times a standard normal number."""

    # Samples × draws, equal within blocks. Centring them within each group centres the scores for free.
    values: np.ndarray

    @classmethod
    def drawn(cls, seed: int, draws: int, sizes: tuple[int, ...], blocks: np.ndarray | None) -> "Multipliers":
        count = sum(sizes) if blocks is None else blocks.max() + 1
        values = _generator(seed, 0).standard_normal((draws, count), np.float32).T
        values = np.ascontiguousarray(values if blocks is None else values[blocks])
        for group in np.split(values, np.cumsum(sizes)[:-1]):
            group -= group.mean(0)
        return cls(values)

    @property
    def samples(self) -> int:
        return len(self.values)

    @property
    def draws(self) -> int:
        return self.values.shape[1]

    def of_tile(self, tile: Tile, estimates: TileEstimates, observed: Observed, share: float) -> TileNull:
        spread = observed.spread
        ratio = np.divide(spread, estimates.score_norm, out=np.zeros(len(spread)), where=spread > 0)
        scale, values = tile.xp.asarray(ratio.astype(np.float32)[:, None]), tile.xp.asarray(self.values)

        def strips(strip: Strip) -> list[Any]:
            with unbuffered():
                null = abs(estimates.scores(strip) @ values)
                null *= scale[strip.pairs, :]
            return [null]

        return TileNull(strips, _normal_floor(spread[spread > 0], share))


def _normal_floor(spread: np.ndarray, share: float) -> float:
    """A level that this share of normal values with these standard deviations exceed in size."""
    if share >= 1 or not len(spread):
        return 0.0
    low, high = -ndtri(share / 2) * np.array([spread.min(), spread.max()])
    while high > 1.02 * low:
        middle = np.sqrt(low * high)
        low, high = (middle, high) if 2 * ndtr(-middle / spread).mean() > share else (low, middle)
    return float(np.float32(low))


class Subsets:
    """Sums of rows over each of many subsets of their columns."""

    def __init__(self, xp: ModuleType, members: np.ndarray, compiled: bool) -> None:
        """`members` is columns × subsets."""
        self.xp, self.members, self.compiled = xp, members, compiled and xp is np
        if self.compiled:
            from dask_diffhub.inference.subset_tables import table_places

            self._places = table_places(members)
        else:
            self._matrix = xp.asarray(members.astype(np.float32))

    def sums(self, values: Any) -> Any:
        if not self.compiled:
            return values @ self._matrix
        from dask_diffhub.inference.subset_tables import subset_sums

        out = np.empty((len(values), self.members.shape[1]), np.float32)
        subset_sums(np.ascontiguousarray(values), self._places, out)
        return out


@dataclass(frozen=True)
class Relabellings:
    """The estimator's statistic, worked out again with the samples dealt to the groups at random.

    That is exact where the groups do not differ at all, whatever the distribution. Beside real changes each
    pair's statistic is still about right, but the pairs of one gene are correlated as in the pooled data,
    and not as in the groups. A gene's sums and ranks depend on that, so they must also stand out among
    draws of a multiplier bootstrap, which keep each group's own correlations.
    """

    units: Units
    # Units × draws: the group that each unit is dealt to.
    dealt: np.ndarray
    # Blocks × draws: the bootstrap's multipliers. None where it is not needed.
    multipliers: np.ndarray | None
    # Of Student's t, if blocks give the statistic its longer tails.
    freedom: float | None
    compiled: bool

    @classmethod
    def drawn(
        cls,
        seed: int,
        draws: int,
        units: Units,
        weights: Sequence[float],
        bootstraps_genes: bool,
        freedom: float | None,
        pairs: int,
    ) -> "Relabellings":
        """If there are no more relabellings than `draws`, each is taken once, and p-values are exact."""
        if (dealt := units.all_relabellings(weights, draws)) is None:
            dealt = units.relabelled(_generator(seed, 10), draws)
        else:
            # With so few blocks, Student's tails would put the floor above most of the draws.
            draws, freedom = dealt.shape[1], None
        multipliers = (
            _generator(seed, 11).random((draws, units.block.max() + 1)).T < _CHOSEN
            if bootstraps_genes
            else None
        )
        return cls(units, dealt, multipliers, freedom, pairs * draws >= COMPILED_FROM)

    @property
    def samples(self) -> int:
        return sum(self.units.group_sizes)

    @property
    def draws(self) -> int:
        return self.dealt.shape[1]

    def of_tile(self, tile: Tile, estimates: TileEstimates, observed: Observed, share: float) -> TileNull:
        xp, blocks = tile.xp, self.units.blocks
        assert estimates.relabelling is not None
        members = np.hstack([self.dealt == group for group in range(1, len(self.units.group_sizes))])
        relabelled = estimates.relabelling.draws(Subsets(xp, members, self.compiled))
        chosen = None if self.multipliers is None else Subsets(xp, self.multipliers, self.compiled)
        summing = None if blocks is None else block_membership(blocks).T
        spread = xp.asarray(observed.spread.astype(np.float32)[:, None])

        def strips(strip: Strip) -> list[Any]:
            with unbuffered():
                null = relabelled(strip)
                null *= spread[strip.pairs, :]
            if chosen is None:
                return [null]
            scores = _centred(xp, estimates.scores(strip), self.units)
            return [null, _bootstrapped(chosen, summed(xp, summing, scores), null)]

        tail = min(share, 1) / 2
        floor = -ndtri(tail) if self.freedom is None else -stdtrit(self.freedom, tail)
        return TileNull(strips, float(np.float32(max(floor, 0))))


def _centred(xp: ModuleType, scores: Any, units: Units) -> Any:
    groups = [scores[:, samples] for samples in units.samples_by_group]
    return concatenated(xp, [group - xp.mean(group, axis=1, keepdims=True) for group in groups], axis=1)


def _bootstrapped(chosen: Subsets, scores: Any, relabelled: Any) -> Any:
    """Sizes of the multiplied sums of the scores, each pair's with the spread of its relabelled statistic."""
    xp = chosen.xp
    wanted = xp.vecdot(relabelled, relabelled) / relabelled.shape[1]
    # The scores sum to zero, so the multipliers need no centring.
    scale = xp.sqrt(wanted / (_CHOSEN * (1 - _CHOSEN) * xp.vecdot(scores, scores) + 1e-30))
    return abs(chosen.sums(scores * scale[:, None]))
