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
from dask_diffhub.simulation.verdict import compared

FILES = ("check.csv", "report.html")
_MOST_POINTS = 1000
_WORDS = {
    "edge": "a changed edge",
    "edge_at_fdr": "a changed edge under FDR control",
    "degree_bound": "a gene with changed edges",
    "hub": "a hub",
    "global_test": "a change by the global test",
    "module": "a changed module",
}


def write_files(result: xr.Dataset, folder: Folder) -> None:
    rates, groups = _rates(result), _groups(result)
    analysed = {name: group for name, group in groups.items() if group["done"] > 0}
    page = render(
        "check.html",
        attrs=result.attrs,
        alarm=bool(result["too_often"].any() or result["failed"].any()),
        conclusion=[_conclusion(result, rates), *result.attrs["notes"]],
        groups=[_heading(name, group) for name, group in groups.items()],
        compared=compared(result.attrs["target"]),
        rates=_in_words(rates[rates["done"] > 0]),
        rates_figure=panels("rates", analysed, _rates_panel),
        global_qq=panels("global", analysed, _global_qq),
        edge_qq=panels("edges", analysed, _edge_qq),
    )
    folder.write({"check.csv": csv_text(rates), "report.html": page})


def verdict(result: xr.Dataset) -> str:
    rates, lines = _rates(result), [f"{compared(result.attrs['target'])}:"]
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


def _in_words(rates: pd.DataFrame) -> pd.DataFrame:
    lower, upper = (rates[end].map("{:.1%}".format) for end in ("lower", "upper"))
    columns = {
        "Group": rates["group"],
        "Finding": rates["finding"].map(_WORDS),
        "Splits": rates["done"],
        "With it": rates["count"],
        "Rate": rates["rate"].map("{:.1%}".format),
        "95% interval": lower + " to " + upper,
        "Above α beyond chance": rates["too_often"].map({True: "yes", False: "no"}),
    }
    return pd.DataFrame(columns)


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


def _rates_panel(axes: Any, group: xr.Dataset) -> None:
    places, colours = -np.arange(group.sizes["finding"]), [COLOURS[int(high)] for high in group["too_often"]]
    axes.hlines(places, 100 * group["lower"], 100 * group["upper"], colors=colours)
    axes.scatter(100 * group["rate"], places, 16, colours)
    axes.axvline(100 * group.attrs["alpha"], **REFERENCE_LINE)
    axes.set_yticks(places, [_WORDS[finding] for finding in group["finding"].values])
    axes.set_xlabel("% of splits")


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
