"""What is kept of tiles and their draws, and how the summaries of several tiles merge into one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

# Strengths are counted in bins of this width, the last of which is open.
BIN_WIDTH, BINS = 1 / 64, 2048


def _joined(parts: Sequence[Any], name: str) -> np.ndarray:
    return np.concatenate([getattr(part, name) for part in parts])


@dataclass(frozen=True)
class Candidates:
    """The pairs that the table of edges lists."""

    a: np.ndarray
    b: np.ndarray
    delta: np.ndarray
    se: np.ndarray
    p_value: np.ndarray
    strength: np.ndarray
    # The further columns of the estimator, and the weights.
    extras: dict[str, np.ndarray]

    @classmethod
    def merged(cls, parts: Sequence["Candidates"]) -> "Candidates":
        extras = {name: np.concatenate([part.extras[name] for part in parts]) for name in parts[0].extras}
        return cls(**{name: _joined(parts, name) for name in _CANDIDATE_COLUMNS}, extras=extras)

    def columns(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in _CANDIDATE_COLUMNS} | self.extras


_CANDIDATE_COLUMNS = [field.name for field in fields(Candidates) if field.name != "extras"]


@dataclass(frozen=True)
class Maxima:
    """Enough to give, for any t, each draw's maximum over the pairs no stronger than t, if that reaches t."""

    # Each draw's maximum over the pairs whose strength is under the floor.
    weak: np.ndarray
    # The larger values of the other pairs: their draws, their pairs' strengths, and the values.
    draw: np.ndarray
    strength: np.ndarray
    value: np.ndarray

    @classmethod
    def of(cls, weak: np.ndarray, draw: np.ndarray, strength: np.ndarray, value: np.ndarray) -> "Maxima":
        """Keeps only the values that can matter."""
        kept = (value > weak[draw]) & (value >= strength)
        return cls(weak, draw[kept], strength[kept], value[kept])

    @classmethod
    def merged(cls, parts: Sequence["Maxima"]) -> "Maxima":
        weak = np.max([part.weak for part in parts], axis=0)
        return cls.of(weak, *(_joined(parts, name) for name in ("draw", "strength", "value")))


@dataclass(frozen=True)
class SetDraws:
    """The gene sets that have pairs here. In the tables, column 0 is the data and the rest are the draws."""

    sets: np.ndarray
    pairs: np.ndarray
    maximum: np.ndarray
    excess: np.ndarray

    @classmethod
    def merged(cls, parts: Sequence["SetDraws"]) -> "SetDraws":
        sets = np.unique(_joined(parts, "sets"))
        pairs = np.zeros(len(sets), np.int64)
        maximum, excess = np.zeros((2, len(sets), parts[0].maximum.shape[1]), np.float32)
        for part in parts:
            at = np.searchsorted(sets, part.sets)
            pairs[at] += part.pairs
            excess[at] += part.excess
            maximum[at] = np.maximum(maximum[at], part.maximum)
        return cls(sets, pairs, maximum, excess)


@dataclass(frozen=True)
class PairSummary:
    """What belongs to some tiles' pairs and to no single gene. Without draws, the last three are None."""

    candidates: Candidates
    # How many pairs are estimable, and then how many are not for each reason.
    reason_counts: np.ndarray
    maxima: Maxima | None = None
    sets: SetDraws | None = None
    # How many null strengths fall into each bin in an average draw, where the draws give the q-values.
    null_counts: np.ndarray | None = None

    @classmethod
    def merged(cls, summaries: Iterable["PairSummary"]) -> "PairSummary":
        """Takes them one by one, so that their gene sets' draws are never all in memory."""
        candidates, reasons, maxima, counts = [], [], [], []
        sets = None
        for part in summaries:
            candidates.append(part.candidates)
            reasons.append(part.reason_counts)
            maxima += [part.maxima] if part.maxima else []
            counts += [] if part.null_counts is None else [part.null_counts]
            if part.sets:
                sets = SetDraws.merged([sets, part.sets]) if sets else part.sets
        return cls(
            Candidates.merged(candidates),
            np.sum(reasons, axis=0),
            Maxima.merged(maxima) if maxima else None,
            sets,
            np.sum(counts, axis=0) if counts else None,
        )


@dataclass(frozen=True)
class GeneDraws:
    """One tile's share of the draws of the genes along one side. A bootstrap's may follow the draws."""

    floor: float
    # Genes × (1 + draws): the summed excess in the data and in each draw.
    excess: np.ndarray
    # The values above the floor with their gene and draw, packed by `rankings`.
    largest: np.ndarray


@dataclass(frozen=True)
class TileSummary:
    pairs: PairSummary
    rows: GeneDraws | None = None
    columns: GeneDraws | None = None


@dataclass(frozen=True)
class GeneSummary:
    """What the tests of genes read."""

    genes: np.ndarray
    # Each gene's summed excess, and the mean and standard deviation of its root over the draws.
    excess: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    # The excess of all pairs, in the data and then in each draw.
    total_excess: np.ndarray
    # Statistics × draws, each the largest over the genes. Those of a bootstrap may follow the draws.
    null: np.ndarray

    @classmethod
    def merged(cls, parts: Sequence["GeneSummary"]) -> "GeneSummary":
        return cls(
            **{name: _joined(parts, name) for name in ("genes", "excess", "centre", "scale")},
            total_excess=np.sum([part.total_excess for part in parts], axis=0),
            null=np.max([part.null for part in parts], axis=0),
        )


@dataclass(frozen=True)
class RangeSummary:
    """Of the tiles that touch one gene range. It has `pairs` if the range is the rows of some tile."""

    pairs: PairSummary | None
    genes: GeneSummary | None


@dataclass(frozen=True)
class Summary:
    """Of all tiles."""

    pairs: PairSummary
    genes: GeneSummary | None
