"""The methods that a study can compare: the product's, the comparators, and the user's."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from dask_diffhub.errors import InputError
from dask_diffhub.settings import METHODS, Settings
from dask_diffhub.simulation.design import Simulated
from dask_diffhub.simulation.functions import parameters_of
from dask_diffhub.simulation.study import Method

# A method is given only the options that apply to it, so that one grid can serve several.
_TUNING = {
    "repeated": ("lam", "lam_v", "repeats"),
    "split": ("lam", "lam_v"),
    "crossfit": ("lam", "lam_v"),
    "naive": ("lam_v",),
}
_LOAD_SCIPY = partial(import_module, "scipy.special")
_KLIEP = ("kliep_naive", "kliep_oracle")


def method_names(family: str) -> tuple[str, ...]:
    return (*METHODS[family], *_KLIEP, *(["efficient"] if family == "gaussian" else []))


def built_in(name: str, family: str) -> Method:
    if name == "efficient":
        return Method(efficient, load=_LOAD_SCIPY)
    settings = partial(Settings, family=family, method="sparklie1" if name in _KLIEP else name)
    defaults = settings()
    names = ("draws", *_TUNING.get(name, ()), *(("transform", "components") if family == "gaussian" else ()))
    options = {option: getattr(defaults, option) for option in names}
    return Method(
        partial(_infer, name, settings), options, settings, partial(load_estimator, defaults.method)
    )


def load_estimator(method: str) -> None:
    from dask_diffhub.estimators.registry import built_in

    for module in ("analysis.infer", "inference.nodes"):
        import_module(f"dask_diffhub.{module}")
    built_in(method)


def _infer(name: str, settings: Callable[..., Settings], data: Simulated, seed: int, **options: Any) -> Any:
    from dask_diffhub.analysis.infer import infer_in_loop
    from dask_diffhub.data.study import from_groups

    estimator: Any = None
    if name in _KLIEP:
        from dask_diffhub.estimators.markov.sparklie import KliepNaive, KliepOracle

        estimator = KliepNaive() if name == "kliep_naive" else KliepOracle(data.delta)
    # The design says what the rows are, so dependent ones can be studied too.
    return infer_in_loop(
        from_groups(data.x, data.y), settings(seed=seed, independent=True, estimator=estimator, **options)
    )


def efficient(data: Simulated, seed: int) -> dict[str, np.ndarray]:
    """No estimator, but a yardstick: independent normal errors of an unbiased estimate's least variance.

    That is the Cramér–Rao bound for normal data when no entry of either precision matrix is known.
    """
    if "precisions" not in data.extras:
        raise InputError("The method 'efficient' needs a design that gives extras['precisions'].")
    variance = sum(
        (np.outer(np.diag(theta), np.diag(theta)) + theta**2) / len(rows)
        for theta, rows in zip(data.extras["precisions"], (data.x, data.y), strict=True)
    )
    noise = np.triu(np.random.default_rng(seed).standard_normal(data.delta.shape), 1)
    return {"delta": data.delta + (noise + noise.T) * np.sqrt(variance), "se": np.sqrt(variance)}


def users(function: Callable[..., Any]) -> Method:
    """Wraps `function(x, y, **options)`, which gets a `seed` too if it takes one."""
    options = parameters_of(function, skip=2)
    seeded = "seed" in options
    options.pop("seed", None)
    return Method(partial(_call, function, seeded), options, load=_LOAD_SCIPY)


def _call(function: Callable[..., Any], seeded: bool, data: Simulated, seed: int, **options: Any) -> Any:
    # Copies, since the next method must see the same data.
    return function(data.x.copy(), data.y.copy(), **options, **({"seed": seed} if seeded else {}))
