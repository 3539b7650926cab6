"""Rows that add up to a constant, whose covariance is singular and so has no precision matrix.

Such rows are analysed by the pseudo-inverse Γ⁺ of their covariance Γ, which treats all genes alike. Adding
the same noise of variance c / d to every gene of a sample gives the precision matrix Γ⁺ + 11ᵀ / (c d). The
second term is the same in both groups, so the difference of the precision matrices is that of the Γ⁺.
"""

from collections.abc import Sequence

import numpy as np

from dask_diffhub.errors import InputError

# The variance of the rows' sums over that which independent genes would give. Under the first bound a sum is
# constant. Under the second it is, if rounding accounts for it or if it is the whole of a set of shares.
_CONSTANT, _NEARLY_CONSTANT = 1e-3, 0.2


def are_closed(transformed: Sequence[np.ndarray], transform: str | None) -> bool:
    """Whether only the differences between a sample's genes count."""
    return transform == "clr" or any(map(_has_constant_sums, transformed))


def _has_constant_sums(values: np.ndarray) -> bool:
    """Whether one group's rows all have the same sum, but for rounding."""
    spread, independent = values.sum(1).var(), values.var(0).sum()
    if spread >= _NEARLY_CONSTANT * independent:
        return False
    if spread < _CONSTANT * independent:
        return True
    return bool(spread < 3 * values.shape[1] * _step(values) ** 2 / 12)


def _step(values: np.ndarray) -> float:
    """What the values were rounded to."""
    gaps = np.diff(np.unique(values))
    return float(gaps[gaps > 1e-9 * np.abs(values).max()].min())


def whole_of_shares(values: np.ndarray) -> float | None:
    """The sum of one group's rows if they are parts of a whole: proportions, percentages, rarefied counts."""
    sums = values.sum(1)
    if values.min() < 0 or sums.var() >= _NEARLY_CONSTANT * values.var(0).sum():
        return None
    whole = 10 ** np.round(np.log10(sums.mean()))
    # Small shares round to 0, so rounded ones add up to less than their whole.
    lost = min(values.shape[1] * _step(values) / 4, 0.2 * whole)
    if abs(sums.mean() - whole) <= min(3 * sums.std(), 0.05 * whole) + lost + 1e-5 * whole:
        return float(whole)
    return float(sums[0]) if np.ptp(sums) == 0 and np.array_equal(values, np.round(values)) else None


def shares_note(groups: Sequence[np.ndarray], transform: str | None, source: str) -> list[str]:
    """Refuses shares that would be analysed on their own scale, where a change in one moves all others."""
    whole = next(filter(None, map(whole_of_shares, groups)), None) if transform != "clr" else None
    if whole is None:
        return []
    finding = f"The values of each sample in {source} add up to {whole:,.0f}, so they are shares of a whole"
    # Below 1, log(1 + x) is nearly x.
    if transform is None or (transform == "log1p" and whole < 10 * groups[0].shape[1]):
        raise InputError(
            f"{finding}. When one share rises all others must fall, which would pass for changed edges. "
            "Use --transform clr (transform='clr'), which compares their ratios."
        )
    return [f"{finding}, which ties them together. Consider --transform clr."]


def above_zeros(groups: Sequence[np.ndarray]) -> list[np.ndarray] | None:
    """Log ratios that were computed elsewhere, less each sample's value for a zero. None for other values.

    The zeros of a sample share its lowest value, which differs between samples. A taxon that is always
    absent therefore varies, and would pass for one that was measured.
    """
    if not any(map(_has_constant_sums, groups)):
        return None
    raised = [group - group.min(1, keepdims=True) for group in groups]
    return raised if np.median((np.vstack(raised) == 0).sum(1)) > 1 else None


def logs_with_zeros_replaced(values: np.ndarray) -> np.ndarray:
    """A zero counts as half of the smallest value above 0 in the table: in counts, as half a count."""
    return np.log(np.maximum(values, values[values > 0].min(initial=np.inf) / 2 if values.any() else 1))


def common_noise(groups: Sequence[np.ndarray], bases: Sequence[np.ndarray], seed: int) -> list[np.ndarray]:
    """For each centred group, the column to add to all genes so that their sum has an ordinary variance.

    c is the harmonic mean of the genes' variances, at which the new term about cancels the small entries
    that a constant sum puts everywhere in Γ⁺. The matrix is then as sparse as it can be.
    """
    variances = np.vstack(groups).var(0)
    size = np.sqrt(1 / np.mean(1 / variances) / max(len(variances) - 1, 1))
    return [size * _unrelated(*pair, seed) for pair in zip(groups, bases, strict=True)]


def _unrelated(group: np.ndarray, basis: np.ndarray, seed: int) -> np.ndarray:
    """A column of noise without chance correlations with the genes, through which the seed would matter.

    Its variance is that which residuals of the covariates have. Among more genes than samples such
    correlations cannot be avoided, but there the noise is a negligible part of each gene.
    """
    n, d = group.shape
    column = np.empty((n, 1))
    # Each sample gets its draw by its own values, wherever it stands.
    column[np.argsort((group**2).sum(1), kind="stable"), 0] = np.random.default_rng(seed).standard_normal(n)
    column -= column.mean() + basis @ (basis.T @ column)
    freedom = n - 1 - basis.shape[1]
    if d <= freedom:
        column -= group @ np.linalg.lstsq(group, column, rcond=1e-9)[0]
    return column * np.sqrt(freedom) / np.linalg.norm(column)
