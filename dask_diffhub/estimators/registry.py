"""The models by method name. Each is imported when first used, as some bring heavy libraries."""

from importlib import import_module

from dask_diffhub.estimators.base import Model

_HOMES = {
    "repeated": "default.repeated:fit",
    "split": "paper.split:fit_split",
    "crossfit": "paper.split:fit_crossfit",
    "naive": "paper.naive:fit",
    "nodewise": "markov.nodewise:fit",
    "sparklie1": "markov.sparklie:fit_one_step",
    "sparklie2": "markov.sparklie:fit_double_selection",
}


def model_for(method: str) -> Model:
    module, function = _HOMES[method].split(":")
    return getattr(import_module(f"dask_diffhub.estimators.{module}"), function)
