"""A check's verdict and its files: check.csv and report.html."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import betaincinv

from dask_diffhub.errors import counted
from dask_diffhub.report.drawing import COLOURS, REFERENCE_LINE, panels
from dask_diffhub.report.folder import Folder
from dask_diffhub.report.html import render
from dask_diffhub.report.tables import csv_text

FILES = ("check.csv", "report.html")
_MOST_POINTS = 1000
_WORDS = {
    "edge": "a changed edge",
    "edge_at_fdr": "a changed edge under FDR control",
    "degree_bound": "a degree bound above 0",
    "hub": "a hub",
    "global_test": "a change by the global test",
}


def write_files(result: xr.Dataset, folder: Folder) -> None:
    rates, groups = _rates(result), _groups(result)
    page = render(
        "check.html",
        attrs=result.attrs,
        alarm=bool(result["too_often"].any() or result["failed"].any()),
        conclusion=[_conclusion(result, rates), *result.attrs["notes"]],
        groups=[_heading(name, group) for name, group in groups.items()],
        rates=rates.replace({"finding": _WORDS}),
        global_qq=panels("global", groups, _global_qq),
        edge_qq=panels("edges", groups, _edge_qq),
    )
    folder.write({"check.csv": csv_text(rates), "report.html": page})


def verdict(result: xr.Dataset) -> str:
    rates, lines = _rates(result), []
    for name, group in _groups(result).items():
        lines.append(f"{_heading(name, group)} Found, though nothing changed:")
        lines += [
            f"  {_WORDS[row['finding']]:<33}{row['rate']:6.1%}  "
            f"(95% interval {row['lower']:.1%} to {row['upper']:.1%})"
            for row in rates[(rates["group"] == name) & (rates["done"] > 0)].to_dict("records")
        ]
    return "\n".join([*lines, _conclusion(result, rates), *result.attrs["notes"]])


def _rates(result: xr.Dataset) -> pd.DataFrame:
    table = result[["count", "done", "failed", "rate", "lower", "upper", "too_often"]]
    return table.to_dataframe(["group", "finding"]).reset_index()


def _groups(result: xr.Dataset) -> dict[str, xr.Dataset]:
    return {str(group): result.sel(group=group) for group in result["group"].values}


def _heading(name: str, group: xr.Dataset) -> str:
    first, second = group["part_size"].values
    unestimated = float(group["not_estimable"])
    more = f"; {unestimated:.1%} of pairs were not estimable" if unestimated > 0 else ""
    splits = counted(int(group["done"]), "random split")
    return f"{name}: {splits} into {first} and {second} {group.attrs['unit']}{more}."


def _conclusion(result: xr.Dataset, rates: pd.DataFrame) -> str:
    alpha = result.attrs["alpha"]
    if high := [
        f"{_WORDS[row['finding']]} in {row['group']}" for row in rates[rates["too_often"]].to_dict("records")
    ]:
        return (
            f"Found more often than alpha = {alpha:g} allows: {'; '.join(high)}. Do not trust such "
            "findings with these options. Look for outlying samples, and try --transform rank or covariates."
        )
    most = rates["upper"].max()
    return f"No rate exceeds alpha = {alpha:g} beyond chance; the largest could be up to {most:.1%}."


def _global_qq(axes: Any, group: xr.Dataset) -> None:
    p = np.sort(group["p_global"].dropna("split").values)
    n = len(p)
    ranks = np.unique(np.geomspace(1, n, _MOST_POINTS).round()).astype(int) if n else np.array([], int)
    expected = -np.log10(ranks / (n + 1))
    band = (-np.log10(betaincinv(ranks, n + 1 - ranks, tail)) for tail in (0.025, 0.975))
    axes.fill_between(expected, *band, color="#e3e3e3", linewidth=0)
    _points(axes, expected, -np.log10(p[ranks - 1]))


def _edge_qq(axes: Any, group: xr.Dataset) -> None:
    seen = group["share_below"].where(group["share_below"] > 0).dropna("level")
    _points(axes, -np.log10(seen.values), -np.log10(seen["level"].values))


def _points(axes: Any, expected: np.ndarray, observed: np.ndarray) -> None:
    axes.plot(expected, observed, "o", markersize=3, color=COLOURS[0])
    axes.axline((0, 0), slope=1, **REFERENCE_LINE)
    axes.set(xlabel="expected −log10 p", ylabel="observed −log10 p")
