"""The power planner's design: the network of the user's own data, with a hub planted in it."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from dask_diffhub.data.options import as_labels
from dask_diffhub.data.read import read
from dask_diffhub.data.study import check_study
from dask_diffhub.errors import InputError, listed
from dask_diffhub.preprocessing.prepare import prepare
from dask_diffhub.settings import TARGETS, Settings, require_choice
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
    one_group = not {"group", "group_pattern"} & options.keys() and _is_one_table(options["source"])
    if one_group:
        # A pilot of one group stands for both.
        options["source"] = [options["source"]] * 2
    study = check_study(read(**options))
    if study.sizes["node"] > MOST_GENES:
        raise InputError(f"The pilot has over {MOST_GENES:,} genes. Choose some with genes or most_variable.")
    prepared = prepare(study, settings)
    rows = prepared.x.values
    covariance = shrunk_correlation(rows)
    pilot = Pilot(networks.inverse(covariance), covariance, [str(name) for name in prepared.nodes])
    # Rounded, so that another machine's last digits do not make it another study.
    digest = hashlib.sha256(
        (covariance[:8].round(5) + 0.0).tobytes() + repr(pilot.genes).encode()
    ).hexdigest()
    metrics = {each.__name__: each for each in (planted_power, planted_power_alone, pcor_change, r_change)}
    group = "" if one_group else f" in the group {study.attrs['levels'][0]}"
    description = (
        f"X has the network of the {len(rows):,} samples{group} of the pilot data, on {len(pilot.genes):,} "
        "genes. In Y, one gene's edges to m others have changed. Samples are independent and normal "
        "(or t), so data with heavier tails or repeated donors needs more."
    )
    return Design(
        pilot.generate, pilot.check, metrics=metrics, version=f"data {digest[:12]}", description=description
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
        target: str = "precision",
    ) -> Simulated:
        d = len(self.genes)
        centre = int(rng.integers(d)) if hub is None else self.genes.index(hub)
        others = rng.choice(np.delete(np.arange(d), centre), m, replace=False)
        if target == "correlation":
            theta = networks.inverse(self._with_driver(centre, others, size))
        else:
            scale, change = np.sqrt(np.diag(self.theta)), np.zeros(d)
            change[others] = size * rng.choice([-1, 1], m) * scale[centre] * scale[others]
            theta = self._with_row(centre, change)
        planted = np.zeros((d, d), bool)
        planted[centre, others] = planted[others, centre] = size > 0
        data = networks.sample(rng, (self.theta, theta), n_x, n_y, df)
        return replace(data, extras={**data.extras, "planted": planted, "options": {"target": target}})

    def _with_driver(self, centre: int, others: np.ndarray, size: float) -> np.ndarray:
        """The correlations, if each between the hub and `others` moves by `size`, towards zero and beyond.

        Moving those alone would often leave no correlation matrix. So each of these genes becomes
        cos(angle) times itself plus sin(angle) times a new hidden driver, which moves their other pairs too.
        """
        angles, r = np.zeros(len(self.genes)), self.covariance[centre, others]
        # With no others to drive, nothing is to change.
        angles[centre] = math.asin(math.sqrt(size)) if len(others) else 0
        own, driven = math.cos(angles[centre]) * np.abs(r), math.sin(angles[centre])
        # This solves own × cos(angle) + driven × sin(angle) = |r| − size.
        solved = np.arcsin(np.clip((np.abs(r) - size) / np.hypot(own, driven), -1, 1)) - np.arctan2(
            own, driven
        )
        angles[others] = np.where(r < 0, -solved, solved) if size else 0
        kept, new = np.cos(angles), np.sin(angles)
        return self.covariance * np.outer(kept, kept) + np.outer(new, new)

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
        require_choice("target", parameters["target"], TARGETS)
        require_number("size", parameters["size"], 0, 0.99 if parameters["target"] == "correlation" else 1)
        if parameters["hub"] not in (None, *self.genes):
            raise InputError(
                f"hub: {parameters['hub']!r} is not among the genes in use: {listed(self.genes)}."
            )


def _planted(outcome: Outcome, values: np.ndarray) -> float:
    """The mean over the hub's edges. Other pairs may change with them."""
    planted = outcome.data.extras["planted"][outcome.findings.pairs]
    return values[planted].mean() if planted.any() else math.nan


def planted_power(outcome: Outcome) -> float:
    """Chance that a given one of the hub's edges is listed, under family-wise control"""
    return _planted(outcome, outcome.rejected("fwer"))


def planted_power_alone(outcome: Outcome) -> float:
    """Chance that a given one of the hub's edges is found, if it is named in advance and tested alone"""
    return _planted(outcome, outcome.rejected("none"))


def pcor_change(outcome: Outcome) -> float:
    """Mean size of the true change in partial correlation, on the hub's edges"""
    return _planted(outcome, np.abs(outcome.data.truth("partial_correlation"))[outcome.findings.pairs])


def r_change(outcome: Outcome) -> float:
    """Mean size of the true change in plain correlation, on the hub's edges"""
    return _planted(outcome, np.abs(outcome.data.truth("correlation"))[outcome.findings.pairs])
