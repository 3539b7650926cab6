"""A spec's [grid], checked against what the design and the methods take."""

import difflib
import itertools
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from dask_diffhub.errors import InputError
from dask_diffhub.settings import require_alpha, require_count
from dask_diffhub.simulation.design import Design
from dask_diffhub.simulation.functions import REQUIRED, parameters_of
from dask_diffhub.simulation.methods import Method

# What JSON can hold. Only a few options of `infer`, such as `covariates`, take lists or mappings.
Value = Any
Parameters = dict[str, Value]
# A parameter shapes the data, or only how a fit is read (k and alpha), or the fit. In this order
# they are the dimensions of a cube, before `method` and `replicate`.
Role = Literal["data", "test", "fit"]
ROLES: tuple[Role, ...] = ("data", "test", "fit")
TEST_DEFAULTS: Parameters = {"k": 4, "alpha": 0.05}
MOST_CELLS = 100_000
# Entries of one replicate in one cell: methods × the swept options × k × alpha.
MOST_READINGS = 10_000
_SCALAR = bool | int | float | str | None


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

    def holds(self, point: Parameters) -> bool:
        return all(value in self.values.get(name, [value]) for name, value in point.items())


def design_arguments(parameters: Parameters, accepted: Mapping[str, Any]) -> Parameters:
    """`n` stands for both `n_x` and `n_y`, unless the design takes an `n` of its own."""
    arguments = dict(parameters)
    if "n" in arguments and "n" not in accepted and "n_x" in accepted:
        arguments["n_x"] = arguments["n_y"] = arguments.pop("n")
    return arguments


def require_known(table: Mapping[str, Any], known: Iterable[str], where: str) -> None:
    known = sorted(known)
    for key in table:
        if key not in known:
            near = difflib.get_close_matches(str(key), known, 1)
            hint = f" Did you mean {near[0]!r}?" if near else ""
            raise InputError(f"Unknown key {key!r} in {where}.{hint} The keys are {', '.join(known)}.")


def read_grid(table: Any, design: Design, methods: Mapping[str, Method]) -> Grid:
    if not isinstance(table, Mapping):
        raise InputError(f"grid must be a table of parameters; got {table!r}.")
    accepted = parameters_of(design.generate, skip=1)
    defaults, roles = _parameters(table, accepted, methods)
    require_known(table, roles, "[grid]")
    for name, default in defaults.items():
        if default is REQUIRED and name not in table:
            raise InputError(f"[grid] needs a value for {name}.")
    values = {name: [default] for name, default in defaults.items() if isinstance(default, _SCALAR)}
    values |= {name: _values(name, entry, roles[name] == "fit") for name, entry in table.items()}
    swept = tuple(name for name, entry in table.items() if _is_list(entry))
    values["method"], roles["method"] = list(methods), "fit"
    grid = Grid(values, {name: roles[name] for name in values}, (*swept, "method"))
    require_size(grid)
    _check_values(grid, design, accepted)
    return grid


def _parameters(
    table: Mapping[str, Any], accepted: dict[str, Any], methods: Mapping[str, Method]
) -> tuple[dict[str, Any], dict[str, Role]]:
    """The defaults and the roles of all that a grid may set."""
    defaults = dict(accepted)
    roles: dict[str, Role] = dict.fromkeys(accepted, "data")
    if "n" not in accepted and {"n_x", "n_y"} <= accepted.keys():
        roles["n"] = "data"
        if "n_x" in table or "n_y" in table:
            if "n" in table:
                raise InputError("[grid] takes either n, or n_x and n_y.")
        elif "n" in table or accepted["n_x"] == accepted["n_y"]:
            defaults["n"] = defaults.pop("n_x")
            del defaults["n_y"]
    options = {name: default for method in methods.values() for name, default in method.options.items()}
    for method in methods.values():
        for name, default in method.options.items():
            if name not in table and default != options[name]:
                raise InputError(f"The methods have different defaults for {name}: set it in [grid].")
    later: list[tuple[Role, Mapping[str, Any]]] = [("test", TEST_DEFAULTS), ("fit", options)]
    for role, parameters in later:
        for name, default in parameters.items():
            # Most options of `infer` are never set, so a design may use their names.
            if name in roles and name in accepted and role == "fit" and _only_of_infer(name, methods):
                continue
            if name in roles:
                raise InputError(f"The parameter {name} means two things. Rename it in your function.")
            defaults[name], roles[name] = default, role
    return defaults, roles


def _only_of_infer(name: str, methods: Mapping[str, Method]) -> bool:
    return all(method.versions for method in methods.values() if name in method.options)


def _is_list(entry: object) -> bool:
    return isinstance(entry, list | tuple | range | np.ndarray)


def _values(name: str, entry: Any, nested: bool) -> list[Value]:
    """With `nested`, a single value may itself be a list or a mapping."""
    if _is_list(entry) and not 0 < len(entry) <= MOST_CELLS:
        raise InputError(f"{name} in [grid] must list from 1 to {MOST_CELLS:,} values.")
    values = [_plain(name, value, nested) for value in (entry if _is_list(entry) else [entry])]
    if len(distinct(values)) < len(values):
        raise InputError(f"{name} in [grid] lists a value twice.")
    return values


def _plain(name: str, value: Any, nested: bool) -> Value:
    """The value as a stored cube gives it back."""
    if nested and isinstance(value, Mapping):
        return {str(key): _plain(name, each, nested) for key, each in value.items()}
    if nested and _is_list(value):
        return [_plain(name, each, nested) for each in value]
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, _SCALAR) or (isinstance(value, float) and math.isnan(value)):
        raise InputError(f"{name} in [grid] must be a number, a string or a list of them; got {value!r}.")
    return value


def distinct(values: Iterable[Value]) -> list[Value]:
    """The first of each value, in order."""
    firsts: dict[Any, Value] = {}
    for value in values:
        firsts.setdefault(value if isinstance(value, _SCALAR) else (json.dumps(value),), value)
    return list(firsts.values())


def require_size(grid: Grid) -> None:
    limits: list[tuple[tuple[Role, ...], int]] = [(("data",), MOST_CELLS), (("test", "fit"), MOST_READINGS)]
    for roles, most in limits:
        if grid.size(*roles) > most:
            names = " × ".join(grid.dims(*roles))
            raise InputError(f"[grid] has {grid.size(*roles):,} values of {names}; the limit is {most:,}.")


def _check_values(grid: Grid, design: Design, accepted: dict[str, Any]) -> None:
    for point in grid.points("test"):
        require_count("k", point["k"], 0)
        require_alpha(point["alpha"])
    if design.check:
        for point in grid.points("data"):
            design.check(design_arguments(point, accepted))
