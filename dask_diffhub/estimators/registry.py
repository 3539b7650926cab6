"""Finds the estimator that the settings name, and refuses what it declares that it cannot do."""

from importlib import import_module

from dask_diffhub.errors import InputError
from dask_diffhub.estimators.base import Estimator, Problem
from dask_diffhub.settings import Settings, require_choice

# Each is imported when it is first used, as some bring heavy libraries.
_CLASSES = {
    "repeated": "default.repeated:Repeated",
    "pearson": "correlation:Pearson",
    "split": "paper.split:Split",
    "crossfit": "paper.split:Crossfit",
    "naive": "paper.naive:Naive",
    "nodewise": "markov.nodewise:Nodewise",
    "sparklie1": "markov.sparklie:OneStep",
    "sparklie2": "markov.sparklie:DoubleSelection",
}
# The options of `infer` that only some estimators read.
OWN_OPTIONS = ("lam", "lam_v", "repeats")
_NULL_DISTRIBUTIONS = ("multipliers", "relabellings")


def built_in(name: str) -> Estimator:
    module, class_name = _CLASSES[name].split(":")
    return getattr(import_module(f"dask_diffhub.estimators.{module}"), class_name)()


def estimator_for(settings: Settings) -> Estimator:
    """The user's own object or a built-in one. Raises InputError for options that it does not take."""
    estimator = built_in(settings.method) if settings.estimator is None else settings.estimator
    method = f"method={estimator.name!r}"
    require_choice(f"null_distribution of {method}", estimator.null_distribution, _NULL_DISTRIBUTIONS)
    estimator.target_for(settings.family, settings.target)
    for option in OWN_OPTIONS:
        if getattr(settings, option) is not None and option not in estimator.options:
            takes = f", which takes only {' and '.join(estimator.options)}" if estimator.options else ""
            raise InputError(f"{option} does not apply to {method}{takes}. Leave it out.")
    if settings.blocks is not None and not estimator.takes_blocks:
        raise InputError(
            f"blocks does not apply to {method}, which needs independent samples. Use the default method."
        )
    return estimator


def require_suitable(estimator: Estimator, problem: Problem) -> None:
    """Raises InputError for data that the estimator cannot take."""
    if estimator.most_genes is not None and problem.d > estimator.most_genes:
        raise InputError(
            f"method={estimator.name!r} takes at most {estimator.most_genes:,} genes; here are "
            f"{problem.d:,}. Use the default method, or choose genes with --most-variable or --genes."
        )
    method = f"method={estimator.name!r}"
    if sorted(problem.weights) != [-1, 1] and not estimator.takes_weights:
        raise InputError(
            f"{method} compares one group with another, so weights, trends and along do not apply to it. "
            "Use contrast='reference' or 'pairs', or the default method of the Gaussian family."
        )
    if problem.seen is not None and estimator.null_distribution != "relabellings":
        raise InputError(
            f"missing='keep' does not apply to {method}. Use the default method, or read the data with "
            "--missing drop-samples or drop-genes."
        )
    estimator.check(problem)
