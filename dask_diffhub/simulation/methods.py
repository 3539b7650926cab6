"""The methods that a simulation can compare: those of `infer`, the comparators, and the user's functions."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from dask_diffhub.analysis.infer import infer, infer_in_loop
from dask_diffhub.errors import InputError
from dask_diffhub.estimators.registry import OWN_OPTIONS, estimator_for
from dask_diffhub.settings import METHODS, OPTIONS, Settings, settings_from
from dask_diffhub.simulation.design import Simulated
from dask_diffhub.simulation.functions import parameters_of

_KLIEP = ("kliep_naive", "kliep_oracle")


@dataclass(frozen=True)
class Method:
    """`fit(data, seed, **options)` returns a result of `infer`, or a mapping with `delta`, or Δ alone."""

    fit: Callable[..., Any]
    # The options that a grid may set, with their defaults.
    options: Mapping[str, Any] = field(default_factory=dict)
    # From the options to the versions that a resume compares. Raises InputError if they are impossible.
    versions: Callable[..., dict[str, str]] | None = None

    def given(self, point: dict[str, Any]) -> dict[str, Any]:
        """Those of the grid's values that this method takes."""
        return {name: value for name, value in point.items() if name in self.options}


def method_names(family: str) -> tuple[str, ...]:
    return (*METHODS[family], *_KLIEP, *(["efficient"] if family == "gaussian" else []))


def of_infer(method: Any, family: str) -> Method:
    """`method` is a name, an `Estimator`, or None for the default of each target."""
    if method == "efficient":
        return Method(efficient)
    if method in _KLIEP:
        from dask_diffhub.estimators.markov.sparklie import KliepNaive, KliepOracle

        # The oracle is told the true edges in each replicate.
        method = KliepNaive() if method == "kliep_naive" else KliepOracle(np.zeros((2, 2)))
    # A method is given only the options that apply to it, so that one grid can serve several.
    unread = set(OWN_OPTIONS) - set(estimator_for(settings_from(family, method)).options)
    defaults = inspect.signature(infer).parameters
    names = [*OPTIONS, *parameters_of(infer_in_loop, skip=2)]
    options = {
        name: defaults[name].default for name in names if name not in {"family", "method", "seed", *unread}
    }
    # The design says what the rows are, so dependent ones can be studied too.
    options["independent"] = True
    return Method(partial(_infer, method, family), options, partial(_versions, method, family))


def _settings(method: Any, family: str, options: dict[str, Any]) -> Settings:
    return settings_from(family, method, **{name: options[name] for name in OPTIONS if name in options})


def _versions(method: Any, family: str, **options: Any) -> dict[str, str]:
    return estimator_version(_settings(method, family, options))


def estimator_version(settings: Settings) -> dict[str, str]:
    """What a resumed cube must agree on. Raises InputError for options that the estimator does not take."""
    estimator = estimator_for(settings)
    return {f"estimator {estimator.name}": json.dumps(estimator.identity(), sort_keys=True, default=str)}


def _infer(method: Any, family: str, data: Simulated, seed: int, **options: Any) -> xr.Dataset:
    if getattr(method, "name", None) == "kliep_oracle":
        method = type(method)(data.truth("precision"))
    options |= data.extras.get("options", {})
    others = {name: value for name, value in options.items() if name not in OPTIONS}
    return infer_in_loop(data.study, _settings(method, family, options | {"seed": seed}), **others)


def efficient(data: Simulated, seed: int) -> dict[str, np.ndarray]:
    """No estimator, but a yardstick: independent normal errors of an unbiased estimate's least variance."""
    se = efficient_se(data)
    noise = np.triu(np.random.default_rng(seed).standard_normal(se.shape), 1)
    return {"delta": data.truth("precision") + (noise + noise.T) * se, "se": se}


def efficient_se(data: Simulated) -> np.ndarray:
    """The Cramér–Rao bound for normal data when no entry of either precision matrix is known."""
    if "precisions" not in data.extras:
        raise InputError("The method 'efficient' needs a design that gives extras['precisions'].")
    variance = sum(
        (np.outer(np.diag(theta), np.diag(theta)) + theta**2) / len(rows)
        for theta, rows in zip(data.extras["precisions"], (data.x, data.y), strict=True)
    )
    return np.sqrt(variance)


def users(function: Callable[..., Any]) -> Method:
    """Wraps `function(x, y, **options)`, which gets a `seed` too if it takes one."""
    options = parameters_of(function, skip=2)
    seeded = "seed" in options
    options.pop("seed", None)
    return Method(partial(_call, function, seeded), options)


def _call(function: Callable[..., Any], seeded: bool, data: Simulated, seed: int, **options: Any) -> Any:
    # Copies, since the next method must see the same data.
    return function(data.x.copy(), data.y.copy(), **options, **({"seed": seed} if seeded else {}))
