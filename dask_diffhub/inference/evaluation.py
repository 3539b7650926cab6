"""The map step: one tile's estimates, its candidate edges and its share of the null distribution."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr, ndtri, stdtr

from dask_diffhub.compute.tasks import Blocks
from dask_diffhub.inference import weights
from dask_diffhub.inference.devices import array_library, choose_gpu
from dask_diffhub.inference.draws import with_draws
from dask_diffhub.inference.nulls import NullDistribution
from dask_diffhub.inference.summaries import Candidates, PairSummary, TileSummary
from dask_diffhub.inference.tiles import Observed, Tile, TileEstimates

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
# Where more pairs than this reach the usual candidate level, it is lowered to one of the levels below.
MOST_CANDIDATES = 3_000_000
_LEVELS = 10.0 ** -np.arange(0, 300, 0.125)
# The step is a prime, so that the pairs that are surveyed follow no regular order of the genes.
_SURVEY_STEP, _LEAST_SURVEYED = 13, 100_000

Estimate = Callable[..., TileEstimates]


@dataclass(frozen=True)
class Testing:
    """What all tiles of an analysis are tested by."""

    studentized: bool
    freedom: float | None
    # How many pairs are tested, in all and at most for one gene.
    pairs: int
    largest_degree: int
    # The estimator's reasons why a pair is not estimable, and then NO_VARIANCE.
    reasons: tuple[str, ...]
    device: str
    compiled: bool
    # How many contrasts share the error rate.
    contrasts: int = 1


@dataclass(frozen=True)
class Draws:
    """What every tile needs for its draws."""

    null: NullDistribution
    # Genes × gene sets.
    sets: csr_array | None


@dataclass(frozen=True)
class Survey:
    """What a tile must know of all the others before its draws, from a first look at their estimates."""

    # If the tests are weighted.
    totals: weights.Totals | None = None
    # If there are too many pairs to list all: for each of the levels, about how many it would list.
    listed: np.ndarray | None = None

    @classmethod
    def merged(cls, surveys: Iterable["Survey"]) -> "Survey":
        parts = list(surveys)
        totals = [part.totals for part in parts if part.totals is not None]
        listed = [part.listed for part in parts if part.listed is not None]
        return cls(
            weights.Totals.merged(totals) if totals else None, np.sum(listed, axis=0) if listed else None
        )

    def candidate_level(self, pairs: int) -> float:
        level = candidate_level(pairs)
        if self.listed is None or pairs <= MOST_CANDIDATES:
            return level
        return min(level, float(_LEVELS[min((self.listed > MOST_CANDIDATES).sum(), len(_LEVELS) - 1)]))


def candidate_level(pairs: int) -> float:
    """All pairs of a small network, and about a million at most of a large one where nothing changed."""
    return max(min(1.0, 1e5 / pairs), min(0.1, 1e6 / pairs))


def survey_tile(
    tile: Tile,
    testing: Testing,
    totals: Callable[..., weights.Totals] | None,
    estimate: Estimate,
    *inputs: Any,
) -> Survey:
    # A tile keeps its pairs once they are listed, and the graph keeps the tile, so a copy lists them.
    tile = replace(tile)
    survey = Survey(None if totals is None else totals(tile, *inputs))
    if testing.pairs <= MOST_CANDIDATES:
        return survey
    # The limit on the table is a rough one, so some of each gene's pairs can stand for the others.
    (j, k), step = tile.pairs, _SURVEY_STEP if testing.pairs > _SURVEY_STEP * _LEAST_SURVEYED else 1
    if not (kept := (j + k) % step == 0).any():
        return survey
    tested = _Tested(estimate(replace(tile, chosen=np.array([j[kept], k[kept]])), *inputs), testing)
    return replace(survey, listed=step * tested.listed_by_level())


def evaluate_tile(
    tile: Tile, testing: Testing, survey: Survey | None, draws: Draws | None, estimate: Estimate, *inputs: Any
) -> tuple[TileSummary, Blocks]:
    """A tile that is the only one needs no `survey`: it takes its own."""
    tile = replace(tile, xp=array_library(testing.device), compiled=testing.compiled)
    choose_gpu(tile.xp, tile.name)
    estimates = estimate(tile, *inputs)
    tested = _Tested(estimates, testing)
    survey = survey or Survey(estimates.totals)
    observed, weighing = tested.observed(None if draws is None else survey)
    listed = np.flatnonzero(tested.listed(observed, survey.candidate_level(testing.pairs)))
    extras = estimates.extras | {name: values.astype(np.float32) for name, values in weighing.items()}
    candidates = Candidates(
        a=tile.pairs[0][listed].astype(np.int32),
        b=tile.pairs[1][listed].astype(np.int32),
        delta=tested.delta[listed],
        se=tested.se[listed],
        p_value=tested.p_value[listed],
        strength=observed.strength[listed].astype(np.float32),
        extras={name: values[listed] for name, values in extras.items()},
    )
    pairs = PairSummary(candidates, np.bincount(tested.reason, minlength=len(testing.reasons) + 1))
    if draws is None:
        summary = TileSummary(pairs)
    else:
        summary = with_draws(pairs, tile, estimates, observed, draws.null, testing.largest_degree, draws.sets)
    blocks = {name: _block(tile, getattr(tested, name), empty) for name, empty in MATRICES.items()}
    return summary, Blocks(tile.rows.start, tile.columns.start, blocks)


class _Tested:
    """A tile's pairs, each tested alone. It has an attribute for each of the MATRICES."""

    def __init__(self, estimates: TileEstimates, testing: Testing) -> None:
        self._estimates, self._testing = estimates, testing
        delta, se, freedom = estimates.delta, estimates.se, testing.freedom
        self.reason = np.zeros(len(delta), np.uint8) if estimates.reason is None else estimates.reason.copy()
        sound = np.isfinite(delta * se) & (se > 0) & (estimates.score_norm > 0)
        self.reason[(self.reason == 0) & ~sound] = len(testing.reasons)
        self.estimable = self.reason == 0
        self.delta, self.se = np.where(self.estimable, delta, np.nan), np.where(self.estimable, se, np.nan)
        if freedom is not None:
            # Sums over few blocks, centred on their own mean, fall short of the variance by this much.
            self.se *= np.sqrt(1 + 2 / freedom)
        self.z = self.delta / self.se
        tail = ndtr(-np.abs(self.z)) if freedom is None else stdtr(freedom, -np.abs(self.z))
        self.p_value = np.maximum(2 * tail, np.finfo(float).tiny)

    def listed_by_level(self) -> np.ndarray:
        least_p = self.p_value
        if (relabelling := self._estimates.relabelling) is not None:
            least_p = np.minimum(least_p, 2 * ndtr(-relabelling.strength))
        return np.searchsorted(np.sort(least_p), _LEVELS, side="right")

    def observed(self, survey: Survey | None) -> tuple[Observed, dict[str, np.ndarray]]:
        """The strengths, and the columns that say how they are weighted. Without draws, `survey` is None."""
        testing, relabelling = self._testing, self._estimates.relabelling
        spread: Any = 1.0
        share, columns = None, {}
        if relabelling is None or survey is None:
            # Multipliers are normal, so Student's t is first put on the normal scale.
            strength = np.abs(self.z) if testing.freedom is None else -ndtri(self.p_value / 2)
            if not testing.studentized:
                strength, spread = strength * self.se, self._estimates.score_norm
        elif relabelling.connections is None or survey.totals is None:
            strength, columns = relabelling.strength, {"weight": np.ones(len(self.z))}
        else:
            share, cautious = relabelling.connections.shares(survey.totals, testing.largest_degree)
            spread, weight = (weights.weights(own, testing.pairs) for own in (share, cautious))
            strength = relabelling.strength * weight
            columns = {
                "weight": weight,
                "priority": weights.priority(np, relabelling.strength, weights.bonus(cautious)),
            }
        return Observed(
            np.where(self.estimable, strength, 0), np.where(self.estimable, spread, 0), share
        ), columns

    def listed(self, observed: Observed, level: float) -> np.ndarray:
        """Under relabelling the tests go by the strength, which a pair's own p-value may understate."""
        listed = self.p_value <= level
        if self._estimates.relabelling is None:
            return listed
        return listed | (observed.strength > -ndtri(level / 2))


def _block(tile: Tile, values: np.ndarray, empty: Any) -> np.ndarray:
    block = np.full((len(tile.rows), len(tile.columns)), empty, values.dtype)
    block[tile.offsets] = values
    if tile.rows == tile.columns:
        block[tile.offsets[::-1]] = values
    return block
