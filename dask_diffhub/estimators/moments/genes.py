"""Each gene's values in all groups, pooled so that any sample can stand in for any other."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, vstack

from dask_diffhub.estimators.base import LARGE_GENES
from dask_diffhub.estimators.moments.formulas import Gene
from dask_diffhub.groups import aligned

# A square is wild beyond five standard deviations, as judged without the largest hundredth of the values.
WILD_SQUARE = 25
# A variance below this share of the one that it was taken from is rounding error.
_ROUNDING = 1e-10
# The least variance of a gene within a relabelled group, where ties could leave none.
_LEAST_VARIANCE = 1e-6


def scaled(groups: Sequence[np.ndarray], scales: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each group's genes × samples in these units, for all tasks of a fit to read."""
    kept = np.float64 if len(scales[0]) <= LARGE_GENES else np.float32
    pairs = zip(groups, scales, strict=True)
    return [np.divide(own.T, scale[:, None], out=np.empty(own.T.shape, kept)) for own, scale in pairs]


def radii(groups: Sequence[np.ndarray]) -> np.ndarray:
    """Each sample's mean squared standardized value, from each group's genes × samples."""
    total = np.zeros(sum(group.shape[1] for group in groups))
    # A few genes at a time, to spare copies of all the data.
    for start in range(0, len(groups[0]), 1024):
        squares = _pooled([group[start : start + 1024] for group in groups]) ** 2
        total += (1 / squares.mean(1)) @ squares
    return total / len(groups[0])


def _pooled(groups: Sequence[np.ndarray]) -> np.ndarray:
    """Every labelling makes up for its own mean, so what was added for that of the groups is taken off."""
    return aligned([group.T * np.sqrt(1 - 1 / group.shape[1]) for group in groups]).T.astype(float, order="C")


def as_labelled(sizes: Sequence[int]) -> Callable[[np.ndarray], np.ndarray]:
    """From rows × samples to the sums in each group of these sizes, and then in all together."""

    def sums(values: np.ndarray) -> np.ndarray:
        by_group = np.add.reduceat(values, np.cumsum(sizes) - sizes, axis=1)
        return np.column_stack([by_group, by_group.sum(1)])

    return sums


@dataclass(frozen=True)
class PooledGenes:
    """The residuals of some genes, or the genes themselves, in all groups."""

    # Genes × samples with mean 0 and variance 1, and the standard deviations that they were divided by.
    values: np.ndarray
    sd: np.ndarray
    # How much more the squares would fall on samples of large radius if the data were normal.
    normal_tails: np.ndarray
    # What a square exceeds this by is wild.
    wild_from: np.ndarray
    # The rows (1, −β) that gave the residuals: one matrix for all groups, one for each, or none.
    rows: list[csr_array]
    # The genes themselves, if Θ is wanted for genes of variance 1 in each group.
    standardized_by: np.ndarray | None
    # Fields of `Gene` × genes × groups: in each group as it is labelled, and then in all together.
    observed: np.ndarray

    @classmethod
    def of(
        cls,
        residuals: Sequence[np.ndarray],
        data: Sequence[np.ndarray],
        radii: np.ndarray,
        rows: list[csr_array],
        standardized_by: Sequence[np.ndarray] | None = None,
    ) -> "PooledGenes":
        """The sequences have an array for each group, with genes in rows. `data` has unit variances."""
        values = _pooled(residuals)
        sd = np.maximum(values.std(1), np.sqrt(_ROUNDING))
        values /= sd[:, None]
        parts = np.split(
            values.astype(data[0].dtype, copy=False), np.cumsum([g.shape[1] for g in data])[:-1], axis=1
        )
        correlations = sum(part @ group.T for part, group in zip(parts, data, strict=True)) / values.shape[1]
        normal_tails = 1 + 2 * np.mean(np.square(correlations), axis=1, dtype=float)
        ordinary = values.shape[1] - 1 - values.shape[1] // 100
        usual = np.partition(values**2, ordinary)[:, :ordinary].mean(1)
        themselves = None if standardized_by is None else _pooled(standardized_by)
        genes = cls(values, sd, normal_tails, WILD_SQUARE * usual, rows, themselves, np.empty(0))
        return replace(
            genes, observed=np.array(genes.in_groups(as_labelled([g.shape[1] for g in data]), radii))
        )

    @classmethod
    def joined(cls, batches: Iterable["PooledGenes"]) -> "PooledGenes":
        parts = list(batches)
        if len(parts) == 1:
            return parts[0]
        standardized_by = [part.standardized_by for part in parts if part.standardized_by is not None]
        return cls(
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.sd for part in parts]),
            np.concatenate([part.normal_tails for part in parts]),
            np.concatenate([part.wild_from for part in parts]),
            [vstack(rows, "csr") for rows in zip(*(part.rows for part in parts), strict=True)],
            np.concatenate(standardized_by) if standardized_by else None,
            np.hstack([part.observed for part in parts]),
        )

    def in_groups(self, sums: Callable[[np.ndarray], np.ndarray], radii: np.ndarray) -> Gene:
        """Genes × groups, for any groups of the samples. `sums` takes rows × samples to rows × groups."""

        def mean(values: np.ndarray) -> np.ndarray:
            return sums(values) / n

        def variance(centre: np.ndarray, mean_square: np.ndarray) -> np.ndarray:
            return np.maximum(mean_square - centre**2, _LEAST_VARIANCE) * (n / (n - 1))

        (n, summed_radii), squares = sums(np.array([np.ones(len(radii)), radii])), self.values**2
        centre, mean_square = mean(self.values), np.maximum(mean(squares), _LEAST_VARIANCE)
        # One pair's fourth moment is too noisy to show heavy tails. Samples that are large in many genes do.
        tails = sums(squares * (radii / self.normal_tails[:, None])) / (mean_square * summed_radii)

        wild = np.zeros_like(centre)
        if len(some := np.flatnonzero(squares.max(1) > self.wild_from)):
            tame = np.minimum(squares[some], self.wild_from[some, None])
            wild[some] = np.sqrt(mean((squares[some] - tame) ** 2) / n) / np.maximum(
                mean(tame), _LEAST_VARIANCE
            )

        own = self.standardized_by
        unit = np.ones_like(centre) if own is None else np.sqrt(variance(mean(own), mean(own**2)))
        return Gene(
            centre,
            mean_square,
            1 / np.sqrt(variance(centre, mean_square)),
            np.sqrt(np.maximum(tails, 1)),
            wild,
            unit,
        )
