"""A group of samples, labelled, as estimators get it, and how groups are put side by side."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass

import numpy as np

# Δ is Y minus X.
SIGNS = {"x": -1, "y": 1}


@dataclass(frozen=True)
class Group:
    """The prepared values of one of the groups that are compared.

    Attributes
    ----------
    label : str
        "x" or "y": the side of Δ that it is on.
    values : ndarray
        Samples × genes, all finite. Gaussian data is centred, and scaled up so that its second moments
        are unbiased. Binary data is coded ±1.
    lost_freedom : int
        The degrees of freedom, in samples, that the group's mean and covariates took.
    magnitude : float
        The size of its weight in Δ, which is 1 unless a contrast says otherwise.
    position : int
        Its place among the levels of the contrast.
    """

    label: str
    values: np.ndarray
    lost_freedom: int = 1
    magnitude: float = 1
    position: int = 0

    @property
    def sign(self) -> int:
        """The sign with which this group enters Δ: −1 for X and +1 for Y."""
        return SIGNS[self.label]

    @property
    def weight(self) -> float:
        """The factor with which this group enters Δ."""
        return self.sign * self.magnitude

    @property
    def n(self) -> int:
        """The number of samples."""
        return len(self.values)


def split_like(rows: np.ndarray, groups: Sequence[Sized]) -> list[np.ndarray]:
    """Cuts a table that has the groups' samples one after the other."""
    return np.split(rows, np.cumsum([len(group) for group in groups])[:-1])


def of_side(weights: Sequence[float], values: Sequence[np.ndarray], label: str) -> np.ndarray:
    """The weighted mean of a quantity over the groups on the side "x" or "y" of a contrast."""
    own = [(w, value) for w, value in zip(weights, values, strict=True) if w * SIGNS[label] > 0]
    total = sum(weight for weight, _ in own)
    return own[0][1] if len(own) == 1 else np.sum([weight / total * value for weight, value in own], axis=0)


def robust_centre(values: np.ndarray) -> np.ndarray:
    """Each column's mean without its lowest and its highest fifth."""
    cut = len(values) // 5
    # NumPy has vector instructions for a single cut, which makes two such faster than one call for both.
    columns = np.array(values.T, order="C")
    columns.partition(cut)
    upper = columns[..., cut:]
    upper.partition(len(values) - 2 * cut - 1)
    return upper[..., : len(values) - 2 * cut].mean(-1)


def robust_spread(values: np.ndarray) -> np.ndarray:
    """A measure of each column's spread that an outlier hardly moves."""
    return np.sqrt(np.abs(values - robust_centre(values))).mean(0) ** 2


def scales(
    groups: Sequence[np.ndarray], plain_ratio: float = 1, light_kurtosis: float = 0
) -> list[np.ndarray]:
    """Each gene's unit in each centred group: its pooled standard deviation, or the group's own.

    The pooled one is blind to the labels, which keeps relabelling exact. A group's own would shrink an
    outlier more if it fell in the smaller group. So that is taken only where the groups plainly differ, by
    more than `plain_ratio` and beyond chance, or where the gene's kurtosis is under `light_kurtosis` in all.
    """
    variances, kurtoses = [], []
    for values in groups:
        squares = values**2
        variances.append(squares.mean(0))
        kurtoses.append(np.einsum("ij,ij->j", *[squares / variances[-1]] * 2) / len(values))
    # A group may lack outliers by chance, so the heaviest tails count for all.
    kurtosis, sizes = np.max(kurtoses, axis=0), np.array([len(values) for values in groups])
    noise = np.sqrt(np.maximum(kurtosis - 1, 2) * _inverse_sizes_of_extremes(variances, sizes))
    plain = np.ptp(np.log(variances), axis=0) > np.maximum(2 * np.log(plain_ratio), 4 * noise)
    plain[plain] = _bulks_differ([values[:, plain] for values in groups])
    pooled = np.average(variances, axis=0, weights=sizes)
    return [np.sqrt(np.where(plain | (kurtosis < light_kurtosis), own, pooled)) for own in variances]


def _bulks_differ(groups: Sequence[np.ndarray]) -> np.ndarray:
    """Whether a gene's ordinary values are spread differently, by three standard errors.

    A few huge values that fall in one group by chance can multiply its variance by hundreds, but a change of
    scale moves all values. This is Brown and Forsythe's test, on roots of the distances from the median.
    """
    roots = [np.sqrt(np.abs(values - np.median(values, axis=0))) for values in groups]
    means, sizes = np.array([own.mean(0) for own in roots]), np.array([len(own) for own in roots])
    variance = np.average([own.var(0) for own in roots], axis=0, weights=sizes)
    return np.ptp(means, axis=0) > 3 * np.sqrt(variance * _inverse_sizes_of_extremes(means, sizes))


def _inverse_sizes_of_extremes(by_group: Sequence[np.ndarray] | np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each gene, 1 / n of the group with the highest value plus that of the group with the lowest."""
    return 1 / sizes[np.argmax(by_group, axis=0)] + 1 / sizes[np.argmin(by_group, axis=0)]


def aligned(groups: Sequence[np.ndarray]) -> np.ndarray:
    """The groups' samples in one centred table, in which the bulk of each group lies at the same place.

    Centred on its mean, a small group with an outlier would have all its other samples set apart.
    """
    pooled = np.vstack([group - robust_centre(group) for group in groups])
    pooled -= pooled.mean(0)
    return pooled
