"""The power planner's design: the network of the user's own data, with a hub planted in it."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from dask_diffhub.data.options import as_labels
from dask_diffhub.data.read import read
from dask_diffhub.errors import InputError, listed
from dask_diffhub.preprocessing.prepare import prepare
from dask_diffhub.settings import Settings
from dask_diffhub.simulation import networks
from dask_diffhub.simulation.design import Design, Simulated, require_number
from dask_diffhub.simulation.functions import parameters_of
from dask_diffhub.simulation.gaussian import MOST_GENES, check_parameters
from dask_diffhub.simulation.grid import require_known
from dask_diffhub.simulation.outcome import Outcome

_PREPARING = ("transform", "covariates", "components")


def pilot_design(table: Any, folder: Path) -> Design:
    if not isinstance(table, Mapping) or "source" not in table:
        raise InputError("[data] must be a table with the key 'source', the pilot data's file.")
    require_known(table, [*parameters_of(read, skip=0), *_PREPARING], "[data]")
    covariates = as_labels(table.get("covariates"))
    settings = Settings(
        transform=table.get("transform"),
        covariates=covariates,
        components=table.get("components", 0),
        independent=True,
    )
    options = {key: value for key, value in table.items() if key not in _PREPARING}
    options |= {
        key: _beside(options[key], folder) for key in ("source", "metadata", "genes") if key in options
    }
    options["annotations"] = [*as_labels(options.get("annotations")), *covariates]
    if not {"group", "group_pattern"} & options.keys() and _is_one_table(options["source"]):
        # A pilot of one group stands for both.
        options["source"] = [options["source"]] * 2
    study = read(**options)
    if study.sizes["node"] > MOST_GENES:
        raise InputError(f"[data] has over {MOST_GENES:,} genes. Choose some with genes or most_variable.")
    prepared = prepare(study, settings)
    rows = prepared.x.values
    covariance = shrunk_correlation(rows)
    pilot = Pilot(networks.inverse(covariance), covariance, [str(name) for name in prepared.nodes])
    # Rounded, so that another machine's last digits do not make it another study.
    digest = hashlib.sha256(
        (covariance[:8].round(5) + 0.0).tobytes() + repr(pilot.genes).encode()
    ).hexdigest()
    return Design(
        pilot.generate, pilot.check, metrics={"pcor_change": pcor_change}, version=f"data {digest[:12]}"
    )


def _is_one_table(source: Any) -> bool:
    return not isinstance(source, list | tuple) and "levels" not in getattr(source, "attrs", ())


def _beside(entry: Any, folder: Path) -> Any:
    if isinstance(entry, list):
        return [_beside(one, folder) for one in entry]
    return str(folder / entry) if isinstance(entry, str) and (folder / entry).is_file() else entry


def shrunk_correlation(rows: np.ndarray) -> np.ndarray:
    """Schäfer and Strimmer's estimate, which is positive definite with fewer samples than genes too."""
    n, d = rows.shape
    unit = (rows - rows.mean(0)) / rows.std(0)
    correlation, off = unit.T @ unit / n, ~np.eye(d, dtype=bool)
    variance = ((unit**2).T @ unit**2 / n - correlation**2) / (n - 1)
    weight = np.clip(variance[off].sum() / (correlation[off] ** 2).sum(), 0.01, 1)
    return np.where(off, (1 - weight) * correlation, 1.0)


@dataclass(frozen=True)
class Pilot:
    theta: np.ndarray
    covariance: np.ndarray
    genes: list[str]

    def generate(
        self,
        rng: Generator,
        n_x: int = 400,
        n_y: int = 400,
        m: int = 8,
        size: float = 0.2,
        hub: str | None = None,
        df: float = math.inf,
    ) -> Simulated:
        d = len(self.genes)
        centre = int(rng.integers(d)) if hub is None else self.genes.index(hub)
        others = rng.choice(np.delete(np.arange(d), centre), m, replace=False)
        scale = np.sqrt(np.diag(self.theta))
        change = np.zeros(d)
        change[others] = size * rng.choice([-1, 1], m) * scale[centre] * scale[others]
        return networks.sample(rng, (self.theta, self._with_row(centre, change)), n_x, n_y, df)

    def _with_row(self, centre: int, change: np.ndarray) -> np.ndarray:
        """Θ with `change` added to a gene's row, and its diagonal raised lest its variance grow."""
        theta, own = self.theta.copy(), self.covariance[centre]
        theta[centre] += change
        theta[:, centre] += change
        # What the Schur complement of the gene loses, its variance being 1. `rest` inverts Θ without it.
        rest = self.covariance - np.outer(own, own)
        theta[centre, centre] += max(0, change @ rest @ change - 2 * change @ own)
        return theta

    def check(self, parameters: Mapping[str, Any]) -> None:
        check_parameters(
            {"d": len(self.genes)} | {name: parameters[name] for name in ("n_x", "n_y", "m", "df")}
        )
        require_number("size", parameters["size"], 0, 1)
        if parameters["hub"] not in (None, *self.genes):
            raise InputError(
                f"hub: {parameters['hub']!r} is not among the genes in use: {listed(self.genes)}."
            )


def pcor_change(outcome: Outcome) -> float:
    """Mean size of the true change in partial correlation, on the hub's edges"""
    x, y = (
        theta / np.sqrt(np.outer(np.diag(theta), np.diag(theta)))
        for theta in outcome.data.extras["precisions"]
    )
    return (
        np.abs(y - x)[outcome.findings.pairs][outcome.changed].mean() if outcome.changed.any() else math.nan
    )
