"""The description that a stored cube keeps of its study, and which other studies may extend it."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Self

from dask_diffhub.errors import InputError
from dask_diffhub.simulation.grid import distinct, require_size
from dask_diffhub.simulation.study import Grid, Study


@dataclass(frozen=True)
class Layout:
    design: str
    seed: int
    versions: dict[str, str]
    # Each metric with its meaning.
    metrics: dict[str, str]
    grid: Grid
    replicates: int
    # The replicates in a chunk.
    chunk: int

    @classmethod
    def of(cls, study: Study, chunk: int) -> Self:
        meanings = {name: _meaning(metric, name) for name, metric in study.metrics.items()}
        return cls(study.name, study.seed, study.versions, meanings, study.grid, study.replicates, chunk)

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        grid = fields.pop("grid")
        return cls(**fields, grid=Grid(grid["values"], grid["roles"], tuple(grid["swept"])))

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def difference(self, study: Study) -> str | None:
        """Why the study's numbers do not belong in this cube, if they do not."""
        kept = {"design": self.design, "seed": self.seed, "metrics": sorted(self.metrics), **self.versions}
        asked = {"design": study.name, "seed": study.seed, "metrics": sorted(study.metrics), **study.versions}
        for name, value in asked.items():
            if kept.get(name, value) != value:
                return f"its {name} is {kept[name]}, not {value}"
        old, new = self.grid, study.grid
        for name in [*old.values, *new.values]:
            if name not in old.values or name not in new.values:
                # A method may bring an option of its own.
                owner = old if name in old.values else new
                if owner.roles[name] != "fit" or name in owner.swept:
                    return f"its grid has {'' if owner is old else 'no '}{name}"
            elif name not in (*old.swept, *new.swept) and old.values[name] != new.values[name]:
                return f"its {name} is {old.values[name][0]}; list both values in [grid] to have both"
        return None

    def with_dims(self, study: Study) -> Self:
        """The same entries, with a dimension for each fixed parameter that the study sweeps."""
        swept = tuple(dict.fromkeys((*self.grid.swept, *study.grid.swept)))
        return replace(self, grid=replace(self.grid, swept=swept))

    def with_values(self, study: Study) -> Self:
        """New values go after the old ones, so that no entry moves."""
        values = dict(self.grid.values)
        for name, asked in study.grid.values.items():
            values[name] = distinct([*values.get(name, []), *asked])
        grid = Grid(values, study.grid.roles | self.grid.roles, self.with_dims(study).grid.swept)
        try:
            require_size(grid)
        except InputError as error:
            raise InputError(f"With the values in the stored cube, {error}") from error
        replicates = max(self.replicates, study.replicates)
        return replace(self, grid=grid, replicates=replicates, versions=study.versions | self.versions)


def _meaning(metric: object, name: str) -> str:
    text = metric.__doc__ if hasattr(metric, "__name__") else None
    return text.strip().splitlines()[0] if text and text.strip() else name
