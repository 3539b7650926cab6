"""Null distributions: what the statistics of a tile's pairs would be by chance alone, draw by draw.

A null distribution only makes the draws. `tallies.py` reduces them, the same way for every kind.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from dask_diffhub.inference.devices import concatenated, squared_norms, summed, unbuffered
from dask_diffhub.inference.hadamard import Transforms
from dask_diffhub.inference.scores import block_membership
from dask_diffhub.inference.subsets import Subsets, part_count
from dask_diffhub.inference.tiles import Observed, Strip, StripDraws, Tile, TileEstimates
from dask_diffhub.inference.units import Units

# Draws that share their parts' choices estimate a quantile a little less well than independent ones. Below
# this many pairs times units, the time that they save is not worth it.
PARTS_FROM = 1e6
# A part has at least so many units of each group, and offers at least so many choices.
_LEAST_UNITS, _LEAST_CHOICES = 2, 16
# A multiplier that is 1 with this chance, and else 0, has the kurtosis of the normal distribution. Random
# signs would have too light tails, and normal numbers would need a dense product.
_CHOSEN = (1 - 3**-0.5) / 2


@dataclass(frozen=True)
class TileNull:
    draws: Callable[[Strip], StripDraws]
    # About the wanted share of the strengths exceeds this.
    floor: float
    # Draws of a second kind, which are told each pair's mean square in the first.
    bootstrap: Callable[[Strip, Any], StripDraws] | None = None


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
    """The multiplier bootstrap: each block's centred score times a nearly standard normal number."""

    units: Units
    transforms: Transforms

    @classmethod
    def drawn(cls, seed: int, draws: int, sizes: tuple[int, ...], blocks: np.ndarray | None) -> "Multipliers":
        count = sum(sizes) if blocks is None else blocks.max() + 1
        return cls(Units(sizes, blocks), Transforms.drawn(_generator(seed, 0), count, draws))

    @cached_property
    def values(self) -> np.ndarray:
        """Samples × draws, equal within blocks. Centring them in each group centres the scores for free."""
        values, blocks = self.transforms.matrix(), self.units.blocks
        values = values if blocks is None else values[blocks]
        for samples in self.units.samples_by_group:
            values[samples] -= values[samples].mean(0)
        return values

    @property
    def samples(self) -> int:
        return sum(self.units.group_sizes)

    @property
    def draws(self) -> int:
        return len(self.transforms.radii)

    def of_tile(self, tile: Tile, estimates: TileEstimates, observed: Observed, share: float) -> TileNull:
        spread = observed.spread
        ratio = np.divide(spread, estimates.score_norm, out=np.zeros(len(spread)), where=spread > 0)
        scale, floor = tile.xp.asarray(ratio.astype(np.float32)), _normal_floor(spread[spread > 0], share)
        if tile.compiled:
            from dask_diffhub.inference.hadamard_kernel import sizes_of_draws

            scores = _scores_of_blocks(tile, estimates, self.units)
            return TileNull(
                lambda strip: sizes_of_draws(self.transforms, scores(strip), scale[strip.pairs]), floor
            )
        values = tile.xp.asarray(self.values)

        def draws(strip: Strip) -> StripDraws:
            with unbuffered():
                null = abs(estimates.scores(strip) @ values)
                null *= scale[strip.pairs][:, None]
            return null

        return TileNull(draws, floor)


def _normal_floor(spread: np.ndarray, share: float) -> float:
    """A level that this share of normal values with these standard deviations exceed in size."""
    if share >= 1 or not len(spread):
        return 0.0
    low, high = -ndtri(share / 2) * np.array([spread.min(), spread.max()])
    while high > 1.02 * low:
        middle = np.sqrt(low * high)
        low, high = (middle, high) if 2 * ndtr(-middle / spread).mean() > share else (low, middle)
    return float(np.float32(low))


@dataclass(frozen=True)
class Relabellings:
    """The estimator's statistic, worked out again with the samples dealt to the groups at random.

    That is exact where the groups do not differ at all, whatever the distribution. Beside real changes each
    pair's statistic is still about right, but the pairs of one gene are correlated as in the pooled data,
    and not as in the groups. A gene's sums and ranks depend on that, so they must also stand out among
    draws of a multiplier bootstrap, which keep each group's own correlations.
    """

    units: Units
    # The group that each draw deals each unit to.
    dealt: Subsets
    # The blocks whose multiplier is 1 in each draw of the bootstrap. None where it is not needed.
    chosen: Subsets | None
    # Of Student's t, if blocks give the statistic its longer tails.
    freedom: float | None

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
        dealing, choosing, blocks = _generator(seed, 10), _generator(seed, 11), units.block.max() + 1
        parts = min(
            part_count(len(units.group)) if pairs * len(units.group) >= PARTS_FROM else 1,
            np.bincount(units.group).min() // _LEAST_UNITS,
            draws // _LEAST_CHOICES,
        )
        if (every := units.all_relabellings(weights, draws)) is not None:
            # With so few blocks, Student's tails would put the floor above most of the draws.
            dealt, freedom = Subsets.listed(every), None
        elif parts <= 1:
            dealt = Subsets.listed(units.relabelled(dealing, draws))
        else:
            dealt = units.relabelled_in_parts(dealing, draws, units.parts(dealing, parts))
        if not bootstraps_genes:
            return cls(units, dealt, None, freedom)
        part, choices = np.zeros(blocks, np.intp), dealt.choices.shape[1]
        part[units.block] = dealt.part
        return cls(
            units, dealt, Subsets(choosing.random((choices, blocks)).T < _CHOSEN, part, dealt.picks), freedom
        )

    @property
    def samples(self) -> int:
        return sum(self.units.group_sizes)

    @property
    def draws(self) -> int:
        return self.dealt.picks.shape[1]

    def of_tile(self, tile: Tile, estimates: TileEstimates, observed: Observed, share: float) -> TileNull:
        assert estimates.relabelling is not None
        draws, tail = estimates.relabelling.draws(self.dealt, observed.spread), min(share, 1) / 2
        floor = -ndtri(tail) if self.freedom is None else -stdtrit(self.freedom, tail)
        bootstrap = None if self.chosen is None else _bootstrap(tile, estimates, self.units, self.chosen)
        return TileNull(unbuffered()(draws), float(np.float32(max(floor, 0))), bootstrap)


def _bootstrap(
    tile: Tile, estimates: TileEstimates, units: Units, chosen: Subsets
) -> Callable[[Strip, Any], StripDraws]:
    """Each pair's draws get the mean square of its relabelled statistic."""
    xp, scores = tile.xp, _scores_of_blocks(tile, estimates, units)
    sizes = chosen.sizing(xp, tile.compiled)

    @unbuffered()
    def draws(strip: Strip, mean_squares: Any) -> StripDraws:
        own = scores(strip)
        # The scores sum to zero, so the multipliers need no centring.
        return sizes(own, xp.sqrt(mean_squares / (_CHOSEN * (1 - _CHOSEN) * squared_norms(xp, own) + 1e-30)))

    return draws


def _scores_of_blocks(tile: Tile, estimates: TileEstimates, units: Units) -> Callable[[Strip], Any]:
    """Gives a strip's pairs × blocks: its scores, centred within each group and summed within blocks."""
    xp, summing = tile.xp, None if units.blocks is None else block_membership(units.blocks).T

    def scores(strip: Strip) -> Any:
        own = estimates.scores(strip)
        if tile.compiled:
            from dask_diffhub.inference.scanning import centred

            return summed(
                xp, summing, centred(np.ascontiguousarray(own, np.float32), np.array(units.group_sizes))
            )
        groups = [own[:, samples] for samples in units.samples_by_group]
        centred_groups = [group - xp.mean(group, axis=1, keepdims=True) for group in groups]
        return summed(xp, summing, concatenated(xp, centred_groups, axis=1))

    return scores
