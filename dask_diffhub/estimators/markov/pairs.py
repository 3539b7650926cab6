"""What the Markov models share: they estimate pair by pair, and take none of the Gaussian tuning."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dask_diffhub.compute.tasks import Record
from dask_diffhub.errors import InputError
from dask_diffhub.inference.scores import score_norms
from dask_diffhub.inference.tiles import Strip, Tile, TileEstimates
from dask_diffhub.settings import Settings

# Counts of scores: those built in one batch, and those of a tile that are kept rather than built again.
_BATCH = 1 << 19
_KEPT = 1 << 25


class Batch(NamedTuple):
    """Estimates for a run of a tile's pairs. Where `reason` is not 0 the rest may hold anything."""

    delta: np.ndarray
    # The samples' terms in the error of `delta`, on its scale: pairs × samples, float32.
    scores: np.ndarray
    # Scores understate the error when it hangs on rare samples, so each model has a second estimate.
    least_se: np.ndarray
    reason: np.ndarray


def estimate_tile(
    solve: Callable[[slice], Batch], tile: Tile, n_x: int, n_y: int, blocks: np.ndarray | None
) -> TileEstimates:
    """Runs `solve` over slices of the tile's pairs, in bounded memory."""
    count, samples = len(tile.pairs[0]), n_x + n_y
    delta, se, norm, reason = np.empty(count), np.empty(count), np.empty(count), np.empty(count, np.uint8)
    kept = np.empty((min(count, _KEPT // samples), samples), np.float32)

    def solved(part: slice) -> Batch:
        batch = solve(part)
        batch.scores[batch.reason != 0] = 0
        return batch

    step = max(1, _BATCH // samples)
    for start in range(0, count, step):
        part = slice(start, start + step)
        batch = solved(part)
        delta[part], reason[part] = batch.delta, batch.reason
        norm[part] = score_norms(batch.scores, n_x, blocks)
        se[part] = np.maximum(norm[part], batch.least_se)
        kept[part] = batch.scores[: len(kept[part])]
    delta[reason != 0] = se[reason != 0] = np.nan

    def scores(strip: Strip) -> np.ndarray:
        part = strip.pairs
        return tile.xp.asarray(kept[part] if part.stop <= len(kept) else solved(part).scores)

    return TileEstimates(delta, se, scores, norm, reason)


def writable(record: Record) -> Record:
    """Arrays that crossed a network may be read-only, which Numba takes for another type."""
    return {name: np.require(array, requirements=["C", "W"]) for name, array in record.items()}


def refuse_tuning(settings: Settings) -> None:
    for option in ("lam", "lam_v", "repeats"):
        if getattr(settings, option) is not None:
            raise InputError(
                f"{option} does not apply to method={settings.method!r}, which sets its own penalties and "
                "does not split the samples. Leave it out."
            )
