"""A tile's estimates in bounded memory, for estimators that work out each pair's scores one by one."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from dask_diffhub.inference.scores import score_norms
from dask_diffhub.inference.tiles import Strip, Tile, TileEstimates

# Counts of scores: those built in one batch, and those of a tile that are kept rather than built again.
_BATCH = 1 << 19
_KEPT = 1 << 25


@dataclass(frozen=True)
class PairEstimates:
    """Estimates for a run of a tile's pairs. Where `reason` is not 0 the rest may hold anything."""

    delta: np.ndarray
    # The samples' terms in the error of `delta`, on its scale: pairs × samples, float32.
    scores: np.ndarray
    # Scores understate the error when it hangs on rare samples, so an estimator may set a floor.
    least_se: np.ndarray | float = 0.0
    # 0 for an estimable pair, and else the number of its reason among the estimator's.
    reason: np.ndarray | int = 0
    # Further columns for the table of edges.
    extras: dict[str, np.ndarray] = field(default_factory=dict)


def estimate_tile(
    solve: Callable[[slice], PairEstimates], tile: Tile, sizes: tuple[int, ...], blocks: np.ndarray | None
) -> TileEstimates:
    """Runs `solve` over slices of the tile's pairs. `sizes` counts the samples of each group."""
    count, samples = len(tile.pairs[0]), sum(sizes)
    delta, se, norm, reason = np.empty(count), np.empty(count), np.empty(count), np.empty(count, np.uint8)
    extras: defaultdict[str, np.ndarray] = defaultdict(lambda: np.empty(count))
    kept = np.empty((min(count, _KEPT // samples), samples), np.float32)

    def solved(part: slice) -> PairEstimates:
        batch = solve(part)
        batch.scores[np.not_equal(batch.reason, 0)] = 0
        return batch

    step = max(1, _BATCH // samples)
    for start in range(0, count, step):
        part = slice(start, start + step)
        batch = solved(part)
        delta[part], reason[part] = batch.delta, batch.reason
        norm[part] = score_norms(batch.scores, sizes[0], blocks)
        se[part] = np.maximum(norm[part], batch.least_se)
        kept[part] = batch.scores[: len(kept[part])]
        for name, values in batch.extras.items():
            extras[name][part] = values
    delta[reason != 0] = se[reason != 0] = np.nan

    def scores(strip: Strip) -> np.ndarray:
        part = strip.pairs
        return tile.xp.asarray(kept[part] if part.stop <= len(kept) else solved(part).scores)

    return TileEstimates(delta, se, scores, norm, reason, dict(extras))
