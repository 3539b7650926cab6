"""A simulation's files: summary.csv, report.html and, for the planner, plan.csv."""

import inspect
import re

import pandas as pd
import xarray as xr

from dask_diffhub.analysis.infer import infer
from dask_diffhub.errors import listed
from dask_diffhub.report.folder import Folder
from dask_diffhub.report.html import render
from dask_diffhub.report.tables import csv_text
from dask_diffhub.simulation import verdict
from dask_diffhub.simulation.functions import parameters_of
from dask_diffhub.simulation.layout import Layout
from dask_diffhub.simulation.metrics import COVERAGES, ERRORS, POWERS
from dask_diffhub.simulation.planner import COLUMNS, sample_size
from dask_diffhub.simulation.plots import MOST_PANELS, Plots
from dask_diffhub.simulation.registry import MEANINGS
from dask_diffhub.simulation.spec import UNTAGGED, Simulation
from dask_diffhub.simulation.summary import failures, grid_dims, metric_names, summarize

FILES = ("summary.csv", "report.html", "plan.csv")
_MOST_ROWS = 500
_COLUMNS_A_TABLE = 6
# Of the parameters in a docstring.
_FIRST_SENTENCES = r"(?m)^(\w+) : .*\n +([\s\S]*?\.)\s"
_INTERVALS = (*COVERAGES, "length_changed", "length_unchanged")


def write_files(cube: xr.Dataset, folder: Folder, simulation: Simulation) -> str:
    """Returns the verdict."""
    layout, summary, power = Layout.from_json(cube.attrs["study"]), summarize(cube), simulation.power
    files = {"summary.csv": csv_text(summary)}
    failed = failures(cube, _MOST_ROWS) if summary["failed"].any() else None
    missed, held = verdict.error_rates(layout, summary)
    if power is None:
        lines = [*missed, *held, *verdict.powers(layout, summary)]
    else:
        files["plan.csv"] = csv_text(plan := sample_size(cube, power))
        lines = [
            *verdict.advice(layout, summary, plan),
            *missed,
            simulation.design.description,
        ]
    finished, progress = summary["finished"].all(), verdict.progress(layout, summary, failed)
    lines = list(filter(None, [*lines, *progress] if finished else [*progress, *lines]))

    names = [name for name in metric_names(cube) if summary[name].count()]
    plots = Plots(layout, summary, power)
    sections = {
        title: [(name, cube[name].attrs["long_name"], plots.curves(name)) for name in own]
        for title, own in _sections(summary, names, planning=power is not None).items()
    }
    if "target_z" in names:
        sections["Other metrics"].append(
            ("target_z", "Normal QQ plot of the target edge's error", plots.normal_qq(cube))
        )
    files["report.html"] = render(
        "simulation.html",
        layout=layout,
        kind="Unfinished simulation"
        if not finished
        else "Simulation"
        if power is None
        else "Sample size plan",
        lines=lines,
        alarm=bool(missed) or failed is not None or not finished,
        description=simulation.design.description,
        parameters=_parameters(layout, simulation),
        sections=sections,
        most_panels=MOST_PANELS if plots.cut else None,
        summaries=_in_parts(summary.head(_MOST_ROWS), list(grid_dims(cube)), ["done", "failed", *names]),
        meanings={name: cube[name].attrs["long_name"] for name in names},
        rows_left_out=max(0, len(summary) - _MOST_ROWS),
        failed=failed,
    )
    folder.write(files)
    return "\n".join(lines)


def _in_parts(table: pd.DataFrame, keys: list[str], columns: list[str]) -> list[pd.DataFrame]:
    """Tables that are narrow enough for paper, each of which repeats the keys."""
    starts = range(0, len(columns), _COLUMNS_A_TABLE)
    return [table[[*keys, *columns[start : start + _COLUMNS_A_TABLE]]] for start in starts]


def _sections(summary: pd.DataFrame, names: list[str], planning: bool) -> dict[str, list[str]]:
    """The metrics to draw under each heading. The table has the others."""
    if planning:
        planned = [name for name in COLUMNS.values() if name in names]
        stand_ins = (
            []
            if "planted_power" in names
            else [name for name in ("edge_power", "edge_type2") if name in names]
        )
        return {"Power": planned + stand_ins, "Other metrics": []}
    known = {"Error rates": ERRORS, "Power": POWERS, "Confidence intervals": _INTERVALS}
    sections = {title: [name for name in own if name in names] for title, own in known.items()}
    # The first only repeats two other figures.
    idle = {"hub_reject"} if {"hub_type1", "hub_power"} & set(names) else set()
    idle |= {"not_estimable"} if "not_estimable" in names and not summary["not_estimable"].any() else set()
    return sections | {"Other metrics": [name for name in names if name not in idle.union(*known.values())]}


def _parameters(layout: Layout, simulation: Simulation) -> list[tuple[str, str, str]]:
    """The name, the values and the meaning of each, but for the methods' options that were left alone."""
    of_infer = dict(re.findall(_FIRST_SENTENCES, inspect.getdoc(infer) or ""))
    defaults = parameters_of(infer, skip=2) | {"independent": True}
    is_users = simulation.versions.get(f"design {simulation.name}", "").startswith((UNTAGGED, "version"))
    rows = []
    for name, values in layout.grid.values.items():
        role = layout.grid.roles[name]
        if values == [None] or (role == "fit" and values == [defaults.get(name)]):
            continue
        if role == "data" and is_users:
            meaning = "A parameter of the design."
        elif role == "fit" and name != "method":
            meaning = of_infer.get(name, "An option of a method.").replace("`", "")
        else:
            meaning = MEANINGS[name]
        rows.append((name, listed(values, 20)[:300], meaning))
    return rows
