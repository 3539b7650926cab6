"""Contrasts: the weights over groups that say what Δ is. Two groups have the weights −1 and 1."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from numbers import Real
from typing import Any

from dask_diffhub.errors import InputError, listed

KINDS = ("reference", "pairs", "trend")
# A weight, or the sum of all, counts as 0 below this share of the largest.
_NEGLIGIBLE = 1e-6

# One of the KINDS, weights in the order of the levels such as "1,-2,1", or weights by level.
Request = str | dict[str, float]


@dataclass(frozen=True)
class Contrast:
    name: str
    # By level. They sum to 0, and none is 0.
    weights: dict[str, float]
    # The names of the side with negative weights and of that with positive ones.
    x: str
    y: str

    @classmethod
    def of(cls, weights: Mapping[str, float], name: str | None = None) -> "Contrast":
        largest = max(map(abs, weights.values()), default=0)
        if not largest or abs(sum(weights.values())) > _NEGLIGIBLE * largest:
            given = listed((f"{weight:g} for {level}" for level, weight in weights.items()), 8)
            raise InputError(f"contrast: the weights must sum to 0 and not all be 0, but they are {given}.")
        kept = {level: float(w) for level, w in weights.items() if abs(w) > _NEGLIGIBLE * largest}
        x, y = ([level for level in kept if kept[level] * sign > 0] for sign in (-1, 1))
        terms = {level: level if abs(w) == 1 else f"{abs(w):g} × {level}" for level, w in kept.items()}
        formula = " - ".join([" + ".join(terms[level] for level in y), *(terms[level] for level in x)])
        return cls(name or formula, kept, ", ".join(x), ", ".join(y))

    @property
    def is_difference(self) -> bool:
        """Whether it is one group less another."""
        return sorted(self.weights.values()) == [-1, 1]


def as_requests(given: Any) -> tuple[Request, ...]:
    """From the option `contrast`: one request or several."""
    several = given if isinstance(given, list | tuple) else [] if given is None else [given]
    return tuple(map(_request, several)) or KINDS[:1]


def _request(given: Any) -> Request:
    if isinstance(given, str) and (given in KINDS or _numbers(given)):
        return given
    if isinstance(given, Mapping) and all(isinstance(w, Real) and math.isfinite(w) for w in given.values()):
        return {str(level): float(weight) for level, weight in given.items()}
    raise InputError(
        f"contrast must be {', '.join(KINDS)}, a mapping of levels to weights, or weights in the order of "
        f"the levels such as '1,-2,1'; got {given!r}."
    )


def _numbers(text: str) -> list[float]:
    """Empty if the text is not finite numbers between commas."""
    try:
        numbers = [float(word) for word in text.split(",")]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []


def contrasts_for(requests: Sequence[Request], levels: Sequence[str]) -> list[Contrast]:
    """Each once, in the order in which they were asked for."""
    found = [contrast for request in requests for contrast in _asked_for(request, levels)]
    return list({contrast.name: contrast for contrast in found}.values())


def _asked_for(request: Request, levels: Sequence[str]) -> list[Contrast]:
    if isinstance(request, dict):
        if unknown := [level for level in request if level not in levels]:
            raise InputError(f"contrast: {listed(unknown)} is not among the levels, {listed(levels, 8)}.")
        return [Contrast.of({level: request.get(level, 0) for level in levels})]
    if request == "trend":
        return [Contrast.of(slope_weights(levels, range(len(levels)), [1] * len(levels)), "trend")]
    if request in KINDS:
        pairs = combinations(levels, 2)
        return [Contrast.of({x: -1, y: 1}) for x, y in pairs if request == "pairs" or x == levels[0]]
    if len(weights := _numbers(request)) != len(levels):
        raise InputError(f"contrast: {request} needs one weight for each of {listed(levels, 8)}.")
    return [Contrast.of(dict(zip(levels, weights, strict=True)))]


def slope_weights(levels: Sequence[str], places: Sequence[float], sizes: Sequence[int]) -> dict[str, float]:
    """The weights that give the slope of a least-squares line through groups at these places."""
    centre = sum(size * place for size, place in zip(sizes, places, strict=True)) / sum(sizes)
    pulls = [size * (place - centre) for size, place in zip(sizes, places, strict=True)]
    spread = sum(pull * (place - centre) for pull, place in zip(pulls, places, strict=True))
    return {level: pull / spread for level, pull in zip(levels, pulls, strict=True)}
