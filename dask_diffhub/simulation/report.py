"""A study's files: summary.csv, report.html and, for the planner, plan.csv."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from dask_diffhub.errors import counted
from dask_diffhub.report.drawing import COLOURS, REFERENCE_LINE, panels
from dask_diffhub.report.folder import Folder
from dask_diffhub.report.html import render
from dask_diffhub.report.tables import csv_text
from dask_diffhub.simulation.cube import DONE
from dask_diffhub.simulation.layout import Layout
from dask_diffhub.simulation.planner import sample_size
from dask_diffhub.simulation.summary import failures, grid_dims, metric_names, summarize

FILES = ("summary.csv", "report.html", "plan.csv")
_MOST_PANELS = 12
_MOST_ROWS = 500
_MOST_POINTS = 300
_AT_ALPHA = ("edge_type1", "any_false_edge", "fdr", "bound_too_high", "hub_type1")
_AT_ONE_LESS_ALPHA = ("coverage_changed", "coverage_unchanged", "target_covered")


def write_files(cube: xr.Dataset, folder: Folder, power: float | None = None) -> str:
    """Returns the verdict."""
    layout = Layout.from_json(cube.attrs["study"])
    summary, dims = summarize(cube), grid_dims(cube)
    texts = {"summary.csv": csv_text(summary)}
    failed = failures(cube, _MOST_ROWS) if summary["failed"].any() else None
    verdict = _verdict(layout, summary, failed)
    if power is not None:
        plan = sample_size(cube, power)
        texts["plan.csv"] = csv_text(plan)
        verdict += [
            _advice(row, dims, cube["n"].to_numpy()) for row in plan.head(_MOST_PANELS).to_dict("records")
        ]
    names = [name for name in metric_names(cube) if summary[name].notna().any()]
    if power is not None:
        names.sort(key=lambda name: name != "hub_power")
    plots = _Plots(layout, summary, dims, power)
    figures = [(name, cube[name].attrs["long_name"], plots.curves(name)) for name in names]
    if "target_z" in names:
        figures.append(("target_z", "Normal QQ plot of the target edge's error", plots.normal_qq(cube)))
    texts["report.html"] = render(
        "simulation.html",
        layout=layout,
        finished=summary["finished"].all(),
        lines=verdict,
        figures=figures,
        panels_left_out=plots.left_out,
        summary=summary.head(_MOST_ROWS)[[*dims, "done", "failed", "pending", *names]],
        rows_left_out=max(0, len(summary) - _MOST_ROWS),
        failed=failed,
    )
    folder.write({name: text.encode() for name, text in texts.items()})
    return "\n".join(verdict)


def _verdict(layout: Layout, summary: pd.DataFrame, failed: pd.DataFrame | None) -> list[str]:
    done, lost, pending = (int(summary[column].sum()) for column in ("done", "failed", "pending"))
    size = f"{counted(len(summary), 'row')} of {counted(layout.replicates, 'replicate')}"
    lines = [f"Design {layout.design}: {size}. {done:,} done, {lost:,} failed."]
    if pending:
        lines.append(f"UNFINISHED: {pending:,} are pending. Run the study again to resume it.")
    if failed is not None:
        lines.append(f"Means leave the failed ones out. The first: {failed['reason'].iloc[0]}")
    return lines


def _advice(row: dict[Any, Any], dims: list[str], sizes: np.ndarray) -> str:
    start = f"{_title({dim: row[dim] for dim in dims if dim != 'n'})}: power {row['power']:g}"
    if np.isnan(row["n"]):
        return f"{start} is not reached by n = {sizes.max()} a group. Add larger n; m must exceed k."
    if row["n"] == sizes.min():
        return f"{start} is reached already at the least n tried, {sizes.min()} a group."
    high = f"over {sizes.max()}" if np.isnan(row["n_high"]) else f"{row['n_high']:.0f}"
    span = f"Monte Carlo range {row['n_low']:.0f} to {high}"
    return f"{start} needs about {row['n']:.0f} samples a group ({span})."


def _title(point: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in point.items())


class _Plots:
    """Methods are colours, the longest numeric dimension is the x axis, and the others are panels."""

    def __init__(self, layout: Layout, summary: pd.DataFrame, dims: list[str], power: float | None) -> None:
        numeric = [dim for dim in dims if summary[dim].dtype.kind in "if" and np.isfinite(summary[dim]).all()]
        longest = max(numeric, key=lambda dim: summary[dim].nunique(), default="method")
        self.x = "n" if power is not None else longest
        self.dims, self.summary, self.power = dims, summary, power
        self.alphas = layout.grid.values["alpha"]
        self.methods = list(summary["method"].unique())
        self.parts, self.left_out = self._split([dim for dim in dims if dim not in (self.x, "method")])

    def _split(self, dims: list[str]) -> tuple[dict[str, pd.DataFrame], int]:
        if not dims:
            return {"": self.summary}, 0
        groups = self.summary.groupby(dims, sort=False)
        first = zip(groups, range(_MOST_PANELS), strict=False)
        parts = {_title(dict(zip(dims, point, strict=True))): rows for (point, rows), _ in first}
        return parts, groups.ngroups - len(parts)

    def _style(self, method: str) -> dict[str, Any]:
        number = self.methods.index(method)
        # Matplotlib hides a label that starts with an underscore.
        return {"color": COLOURS[number % len(COLOURS)], "marker": "osD^v"[number % 5], "label": f" {method}"}

    def curves(self, name: str) -> str:
        return panels(name, self.parts, partial(self._curve, name))

    def _curve(self, name: str, axes: Any, rows: pd.DataFrame) -> None:
        for method, line in rows.groupby("method", sort=False):
            line = line.sort_values(self.x)
            style = self._style(str(method))
            axes.errorbar(line[self.x], line[name], 2 * line[f"{name}_se"], markersize=4, **style)
        axes.set_xlabel(self.x)
        for alpha in set(rows.get("alpha", self.alphas)) if self.x != "alpha" else ():
            if name in _AT_ALPHA or name in _AT_ONE_LESS_ALPHA:
                axes.axhline(alpha if name in _AT_ALPHA else 1 - alpha, **REFERENCE_LINE)
        if name == "hub_power" and self.power is not None:
            axes.axhline(self.power, **REFERENCE_LINE)

    def normal_qq(self, cube: xr.Dataset) -> str:
        def draw(axes: Any, rows: pd.DataFrame) -> None:
            for point in rows[self.dims].to_dict("records"):
                entries = cube[["target_z", "status"]].sel(point)
                z = entries["target_z"].where(entries["status"] == DONE).dropna("replicate").to_numpy()
                count = min(len(z), _MOST_POINTS)
                levels = (np.arange(count) + 0.5) / max(count, 1)
                observed = np.quantile(z, levels, method="hazen") if count else []
                axes.plot(ndtri(levels), observed, linestyle="", markersize=2, **self._style(point["method"]))
            axes.axline((0, 0), slope=1, **REFERENCE_LINE)
            axes.set_xlabel("standard normal quantile")

        return panels("qq", self._split([dim for dim in self.dims if dim != "method"])[0], draw)
