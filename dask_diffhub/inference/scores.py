"""Per-sample scores, and their spread when samples come in dependent blocks."""

from collections.abc import Callable, Sequence
from operator import imul
from types import ModuleType
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from dask_diffhub.inference.devices import to_host
from dask_diffhub.inference.tiles import Strip, Tile

_SCORES_AT_ONCE = 2**18


class Ends:
    """Genes × samples for the first and the second gene of a tile's pairs, in float32 on its device."""

    def __init__(self, xp: ModuleType, values: Sequence[np.ndarray], places: Sequence[np.ndarray]) -> None:
        """`places` gives each pair's row in each. In a whole tile those are its `offsets`."""
        self._xp, self._places = xp, [xp.asarray(place) for place in places]
        self.values = [xp.asarray(own.astype(np.float32, order="C")) for own in values]

    def at(self, pairs: slice) -> list[Any]:
        ends = zip(self.values, self._places, strict=True)
        return [self._xp.take(values, place[pairs], axis=0) for values, place in ends]

    def products(self, strip: Strip) -> Any:
        if strip.rectangle is None:
            return imul(*self.at(strip.pairs))
        u, w = (values[genes, :] for values, genes in zip(self.values, strip.rectangle, strict=True))
        return self._xp.reshape(u * w[:, None, :], (-1, u.shape[1]))


def score_norms(scores: np.ndarray, n_x: int, blocks: np.ndarray | None) -> np.ndarray:
    """The norm of each row of pairs × samples, once centred within each group and summed within blocks."""
    centred = scores.astype(np.float64)
    for group in (centred[:, :n_x], centred[:, n_x:]):
        group -= group.mean(1, keepdims=True)
    if blocks is not None:
        centred = centred @ block_membership(blocks)
    return np.sqrt(np.vecdot(centred, centred))


def norms_in_strips(
    scores: Callable[[Strip], Any], tile: Tile, n_x: int, n_y: int, blocks: np.ndarray | None
) -> np.ndarray:
    strips = tile.strips(max(1, _SCORES_AT_ONCE // (n_x + n_y)))
    return np.concatenate([score_norms(to_host(scores(strip)), n_x, blocks) for strip in strips])


def block_membership(blocks: np.ndarray) -> csr_array:
    """Samples × blocks."""
    return csr_array((np.ones(len(blocks)), blocks, np.arange(len(blocks) + 1)))
