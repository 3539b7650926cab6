"""Random subsets of the samples, one for each draw, made so that their sums can share most of the work.

The samples are cut into parts. Each part offers some choices of its samples, and a draw picks one choice
from each. The sums of all choices cost a fraction of those of all draws, and a draw then only adds up its
picks. A single part with a choice for each draw gives independent draws.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from types import ModuleType
from typing import Any

import numpy as np

# The compiled sums take this many samples at once, whose tables then fit a CPU's fastest cache.
SAMPLES_A_PASS = 50


@dataclass(frozen=True)
class Subsets:
    # Samples × choices: whether the sample is in the choice, or the group that the choice deals it to.
    choices: np.ndarray
    # The part of each sample.
    part: np.ndarray
    # Parts × draws: the choice that each draw takes.
    picks: np.ndarray

    @classmethod
    def listed(cls, members: np.ndarray) -> "Subsets":
        """From samples × draws."""
        return cls(members, np.zeros(len(members), np.intp), np.arange(members.shape[1])[None])

    @cached_property
    def members(self) -> np.ndarray:
        """Samples × draws."""
        members = np.empty((len(self.part), self.picks.shape[1]), self.choices.dtype)
        for part, picks in enumerate(self.picks):
            members[self.part == part] = self.choices[self.part == part].take(picks, axis=1)
        return members

    def of_group(self, group: int) -> "Subsets":
        return replace(self, choices=self.choices == group)

    def of_samples(self, unit_of_sample: np.ndarray) -> "Subsets":
        """If these are subsets of units, the same of their samples."""
        return replace(self, choices=self.choices[unit_of_sample], part=self.part[unit_of_sample])

    def summing(self, xp: ModuleType, compiled: bool) -> Callable[[Any], Any]:
        """From rows × samples of float32 to the sums, as rows × draws."""
        if compiled:
            from dask_diffhub.inference.subset_tables import lookups, subset_sums

            return partial(subset_sums, lookups(self), self.picks.shape[1])
        members = xp.asarray(self.members.astype(np.float32))
        return lambda values: values @ members

    def sizing(self, xp: ModuleType, compiled: bool) -> Callable[[Any, Any], Any]:
        """From those values and a scale for each row to the scaled sizes of the sums, as a strip's draws."""
        if compiled:
            from dask_diffhub.inference.subset_tables import lookups, subset_sizes

            return partial(subset_sizes, lookups(self))
        sums = self.summing(xp, compiled=False)
        return lambda values, scale: abs(sums(values * scale[:, None]))


def part_count(samples: int) -> int:
    """The number that makes the sums cheapest: each pass costs ten additions, and each pick one."""
    passes = math.ceil(samples / SAMPLES_A_PASS)
    return 1 if passes <= 2 else math.ceil(passes / max(1, round(math.sqrt(passes / 10))))
