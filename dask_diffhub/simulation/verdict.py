"""What a simulation found, in a few lines."""

from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from dask_diffhub.errors import counted, listed
from dask_diffhub.simulation.layout import Layout
from dask_diffhub.simulation.metrics import COVERAGES, ERRORS
from dask_diffhub.simulation.planner import COLUMNS
from dask_diffhub.simulation.rates import rate_interval

# The chance that a simulation blames any method although every error rate is exactly alpha.
_FALSE_ALARMS = 0.05
_MOST_PLANS, _MOST_FAULTS = 12, 3
_PLANNED = {
    "n_global": "some change (the global test)",
    "n_named_edge": "one edge that is named in advance",
    "n_edge": "one given edge among all pairs",
    "n": "the hub",
}
_TARGETS = {
    "precision": "Direct edges",
    "partial_correlation": "Partial correlations",
    "correlation": "Co-expression",
}


def compared(target: str) -> str:
    return _TARGETS.get(target, target)


def point_name(point: Any, dims: list[str]) -> str:
    return ", ".join(f"{dim} = {point[dim]}" for dim in dims)


def progress(layout: Layout, summary: pd.DataFrame, failed: pd.DataFrame | None) -> list[str]:
    done, lost, pending = (int(summary[column].sum()) for column in ("done", "failed", "pending"))
    size = f"{counted(layout.replicates, 'replicate')} for each of {counted(len(summary), 'row')}"
    lines = (
        [f"UNFINISHED: {pending:,} are pending. Run the simulation again to resume it."] if pending else []
    )
    lines.append(f"Design {layout.design}: {size}. {done:,} done, {lost:,} failed.")
    if failed is not None:
        lines.append(f"Means leave the failed ones out. The first: {failed['reason'].iloc[0]}")
    return lines


def error_rates(layout: Layout, summary: pd.DataFrame) -> tuple[list[str], list[str]]:
    """The lines on methods that miss their level beyond chance, and those on methods that do not."""
    names = [name for name in (*ERRORS, *COVERAGES) if name in summary]
    tests = sum(int(summary[name].count()) for name in names)
    if not tests:
        return [], []
    points = summary[layout.grid.dims()].assign(alpha=summary.get("alpha", layout.grid.values["alpha"][0]))
    rates = pd.concat([_judged(summary, points, name, tests) for name in names], ignore_index=True)
    missed, held = [], []
    for method, own in rates.dropna(subset="mean").groupby("method", sort=False):
        if len(bad := own[own["beyond"] > 0]):
            fault = "exceeds" if bad["metric"].isin(ERRORS).any() else "has intervals that are too short for"
            missed.append(f"{method} {fault} α = {_alphas(bad)}:")
        for name, rows in islice(bad.groupby("metric", sort=False), _MOST_FAULTS):
            worst, settings = rows.loc[rows["beyond"].idxmax()], int((own["metric"] == name).sum())
            missed.append(
                f"- {layout.metrics[name]}: {worst['mean']:.1%}{_at(layout, worst)} "
                f"(95% interval {worst['lower']:.1%} to {worst['upper']:.1%})."
                + (f" It is off in {len(rows)} of {settings} settings." if settings > 1 else "")
            )
        if others := list(bad["metric"].unique()[_MOST_FAULTS:]):
            missed.append(f"- Also off: {', '.join(others)}.")
        errors = own[own["metric"].isin(ERRORS)]
        if len(errors) and not (errors["beyond"] > 0).any():
            highest = errors.loc[(errors["mean"] - errors["alpha"]).idxmax()]
            held.append(
                f"No error rate of {method} exceeds α = {_alphas(errors)} beyond chance. The highest is "
                f"{highest['mean']:.1%} ({highest['metric']}{_at(layout, highest)}); with this many "
                f"replicates, one could be up to {errors['upper'].max():.1%}."
            )
    return missed, held


def _judged(summary: pd.DataFrame, points: pd.DataFrame, name: str, tests: int) -> pd.DataFrame:
    """`beyond` is positive where a one-sided bound, corrected for all tests, is on the wrong side."""
    mean, se, count = (summary[f"{name}{end}"].to_numpy() for end in ("", "_se", "_count"))
    least, most = rate_interval(mean, se, count, 1 - 2 * _FALSE_ALARMS / tests)
    beyond = 1 - points["alpha"] - most if name in COVERAGES else least - points["alpha"]
    ends = {end: summary[f"{name}_{end}"] for end in ("lower", "upper")}
    return pd.DataFrame(
        {"at": points.to_dict("records"), "metric": name, "mean": mean, "beyond": beyond}
    ).assign(method=points["method"], alpha=points["alpha"], **ends)


def _at(layout: Layout, row: Any) -> str:
    dims = [dim for dim in layout.grid.dims() if dim != "method" and len(layout.grid.values[dim]) > 1]
    return f" at {point_name(row['at'], dims)}" if dims else ""


def _alphas(rates: pd.DataFrame) -> str:
    return listed(f"{alpha:g}" for alpha in rates["alpha"].unique())


def powers(layout: Layout, summary: pd.DataFrame) -> list[str]:
    """For each method, the range of the first two measures of power that apply to it."""
    wording = {"hub_power": "finds a hub in {} of runs", "edge_power": "lists {} of the changed edges"}
    wording |= {"auroc": "has an AUROC of {}", "auprc": "has an AUPRC of {}"}
    lines = []
    for method, rows in summary.groupby("method", sort=False):
        parts = []
        for name in [name for name in wording if name in rows and rows[name].count()][:2]:
            style = ".2f" if name.startswith("au") else ".0%"
            ends = dict.fromkeys(format(end, style) for end in (rows[name].min(), rows[name].max()))
            parts.append(wording[name].format(" to ".join(ends)))
        if parts:
            lines.append(f"{method} {', and '.join(parts)}.")
    return lines


def advice(layout: Layout, summary: pd.DataFrame, plan: pd.DataFrame) -> list[str]:
    """The sample sizes of a plan. A line that begins with a dash belongs to the one above."""
    sizes, values, lines = layout.grid.values["n"], layout.grid.values, []
    dims = [dim for dim in layout.grid.dims() if dim != "n"]
    for row in plan.head(_MOST_PLANS).to_dict("records"):
        own = summary[(summary[dims] == pd.Series(row)[dims]).all(axis=1)]
        target = row.get("target", values.get("target", [None])[0]) or "precision"
        named = point_name(row, [dim for dim in dims if dim != "target" and len(values[dim]) > 1])
        change, noun = (
            ("r_change", "correlations")
            if target == "correlation"
            else ("pcor_change", "partial correlations")
        )
        size = own[change].mean() if change in own else np.nan
        lines.append(
            compared(target)
            + (f" ({named})" if named else "")
            + ("" if np.isnan(size) else f", where the hub's {noun} change by {size:.2f} on average")
            + f". To be found with a chance of {row['power']:.0%},"
        )
        for column, finding in _PLANNED.items():
            if column in row:
                no_hub = column == "n" and own["done"].any() and not own[COLUMNS[column]].count()
                needs = "has no power here: it takes more changed edges than k, and a bootstrap"
                lines.append(
                    f"- {finding} {needs if no_hub else _needs(row, column, min(sizes), max(sizes))}"
                )
    return lines


def _needs(row: dict[Any, Any], column: str, least: int, most: int) -> str:
    n, low, high = (row[f"{column}{end}"] for end in ("", "_low", "_high"))
    if np.isnan(n):
        return f"needs more than the {most:,} samples a group that were tried"
    if n == least:
        return f"needs no more than the {least:,} samples a group that were tried first"
    span = f"{low:,.0f} to " + (f"over {most:,}" if np.isnan(high) else f"{high:,.0f}")
    return f"needs about {n:,.0f} samples a group (Monte Carlo range {span})"
