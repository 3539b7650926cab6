"""One replicate: its seeds, its data, one fit and the metrics. This is all that a worker runs."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from dask_diffhub.errors import InputError
from dask_diffhub.settings import require_count
from dask_diffhub.simulation.design import Simulated
from dask_diffhub.simulation.functions import REQUIRED, parameters_of
from dask_diffhub.simulation.grid import require_known
from dask_diffhub.simulation.outcome import Outcome, findings
from dask_diffhub.simulation.spec import Spec, read_spec
from dask_diffhub.simulation.study import ROLES, Parameters, Study, Value, design_arguments

# The design's parameters, the replicate's index, the fit's options, and each (k, alpha) to read it at.
Item = tuple[Parameters, int, Parameters, list[Parameters]]


class Replicator:
    """Turns an item into a row of metrics for each of its readings."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._defaults = parameters_of(study.design.generate, skip=1)
        self._last: tuple[Any, ...] = (None, None, None)
        for method in study.methods.values():
            if method.load:
                method.load()

    def __call__(self, item: Item) -> list[list[float]]:
        data, _, result = self.fit(*item[:3])
        return self.measure(data, result, item[3])

    def fit(self, cell: Parameters, replicate: int, options: Parameters) -> tuple[Simulated, int, Any]:
        if self._last[0] != (cell, replicate):
            self._last = ((cell, replicate), *self._draw(cell, replicate))
        _, data, seed = self._last
        method = self.study.methods[str(options["method"])]
        return data, seed, method.fit(data, seed, **method.given(options))

    def measure(self, data: Simulated, result: Any, readings: list[Parameters]) -> list[list[float]]:
        found = findings(data, result)
        outcomes = [Outcome(found, **reading) for reading in readings]  # type: ignore[arg-type]
        return [[float(metric(outcome)) for metric in self.study.metrics.values()] for outcome in outcomes]

    def _draw(self, cell: Parameters, replicate: int) -> tuple[Simulated, int]:
        """The data, and the seed that every method gets."""
        arguments = design_arguments(cell, self._defaults)
        # Defaults stay out of the key, so that a design can gain a parameter and keep its data.
        chosen = {k: _plain(v) for k, v in arguments.items() if v != self._defaults.get(k, REQUIRED)}
        key = hashlib.sha256(
            json.dumps([self.study.seed, replicate, chosen], sort_keys=True).encode()
        ).digest()
        data = self.study.design.generate(np.random.default_rng(int.from_bytes(key[:16])), **arguments)
        if not isinstance(data, Simulated):
            x, y, delta = data
            data = Simulated(np.asarray(x), np.asarray(y), delta)
        grid = self.study.grid
        if (
            grid.roles.get("target") == "fit"
            and len(grid.values["target"]) > 1
            and not data.tells_targets_apart
        ):
            raise InputError(
                "Δ differs by target, so the design must give a mapping from each target to its Δ."
            )
        return data, int.from_bytes(key[16:20])


def _plain(value: Value) -> Value:
    """1 and 1.0 are one value."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


@dataclass(frozen=True)
class Replay:
    data: Simulated
    seed: int
    # For one of the product's methods, `infer(data.x, data.y, seed=seed, ...)`.
    result: Any
    metrics: dict[str, float]


def replay(spec: Spec, replicate: int, **point: Value) -> Replay:
    """Runs one replicate alone, in this process, and lets its exception through.

    `point` gives a value for `method` and for each swept parameter, unless the spec lists only one.
    """
    study = read_spec(spec)
    require_count("replicate", replicate, 0)
    require_known(point, study.grid.values, "the replicate to replay")
    chosen: dict[str, Parameters] = {role: {} for role in ROLES}
    for name, values in study.grid.values.items():
        value = point.get(name, values[0] if len(values) == 1 else REQUIRED)
        if value not in values:
            raise InputError(f"To replay a replicate, give {name} as one of {values}.")
        chosen[study.grid.roles[name]][name] = values[values.index(value)]  # type: ignore[arg-type]
    replicator = Replicator(study)
    # As on a worker, so that sums round alike.
    with threadpool_limits(1):
        data, seed, result = replicator.fit(chosen["data"], int(replicate), chosen["fit"])
        (row,) = replicator.measure(data, result, [chosen["test"]])
    return Replay(data, seed, result, dict(zip(study.metrics, row, strict=True)))
