"""The options that decide an analysis' numbers, checked once."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from dask_diffhub.errors import InputError
from dask_diffhub.weighting import KINDS, Request, as_requests

if TYPE_CHECKING:
    from dask_diffhub.estimators.base import Estimator

# The names of the built-in estimators, for the command line to list without loading them.
# The first method of a family is its default.
METHODS = {
    "gaussian": ("repeated", "split", "crossfit", "naive", "sparklie1", "sparklie2"),
    "ising": ("nodewise", "sparklie1", "sparklie2"),
}
TRANSFORMS = ("log", "log1p", "logcpm", "clr", "rank")
TARGETS = ("precision", "partial_correlation", "correlation")
# Plain correlation needs no regressions, so for that target this takes the default method's place.
CORRELATION_METHOD = "pearson"
DEVICES = ("cpu", "gpu")
# The values that each of these options of `infer` takes, for the command line and other front ends.
CHOICES = {
    "family": tuple(METHODS),
    "method": tuple(dict.fromkeys(method for family in METHODS.values() for method in family)),
    "target": TARGETS,
    "transform": TRANSFORMS,
    "device": DEVICES,
}
# In each group.
LEAST_SAMPLES = 10
# An annotation that all named samples have: the name without its last part, as M3 is of M3_rep2.
NAME_PREFIX = "name_prefix"
MOST_DRAWS = 100_000
MOST_REPEATS = 1_000

Penalty = float | str | None


@dataclass(frozen=True)
class Settings:
    """See `infer` for the meaning of each option."""

    family: str = "gaussian"
    method: str = "repeated"
    target: str = "precision"
    transform: str | None = None
    covariates: tuple[str, ...] = ()
    components: int = 0
    blocks: str | int | None = None
    independent: bool = False
    repeats: int | None = None
    lam: Penalty = None
    lam_v: Penalty = None
    draws: int = 1000
    seed: int = 0
    equalize_counts: bool = True
    # Those of the covariates for which the user has said how they enter.
    categorical: tuple[str, ...] = ()
    continuous: tuple[str, ...] = ()
    contrast: tuple[Request, ...] = KINDS[:1]
    within_blocks: bool | None = None
    # The object that was given as `method`, whose name `method` then holds.
    estimator: "Estimator | None" = None

    def __post_init__(self) -> None:
        require_choice("family", self.family, tuple(METHODS))
        if self.estimator is None:
            if self.method != CORRELATION_METHOD:
                require_choice(f"method (for the {self.family} family)", self.method, METHODS[self.family])
            require_choice("target", self.target, TARGETS)
        if self.transform is not None:
            require_choice("transform", self.transform, TRANSFORMS)
        if both := set(self.categorical) & set(self.continuous):
            raise InputError(f"{min(both)} cannot be both categorical and continuous.")
        require_count("components", self.components, 0)
        require_count("draws", self.draws, 0, MOST_DRAWS)
        require_count("seed", self.seed, 0)
        if self.repeats is not None:
            require_count("repeats", self.repeats, 1, MOST_REPEATS)
        if self.blocks is not None and not isinstance(self.blocks, str):
            require_count("blocks (an annotation's name, or a block length)", self.blocks, 1)
        if self.within_blocks not in (None, True, False):
            raise InputError(f"within_blocks must be True, False or None; got {self.within_blocks!r}.")
        _require_penalty("lam", self.lam)
        _require_penalty("lam_v", self.lam_v)

    @property
    def binary(self) -> bool:
        """Whether the family is that of two-valued data."""
        return self.family == "ising"

    def options(self) -> dict[str, Any]:
        """The options of `infer` by name, as plain values."""
        return {name: getattr(self, name) for name in OPTIONS}


OPTIONS = tuple(field.name for field in fields(Settings) if field.name != "estimator")


def settings_from(
    family: str | None = None,
    method: "str | Estimator | None" = None,
    target: str | None = None,
    covariates: Any = None,
    **options: Any,
) -> Settings:
    """From options as users give them: None for a default, and one covariate or several."""
    family = family or "gaussian"
    options |= {kind: _names(kind, options.get(kind)) for kind in ("categorical", "continuous")}
    names = dict.fromkeys(
        [*_names("covariates", covariates), *options["categorical"], *options["continuous"]]
    )
    # A NumPy integer may be too narrow for the sizes that are worked out from it.
    options = {
        name: int(v) if isinstance(v, Integral) and not isinstance(v, int) else v
        for name, v in options.items()
    }
    options["covariates"] = tuple(names)
    options["contrast"] = as_requests(options.get("contrast"))
    if method == CORRELATION_METHOD or (target == "correlation" and method in (None, METHODS["gaussian"][0])):
        return Settings(family, CORRELATION_METHOD, target or "correlation", **options)
    if method is None or isinstance(method, str):
        return Settings(family, method or default_method(family), target or TARGETS[0], **options)
    if isinstance(method, type) or not hasattr(method, "target_for"):
        raise InputError(f"method must be a name or an instance of dask_diffhub.Estimator; got {method!r}.")
    return Settings(family, method.name, method.target_for(family, target).name, estimator=method, **options)


def _names(option: str, given: Any) -> tuple[str, ...]:
    names = [] if given is None else [given] if isinstance(given, str) else given
    if not isinstance(names, Iterable) or not all(isinstance(name, str) for name in names):
        raise InputError(f"{option} must be names of sample annotations, such as columns of a DataFrame.")
    return tuple(names)


def default_method(family: str) -> str:
    require_choice("family", family, tuple(METHODS))
    return METHODS[family][0]


def require_choice(option: str, value: object, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{option} must be one of {', '.join(choices)}; got {value!r}.")


def require_count(option: str, value: object, least: int, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        limits = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{option} must be a whole number {limits}; got {value!r}.")


def require_alpha(alpha: object) -> None:
    if not isinstance(alpha, Real) or not 0 < float(alpha) < 1:
        raise InputError(f"alpha must be a number between 0 and 1; got {alpha!r}.")


def _require_penalty(option: str, value: object) -> None:
    positive = isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) < math.inf
    if not (positive or value is None or (isinstance(value, str) and value == "cv")):
        raise InputError(f"{option} must be a positive number or 'cv'; got {value!r}.")
