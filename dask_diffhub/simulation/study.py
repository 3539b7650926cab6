"""A checked study: a design, methods and metrics, over a grid of parameters."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from dask_diffhub.simulation.design import Design

# What JSON can hold. Only a few options of `infer`, such as `covariates`, take lists or mappings.
Value = Any
Parameters = dict[str, Value]
# A parameter shapes the data, or only how a fit is read (k and alpha), or the fit. In this order
# they are the dimensions of a cube, before `method` and `replicate`.
Role = Literal["data", "test", "fit"]
ROLES: tuple[Role, ...] = ("data", "test", "fit")
TEST_DEFAULTS: Parameters = {"k": 4, "alpha": 0.05}


@dataclass(frozen=True)
class Method:
    """`fit(data, seed, **options)` returns a result of `infer`, or a mapping with `delta` and `se`."""

    fit: Callable[..., Any]
    # The options that a grid may set, with their defaults.
    options: Mapping[str, Any] = field(default_factory=dict)
    # From the options to the versions that a resume compares. Raises InputError if they are impossible.
    versions: Callable[..., dict[str, str]] | None = None
    # Imports what `fit` needs before a worker's first replicate, whose time that would otherwise take.
    load: Callable[[], Any] | None = None

    def given(self, point: Parameters) -> Parameters:
        """Those of the grid's values that this method takes."""
        return {name: value for name, value in point.items() if name in self.options}


@dataclass(frozen=True)
class Grid:
    """Every parameter's values, defaults included. `method` is the last one of the role "fit"."""

    values: dict[str, list[Value]]
    roles: dict[str, Role]
    # The parameters that are dimensions of the cube.
    swept: tuple[str, ...]

    def dims(self, *roles: Role) -> list[str]:
        names = sorted(self.swept, key=lambda name: name == "method")
        return [name for role in roles or ROLES for name in names if self.roles[name] == role]

    def shape(self, *roles: Role) -> tuple[int, ...]:
        return tuple(len(self.values[name]) for name in self.dims(*roles))

    def size(self, *roles: Role) -> int:
        return math.prod(self.shape(*roles))

    def points(self, role: Role) -> Iterator[Parameters]:
        """Every combination of a role's parameters, in the order of the cube's entries."""
        fixed = {name: values[0] for name, values in self.values.items() if self.roles[name] == role}
        dims = self.dims(role)
        for combination in itertools.product(*(self.values[name] for name in dims)):
            yield fixed | dict(zip(dims, combination, strict=True))

    def index(self, role: Role, point: Parameters) -> tuple[int, ...]:
        return tuple(self.values[name].index(point[name]) for name in self.dims(role))

    def holds(self, point: Parameters) -> bool:
        return all(value in self.values.get(name, [value]) for name, value in point.items())


@dataclass(frozen=True)
class Study:
    name: str
    design: Design
    methods: dict[str, Method]
    metrics: dict[str, Callable[[Any], float]]
    grid: Grid
    replicates: int
    seed: int = 0
    time_limit: float | None = None
    # The power that the planner is to reach.
    power: float | None = None
    # What each function's numbers depend on besides its arguments. A resume compares them.
    versions: dict[str, str] = field(default_factory=dict)
    # Where the user's modules are.
    folders: tuple[str, ...] = ()


def design_arguments(parameters: Parameters, accepted: Mapping[str, Any]) -> Parameters:
    """`n` stands for both `n_x` and `n_y`, unless the design takes an `n` of its own."""
    arguments = dict(parameters)
    if "n" in arguments and "n" not in accepted and "n_x" in accepted:
        arguments["n_x"] = arguments["n_y"] = arguments.pop("n")
    return arguments
