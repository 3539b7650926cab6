"""A simulation's figures. Methods are colours, a numeric parameter is the x axis, and others are panels."""

from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from dask_diffhub.report.drawing import COLOURS, REFERENCE_LINE, panels
from dask_diffhub.simulation.cube import DONE
from dask_diffhub.simulation.layout import Layout
from dask_diffhub.simulation.metrics import COVERAGES, ERRORS, RATES
from dask_diffhub.simulation.planner import COLUMNS
from dask_diffhub.simulation.verdict import point_name

MOST_PANELS = 12
_MOST_POINTS = 300
_MOST_TICKS = 8


class Plots:
    def __init__(self, layout: Layout, summary: pd.DataFrame, power: float | None) -> None:
        self.dims = [dim for dim in layout.grid.dims() if summary[dim].nunique() > 1 or dim == "method"]
        numeric = [
            dim for dim in self.dims if summary[dim].dtype.kind in "if" and np.isfinite(summary[dim]).all()
        ]
        longest = max(numeric, key=lambda dim: summary[dim].nunique(), default="method")
        self.x = "n" if power is not None else longest
        self.summary, self.power = summary, power
        self.alphas = layout.grid.values["alpha"]
        self.methods = list(summary["method"].unique())
        # Whether any figure had more panels than it shows.
        self.cut = False

    def curves(self, name: str) -> str:
        rows = self.summary.dropna(subset=name)
        parts = self._parts(rows, [dim for dim in self.dims if dim not in (self.x, "method")])
        return panels(name, parts, partial(self._curve, name, list(rows["method"].unique())))

    def normal_qq(self, cube: xr.Dataset) -> str:
        def draw(axes: Any, rows: pd.DataFrame) -> None:
            for point in rows[self.dims].to_dict("records"):
                entries = cube[["target_z", "status"]].sel(point)
                z = entries["target_z"].where(entries["status"] == DONE).to_numpy().ravel()
                z = z[np.isfinite(z)]
                levels = (np.arange(count := min(len(z), _MOST_POINTS)) + 0.5) / count
                observed = np.quantile(z, levels, method="hazen")
                axes.plot(ndtri(levels), observed, linestyle="", markersize=2, **self._style(point["method"]))
            axes.axline((0, 0), slope=1, **REFERENCE_LINE)
            axes.set_xlabel("standard normal quantile")

        rows = self.summary[np.isfinite(self.summary["target_z"])]
        return panels("qq", self._parts(rows, [dim for dim in self.dims if dim != "method"]), draw)

    def _parts(self, rows: pd.DataFrame, dims: list[str]) -> dict[str, pd.DataFrame]:
        if not dims:
            return {"": rows}
        groups = rows.groupby(dims, sort=False)
        self.cut |= groups.ngroups > MOST_PANELS
        return {point_name(part.to_dict("records")[0], dims): part for _, part in islice(groups, MOST_PANELS)}

    def _style(self, method: str) -> dict[str, Any]:
        number = self.methods.index(method)
        # Matplotlib hides a label that starts with an underscore.
        return {"color": COLOURS[number % len(COLOURS)], "marker": "osD^v"[number % 5], "label": f" {method}"}

    def _curve(self, name: str, methods: list[str], axes: Any, rows: pd.DataFrame) -> None:
        from matplotlib.ticker import PercentFormatter
        from matplotlib.transforms import ScaledTranslation

        for place, method in enumerate(methods):
            line, style = rows[rows["method"] == method].sort_values(self.x), self._style(method)
            x = np.full(len(line), place) if self.x == "method" else line[self.x]
            drawn = [
                *axes.plot(x, line[name], markersize=4, **style),
                axes.vlines(
                    x, line[f"{name}_lower"], line[f"{name}_upper"], color=style["color"], linewidth=1
                ),
            ]
            # The methods stand a few points apart, so that one's bars do not hide another's.
            inches = 0 if self.x == "method" else 0.04 * (place - (len(methods) - 1) / 2)
            for artist in drawn:
                artist.set_transform(
                    axes.transData + ScaledTranslation(inches, 0, axes.figure.dpi_scale_trans)
                )
        self._x_axis(axes, methods)
        for alpha in set(rows.get("alpha", self.alphas)) if self.x != "alpha" else ():
            if name in ERRORS or name in COVERAGES:
                axes.axhline(alpha if name in ERRORS else 1 - alpha, **REFERENCE_LINE)
        if self.power is not None and name in COLUMNS.values():
            axes.axhline(self.power, **REFERENCE_LINE)
        if name in RATES and not name.startswith("au"):
            axes.yaxis.set_major_formatter(PercentFormatter(1))

    def _x_axis(self, axes: Any, methods: list[str]) -> None:
        if self.x == "method":
            axes.set(xticks=[], xlim=(-0.5, len(methods) - 0.5))
            return
        values = np.unique(self.summary[self.x])
        axes.set_xlabel(self.x)
        if len(values) <= _MOST_TICKS:
            if len(values) > 2 and 0 < 8 * values[0] <= values[-1]:
                axes.set_xscale("log")
                axes.minorticks_off()
            axes.set_xticks(values, [f"{value:g}" for value in values])
