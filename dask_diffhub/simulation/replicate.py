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
from dask_diffhub.simulation.grid import ROLES, Parameters, Value, design_arguments, require_known
from dask_diffhub.simulation.metrics import measured
from dask_diffhub.simulation.outcome import Outcome, findings
from dask_diffhub.simulation.spec import Simulation, Spec, read_spec

# The design's parameters, the replicate's index, the fit's options, and each (k, alpha) to read it at.
Item = tuple[Parameters, int, Parameters, list[Parameters]]


class Replicator:
    """Turns an item into a row of metrics for each of its readings."""

    def __init__(self, simulation: Simulation) -> None:
        self.simulation = simulation
        self._defaults = parameters_of(simulation.design.generate, skip=1)
        self._last: tuple[Any, ...] = (None, None, None)

    def __call__(self, item: Item) -> list[list[float]]:
        data, _, result = self.fit(*item[:3])
        return self.measure(data, result, item[3])

    def fit(self, cell: Parameters, replicate: int, options: Parameters) -> tuple[Simulated, int, Any]:
        if self._last[0] != (cell, replicate):
            self._last = ((cell, replicate), *self._draw(cell, replicate))
        _, data, seed = self._last
        method = self.simulation.methods[str(options["method"])]
        return data, seed, method.fit(data, seed, **method.given(options))

    def measure(self, data: Simulated, result: Any, readings: list[Parameters]) -> list[list[float]]:
        found = findings(data, result)
        outcomes = [Outcome(found, **reading) for reading in readings]  # type: ignore[arg-type]
        return [
            [measured(metric, outcome) for metric in self.simulation.metrics.values()] for outcome in outcomes
        ]

    def _draw(self, cell: Parameters, replicate: int) -> tuple[Simulated, int]:
        """The data, and the seed that every method gets."""
        arguments = design_arguments(cell, self._defaults)
        # Defaults stay out of the key, so that a design can gain a parameter and keep its data.
        chosen = {k: _plain(v) for k, v in arguments.items() if v != self._defaults.get(k, REQUIRED)}
        key = hashlib.sha256(
            json.dumps([self.simulation.seed, replicate, chosen], sort_keys=True).encode()
        ).digest()
        data = self.simulation.design.generate(np.random.default_rng(int.from_bytes(key[:16])), **arguments)
        if not isinstance(data, Simulated):
            x, y, delta = data
            data = Simulated(np.asarray(x), np.asarray(y), delta)
        grid = self.simulation.grid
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
    """Run one replicate of a simulation alone, in this process, and let its exception through.

    Parameters
    ----------
    spec : mapping or path-like
        As for `simulate`.
    replicate : int
        The replicate's index, from 0.
    **point
        A value for ``method`` and for each swept parameter, unless the spec lists only one.

    Returns
    -------
    Replay
        Has the ``data``, the ``seed`` that the method got, the method's ``result`` and the ``metrics``.

    Examples
    --------
    >>> import dask_diffhub as dh
    >>> spec = {"design": "band", "replicates": 100, "grid": {"d": 10, "n": [50, 200]}}
    >>> dh.replay(spec, 7, n=200).data.x.shape
    (200, 10)
    """
    simulation = read_spec(spec)
    require_count("replicate", replicate, 0)
    require_known(point, simulation.grid.values, "the replicate to replay")
    chosen: dict[str, Parameters] = {role: {} for role in ROLES}
    for name, values in simulation.grid.values.items():
        value = point.get(name, values[0] if len(values) == 1 else REQUIRED)
        if value not in values:
            raise InputError(f"To replay a replicate, give {name} as one of {values}.")
        chosen[simulation.grid.roles[name]][name] = values[values.index(value)]  # type: ignore[arg-type]
    replicator = Replicator(simulation)
    # As on a worker, so that sums round alike.
    with threadpool_limits(1):
        data, seed, result = replicator.fit(chosen["data"], int(replicate), chosen["fit"])
        (row,) = replicator.measure(data, result, [chosen["test"]])
    return Replay(data, seed, result, dict(zip(simulation.metrics, row, strict=True)))
