"""The description that a stored cube keeps of its simulation, and which other ones may extend it."""

import json
from dataclasses import asdict, dataclass, field, replace
from typing import Self

from dask_diffhub.errors import InputError
from dask_diffhub.simulation.functions import summary_of
from dask_diffhub.simulation.grid import ROLES, Grid, distinct, require_size
from dask_diffhub.simulation.spec import UNTAGGED, Simulation


@dataclass(frozen=True)
class Layout:
    design: str
    seed: int
    versions: dict[str, str]
    # Each metric with its meaning.
    metrics: dict[str, str]
    grid: Grid
    replicates: int
    # The replicates in a chunk of the store.
    chunk: int = 1
    # A chunk's length along the other dimensions, where it is not 1.
    chunks: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, simulation: Simulation) -> Self:
        meanings = {name: summary_of(metric) or name for name, metric in simulation.metrics.items()}
        grid, versions = simulation.grid, simulation.versions
        chunks = {dim: len(grid.values[dim]) for dim in grid.dims("test", "fit")}
        return cls(
            simulation.name, simulation.seed, versions, meanings, grid, simulation.replicates, 1, chunks
        )

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        grid = fields.pop("grid")
        return cls(**fields, grid=Grid(grid["values"], grid["roles"], tuple(grid["swept"])))

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @property
    def dims(self) -> tuple[str, ...]:
        return (*self.grid.dims(), "replicate")

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.grid.shape(), self.replicates)

    @property
    def flat_shape(self) -> tuple[int, ...]:
        """The same entries as cells × readings × fits × replicates."""
        return (*map(self.grid.size, ROLES), self.replicates)

    def difference(self, asked: "Layout") -> str | None:
        """Why the numbers that are asked for do not belong in this cube, if they do not."""
        kept, wanted = (
            {"design": each.design, "seed": each.seed, "metrics": sorted(each.metrics), **each.versions}
            for each in (self, asked)
        )
        for name, value in wanted.items():
            if kept.get(name, value) == value:
                continue
            if all(str(each).startswith(UNTAGGED) for each in (kept[name], value)):
                return f"the function ({name}) has other code, or uses other values"
            return f"its {name} is {kept[name]}, not {value}"
        old, new = self.grid, asked.grid
        for name in [*old.values, *new.values]:
            if name not in old.values or name not in new.values:
                # A method may bring an option of its own.
                owner = old if name in old.values else new
                if owner.roles[name] != "fit" or name in owner.swept:
                    return f"its grid has {'' if owner is old else 'no '}{name}"
            elif name not in (*old.swept, *new.swept) and old.values[name] != new.values[name]:
                return f"its {name} is {old.values[name][0]}; list both values in [grid] to have both"
        return None

    def with_room_for(self, asked: "Layout") -> Self:
        """New values go after the old ones, so that no entry moves."""
        values = dict(self.grid.values)
        for name, more in asked.grid.values.items():
            values[name] = distinct([*values.get(name, []), *more])
        swept = tuple(dict.fromkeys((*self.grid.swept, *asked.grid.swept)))
        grid = Grid(values, asked.grid.roles | self.grid.roles, swept)
        try:
            require_size(grid)
        except InputError as error:
            raise InputError(f"With the values in the stored cube, {error}") from error
        replicates = max(self.replicates, asked.replicates)
        return replace(self, grid=grid, replicates=replicates, versions=asked.versions | self.versions)
