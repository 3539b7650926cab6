"""Each gene's regression on the others, in both groups together. A row is (1, −β)."""

import numpy as np
from scipy.sparse import csr_array

from dask_diffhub.estimators.default.tuning import Tuning
from dask_diffhub.solvers import least_squares
from dask_diffhub.solvers.gram import DenseGram, GeneGram, gram_of
from dask_diffhub.solvers.lp import dantzig
from dask_diffhub.solvers.supports import Supports, unit_rows


def default_tolerance(d: int, n: float, tuning: Tuning) -> float:
    """It is lower where samples abound, but only for few genes: under the noise, rows stop being sparse."""
    most = tuning.common_tolerance
    return float(np.clip(2 * np.sqrt(d / n), most * (1 - 64 / d), most) * np.sqrt(np.log(d) / n))


def common_rows(data: np.ndarray, genes: np.ndarray, lam: float, n: float, tuning: Tuning) -> csr_array:
    """The rows of `genes`. `data` is genes × samples with unit variances, worth n independent samples."""
    gram = gram_of(data)
    identity = unit_rows(genes, len(data))
    fits = _SupportFits(gram, identity - _coefficients(gram, identity, lam, n, tuning), genes, n)
    if isinstance(gram, DenseGram) and least_squares.is_affordable(len(data), n):
        return _towards_least_squares(gram.matrix, fits.reweighted(tuning.halved_t), genes, n)
    return fits.relaxed(tuning.clear_t)


def _coefficients(gram: GeneGram, identity: csr_array, lam: float, n: float, tuning: Tuning) -> csr_array:
    """min ‖β‖₁ s.t. |R β − R e_j| ≤ λ σ_j off the diagonal: first with σ_j = 1, then with the fit's."""

    def residual_scale(problems: np.ndarray, coefficients: csr_array) -> np.ndarray:
        rows = Supports(gram, identity[problems] - coefficients)
        variance = np.vecdot(rows.values, (rows.moments @ rows.values[:, :, None])[:, :, 0])
        scale = np.sqrt(np.maximum(variance, 1e-12))
        return np.where(scale <= tuning.well_predicted, scale, 1)

    tolerance = np.full(identity.shape, lam)
    tolerance[identity.nonzero()] = np.inf
    return dantzig(gram, gram.times(identity), tolerance, n / 2, residual_scale).rows


class _SupportFits:
    """Least squares on each row's support, whose t statistics say how far to trust each entry."""

    def __init__(self, gram: GeneGram, rows: csr_array, genes: np.ndarray, n: float) -> None:
        self._supports = supports = Supports(gram, rows)
        self._own = own = supports.used & (supports.index == genes[:, None])
        self._free = supports.used & ~own
        precision = np.linalg.inv(supports.restricted(supports.used))
        diagonal = np.diagonal(precision, axis1=1, axis2=2)
        partial = precision[own] ** 2 / (diagonal[own][:, None] * diagonal)
        left = np.maximum(1 - partial, 1e-12)
        self._t_squared = partial / left * (n - supports.used.sum(1, keepdims=True))
        # Each predictor's variance given the other predictors.
        self._own_variance = 1 / (diagonal * left)

    def relaxed(self, clear_t: float) -> csr_array:
        """Takes the shrinkage off the entries whose |t| is clear. Refitting the others would cost power."""
        supports, clear = self._supports, self._free & (self._t_squared > clear_t**2)
        gradient = (supports.moments @ supports.values[:, :, None])[:, :, 0]
        return supports.with_values(supports.values - supports.solve(gradient, clear))

    def reweighted(self, halved_t: float) -> csr_array:
        """A ridge that leaves t⁴ / (t⁴ + halved_t⁴) of each entry, for the low λ that lets in much noise."""
        supports = self._supports
        ridge = self._own_variance * (halved_t**2 / np.maximum(self._t_squared, 1e-3)) ** 2
        return supports.with_values(
            self._own - supports.solve(supports.moments[self._own], self._free, ridge)
        )


def _towards_least_squares(moments: np.ndarray, rows: csr_array, genes: np.ndarray, n: float) -> csr_array:
    if (precision := least_squares.inverse(moments)) is None:
        return rows
    d = len(moments)
    change, gain = least_squares.step(precision, genes, rows @ moments)
    weight = least_squares.share_of_signal(gain, (d - 1) / (n - d) / precision[genes, genes])
    return csr_array(rows.toarray() - weight[:, None] * change)
