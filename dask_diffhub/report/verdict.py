"""The verdict: what was found, from the widest question to the narrowest, in a few plain sentences."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from dask_diffhub.errors import counted, listed
from dask_diffhub.report import advice
from dask_diffhub.report.findings import MOST_TABLE_ROWS, Findings, Story
from dask_diffhub.report.wording import (
    confidence,
    edge_count,
    error_rate,
    named_hubs,
    percent,
    printable,
    setting,
)

NO_HUB_TEST = "Hubs were not tested: they need the random draws, which --draws 0 skips."
_NAMED_MODULES = 3


class Passage(NamedTuple):
    lines: list[str]
    heading: str = ""


def story_verdict(story: Story) -> str:
    return as_text([Passage(setting(story)), *conclusions(story)])


def as_text(passages: list[Passage]) -> str:
    texts = (
        "\n".join([f"{heading}:", *(f"  {line}" for line in lines)] if heading else lines)
        for lines, heading in passages
    )
    return printable("\n\n".join(texts))


def conclusions(story: Story) -> list[Passage]:
    """Whether anything changed, then which modules, genes and pairs, then which changes are direct."""
    opening = [*advice.little_tested(story.main), *_overall(story)]
    closing = list(advice.too_few_draws(story.main))
    if story.main.tested_pairs and not any(part.names_anything for part in story.parts):
        closing += advice.next_steps(story)
    if story.coexpression is None or story.direct is None:
        lines = _coexpression(story.main) if story.main.is_coexpression else _direct(story.main)
        return [Passage([*opening, *lines, *closing])]
    direct = [*_direct(story.direct), *_which_are_direct(story.coexpression, story.direct)]
    rates = f"Each of these tests has its own {percent(story.main.alpha)}. No one rate covers them together."
    passages = [
        Passage(opening),
        Passage(_coexpression(story.coexpression), story.coexpression.heading),
        Passage(direct, story.direct.heading),
        Passage([rates, *closing]),
    ]
    return [passage for passage in passages if passage.lines]


def _overall(story: Story) -> Iterator[str]:
    if story.p_global is None or not story.main.tested_pairs:
        return
    evidence = f"p = {story.p_global:.2g}"
    if len(story.parts) > 1:
        each = (f"{part.p_global:.2g} for {part.title.lower()}" for part in story.parts)
        evidence += f", from {' and '.join(each)}"
    names_anything = any(part.names_anything for part in story.parts)
    if story.p_global > story.main.alpha and names_anything:
        yield (
            f"The test of the whole networks shows no difference ({evidence}), but a narrower test below "
            "does. That is weak evidence, since each test is another chance of a false finding."
        )
    elif story.p_global > story.main.alpha:
        yield f"No overall difference was found ({evidence})."
        yield "That does not show that the networks are the same."
    elif names_anything:
        yield f"The networks differ ({evidence})."
    else:
        yield f"The networks differ ({evidence}), by changes too small to name one by one."


def _coexpression(findings: Findings) -> list[str]:
    return [*_modules(findings), *_sets(findings), *_genes(findings), *_hubs(findings), *_edges(findings)]


def _direct(findings: Findings) -> list[str]:
    return [*_edges(findings), *_hubs(findings), *_sets(findings)]


def _modules(findings: Findings) -> Iterator[str]:
    if findings.modules is None:
        return
    attrs, changed = findings.attrs, findings.changed_modules
    if not (tested := int(findings.modules["p_fwer"].notna().sum())):
        yield f"The {findings.node_noun}s form no module that could be tested."
        return
    members = "co-expressed genes" if findings.node_noun == "gene" else f"correlated {findings.node_noun}s"
    modules = f"{counted(tested, 'module')} of {members}"
    if changed.empty:
        yield f"No change was found in the {modules}."
        return
    which = f"The {modules}" if tested == 1 else f"{len(changed):,} of {modules}"
    yield f"{which} changed ({error_rate('fwer', findings.alpha)}):"
    for module in changed.head(_NAMED_MODULES).to_dict("records"):
        like = f", most like {module['best_set']}" if module["shared_genes"] else ""
        yield (
            f"- {module['module']} ({listed(module['genes'], 3)}{like}): mean correlation "
            f"{module['r_x']:.2f} in {attrs['x']}, {module['r_y']:.2f} in {attrs['y']}."
        )


def _genes(findings: Findings) -> Iterator[str]:
    if len(changed := findings.changed_genes):
        genes, rate = counted(len(changed), findings.node_noun), error_rate("fwer", findings.alpha)
        yield f"The correlations of {genes} changed ({rate}): {listed(changed['node'])}."


def _edges(findings: Findings) -> Iterator[str]:
    if count := len(findings.rows):
        changes = listed(f"{number:,} {kind}" for kind, number in findings.changes.items())
        counts = edge_count(count, findings, findings.is_cut_short)
        yield f"{counts[0].upper()}{counts[1:]}: {changes} in {findings.attrs['y']}."
        pairs = (f"{edge.node_a} – {edge.node_b}" for edge in findings.edges.head(3).itertuples())
        rest = f" The table has the strongest {MOST_TABLE_ROWS:,}." if count > MOST_TABLE_ROWS else ""
        yield f"Strongest evidence: {listed(pairs)}.{rest}"
    elif findings.tested_pairs:
        level = f"at the {percent(findings.alpha)} level"
        yield f"No single {findings.edge_noun} changed detectably {level}: {advice.reach(findings)}."
    else:
        yield "No pair could be estimated, so nothing was tested."


def _which_are_direct(coexpression: Findings, direct: Findings) -> Iterator[str]:
    if not (count := len(coexpression.rows)):
        return
    both = int(listed_in(direct, coexpression, coexpression.rows).sum())
    shown = f"{both:,} of the {counted(count, 'changed correlation')} {'is' if both == 1 else 'are'}"
    line = f"{shown if both else 'No changed correlation is'} shown to be direct."
    if both < count:
        line += " Not shown to be direct does not mean indirect: a direct change takes more samples to show."
    yield line


def same_pairs(other: Findings, findings: Findings, rows: np.ndarray) -> np.ndarray:
    """For these of the candidates of `findings`, the same pairs' rows among those of `other`, or −1."""
    # The two analyses may have left out different genes.
    position, size = findings.nodes.get_indexer(other.nodes), len(findings.nodes)
    a, b = (position[end] for end in other.ends)
    shared = np.flatnonzero((a >= 0) & (b >= 0))
    own_a, own_b = (end[rows].astype(np.int64) for end in findings.ends)
    return np.append(shared, -1)[pd.Index((a * size + b)[shared]).get_indexer(own_a * size + own_b)]


def listed_in(other: Findings, findings: Findings, rows: np.ndarray) -> np.ndarray:
    """For these of the candidates of `findings`, whether `other` lists the same pair."""
    return np.isin(same_pairs(other, findings, rows), other.rows)


def _hubs(findings: Findings) -> Iterator[str]:
    if findings.genes is None or findings.hub_test is None:
        yield NO_HUB_TEST
        return
    hubs, test, noun = findings.hubs, findings.hub_test, findings.node_noun
    meaning = f"more than {counted(test.k, f'changed {findings.edge_noun}')}"
    sure = f"{confidence(test.alpha)} confidence, p = {test.p_value:.2g}"
    if len(hubs) == 1:
        yield f"{test.hubs[0]} is a hub ({meaning}): it has at least {test.degree_bound:,} ({sure})."
    elif len(hubs):
        yield f"{len(hubs):,} {noun}s are hubs ({meaning}; {sure}): {named_hubs(hubs)}."
    else:
        hubs = findings.genes.head(3).query("degree_bound > 0")
        closest = f" Closest: {named_hubs(hubs)}." if len(hubs) else ""
        yield f"No hub was found (a {noun} with {meaning}; p = {test.p_value:.2g}).{closest}"
    # Among correlations the bounds nearly always exceed the list, and the genes are named before it.
    if not findings.is_coexpression:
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


def far_from_one(variance_ratio: pd.Series) -> pd.Series:
    """A gene whose variance differs this much can become a hub through its scale alone."""
    return ~variance_ratio.between(0.5, 2)


def _variances(findings: Findings) -> Iterator[str]:
    attrs, hubs = findings.attrs, findings.hubs
    far = hubs[far_from_one(hubs["variance_ratio"])]
    if far.empty or not attrs["depends_on_scale"]:
        return
    ratios = listed((f"{hub.variance_ratio:.3g} for {hub.node}" for hub in far.itertuples()), 3)
    text = f"The variance in {attrs['y']} over that in {attrs['x']} is far from 1: {ratios}."
    if attrs["family"] == "gaussian":
        text += " A change of scale alone can make a hub; --target partial_correlation ignores it."
    yield text


def _sets(findings: Findings) -> Iterator[str]:
    if findings.sets is None:
        return
    tested = counted(int(findings.sets["p_fwer"].notna().sum()), f"{findings.node_noun} set")
    if len(changed := findings.changed_sets["gene_set"]):
        rate = error_rate("fwer", findings.alpha)
        yield f"Something changed within {len(changed):,} of {tested}: {listed(changed)} ({rate})."
    else:
        yield f"No change was found within the {tested}."
