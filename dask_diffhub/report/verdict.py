"""The verdict: what was found, from the widest question to the narrowest, in a few plain sentences."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from dask_diffhub.errors import counted, listed
from dask_diffhub.report import advice
from dask_diffhub.report.findings import MOST_TABLE_ROWS, Findings
from dask_diffhub.report.story import Story, listed_in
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
    main, several = story.main, len(story.contrasts) > 1
    opening = [*advice.little_tested(main), *_overall(story)]
    closing = list(advice.too_few_draws(main))
    if main.tested_pairs and not story.names_anything:
        closing += advice.next_steps(story)
    if several:
        bodies = [list(_by_contrast(story.like(target))) for target in story.targets]
    else:
        bodies = [_coexpression(part) if part.is_coexpression else _direct(part) for part in story.targets]
    if len(bodies) == 1:
        return [Passage([*opening, *bodies[0], *closing])]
    bodies[-1] += _which_are_direct(story)
    over = ", over all contrasts" if several else ""
    rates = f"Each of these tests has its own {percent(main.alpha)}{over}. No one rate covers them together."
    passages = [
        Passage(opening),
        *(Passage(body, target.heading) for body, target in zip(bodies, story.targets, strict=True)),
        Passage([rates, *closing]),
    ]
    return [passage for passage in passages if passage.lines]


def _overall(story: Story) -> Iterator[str]:
    p_value, each, alpha = story.p_global, story.p_of_targets, story.main.alpha
    if p_value is None or not story.main.tested_pairs:
        return
    evidence = f"p = {p_value:.2g}"
    if len(each) > 1:
        evidence += f", from {' and '.join(f'{own:.2g} for {title.lower()}' for title, own in each.items())}"
    if p_value <= alpha:
        vaguely = "" if story.names_anything else ", by changes too small to name one by one"
        yield f"The networks differ ({evidence}){vaguely}."
    elif min(each.values()) <= alpha:
        is_least = min(each.values()) <= story.main.least_p_value * (1 + 1e-9)
        yield (
            f"The networks differ by one test alone, but not after correcting for two ({evidence})."
            + " No smaller p-value was possible." * is_least
        )
    elif story.names_anything:
        yield (
            f"The test of the whole networks shows no difference ({evidence}), but a narrower test below "
            "does. That is weak evidence, since each test is another chance of a false finding."
        )
    else:
        yield f"No overall difference was found ({evidence})."
        yield "That does not show that the networks are the same."


def _by_contrast(parts: list[Findings]) -> Iterator[str]:
    """One target in several contrasts: a line for each that found something, and then the hubs."""
    first, found = parts[0], [part for part in parts if part.names_anything]
    if not found:
        yield f"Nothing was found in any contrast: {advice.reach(min(parts, key=advice.typical_error))}."
        return
    rates = error_rate("fwer", first.alpha)
    if first.control != "fwer":
        of_edges = f"for {first.edge_noun}s, {error_rate(first.control, first.alpha)}"
        rates = f"{of_edges}; for the rest, {rates}" if first.draws else of_edges
    yield f"Changes were found in {len(found)} of {len(parts)} contrasts ({rates}):"
    yield from (f"- {part.contrast}: {'; '.join(_briefly(part))}." for part in found)
    if not first.draws:
        yield NO_HUB_TEST
        return
    bounds = pd.concat({part.contrast: part.hubs.set_index("node")["degree_bound"] for part in parts})
    hubs = (
        f"{gene} ({', '.join(f'at least {bound:,} in {contrast}' for (contrast, _), bound in own.items())})"
        for gene, own in bounds.sort_values(ascending=False, kind="stable").groupby(level=1, sort=False)
    )
    meaning = f"more than {counted(first.k, f'changed {first.edge_noun}')}"
    yield f"Hubs ({meaning}): {listed(hubs) or 'none was found'}."
    for part in parts:
        yield from _variances(part)


def _briefly(findings: Findings) -> Iterator[str]:
    noun = findings.node_noun
    for table, column, word in (
        (findings.changed_modules, "module", "module"),
        (findings.changed_sets, "gene_set", f"{noun} set"),
        (findings.changed_genes, "node", noun),
    ):
        if len(table):
            yield f"{counted(len(table), word)} ({listed(table[column], 3)})"
    if count := len(findings.rows):
        changes = listed(f"{number:,} {kind}" for kind, number in findings.changes.items())
        edges, top = counted(count, findings.edge_noun), findings.edges.iloc[0]
        yield f"{'at least ' * findings.is_cut_short}{edges} ({changes}), led by {top.node_a} – {top.node_b}"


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


def _which_are_direct(story: Story) -> Iterator[str]:
    both_targets = [own.parts for own in story.contrasts.values()]
    if not (count := sum(len(wide.rows) for wide, _ in both_targets)):
        return
    both = sum(int(listed_in(direct, wide, wide.rows).sum()) for wide, direct in both_targets)
    shown = f"{both:,} of the {counted(count, 'changed correlation')} {'is' if both == 1 else 'are'}"
    line = f"{shown if both else 'No changed correlation is'} shown to be direct."
    if both < count:
        line += " Not shown to be direct does not mean indirect: a direct change takes more samples to show."
    yield line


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
