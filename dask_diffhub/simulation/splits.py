"""Random splits of a real group as a simulation, in which every finding is false."""

import dataclasses
import json
import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.random import Generator

import dask_diffhub as dh
from dask_diffhub.analysis.infer import infer_in_loop
from dask_diffhub.analysis.provenance import input_digest
from dask_diffhub.errors import InputError, counted
from dask_diffhub.preprocessing.blocks import LEAST_BLOCKS, block_labels
from dask_diffhub.preprocessing.prepare import prepare_contrasts
from dask_diffhub.settings import LEAST_SAMPLES, Settings
from dask_diffhub.simulation import metrics
from dask_diffhub.simulation.design import Design, Simulated
from dask_diffhub.simulation.grid import read_grid
from dask_diffhub.simulation.methods import Method, estimator_version
from dask_diffhub.simulation.outcome import Outcome
from dask_diffhub.simulation.spec import Simulation
from dask_diffhub.targets import CORRELATION

# The QQ plot of the edges needs only the share of their p-values below each of these.
LEVELS = 10.0 ** -np.array([0.25, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7])
_BLOCK = "block of the split"
_SIDES = ["one part", "the other part"]


@dataclass(frozen=True)
class Splitter:
    study: xr.Dataset
    settings: Settings
    # What stays together: for each sample its block, or else its own number.
    units: np.ndarray
    # For each group that can be split, how many of its units go to either part.
    parts: dict[str, tuple[int, int]]

    def draw(self, rng: Generator, group: str) -> Simulated:
        rows = np.flatnonzero(self.study["group"].values == group)
        chosen = rng.choice(np.unique(self.units[rows]), self.parts[group][0], replace=False)
        first = np.isin(self.units[rows], chosen)
        sides = {
            "group": ("sample", np.where(first, *_SIDES).astype(object)),
            _BLOCK: ("sample", self.units[rows]),
        }
        split = self.study.isel(sample=rows).assign_coords(sides).assign_attrs(levels=_SIDES)
        values = split["expression"].values
        unchanged = np.broadcast_to(0.0, (values.shape[1],) * 2)
        return Simulated(values[first], values[~first], unchanged, extras={"study": split})

    def fit(self, data: Simulated, seed: int) -> xr.Dataset:
        # Independence was judged on the whole groups. A part's rows have gaps.
        blocks = None if self.settings.blocks is None else _BLOCK
        settings = dataclasses.replace(
            self.settings, seed=seed, blocks=blocks, independent=True, contrast=Settings.contrast
        )
        return infer_in_loop(data.extras["study"], settings)


def splitter_for(study: xr.Dataset, settings: Settings) -> tuple[Splitter, list[str]]:
    """Also says which group is too small. Parts are as unequal as the first two groups, where size allows."""
    prepared = prepare_contrasts(study, settings)
    study = study.sel(node=prepared[0].nodes.to_numpy())
    groups, levels = study["group"].values, study.attrs["levels"]
    if settings.blocks is None:
        lost = max(group.lost_freedom for contrast in prepared for group in contrast.groups)
        units, unit, least = np.arange(len(groups)), "sample", LEAST_SAMPLES + lost - 1
    else:
        units, unit, least = block_labels(study, settings.blocks), "block", LEAST_BLOCKS
    parts, notes = {}, []
    share = np.mean(groups[np.isin(groups, levels[:2])] == levels[0])
    for level in levels:
        count = len(np.unique(units[groups == level]))
        if count < 2 * least:
            notes.append(
                f"{level} cannot be split: it has {counted(count, unit)}, and {2 * least} are needed."
            )
        else:
            first = int(np.clip(round(count * share), least, count - least))
            parts[level] = first, count - first
    if not parts:
        raise InputError(" ".join(notes))
    return Splitter(study, settings, units, parts), notes


def split_simulation(splitter: Splitter, splits: int, alpha: float, k: int) -> Simulation:
    settings = splitter.settings
    design = Design(splitter.draw, family=settings.family)
    methods = {settings.method: Method(splitter.fit)}
    grid = read_grid({"group": list(splitter.parts), "alpha": alpha, "k": k}, design, methods)
    options = settings.options() | {"alpha": alpha, "k": k}
    versions = {name: json.dumps(value, default=float) for name, value in options.items() if name != "seed"}
    versions |= {"release": dh.__version__, "data": input_digest(splitter.study, settings)[:12]}
    versions |= estimator_version(settings)
    has_modules = settings.target == CORRELATION.name
    measured: dict[str, Any] = {
        **{name: metric for name, metric in FINDINGS.items() if name != "module" or has_modules},
        "edge_type1": metrics.edge_type1,
        "not_estimable": metrics.not_estimable,
        "p_global": p_global,
        **{f"tail_{number}": partial(_share_below, level) for number, level in enumerate(LEVELS)},
    }
    return Simulation(
        "random splits", design, methods, measured, grid, splits, int(settings.seed), versions=versions
    )


# With nothing changed, each of these is 1 if the split found anything of its kind, and else 0.
FINDINGS = {
    "edge": metrics.any_false_edge,
    "edge_at_fdr": metrics.fdr,
    "degree_bound": metrics.bound_too_high,
    "hub": metrics.hub_reject,
    "global_test": metrics.global_reject,
    "module": metrics.any_false_module,
}


def p_global(outcome: Outcome) -> float:
    return dh.global_test(outcome.result).p_value


def _share_below(level: float, outcome: Outcome) -> float:
    tested = outcome.estimable.sum()
    return (outcome.findings.p_value <= level).sum() / tested if tested else math.nan
