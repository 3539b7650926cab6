"""The units that a relabelling moves between the groups: samples, or each block's samples in one group."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array

from dask_diffhub.inference.scores import block_membership


@dataclass(frozen=True)
class Units:
    # The number of samples in each group. Samples come group after group, and so do units.
    group_sizes: tuple[int, int]
    # The block of each sample, or None if the samples are independent and so are the units themselves.
    blocks: np.ndarray | None = None

    @cached_property
    def _numbered(self) -> tuple[np.ndarray, np.ndarray]:
        """Each unit's group and block as two rows, and each sample's unit."""
        groups = np.repeat([0, 1], self.group_sizes)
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
    def paired(self) -> np.ndarray:
        """Whether the unit's block has a unit in the other group too."""
        return np.bincount(self.block)[self.block] == 2

    @cached_property
    def summing(self) -> csr_array | None:
        """Units × samples: adds up each unit's samples. None stands for the identity."""
        return None if self.blocks is None else block_membership(self.of_sample).T.tocsr()

    @cached_property
    def summing_for_variance(self) -> csr_array | None:
        """Like `summing`, but without what the two units of a pair share, which cancels between the groups.

        Each of the two is then left with half of their difference, so √2 restores its variance.
        """
        if self.blocks is None or self.summing is None:
            return None
        share = self.paired * self.sizes / np.bincount(self.blocks)[self.block]
        shared = diags_array(share) @ block_membership(self.blocks).T.tocsr()[self.block]
        return csr_array(diags_array(np.sqrt(1 + self.paired)) @ (self.summing - shared))

    @property
    def mean_weights(self) -> np.ndarray:
        """How much a group's squared mean adds to each unit's square under `summing_for_variance`."""
        return self.sizes**2 * (1 + self.paired)

    def relabelled(self, rng: np.random.Generator, draws: int) -> np.ndarray:
        """Units × draws: whether the unit is in the second group. Pairs are swapped, and others shuffled."""
        second = np.tile(self.group == 1, (draws, 1))
        second[:, ~self.paired] = rng.permuted(second[:, ~self.paired], axis=1)
        if self.paired.any():
            second ^= (rng.random((draws, self.block.max() + 1)) < 0.5)[:, self.block] & self.paired
        return np.ascontiguousarray(second.T)
