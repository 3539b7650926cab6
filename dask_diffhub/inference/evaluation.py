"""The map step: one tile's estimates, its candidate edges and its share of the bootstrap."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr, ndtri, stdtr

from dask_diffhub.compute.tasks import Blocks
from dask_diffhub.inference.bootstrap import Observed, bootstrap_tile
from dask_diffhub.inference.devices import array_library
from dask_diffhub.inference.tiles import Tile, TileEstimates

Record = dict[str, np.ndarray]

# The symmetric matrices of a result, and their values where a pair is not tested or not estimable.
MATRICES: dict[str, Any] = {
    "delta": np.nan,
    "se": np.nan,
    "z": np.nan,
    "p_value": np.nan,
    "estimable": False,
    "reason": np.uint8(0),
}
NO_VARIANCE = "its estimate has no finite, positive variance"
EDGE = "edge_"


@dataclass(frozen=True)
class Testing:
    """What all tiles of an analysis are tested by."""

    studentized: bool
    freedom: float | None
    # Pairs with a p-value up to this are listed as candidates.
    candidate_level: float
    largest_degree: int
    # The model's reasons why a pair is not estimable, and then NO_VARIANCE.
    reasons: tuple[str, ...]
    device: str


def candidate_level(pairs: int) -> float:
    """All pairs of a small network, and about a million at most of a large one where nothing changed."""
    return max(min(1.0, 1e5 / pairs), min(0.1, 1e6 / pairs))


def evaluate_tile(
    tile: Tile, testing: Testing, draws: Record, estimate: Callable[..., TileEstimates], *inputs: Any
) -> tuple[Record, Blocks]:
    """`draws` holds the multipliers and the gene sets, if there are any."""
    tile = replace(tile, xp=array_library(testing.device))
    estimates = estimate(tile, *inputs)
    reason = np.zeros(len(estimates.delta), np.uint8) if estimates.reason is None else estimates.reason.copy()
    sound = np.isfinite(estimates.delta * estimates.se) & (estimates.se > 0) & (estimates.score_norm > 0)
    reason[(reason == 0) & ~sound] = len(testing.reasons)
    columns = _columns(estimates, reason == 0, testing) | {"reason": reason}
    observed = _observed(columns, estimates, testing)
    blocks = {name: _block(tile, columns[name], empty) for name, empty in MATRICES.items()}

    listed = columns["p_value"] <= testing.candidate_level
    table = {name: columns[name] for name in ("delta", "se", "p_value")} | estimates.extras
    table |= {"a": tile.pairs[0].astype(np.int32), "b": tile.pairs[1].astype(np.int32)}
    table["strength"] = observed.strength.astype(np.float32)
    record = {EDGE + name: values[listed] for name, values in table.items()}
    record["reason_counts"] = np.bincount(reason, minlength=len(testing.reasons) + 1)
    if "multipliers" in draws:
        sets = _gene_sets(draws)
        record |= bootstrap_tile(
            tile, estimates, observed, draws["multipliers"], testing.largest_degree, sets
        )
    return record, Blocks(tile.rows.start, tile.columns.start, blocks)


def _columns(estimates: TileEstimates, estimable: np.ndarray, testing: Testing) -> Record:
    delta = np.where(estimable, estimates.delta, np.nan)
    se = np.where(estimable, estimates.se, np.nan)
    if testing.freedom is not None:
        # Sums over few blocks, centred on their own mean, fall short of the variance by this much.
        se = se * np.sqrt(1 + 2 / testing.freedom)
    z = delta / se
    tail = ndtr(-np.abs(z)) if testing.freedom is None else stdtr(testing.freedom, -np.abs(z))
    p_value = np.maximum(2 * tail, np.finfo(float).tiny)
    return {"delta": delta, "se": se, "z": z, "p_value": p_value, "estimable": estimable}


def _observed(columns: Record, estimates: TileEstimates, testing: Testing) -> Observed:
    # The draws are normal, so Student's t is first put on the normal scale.
    strength = np.abs(columns["z"]) if testing.freedom is None else -ndtri(columns["p_value"] / 2)
    spread: Any = 1.0
    if not testing.studentized:
        strength, spread = strength * columns["se"], estimates.score_norm
    return Observed(np.where(columns["estimable"], strength, 0), np.where(columns["estimable"], spread, 0))


def _block(tile: Tile, values: np.ndarray, empty: Any) -> np.ndarray:
    block = np.full((len(tile.rows), len(tile.columns)), empty, values.dtype)
    block[tile.offsets] = values
    if tile.rows == tile.columns:
        block[tile.offsets[::-1]] = values
    return block


def _gene_sets(draws: Record) -> csr_array | None:
    if "set_starts" not in draws:
        return None
    members = draws["set_members"]
    return csr_array((np.ones(len(members), bool), members, draws["set_starts"]))
