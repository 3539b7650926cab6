"""Giving both groups the same counting noise.

Counting noise weakens every dependence, and the more so the fewer the counts. A group that was sequenced
less deeply, or that expresses a gene less, would therefore seem to have another network. Keeping each
count with the probability p turns Poisson(λ) into Poisson(pλ), as a shallower experiment would.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from dask_diffhub.preprocessing.shifts import any_mean_differs

# The chance that groups which do not differ are thinned all the same.
_NEEDLESS = 0.05
# A gene is emptied if under this share of its counts would stay, and fewer than this many in a sample.
_EMPTIED_SHARE, _EMPTIED_MEAN = 0.01, 50


def is_short_scale(values: np.ndarray) -> bool:
    """Whether these are answers on a scale, or codes: whole numbers with a top that most columns reach."""
    tops = values.max(0)
    top = np.quantile(tops, 0.5, method="higher")
    is_shared = np.mean(tops == top) > 0.5 and np.median((values == top).sum(0)) >= 2
    return bool(is_shared and top <= 100 and np.array_equal(values, np.round(values)))


def are_counts(groups: Sequence[np.ndarray], transform: str | None) -> bool:
    """Whole numbers from 0 up that vary at least as counting alone would make them.

    Under a transform for counts some may be fractions, as where reads were shared out among genes.
    """
    if any(group.min() < 0 for group in groups):
        return False
    values = np.vstack(groups)
    if not values.any() or values.max() >= 2**53:
        return False
    whole = 1 - np.count_nonzero(values != np.round(values)) / np.count_nonzero(values)
    if transform in ("logcpm", "clr"):
        return bool(whole > 0.5)
    if whole < (0.5 if transform == "log1p" else 1) or is_short_scale(values):
        return False
    means = np.mean([group.mean(0) for group in groups], axis=0)
    variances = np.mean([group.var(0, ddof=1) for group in groups], axis=0)
    return bool(np.median(variances[means > 0] / means[means > 0]) > 0.75)


def emptied(groups: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each group, the genes that it has so little of that thinning the others would leave only noise."""
    means = [_steady_means(group) for group in groups]
    found = []
    for number, own in enumerate(means):
        other = np.delete(means, number, axis=0).max(0)
        shares = np.divide(own, other, out=np.ones_like(own), where=other > 0)
        # Where all genes are that low, the group is shallow and the genes are not silent.
        is_low = (shares < _EMPTIED_SHARE) & (shares <= np.quantile(shares, 0.75) / 10)
        found.append(is_low & (own < _EMPTIED_MEAN))
    return found


def noise_differs(groups: Sequence[np.ndarray], depths: Sequence[np.ndarray] | None) -> bool:
    """Whether any gene's level, their common level, or the depths differ between the groups beyond chance.

    If none does, the samples are left as they are: thinning would only add noise.
    """
    logs = np.log1p(np.vstack(groups))
    summaries = [logs.mean(1)]
    if depths is not None:
        parts = list(map(np.log1p, depths))
        summaries += [np.concatenate(parts), np.concatenate([np.abs(own - np.median(own)) for own in parts])]
    sizes = [len(group) for group in groups]
    return any(any_mean_differs(table, sizes, _NEEDLESS / 2) for table in (logs, np.column_stack(summaries)))


def shares_to_keep(groups: Sequence[np.ndarray], depths: Sequence[np.ndarray] | None) -> list[np.ndarray]:
    """For each count, the probability of keeping it that gives each gene the same mean in all groups.

    `depths` are given if the transform divides them out. Their whole distributions are then matched too,
    since a group with deep and shallow samples is noisier than an even one of the same mean depth.
    """
    if depths is None:
        by_sample = [np.ones(len(group)) for group in groups]
    else:
        by_sample = [
            np.min([_matching(own, other) for other in depths if other is not own], axis=0) for own in depths
        ]
    means = [_steady_means(g * share[:, None]) for g, share in zip(groups, by_sample, strict=True)]
    by_gene = [1 / np.where(own > 0, own, 1) for own in means]
    # Only the ratio between the groups matters, so as much is kept as that ratio allows.
    most = np.max([gene * sample.max() for gene, sample in zip(by_gene, by_sample, strict=True)], axis=0)
    return [np.outer(sample, gene / most).clip(0, 1) for gene, sample in zip(by_gene, by_sample, strict=True)]


def _matching(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The share of each depth that the other group has at the same quantile, up to 1."""
    # Equal depths take their places in a scattered order, which has nothing to do with the genes.
    order = np.lexsort((np.random.default_rng(0).random(len(own)), own))
    places = (order.argsort() + 0.5) / len(own)
    return np.minimum(np.quantile(other, places, method="hazen") / own, 1)


def _steady_means(counts: np.ndarray) -> np.ndarray:
    """Means that a few wild counts do not move, or one such count would thin its gene in a whole group."""
    return np.minimum(counts, 2 * np.quantile(counts, 0.95, axis=0, method="lower") + 5).mean(0)


def thinnings(counts: np.ndarray, shares: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    """One group's counts, thinned again and again. The order of the genes and groups plays no part."""
    whole = np.round(counts).astype(np.int64)
    rng = np.random.default_rng([seed, len(whole), int(whole.max())])
    order = np.lexsort(whole)
    genes = order[shares.min(0)[order] < 1 - 1e-12]
    whole, shares = whole[:, genes], shares[:, genes]
    while True:
        thinned = counts.copy()
        thinned[:, genes] = rng.binomial(whole, shares)
        yield thinned
