"""The estimators, and what is needed to write another. docs/estimators.md is the guide."""

from dask_diffhub.estimators.base import Estimator, Fit, FitSummary, Problem
from dask_diffhub.estimators.groupwise import GroupwiseEstimator
from dask_diffhub.estimators.pairwise import PairEstimates, estimate_tile

__all__ = [
    "Estimator",
    "Fit",
    "FitSummary",
    "GroupwiseEstimator",
    "PairEstimates",
    "Problem",
    "estimate_tile",
]
