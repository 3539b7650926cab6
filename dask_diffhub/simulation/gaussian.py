"""The designs that draw normal or t samples from a pair of networks."""

import inspect
import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from numpy.random import Generator

from dask_diffhub.errors import InputError
from dask_diffhub.settings import LEAST_SAMPLES, require_count
from dask_diffhub.simulation import networks
from dask_diffhub.simulation.design import Design, Simulated, require_number

MOST_GENES = 2_000
MOST_VALUES = 50_000_000

_correlation = partial(require_number, low=-1, high=1, ends=False)
_probability = partial(require_number, low=0, high=1)
_RULES: dict[str, Callable[[str, Any], None]] = {
    "d": partial(require_count, least=2, most=MOST_GENES),
    "n_x": partial(require_count, least=LEAST_SAMPLES),
    "n_y": partial(require_count, least=LEAST_SAMPLES),
    "df": partial(require_number, low=2.1, high=math.inf),
    "density": _probability,
    "sp": _probability,
    "m": partial(require_count, least=0),
    "size": partial(require_number, low=-100, high=100),
    "width": partial(require_count, least=1),
    "factors": partial(require_count, least=1, most=MOST_GENES),
    "weight": partial(require_number, low=-0.5, high=0.5),
    "r": partial(require_number, low=0, high=0.999),
    "r_x": _correlation,
    "r_y": _correlation,
    "ratio": partial(require_number, low=1e-6, high=1e6),
}


def check_parameters(parameters: Mapping[str, Any]) -> None:
    for name, value in parameters.items():
        _RULES[name](f"{name} (or n)" if name in ("n_x", "n_y") else name, value)
    d, m = parameters["d"], parameters.get("m", 0)
    if m >= d:
        raise InputError(f"m must be less than the number of genes, d = {d}; got {m}.")
    if (parameters["n_x"] + parameters["n_y"]) * d > MOST_VALUES:
        raise InputError(f"n is too large: (n_x + n_y) × d may be at most {MOST_VALUES:,}.")


class Sampler:
    """Draws from a model of `networks`. Takes the model's parameters, the group sizes and `df`."""

    def __init__(self, model: Callable[..., networks.Precisions]) -> None:
        self.model = model
        rng, *own = inspect.signature(model).parameters.values()
        shared = list(inspect.signature(self.__call__).parameters.values())[1:-1]
        self.__signature__ = inspect.Signature([rng, *own, *shared])

    def __call__(
        self, rng: Generator, *, n_x: int = 400, n_y: int = 400, df: float = math.inf, **parameters: Any
    ) -> Simulated:
        return networks.sample(rng, self.model(rng, **parameters), n_x, n_y, df)


DESIGNS = {
    model.__name__: Design(Sampler(model), check_parameters, description=model.__doc__ or "")
    for model in (
        networks.star,
        networks.random,
        networks.band,
        networks.scale_free,
        networks.block,
        networks.factor,
        networks.regulator,
        networks.rescaled,
        networks.autoregressive,
    )
}
