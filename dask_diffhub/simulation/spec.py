"""From a spec, as a mapping or a TOML file, to a checked simulation."""

import tomllib
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from dask_diffhub import __version__
from dask_diffhub.compute.digests import definition_digest
from dask_diffhub.data.gene_sets import read_gene_sets
from dask_diffhub.errors import InputError
from dask_diffhub.estimators.base import Estimator
from dask_diffhub.settings import default_method, require_choice, require_count
from dask_diffhub.simulation import functions, methods, metrics
from dask_diffhub.simulation.design import Design, require_number
from dask_diffhub.simulation.grid import Grid, read_grid, require_known
from dask_diffhub.simulation.methods import Method
from dask_diffhub.simulation.registry import DESIGNS

Spec = Mapping[str, Any] | str | PathLike[str]

MOST_REPLICATES = 10_000_000
MOST_ENTRIES = 1_000_000_000
# Begins the version of a function of the user's for which the spec gives none.
UNTAGGED = "untagged, with the digest"
_KEYS = [
    "design",
    "family",
    "methods",
    "metrics",
    "standard_metrics",
    "replicates",
    "seed",
    "time_limit",
    "version",
    "power",
    "data",
    "grid",
]
# The cube's and the summary's own variables.
_RESERVED = [
    "replicate",
    "status",
    "reason",
    "seconds",
    "replicates",
    "done",
    "failed",
    "pending",
    "finished",
]


@dataclass(frozen=True)
class Simulation:
    """A checked spec: a design, methods and metrics, over a grid of parameters."""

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
    folder: str = "."


def read_spec(spec: Spec) -> Simulation:
    """Paths and modules in a spec are looked for beside its file, or else in the working folder."""
    if isinstance(spec, Mapping):
        return _Reader(spec, Path.cwd()).simulation()
    if not isinstance(spec, str | PathLike):
        raise InputError(f"spec must be a mapping or the path of a TOML file; got {type(spec).__name__}.")
    try:
        table = tomllib.loads(Path(spec).read_text(encoding="utf-8-sig"))
        return _Reader(table, Path(spec).resolve().parent).simulation()
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError, InputError) as error:
        raise InputError(f"{spec}: {error}") from error


class _Reader:
    def __init__(self, table: Mapping[str, Any], folder: Path) -> None:
        require_known(table, _KEYS, "the spec (parameters go under [grid])")
        for key in ("design", "replicates"):
            if key not in table:
                raise InputError(f"The spec needs the key {key!r}.")
        self.table, self.folder = table, folder
        self.versions = {"release": __version__}

    def simulation(self) -> Simulation:
        replicates, seed = self.table["replicates"], self.table.get("seed", 0)
        require_count("replicates", replicates, 1, MOST_REPLICATES)
        require_count("seed", seed, 0)
        if (time_limit := self.table.get("time_limit")) is not None:
            require_number("time_limit (in seconds)", time_limit, 0, 1e7, ends=False)
        name, design = self._design()
        chosen, measured = self._methods(design.family), self._metrics(design)
        grid = self._grid(design, chosen)
        if grid.size() * replicates > MOST_ENTRIES:
            raise InputError(f"replicates × methods × [grid] may be at most {MOST_ENTRIES:,}.")
        columns = (f"{metric}_{end}" for metric in measured for end in ("se", "lower", "upper", "count"))
        taken = Counter([*_RESERVED, *grid.values, *measured, *columns])
        if twice := [name for name, count in taken.items() if count > 1]:
            raise InputError(f"The name {twice[0]!r} is taken: rename that parameter or metric.")
        power = self.table.get("power", 0.8 if name == "pilot" else None)
        if power is not None:
            require_number("power", power, 0, 1, ends=False)
            if "n" not in grid.swept or "hub_power" not in measured:
                raise InputError(
                    "To plan for a power, list the sample sizes n in [grid], and keep hub_power."
                )
        return Simulation(
            name=name,
            design=design,
            methods=chosen,
            metrics=measured,
            grid=grid,
            replicates=int(replicates),
            seed=int(seed),
            time_limit=time_limit,
            power=power,
            versions=self.versions,
            folder=str(self.folder),
        )

    def _grid(self, design: Design, chosen: dict[str, Method]) -> Grid:
        table = self.table.get("grid", {})
        if isinstance(table, Mapping) and isinstance(path := table.get("gene_sets"), str | PathLike):
            # The cube keeps the sets themselves, so that a resume notices an edited file.
            beside = self.folder / path
            table = {**table, "gene_sets": read_gene_sets(beside if beside.is_file() else path)}
        grid = read_grid(table, design, chosen)
        for point in grid.points("fit"):
            if (method := chosen[point["method"]]).versions:
                self.versions |= method.versions(**method.given(point))
        return grid

    def _load(self, key: str, name: str, entry: Any) -> Callable[..., Any]:
        function = functions.resolve(key, entry, str(self.folder))
        tag = self.table.get("version")
        self.versions[f"{key} {name}"] = (
            f"{UNTAGGED} {definition_digest(function)[:16]}" if tag is None else f"version {tag}"
        )
        return function

    def _design(self) -> tuple[str, Design]:
        entry = self.table["design"]
        if ("data" in self.table) != (entry == "pilot"):
            raise InputError("The table [data] and design = 'pilot' go together.")
        if functions.is_users(entry):
            name, family = functions.name_of(entry), self.table.get("family", "gaussian")
            default_method(family)
            function = self._load("design", name, entry)
            return name, Design(function, family=family, description=functions.summary_of(function))
        require_choice("design (unless it is 'module:function')", entry, (*DESIGNS, "pilot"))
        if entry == "pilot":
            from dask_diffhub.simulation.pilot import pilot_design

            design = pilot_design(self.table["data"], self.folder)
        else:
            design = DESIGNS[entry]
        require_choice(f"family (for {entry})", self.table.get("family", design.family), [design.family])
        self.versions[f"design {entry}"] = design.version
        return entry, design

    def _named(self, key: str) -> dict[str, Any]:
        """A list of entries, or a table that names them."""
        entries = self.table.get(key, [])
        if isinstance(entries, Mapping):
            return {str(name): entry for name, entry in entries.items()}
        if not isinstance(entries, list | tuple):
            raise InputError(f"{key} must be a list; got {entries!r}.")
        named = {functions.name_of(entry): entry for entry in entries}
        if len(named) < len(entries):
            raise InputError(f"{key} has two entries of one name. A table in place of the list names them.")
        return named

    def _methods(self, family: str) -> dict[str, Method]:
        if "methods" not in self.table:
            return {default_method(family): methods.of_infer(None, family)}
        chosen = {}
        for name, entry in self._named("methods").items():
            if functions.is_users(entry):
                entry = functions.resolve("methods", entry, str(self.folder))
            if isinstance(entry, Estimator):
                chosen[name], self.versions[f"methods {name}"] = methods.of_infer(entry, family), entry.name
            elif isinstance(entry, type) and issubclass(entry, Estimator):
                raise InputError(f"methods: {name} is a class. Give an object of it, as in {name}().")
            elif callable(entry):
                chosen[name] = methods.users(self._load("methods", name, entry))
            else:
                require_choice(
                    "methods: each (unless it is 'module:function')", entry, methods.method_names(family)
                )
                chosen[name], self.versions[f"methods {name}"] = methods.of_infer(entry, family), entry
        if not chosen:
            raise InputError("methods must name at least one method.")
        return chosen

    def _metrics(self, design: Design) -> dict[str, Any]:
        standard = self.table.get("standard_metrics", True)
        if not isinstance(standard, bool):
            raise InputError(f"standard_metrics must be true or false; got {standard!r}.")
        offered = {**metrics.BUILT_IN, **design.metrics}
        measured = {**metrics.STANDARD, **design.metrics} if standard else {}
        for name, entry in self._named("metrics").items():
            if not name.isidentifier() or (name in offered and entry != name):
                raise InputError(
                    f"metrics: {name!r} cannot be a metric's name. It is taken, or not one word."
                )
            if functions.is_users(entry):
                measured[name] = self._load("metrics", name, entry)
            else:
                require_choice("metrics: each (unless it is 'module:function')", entry, list(offered))
                measured[name] = offered[entry]
        return measured
