"""One tile's draws from the null distribution, reduced strip by strip to what the tests need.

Only large values matter to maxima, ranks and step-down p-values, so those come from the entries
above a floor. Values below it are read as the floor, which can only make a test more careful.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from dask_diffhub.inference import rankings
from dask_diffhub.inference.devices import keep_freed_memory, strip_pairs
from dask_diffhub.inference.nulls import NullDistribution
from dask_diffhub.inference.summaries import GeneDraws, Maxima, PairSummary, TileSummary
from dask_diffhub.inference.tallies import Counts, SetSums, Tally, excess
from dask_diffhub.inference.tiles import Observed, Tile, TileEstimates

# The floor lets this many of the best-connected gene's pairs through in a typical draw.
_ABOVE_FLOOR = 5


def with_draws(
    pairs: PairSummary,
    tile: Tile,
    estimates: TileEstimates,
    observed: Observed,
    null: NullDistribution,
    largest_degree: int,
    sets: csr_array | None,
) -> TileSummary:
    """Completes the summary of a tile's pairs. `sets` is genes × gene sets."""
    source = null.of_tile(tile, estimates, observed, _ABOVE_FLOOR / largest_degree)
    strength = observed.strength.astype(np.float32)
    set_sums = None if sets is None else SetSums(tile, sets, strength, null.draws)
    counts = None if estimates.relabelling is None else Counts(tile, observed, source.floor, null.draws)
    kinds = [Tally(tile, source.floor, null.draws, counts, set_sums)]
    kinds += [] if source.bootstrap is None else [Tally(tile, source.floor, null.draws)]
    keep_freed_memory()
    for strip in tile.strips(strip_pairs(tile.xp, null.samples, null.draws, tile.compiled)):
        mean_squares = kinds[0].add(strip, source.draws(strip))
        if source.bootstrap is not None:
            kinds[1].add(strip, source.bootstrap(strip, mean_squares))
    pair, draw, value = kinds[0].large
    weak, under = np.full(null.draws, source.floor, np.float32), strength[pair] <= source.floor
    np.maximum.at(weak, draw[under], value[under])
    pairs = replace(
        pairs,
        maxima=Maxima.of(weak, draw, strength[pair], value),
        sets=None if set_sums is None else set_sums.summary(),
        null_counts=None if counts is None else counts.with_large(pair, value),
    )
    return TileSummary(pairs, *(_gene_draws(tile, side, strength, kinds) for side in (0, 1)))


def _gene_draws(tile: Tile, side: int, strength: np.ndarray, kinds: list[Tally]) -> GeneDraws:
    gene, width = tile.offsets[side], sum(kind.count for kind in kinds)
    observed = np.bincount(gene, excess(strength), len(kinds[0].sums[side])).astype(np.float32)
    largest = []
    for number, kind in enumerate(kinds):
        pair, draw, value = kind.large
        largest.append(rankings.pack(gene[pair] * width + number * kind.count + draw, value))
    sums = np.column_stack([observed, *(kind.sums[side] for kind in kinds)])
    return GeneDraws(kinds[0].floor, sums, np.concatenate(largest))
