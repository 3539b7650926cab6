"""Phrases that the verdict, the pages and the figures share, and the account of what was compared."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import pandas as pd

from dask_diffhub.errors import counted, listed
from dask_diffhub.report.findings import Findings, Story

_ERROR_RATES = {
    "fwer": "the chance of any false one is at most {}",
    "fdr": "the expected share of false ones is at most {}",
    "none": "uncorrected, so {} of the unchanged pairs pass too",
}
_MOST_REASONS = 4


def printable(text: str) -> str:
    """Without the control characters of a name, which a terminal would obey."""
    return "".join(char if char.isprintable() or char == "\n" else " " for char in text)


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def confidence(alpha: float) -> str:
    return f"{100 * (1 - alpha):.6g}%"


def error_rate(control: str, alpha: float) -> str:
    return _ERROR_RATES[control].format(percent(alpha))


def edge_count(count: int, findings: Findings, at_least: bool = False) -> str:
    verb = "passed" if findings.control == "none" else "changed"
    edges = f"{'at least ' * at_least}{counted(count, findings.edge_noun)}"
    return f"{edges} {verb} ({error_rate(findings.control, findings.alpha)})"


def named_hubs(hubs: pd.DataFrame) -> str:
    return listed(f"{hub.node} (at least {hub.degree_bound:,})" for hub in hubs.itertuples())


def setting(story: Story) -> list[str]:
    """Which groups, what was taken as what, and what was left out."""
    attrs = story.main.attrs
    pair = "pair" if attrs["pairs"] == math.comb(attrs["genes"], 2) else "chosen pair"
    first = (
        f"Compared {attrs['y']} (Y, {counted(attrs['n_y'], 'sample')}) with {attrs['x']} "
        f"(X, {counted(attrs['n_x'], 'sample')}) on {counted(attrs['genes'], attrs['node_noun'])}, "
        f"{counted(attrs['pairs'], pair)}{adjustments(attrs)}."
    )
    remarks = {part.title: _remarks(part.attrs) for part in story.parts}
    shared = [line for line in remarks[story.main.title] if all(line in own for own in remarks.values())]
    apart = [f"{title}: {line}" for title, own in remarks.items() for line in own if line not in shared]
    return [first, *shared, *apart]


def _remarks(attrs: Mapping[str, Any]) -> list[str]:
    unestimated = [
        f"Could not estimate {counted(count, 'pair')}, so nothing is known there: {reason}."
        for reason, count in attrs["not_estimable"].items()
    ]
    return [*attrs["notes"], *left_out(attrs["left_out"], attrs["node_noun"]), *unestimated]


def left_out(entries: list[dict[str, str]], node_noun: str = "gene", where: str = "") -> list[str]:
    lines = []
    for kind in dict.fromkeys(entry["kind"] for entry in entries):
        names = defaultdict(list)
        for entry in entries:
            if entry["kind"] == kind:
                names[entry["reason"]].append(entry["name"])
        reasons = sorted(names, key=lambda reason: -len(names[reason]))
        parts = [f"{listed(names[reason], 3)} ({reason})" for reason in reasons[:_MOST_REASONS]]
        if others := sum(len(names[reason]) for reason in reasons[_MOST_REASONS:]):
            parts.append(f"{others:,} more for other reasons")
        count = counted(sum(map(len, names.values())), node_noun if kind == "gene" else kind)
        lines.append(f"Left out {count}{where}: {'; '.join(parts)}.")
    return lines


def adjustments(attrs: Mapping[str, Any]) -> str:
    removed = [*attrs["covariates"], *[counted(attrs["components"], "component")] * bool(attrs["components"])]
    parts = {
        "as binary data": attrs["family"] == "ising",
        f"by {attrs['quantity']}": attrs["target"] != "precision",
        f"after {attrs['transform']}": attrs["transform"],
        f"adjusted for {listed(removed)}": removed,
        f"in blocks of {attrs['blocks']}": attrs["blocks"],
    }
    return "".join(f", {text}" for text, applies in parts.items() if applies)
