"""The units that a relabelling moves between the groups: samples, or each block's samples in one group."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product

import numpy as np
from scipy.sparse import csr_array, diags_array

from dask_diffhub.inference.scores import block_membership
from dask_diffhub.inference.subsets import Subsets


@dataclass(frozen=True)
class Units:
    # The number of samples in each group. Samples come group after group, and so do units.
    group_sizes: tuple[int, ...]
    # The block of each sample, or None if the samples are independent and so are the units themselves.
    blocks: np.ndarray | None = None

    @cached_property
    def samples_by_group(self) -> list[slice]:
        ends = np.cumsum(self.group_sizes).tolist()
        return [slice(end - size, end) for end, size in zip(ends, self.group_sizes, strict=True)]

    @cached_property
    def _numbered(self) -> tuple[np.ndarray, np.ndarray]:
        """Each unit's group and block as two rows, and each sample's unit."""
        groups = np.repeat(np.arange(len(self.group_sizes)), self.group_sizes)
        if self.blocks is None:
            return np.stack([groups, np.arange(len(groups))]), np.arange(len(groups))
        return np.unique([groups, self.blocks], axis=1, return_inverse=True)

    @property
    def group(self) -> np.ndarray:
        return self._numbered[0][0]

    @property
    def block(self) -> np.ndarray:
        return self._numbered[0][1]

    @property
    def of_sample(self) -> np.ndarray:
        return self._numbered[1]

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.of_sample)

    @cached_property
    def _units_in_block(self) -> np.ndarray:
        return np.bincount(self.block)[self.block]

    @property
    def paired(self) -> np.ndarray:
        """Whether the unit's block has a unit in another group too."""
        return self._units_in_block > 1

    @property
    def paired_share(self) -> float:
        """Of the samples."""
        return float(np.average(self.paired, weights=self.sizes))

    @cached_property
    def summing(self) -> csr_array | None:
        """Units × samples: adds up each unit's samples. None stands for the identity."""
        return None if self.blocks is None else block_membership(self.of_sample).T.tocsr()

    @cached_property
    def summing_for_variance(self) -> csr_array | None:
        """Like `summing`, but without what the units of a block share, which cancels between the groups."""
        if self.blocks is None or self.summing is None:
            return None
        share = self.paired * self.sizes / np.bincount(self.blocks)[self.block]
        shared = diags_array(share) @ block_membership(self.blocks).T.tocsr()[self.block]
        return csr_array(diags_array(np.sqrt(self._unbiasing)) @ (self.summing - shared))

    @property
    def _unbiasing(self) -> np.ndarray:
        """What restores the variance of a block's units once their mean is taken out."""
        return self._units_in_block / np.maximum(self._units_in_block - 1, 1)

    @property
    def mean_weights(self) -> np.ndarray:
        """How much a group's squared mean adds to each unit's square under `summing_for_variance`."""
        return self.sizes**2 * self._unbiasing

    @property
    def _stratum(self) -> np.ndarray:
        """Units change places within their block if it is in several groups, and else with all other such."""
        return np.where(self.paired, self.block + 1, 0)

    def relabelled(self, rng: np.random.Generator, draws: int) -> np.ndarray:
        """Units × draws: the group that each unit is dealt to at random."""
        dealt = np.tile(self.group.astype(np.uint8), (draws, 1))
        dealt[:, ~self.paired] = rng.permuted(dealt[:, ~self.paired], axis=1)
        if self.paired.any():
            dealt[:, self.paired] = _shuffled(rng, self.group[self.paired], self.block[self.paired], draws)
        return np.ascontiguousarray(dealt.T)

    def parts(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """The part of each block. Each group's blocks, and the paired ones, are spread evenly at random."""
        kind = np.zeros(self.block.max() + 1, np.intp)
        kind[self.block] = np.where(self.paired, -1, self.group)
        return np.lexsort((rng.random(len(kind)), kind)).argsort() % count

    def relabelled_in_parts(self, rng: np.random.Generator, draws: int, parts: np.ndarray) -> Subsets:
        """Relabellings within these parts of the blocks, which together offer a choice for each draw.

        Each part's first choice is the true labelling. If the groups do not differ, nothing tells it from
        the other choices, so the data are one more draw and the tests stay exact.
        """
        part, count = parts[self.block], parts.max() + 1
        choices = _shuffled(rng, self.group, self._stratum * count + part, -(-draws // count))
        choices[0] = self.group
        return Subsets(choices.T.astype(np.uint8), part, rng.integers(len(choices), size=(count, draws)))

    def all_relabellings(self, weights: Sequence[float], most: int) -> np.ndarray | None:
        """Like `relabelled`, with each labelling but the true one once. None if there are more than `most`.

        Labellings count as one if they give every unit the same weight, or every unit the opposite weight.
        """
        if self.blocks is None:
            return None
        strata = [np.flatnonzero(self._stratum == stratum) for stratum in np.unique(self._stratum)]
        if sum(_log_arrangements(self.group[units]) for units in strata) > math.log(2 * most + 3):
            return None
        every = product(*(_arrangements(self.group[units]) for units in strata))
        dealt = np.array([np.concatenate(parts) for parts in every])[:, np.argsort(np.concatenate(strata))]
        dealt = np.vstack([self.group, dealt]).astype(np.uint8)
        weighted = np.asarray(weights, float)[dealt]
        firsts = np.unique(weighted * np.sign(weighted[:, :1]), axis=0, return_index=True)[1]
        return np.ascontiguousarray(dealt[np.sort(firsts)[1:]].T) if len(firsts) <= most + 1 else None


def _shuffled(rng: np.random.Generator, groups: np.ndarray, strata: np.ndarray, count: int) -> np.ndarray:
    """So many rows, each with the groups in a random order within each stratum."""
    order, shuffled = np.argsort(strata, kind="stable"), np.empty((count, len(groups)), groups.dtype)
    shuffled[:, order] = groups[order][np.argsort(strata[order] + rng.random(shuffled.shape))]
    return shuffled


def _log_arrangements(groups: np.ndarray) -> float:
    return math.lgamma(len(groups) + 1) - sum(math.lgamma(count + 1) for count in np.bincount(groups))


def _arrangements(groups: np.ndarray) -> Iterator[np.ndarray]:
    """Every distinct order of these group numbers."""
    others = groups[groups != groups[0]]
    if not len(others):
        yield groups
        return
    for places, rest in product(combinations(range(len(groups)), len(others)), _arrangements(others)):
        arranged = np.full_like(groups, groups[0])
        arranged[list(places)] = rest
        yield arranged
