"""The verdict: what was compared and what was found, in a few plain sentences."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd
from scipy.special import ndtri

from dask_diffhub.errors import counted, listed
from dask_diffhub.plain_attributes import attributes
from dask_diffhub.report.findings import Findings, Story

_ERROR_RATES = {
    "fwer": "the chance of any false one is at most {}",
    "fdr": "the expected share of false ones is at most {}",
    "none": "uncorrected, so {} of the unchanged pairs pass too",
}
_MOST_REASONS = 4
NO_HUB_TEST = "Hubs were not tested: they need the bootstrap, which --draws 0 skips."


def story_verdict(story: Story) -> str:
    findings = story.first
    return printable("\n".join([*setting(attributes(findings.result)), "", *conclusions(findings)]))


def printable(text: str) -> str:
    """Without the control characters of a name, which a terminal would obey."""
    return "".join(char if char.isprintable() or char == "\n" else " " for char in text)


def setting(attrs: Mapping[str, Any]) -> list[str]:
    """Which groups, what was taken as what, and what was left out."""
    pair = "pair" if attrs["pairs"] == math.comb(attrs["genes"], 2) else "chosen pair"
    lines = [
        f"Compared {attrs['y']} (Y, {counted(attrs['n_y'], 'sample')}) with {attrs['x']} "
        f"(X, {counted(attrs['n_x'], 'sample')}) on {counted(attrs['genes'], 'gene')}, "
        f"{counted(attrs['pairs'], pair)}{adjustments(attrs)}.",
        *attrs["notes"],
        *left_out(attrs["left_out"]),
    ]
    for reason, count in attrs["not_estimable"].items():
        lines.append(f"Could not estimate {counted(count, 'pair')}, so nothing is known there: {reason}.")
    return lines


def conclusions(findings: Findings) -> list[str]:
    return [*_edges(findings), *_hubs(findings), *_sets(findings), *draws_note(findings)]


def left_out(entries: list[dict[str, str]], where: str = "") -> list[str]:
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
        lines.append(f"Left out {counted(sum(map(len, names.values())), kind)}{where}: {'; '.join(parts)}.")
    return lines


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def confidence(alpha: float) -> str:
    return f"{100 * (1 - alpha):.6g}%"


def error_rate(control: str, alpha: float) -> str:
    return _ERROR_RATES[control].format(percent(alpha))


def edge_count(count: int, findings: Findings) -> str:
    verb = "passed" if findings.control == "none" else "changed"
    return f"{counted(count, 'edge')} {verb} ({error_rate(findings.control, findings.alpha)})"


def named_hubs(hubs: pd.DataFrame) -> str:
    return listed(f"{hub.node} (at least {hub.degree_bound})" for hub in hubs.itertuples())


def far_from_one(variance_ratio: pd.Series) -> pd.Series:
    """A gene whose variance differs this much can become a hub through its scale alone."""
    return ~variance_ratio.between(0.5, 2)


def draws_note(findings: Findings) -> list[str]:
    if not findings.too_few_draws:
        return []
    return [
        f"With {counted(findings.draws, 'draw')} the bootstrap can find nothing at the level "
        f"{findings.alpha:.3g}. Run again with --draws {math.ceil(10 / findings.alpha)}."
    ]


def adjustments(attrs: Mapping[str, Any]) -> str:
    removed = [*attrs["covariates"], *[counted(attrs["components"], "component")] * bool(attrs["components"])]
    parts = {
        "as binary data": attrs["family"] == "ising",
        "by partial correlation": attrs["target"] == "partial_correlation",
        f"after {attrs['transform']}": attrs["transform"],
        f"adjusted for {listed(removed)}": removed,
        f"in blocks of {attrs['blocks']}": attrs["blocks"],
    }
    return "".join(f", {text}" for text, applies in parts.items() if applies)


def _edges(findings: Findings) -> Iterator[str]:
    edges = findings.edges
    if len(edges):
        changes = listed(f"{count:,} {kind}" for kind, count in findings.changes.items())
        yield f"{edge_count(len(edges), findings)}: {changes} in {findings.result.attrs['y']}."
        pairs = (f"{edge.node_a} – {edge.node_b}" for edge in edges.head(3).itertuples())
        yield f"Strongest evidence: {listed(pairs)}."
        return
    if not findings.tested_pairs:
        yield "No pair could be estimated, so nothing was tested."
        return
    yield f"No single edge changed detectably at the {percent(findings.alpha)} level."
    if (p_value := findings.p_global) is not None and p_value <= findings.alpha:
        yield f"Yet the networks differ (p = {p_value:.2g}), by changes too small to name one by one."
    elif findings.hubs.empty:
        overall = "" if p_value is None else f" (overall p = {p_value:.2g})"
        yield f"That does not show that the networks are the same{overall}: {_reach(findings)}."


def _reach(findings: Findings) -> str:
    """The change that has an even chance of being found, at the textbook standard error."""
    attrs = attributes(findings.result)
    if attrs["family"] != "gaussian" or attrs["blocks"] is not None:
        return "small changes need more samples"
    level = findings.alpha / (1 if findings.control == "none" else attrs["pairs"])
    change = -ndtri(level / 2) * math.sqrt(1 / attrs["n_x"] + 1 / attrs["n_y"])
    if change > 1:
        return "these samples are too few to show even a large change"
    return f"with these samples, a partial correlation must change by roughly {change:.1g} or more to show"


def _hubs(findings: Findings) -> Iterator[str]:
    if findings.genes is None or findings.hub_test is None:
        yield NO_HUB_TEST
        return
    hubs, test = findings.hubs, findings.hub_test
    meaning = f"more than {counted(test.k, 'changed edge')}"
    sure = f"{confidence(test.alpha)} confidence, p = {test.p_value:.2g}"
    if len(hubs) == 1:
        yield f"{test.hubs[0]} is a hub ({meaning}): it has at least {test.degree_bound} ({sure})."
    elif len(hubs):
        yield f"{len(hubs):,} genes are hubs ({meaning}; {sure}): {named_hubs(hubs)}."
    else:
        nearest = findings.genes.head(3).query("degree_bound > 0")
        closest = f" Closest: {named_hubs(nearest)}." if len(nearest) else ""
        yield f"No hub was found (a gene with {meaning}; p = {test.p_value:.2g}).{closest}"
        hubs = nearest
    yield from _separate_rates(findings, hubs)
    yield from _variances(findings)


def _separate_rates(findings: Findings, named: pd.DataFrame) -> Iterator[str]:
    """For the genes just named, and for any that the edge list alone would make look like a hub."""
    assert findings.genes is not None
    genes = findings.genes.set_index("node")
    in_list = findings.in_list.reindex(genes.index)
    notable = genes.index.isin(named["node"]) | (in_list > findings.k)
    differing = in_list[notable & (in_list != genes["degree_bound"])]
    if len(differing):
        yield (
            f"The list has {counted(differing.iloc[0], 'edge')} of {differing.index[0]}, whose bound is "
            f"{genes['degree_bound'][differing.index[0]]}: the list and the bounds are separate tests, "
            f"each at its own {percent(findings.alpha)}."
        )


def _variances(findings: Findings) -> Iterator[str]:
    attrs, hubs = attributes(findings.result), findings.hubs
    far = hubs[far_from_one(hubs["variance_ratio"])]
    if far.empty or attrs["target"] != "precision":
        return
    ratios = listed((f"{hub.variance_ratio:.3g} for {hub.node}" for hub in far.itertuples()), 3)
    text = f"The variance in {attrs['y']} over that in {attrs['x']} is far from 1: {ratios}."
    if attrs["family"] == "gaussian":
        text += " A change of scale alone can make a hub; --target partial_correlation ignores it."
    yield text


def _sets(findings: Findings) -> Iterator[str]:
    if findings.sets is None:
        return
    changed = findings.sets["gene_set"][findings.sets["p_fwer"] <= findings.alpha]
    tested = counted(int(findings.sets["p_fwer"].notna().sum()), "gene set")
    names = f": {listed(changed)}" if len(changed) else ""
    yield f"Something changed within {len(changed) or 'none'} of {tested}{names}."
