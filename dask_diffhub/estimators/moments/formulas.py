"""A pair's estimate and its variance in one group, from sums over that group's samples.

The same functions serve the data and its relabellings, which is what makes the calibration exact. They
run on arrays of the library `xp`, and compiled on vectors, which cannot be mixed with literal
numbers.

The values u and w of the pair's two genes are residuals on other genes, or the genes themselves for plain
correlation. Each has mean 0 and variance 1 over all groups together. A sample's *influence* is
u w + p u² + q w², less its mean over all groups: its term in the error of the estimate.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple


class Sums(NamedTuple):
    # Of u w over the group's samples, and of the squared influence over its units.
    product: Any
    squared_influence: Any


class Pair(NamedTuple):
    """What does not depend on the labels."""

    # Each gene's entry in the other's row (1, −β), on the scale of u and w.
    entry_jk: Any
    entry_kj: Any
    p: Any
    q: Any
    mean_influence: Any
    # (1 − ρ²)² at the pooled estimate ρ, which is the variance of the influence in normal data.
    normal_variance: Any
    # The share of the variance of independent samples that pairing leaves.
    left_by_pairing: Any
    # The share of the samples whose block has samples in another group too.
    paired: Any
    one: Any
    # A correlation is kept within ± this, where Fisher's z is finite.
    limit: Any


class Size(NamedTuple):
    """Of the group."""

    # 1 / n, and n / (n − 1).
    inverse: Any
    unbiasing: Any
    # How much the group's mean influence, squared, adds to the mean squared influence.
    mean_weight: Any
    inverse_freedom: Any
    # The relative variance that an entry of Θ gains when the genes' own variances are set to 1.
    standardizing: Any


class Gene(NamedTuple):
    """The values of one gene in the group."""

    mean: Any
    mean_square: Any
    inverse_sd: Any
    # The square root of how much heavy tails raise the variance of its products.
    tails: Any
    # By what share its inverse variance would move without its wild values.
    wild: Any
    # What its entries of Θ are multiplied by.
    unit: Any


def influence(u: Any, w: Any, pair: Pair) -> Any:
    """Of single samples."""
    return u * (w + pair.p * u) + (pair.q * w * w - pair.mean_influence)


def _moments(sums: Sums, pair: Pair, size: Size, a: Gene, b: Gene) -> tuple[Any, Any]:
    """The correlation of u and w, and the sandwich variance of the influence."""
    mean = sums.product * size.inverse
    centre = mean + pair.p * a.mean_square + pair.q * b.mean_square - pair.mean_influence
    sandwich = sums.squared_influence * size.inverse - size.mean_weight * centre * centre
    return (mean - a.mean * b.mean) * size.unbiasing * (a.inverse_sd * b.inverse_sd), sandwich


def _terms(sums: Sums, pair: Pair, size: Size, a: Gene, b: Gene) -> tuple[Any, Any]:
    """The same with the sandwich on the group's own scale."""
    correlation, sandwich = _moments(sums, pair, size, a, b)
    scale = a.inverse_sd * b.inverse_sd
    return correlation, sandwich * scale * scale


def _entries(pair: Pair, a: Gene, b: Gene) -> tuple[Any, Any, Any]:
    """Both entries on the scale of a partial correlation, and the variance that wild values add to them.

    One wild value shrinks a gene's whole row of Θ, and its scores with it, so the sandwich cannot see that.
    """
    ratio = a.inverse_sd / b.inverse_sd
    jk, kj = pair.entry_jk * ratio, pair.entry_kj / ratio
    wild_jk, wild_kj = jk * a.wild, kj * b.wild
    return jk, kj, wild_jk * wild_jk + wild_kj * wild_kj


def precision(xp: Any, sums: Sums, pair: Pair, size: Size, a: Gene, b: Gene) -> tuple[Any, Any]:
    """The entry of V + Vᵀ − V S Vᵀ, where V has the rows divided by their residual variances."""
    correlation, sandwich = _terms(sums, pair, size, a, b)
    jk, kj, wild = _entries(pair, a, b)
    entry, squared = jk + kj - correlation, correlation * correlation
    # The sandwich is too small exactly when a chance finding is largest, so Isserlis' formula for normal
    # data is a floor. It is raised for the noise in the residual variances, which matters in small groups.
    noise = xp.maximum(jk * jk + kj * kj - squared, squared) - squared
    floor = (pair.one + squared + noise + noise) * (a.tails * b.tails * pair.left_by_pairing)
    variance = xp.maximum(sandwich, floor) * size.inverse_freedom + wild + size.standardizing * entry * entry
    unit = a.inverse_sd * a.unit * b.inverse_sd * b.unit
    return entry * unit, variance * unit * unit


def partial_correlation(xp: Any, sums: Sums, pair: Pair, size: Size, a: Gene, b: Gene) -> tuple[Any, Any]:
    """That entry, negated and divided by the roots of its two diagonal entries."""
    correlation, sandwich = _terms(sums, pair, size, a, b)
    jk, kj, wild = _entries(pair, a, b)
    floor = pair.normal_variance * pair.left_by_pairing * a.tails * b.tails
    return correlation - jk - kj, xp.maximum(sandwich, floor) * size.inverse_freedom + wild


def correlation(xp: Any, sums: Sums, pair: Pair, size: Size, a: Gene, b: Gene) -> tuple[Any, Any]:
    """Pearson's correlation, and the variance of its Fisher's z."""
    estimate, sandwich = _moments(sums, pair, size, a, b)
    # The influence is about the pooled mean, so its scale must be too. The data's groups are centred there
    # and relabelled groups are not, and a scale about the group's own mean would favour the data.
    own = a.mean_square * b.mean_square
    # A paired unit's influence is a difference between the groups, and so has the pooled scale, which is 1.
    scale = (own + pair.paired * (pair.one - own)) * (size.unbiasing * size.unbiasing) * pair.normal_variance
    variance = xp.maximum(sandwich / scale, pair.left_by_pairing * a.tails * b.tails)
    return xp.minimum(
        xp.maximum(estimate, xp.negative(pair.limit)), pair.limit
    ), variance * size.inverse_freedom


def linear_correlation(xp: Any, sums: Sums, pair: Pair, size: Size, a: Gene, b: Gene) -> tuple[Any, Any]:
    """Pearson's correlation and its own variance, for weights over more than two groups.

    Weighted correlations can sum to 0 where their Fisher's z do not. A correlation that is large by chance
    would claim too small a variance, so it gets at least that of the pooled one.
    """
    estimate, variance = correlation(xp, sums, pair, size, a, b)
    slope = pair.one - estimate * estimate
    return estimate, variance * xp.maximum(slope * slope, pair.normal_variance)


def difference(xp: Any, pair: Pair, first: tuple[Any, Any], second: tuple[Any, Any]) -> Any:
    """The second group's estimate less the first's, over its standard error."""
    return (second[0] - first[0]) / xp.sqrt(first[1] + second[1])


def fisher_difference(xp: Any, pair: Pair, first: tuple[Any, Any], second: tuple[Any, Any]) -> Any:
    """The same for Fisher's z. A difference δ enters as 2 sinh(δ / 2), which needs no slow logarithm."""
    a, b, one = first[0], second[0], pair.one
    root = xp.sqrt((one - a) * (one + a) * (one - b) * (one + b))
    spread = (one - a * b + root) * root * (first[1] + second[1])
    return (b - a) * xp.sqrt((one + one) / spread)


@dataclass(frozen=True)
class Statistic:
    # Gives the estimate and its variance in one group, and `contrast` compares two such: the first group's,
    # and the weighted sum of the others', with weights that give the first group −1.
    in_group: Callable[..., tuple[Any, Any]]
    contrast: Callable[..., Any]
    # Whether the estimate is divided by the two standard deviations, whose errors then enter the influence.
    standardized: bool
    # The degrees of freedom that its variance loses beyond those of the mean.
    lost_freedom: int = 0
    # It reads only the first so many fields of a `Gene`, so the compiled kernels are given no others.
    gene_fields: int = len(Gene._fields)


PRECISION = Statistic(precision, difference, standardized=False)
PARTIAL_CORRELATION = Statistic(partial_correlation, difference, standardized=True)
CORRELATION = Statistic(correlation, fisher_difference, standardized=True, lost_freedom=2, gene_fields=4)
LINEAR_CORRELATION = Statistic(
    linear_correlation, difference, standardized=True, lost_freedom=2, gene_fields=4
)
