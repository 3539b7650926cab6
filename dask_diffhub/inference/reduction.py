"""The reduce steps: tiles into gene ranges, and those into what the tests read."""

from collections.abc import Iterable, Iterator

import numpy as np

from dask_diffhub.inference import rankings
from dask_diffhub.inference.summaries import (
    GeneDraws,
    GeneSummary,
    PairSummary,
    RangeSummary,
    Summary,
    TileSummary,
)

# A hub shows as many moderately large statistics, so a gene's r-th largest is calibrated for each of these.
RANKS = (1, 2, 3, 5, 8)


def reduce_range(
    genes: range, draws: int, row: Iterable[TileSummary], column: Iterable[TileSummary]
) -> RangeSummary:
    """From the tiles whose rows are these genes, which also give their pairs, and those whose columns are."""
    in_row = list(row)
    sides = [side for side in (*(t.rows for t in in_row), *(t.columns for t in column)) if side is not None]
    return RangeSummary(
        PairSummary.merged(tile.pairs for tile in in_row) if in_row else None,
        _gene_summary(genes, draws, sides) if sides else None,
    )


def _gene_summary(genes: range, draws: int, sides: list[GeneDraws]) -> GeneSummary:
    excess = sum((side.excess for side in sides), np.zeros(1))
    width = excess.shape[1] - 1
    ranked = np.full((len(RANKS), width), max(side.floor for side in sides), np.float32)
    largest = rankings.rth_largest(np.concatenate([side.largest for side in sides]), RANKS)
    for maxima, (cells, values) in zip(ranked, largest, strict=True):
        np.maximum.at(maxima, cells % width, values)
    # Those of a bootstrap may follow the draws, and are scored on the draws' scale.
    drawn = excess[:, : 1 + draws]
    centre, scale = centre_and_scale(root(drawn))
    scores = (root(excess[:, 1:]) - centre[:, None]) / scale[:, None]
    null = np.vstack([ranked, scores.max(0)])
    return GeneSummary(np.array(genes), excess[:, 0], centre, scale, drawn.sum(0) / 2, null)


def reduce_all(ranges: Iterable[RangeSummary]) -> Summary:
    genes: list[GeneSummary] = []

    def pair_summaries() -> Iterator[PairSummary]:
        for part in ranges:
            genes.extend([part.genes] if part.genes else [])
            yield from [part.pairs] if part.pairs else []

    merged = PairSummary.merged(pair_summaries())
    return Summary(merged, GeneSummary.merged(genes) if genes else None)


def root(excess: np.ndarray) -> np.ndarray:
    """Sums of excesses are skewed; their square roots much less, so they compare across genes and sets."""
    return np.sqrt(np.maximum(excess, 0))


def centre_and_scale(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each row's draws, which follow the data's column. A row that never varies gets scores of 0."""
    scale = values[:, 1:].std(1)
    return values[:, 1:].mean(1), np.where(scale > 0, scale, np.inf)
