"""Phrases that the verdict, the pages and the figures share, and the account of what was compared."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from dask_diffhub.errors import counted, listed
from dask_diffhub.report.findings import Findings
from dask_diffhub.report.story import Story

_ERROR_RATES = {
    "fwer": "the chance of any false one is at most {}",
    "fdr": "the expected share of false ones is at most {}",
    "none": "uncorrected, so {} of the unchanged pairs pass too",
}
_MOST_REASONS, _MOST_NAMED = 4, 20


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
        f"Compared {compared(story)} on {counted(attrs['genes'], attrs['node_noun'])}, "
        f"{counted(attrs['pairs'], pair)}{adjustments(attrs)}."
    )
    titles = (f"{part.title}{f' in {part.contrast}' * (len(story.contrasts) > 1)}" for part in story.parts)
    remarks = dict(zip(titles, (_remarks(part.attrs) for part in story.parts), strict=True))
    shared = [line for line in _remarks(attrs) if all(line in own for own in remarks.values())]
    apart = [f"{title}: {line}" for title, own in remarks.items() for line in own if line not in shared]
    return [first, *contrast_lines(story), *shared, *apart]


def compared(story: Story) -> str:
    """The groups with their sizes."""
    attrs, sizes = story.main.attrs, story.group_sizes
    if len(story.contrasts) == 1 and story.main.is_difference:
        return " with ".join(
            f"{attrs[side]} ({side.upper()}, {counted(attrs[f'n_{side}'], 'sample')})" for side in "yx"
        )
    each = listed((f"{size:,} of {name}" for name, size in sizes.items()), _MOST_NAMED)
    return f"{counted(sum(sizes.values()), 'sample')} in {len(sizes)} groups ({each})"


def contrast_lines(story: Story) -> Iterator[str]:
    """What Δ is, where it is more than one group minus another."""
    parts = story.like(story.main)
    if len(parts) > 1:
        names = "; ".join(story.contrasts)
        yield f"The contrasts are {names}. Each error rate holds over all of them."
    for part in parts:
        if not part.is_difference and not part.attrs.get("along"):
            weights = ", ".join(f"{weight:+.3g} for {name}" for name, weight in part.weights.items())
            yield (
                f"In the contrast {part.contrast}, Δ is the sum over the groups with the weights {weights}. "
                "X and Y are the sides with negative and with positive weights."
            )


def heading(story: Story) -> list[str]:
    """A page's title, in pieces that are by turns the user's names and the words between them."""
    attrs = story.main.attrs
    if attrs.get("along"):
        return ["", "Changes along", attrs["along"]]
    if len(story.contrasts) > 1:
        return ["", f"{len(story.contrasts)} contrasts among", listed(story.group_sizes, 6)]
    if story.main.contrast == "trend":
        return ["", "The trend from", next(iter(story.group_sizes)), "to", [*story.group_sizes][-1]]
    return (
        [attrs["y"], "against", attrs["x"]]
        if story.main.is_difference
        else ["", "The contrast", story.main.contrast]
    )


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
