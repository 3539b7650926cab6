"""The short way to write an estimator: one that sees each group alone, in plain NumPy."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from dask_diffhub.compute.tasks import Tasks
from dask_diffhub.errors import InputError
from dask_diffhub.estimators.base import Estimator, Fit, Problem
from dask_diffhub.estimators.pairwise import PairEstimates, estimate_tile
from dask_diffhub.inference.tiles import Tile, TileEstimates


class GroupwiseEstimator(Estimator):
    """An estimator whose Δ is an estimate from Y alone minus the same estimate from X alone.

    A subclass defines `estimate_pairs`, and `fit_group` if the pairs share some work. Standard errors
    come from the influence values, summed within blocks where samples are dependent. They hold as far as
    the estimate is nearly unbiased and nearly normal, which `check` and `simulate` can measure.

    See Also
    --------
    Estimator : The attributes that an estimator declares.

    Examples
    --------
    >>> import numpy as np
    >>> import dask_diffhub as dh
    >>> class Covariance(dh.GroupwiseEstimator):
    ...     description = "the difference of the sample covariances"
    ...     targets = (dh.Target("covariance", "covariance", "Σ", network="co-expression"),)
    ...
    ...     def estimate_pairs(self, fitted, j, k):
    ...         products = fitted[:, j] * fitted[:, k]
    ...         return products.mean(axis=0), products
    >>> x, y = np.random.default_rng(0).standard_normal((2, 200, 4))
    >>> y[:, 1] += y[:, 0]
    >>> result = dh.infer(x, y, method=Covariance())
    >>> dh.edges(result)[["node_a", "node_b"]].values.tolist()
    [[0, 1]]
    """

    reasons = ("its estimate is not finite in a group",)

    def fit_group(self, values: np.ndarray) -> Any:
        """Do the work that all pairs share, once for each group. By default there is none.

        Parameters
        ----------
        values : ndarray
            The group's samples × genes. Gaussian data is centred, and ``values.T @ values / len(values)``
            is its unbiased covariance. Binary data is coded ±1.

        Returns
        -------
        object
            What `estimate_pairs` needs: arrays and numbers, alone or in tuples, lists and dicts.
        """
        return values

    @abstractmethod
    def estimate_pairs(self, fitted: Any, j: np.ndarray, k: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Estimate the target at some pairs in one group.

        Parameters
        ----------
        fitted : object
            What `fit_group` returned. It must be left unchanged.
        j, k : ndarray of int
            The columns of each pair's two genes.

        Returns
        -------
        estimates : ndarray
            One for each pair. NaN marks a pair as not estimable.
        influence : ndarray
            Samples × pairs. Each estimate's error is about the mean of its column, once that is centred.
        """

    def fit(self, problem: Problem, tasks: Tasks) -> Fit:  # numpydoc ignore=PR01,RT01
        """Fit each group in a task of its own."""
        fitted = [
            tasks.add(
                f"fit-{group.label}", _fit_group, self, tasks.share(f"samples-{group.label}", group.values)
            )
            for group in problem.groups
        ]
        target = problem.target
        groups = [
            _GroupFacts(g.sign, g.n, g.n - g.lost_freedom, target.group_column and target.column(g.label))
            for g in problem.groups
        ]
        return Fit(partial(_estimate, self, groups, problem.blocks), lambda tile: tuple(fitted))


@dataclass(frozen=True)
class _GroupFacts:
    sign: int
    n: int
    freedom: int
    # The column of the table of edges that shows the group's own estimates. Empty if there is none.
    column: str


def _fit_group(estimator: GroupwiseEstimator, values: np.ndarray) -> Any:
    # A copy, since the result shows these values and the user's code may work in place.
    return estimator.fit_group(values.copy())


def _estimate(
    estimator: GroupwiseEstimator,
    groups: list[_GroupFacts],
    blocks: np.ndarray | None,
    tile: Tile,
    *fitted: Any,
) -> TileEstimates:
    def solve(part: slice) -> PairEstimates:
        j, k = (ends[part] for ends in tile.pairs)
        delta, terms, extras = np.zeros(len(j)), [], {}
        for group, own in zip(groups, fitted, strict=True):
            estimates, influence = map(np.asarray, estimator.estimate_pairs(own, j, k))
            if (estimates.shape, influence.shape) != ((len(j),), (group.n, len(j))):
                raise InputError(
                    f"estimate_pairs of method={estimator.name!r} must return arrays of the shapes (pairs,) "
                    f"and (samples, pairs), here {(len(j),)} and {(group.n, len(j))}; got {estimates.shape} "
                    f"and {influence.shape}."
                )
            delta += group.sign * estimates
            # Centred before float32 rounds them, and scaled so that their norm is the standard error.
            terms.append((influence - influence.mean(0)).T * (group.sign / np.sqrt(group.n * group.freedom)))
            if group.column:
                extras[group.column] = estimates
        scores = np.hstack(terms, dtype=np.float32)
        unusable = ~(np.isfinite(delta) & np.isfinite(scores).all(1))
        return PairEstimates(delta, scores, reason=unusable.astype(np.uint8), extras=extras)

    return estimate_tile(solve, tile, (groups[0].n, groups[1].n), blocks)
