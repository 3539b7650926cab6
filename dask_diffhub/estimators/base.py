"""What every estimator is given, and what it hands to the bootstrap and the tests."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from dask_diffhub.compute.tasks import Run
from dask_diffhub.inference.tiles import Tile, TileEstimates
from dask_diffhub.settings import Settings

# With more genes than this, the data that tasks share and the result's matrices are kept in float32.
LARGE_GENES = 4096


def batch_genes(d: int) -> int:
    """How many genes a task fits. Each task passes over all the data, and takes memory for batch × d."""
    return 128 if d <= 8192 else 64


@dataclass(frozen=True)
class Problem:
    """Two checked groups with samples in rows: finite, with no constant or duplicated feature.

    The groups and their rows come in an order that does not depend on how the user gave them, and
    the sign of Δ is put right afterwards, so a model may treat `x` (the larger group) and `y`
    differently. Gaussian data is centred within each group; Ising data is coded ±1.
    """

    x: np.ndarray
    y: np.ndarray
    settings: Settings
    # Genes in consecutive ranges. A tile's rows lie in one panel and its columns in one.
    panels: list[range]
    # Which genes lie on an edge that is tested.
    wanted: np.ndarray
    # For messages.
    names: list[str]
    # The block of each row of x and then of y, numbered from 0. None for independent samples.
    blocks: np.ndarray | None = None
    # The degrees of freedom that each group's mean and covariates took, in samples. Gaussian data is
    # already scaled up, so that its second moments are unbiased.
    spent: tuple[int, int] = (1, 1)


@dataclass(frozen=True)
class Fit:
    """A fitted model, as a recipe for the estimates of any tile.

    A worker calls `estimate(tile, *inputs(tile))`, with each `Ref` replaced by its record.
    """

    estimate: Callable[..., TileEstimates]
    inputs: Callable[[Tile], tuple[Any, ...]]
    # What the fit chose or met, such as λ. Stored with the result, so it must fit into JSON.
    details: dict[str, Any] = field(default_factory=dict)
    # Sentences for the verdict.
    notes: tuple[str, ...] = ()
    # Why a pair may be not estimable. `TileEstimates.reason` counts these from 1.
    reasons: tuple[str, ...] = ()
    # The paper's methods compare Δ itself, not z, with the bootstrap's maximum. Their
    # scores must be in the units of Δ.
    studentized: bool = True
    # How many samples of x and of y have scores, where not all do. Not for blocks.
    scored: tuple[int, int] | None = None


class Model(Protocol):
    def __call__(self, problem: Problem, run: Run) -> Fit: ...
