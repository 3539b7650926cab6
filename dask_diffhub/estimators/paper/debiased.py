"""The difference of two debiased precision matrices V + Vᵀ − V S Vᵀ on a tile, from rows of each V."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack

from dask_diffhub.groups import SIGNS
from dask_diffhub.inference.scores import Ends, norms_in_strips
from dask_diffhub.inference.tiles import Tile, TileEstimates
from dask_diffhub.targets import PRECISION


@dataclass(frozen=True)
class Rows:
    """For each group, some genes' rows of V and their residuals, which are V times the samples."""

    genes: np.ndarray
    v: list[csr_array]
    residuals: list[np.ndarray]

    @staticmethod
    def joined(batches: Iterable["Rows"]) -> "Rows":
        parts = list(batches)
        return Rows(
            np.concatenate([part.genes for part in parts]),
            [vstack([part.v[g] for part in parts], "csr") for g in (0, 1)],
            [np.concatenate([part.residuals[g] for part in parts]) for g in (0, 1)],
        )

    def root_diagonal(self, group: int) -> np.ndarray:
        """The square root of θ_jj."""
        own = self.v[group][np.arange(len(self.genes)), self.genes]
        return np.abs(own) / np.sqrt((self.residuals[group] ** 2).mean(1))


def estimate_tile(
    lost_freedom: dict[str, int],
    blocks: np.ndarray | None,
    tile: Tile,
    rows: Iterable[Rows],
    columns: Iterable[Rows],
) -> TileEstimates:
    """`lost_freedom` has the groups by label, in the order of the rows."""
    left, right = Rows.joined(rows), Rows.joined(columns)
    j, k = np.searchsorted(left.genes, tile.pairs[0]), np.searchsorted(right.genes, tile.pairs[1])
    delta, sandwich, variance = np.zeros((3, len(j)))
    weights, extras = [], {}
    for g, (label, lost) in enumerate(lost_freedom.items()):
        u, w = left.residuals[g], right.residuals[g]
        n = u.shape[1]
        product = (u @ w.T)[j, k] / n
        theta = (
            left.v[g][:, right.genes].toarray()[j, k] + right.v[g][:, left.genes].toarray()[k, j] - product
        )
        spread = np.maximum((u**2 @ (w**2).T)[j, k] / n - product**2, 0)
        delta += SIGNS[label] * theta
        sandwich += spread / n
        # The sandwich is too small exactly when a chance finding is largest, so Isserlis' formula is a floor.
        variance += np.maximum(spread, (u**2).mean(1)[j] * (w**2).mean(1)[k] + product**2) / (n - lost)
        weights.append(np.full(n, -SIGNS[label] / n))
        extras[PRECISION.column(label)] = np.clip(
            -theta / left.root_diagonal(g)[j] / right.root_diagonal(g)[k], -1, 1
        )

    # The scores are products of residuals. Each pair's have a unit of their own, to stay within float32.
    u, w = np.hstack(left.residuals), np.hstack(right.residuals)
    u_unit, w_unit = np.abs(u).max(1, keepdims=True), np.abs(w).max(1, keepdims=True)
    scores = Ends(tile.xp, (u / u_unit * np.concatenate(weights), w / w_unit), (j, k)).products
    unit = u_unit[j, 0] * w_unit[k, 0]
    if blocks is None:
        norm = np.sqrt(sandwich) / unit
    else:
        norm = norms_in_strips(scores, tile, len(weights[0]), len(weights[1]), blocks)
    # A pair without variance gets no finite error here, and is then reported as not estimable.
    with np.errstate(divide="ignore", invalid="ignore"):
        return TileEstimates(delta, norm * unit * np.sqrt(variance / sandwich), scores, norm, extras=extras)
