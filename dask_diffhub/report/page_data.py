"""What the page's scripts are given. There a gene is its position in `names`, which serves all parts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dask_diffhub.inference.edges import CONTROLS, edge_table
from dask_diffhub.inference.nodes import hubs
from dask_diffhub.report import candidates, methods, wording
from dask_diffhub.report.findings import KINDS, Findings, count_kinds, kinds
from dask_diffhub.report.packing import series
from dask_diffhub.report.questions import Questions
from dask_diffhub.report.residuals import partial_residuals
from dask_diffhub.report.samples import Group, evenly, expression, groups_of, in_every_group
from dask_diffhub.report.story import Story, same_pairs
from dask_diffhub.report.verdict import far_from_one

# The page holds this many of the strongest edges of each list, and this many leads of all genes together.
# Several contrasts share these limits, and the next two.
MOST_LISTED, _MOST_LEADS = 5000, 40_000
# The samples' values in all scatter plots of a part, and the samples of one group in one plot.
_MOST_VALUES, _MOST_POINTS = 500_000, 1000
# Each picture of a direct edge takes a regression. The strongest get one even if no list has them.
_MOST_REGRESSIONS, _ALWAYS_PICTURED = 300, 30
_MOST_MODULE_PICTURES = 100


def prefix(story: Story, findings: Findings) -> str:
    """The ids of a part's elements begin with this."""
    number = list(story.contrasts).index(findings.contrast)
    return f"c{number}-" * bool(number) + "co-" * bool(story.direct_beside(findings))


def page_data(story: Story, questions: Questions) -> dict[str, Any]:
    main, paragraphs = story.main, methods.methods(story)
    # The two targets may have left out different genes.
    names = story.parts[0].nodes.union(main.nodes, sort=False)

    def last_of_methods(alpha: float, control: str) -> dict[str, Any]:
        text = methods.decisions(story.at(alpha, control), "{k}")
        return {"decisions": text, "references": methods.references(story, [*paragraphs, text])}

    groups = {target.title: groups_of(story, target) for target in story.targets}
    left_out = (
        entry for part in story.targets for entry in part.attrs["left_out"] if entry["kind"] == "gene"
    )
    return {
        "names": [str(name) for name in names],
        "contrasts": list(story.contrasts),
        "noun": main.node_noun,
        "asked": {"level": questions.alphas.index(main.alpha), "control": main.control, "k": main.k},
        "confidences": [wording.confidence(alpha) for alpha in questions.alphas],
        "errorRates": questions.answers(lambda alpha, control: wording.error_rate(control, alpha)),
        "methods": questions.answers(last_of_methods),
        "overall": story.p_global and {"p": story.p_global, "from": questions.first_level(story.p_global)},
        "leftOut": [[str(entry["name"]), entry["reason"]] for entry in left_out],
        "expression": _expression(story, names),
        "style": {
            "kinds": candidates.COLOURS,
            "unlisted": candidates.UNLISTED,
            "hub": candidates.HUB_COLOUR,
            "signs": candidates.SIGN_COLOURS,
            "heat": candidates.HEAT_SCALE,
            "correlation": candidates.CORRELATION_SCALE,
            "leastDrawn": candidates.LEAST_DRAWN,
            "mostPartners": candidates.MOST_PARTNERS,
            "leadsOfGene": candidates.LEADS_OF_A_GENE,
        },
        "parts": [
            _Part(story, findings, questions, names, groups[findings.title]).data()
            for findings in story.parts
        ],
    }


def _expression(story: Story, names: pd.Index) -> dict[str, Any]:
    """Each gene's level in each group."""
    (levels, meaning), position = expression(story), story.main.nodes.get_indexer(names)
    return {
        "meaning": meaning,
        "groups": list(levels),
        "values": [np.where(position >= 0, own[:, position], np.nan) for own in levels.values()],
    }


@dataclass(frozen=True, eq=False)
class _Part:
    """One analysis, with its answers to all the questions."""

    story: Story
    findings: Findings
    questions: Questions
    names: pd.Index
    groups: list[Group]

    def data(self) -> dict[str, Any]:
        findings, attrs = self.findings, self.findings.attrs
        heat, points = candidates.heat_map(findings), candidates.quantiles(findings)
        return {
            "prefix": prefix(self.story, findings),
            "contrast": findings.contrast,
            "comparison": findings.comparison,
            "plain": findings.is_coexpression,
            "edgeNoun": findings.edge_noun,
            "sides": findings.sides,
            "groups": [{"name": group.name, "size": group.size} for group in self.groups],
            "pairs": attrs["pairs"],
            "tested": findings.tested_pairs,
            "lists": self._lists(),
            "edges": self._edges(),
            "genes": self._genes(),
            "modules": self._modules(),
            "sets": self._tests(findings.sets),
            "samples": self._samples(),
            "heat": {"genes": self.position[heat.genes], "z": heat.z, "limit": heat.limit},
            "quantiles": {
                **{name: points[name].to_numpy() for name in ("expected", "observed")},
                **{end: self.position[points[end]] for end in "ab"},
                "from": self._first_levels(findings, points["row"].to_numpy()),
            },
        }

    @cached_property
    def position(self) -> np.ndarray:
        """Of each of the result's genes among the page's."""
        return self.names.get_indexer(self.findings.nodes)

    def share_of(self, limit: int) -> int:
        return max(1, limit // len(self.story.contrasts))

    @cached_property
    def asked(self) -> dict[str, list[Findings]]:
        return self.questions.answers(self.findings.at)

    @cached_property
    def held(self) -> np.ndarray:
        """The rows of the candidates that go into the page."""
        each = min(candidates.LEADS_OF_A_GENE, max(1, self.share_of(_MOST_LEADS) // len(self.findings.nodes)))
        most = self.share_of(MOST_LISTED)
        lists = [own.rows[:most] for by_level in self.asked.values() for own in by_level]
        strongest = np.arange(min(most, len(self.findings.ends[0])))
        return np.unique(np.concatenate([strongest, *lists, candidates.nearest_leads(self.findings, each)]))

    def _first_levels(self, findings: Findings, rows: np.ndarray) -> dict[str, list[int]]:
        """For each control, the level from which each of these candidates is listed. −1 is never listed."""
        return {
            control: self.questions.first_level(
                np.append(findings.result[CONTROLS[control]].values, np.nan)[rows]
            )
            for control in self.questions.controls
        }

    def _lists(self) -> dict[str, list[dict[str, Any]]]:
        """The size of each whole list, of which the page may hold only the top."""
        ever = np.zeros(len(self.findings.ends[0]), bool)
        for by_level in self.asked.values():
            ever[by_level[-1].rows] = True
        numbers = np.zeros(len(ever), int)
        numbers[ever] = self.findings.kind_numbers(np.flatnonzero(ever))
        return {
            control: [
                {
                    "count": len(own.rows),
                    "kinds": count_kinds(numbers[own.rows]),
                    "cutShort": bool(own.is_cut_short),
                    "ofGene": self._by_gene(own.in_list.to_numpy(), 0),
                }
                for own in by_level
            ]
            for control, by_level in self.asked.items()
        }

    def _edges(self) -> dict[str, Any]:
        findings, rows, direct = self.findings, self.held, self.story.direct_beside(self.findings)
        table = edge_table(findings.result, rows, findings.alpha)
        numbers = ["delta", "se", "p_value", "p_fwer", "q_value"]
        # The columns have the names that edges.csv gives them, where it has them.
        stem, in_groups = (
            findings.attrs["group_column"],
            in_every_group(self.story, findings, rows, self.groups),
        )
        sides = dict(zip(findings.sides, "xy", strict=True)) if findings.is_difference else {}
        columns = {name: f"{stem}_{sides.get(name, f'in_{name}')}" for name in in_groups}
        # An interval reaches equally many standard errors for every pair.
        firsts = (edge_table(findings.result, rows[:1], alpha) for alpha in self.questions.alphas)
        edges = {
            "columns": {name: table[name].to_numpy(float) for name in numbers}
            | {end: self.position[own[rows]] for end, own in zip("ab", findings.ends, strict=True)}
            | {columns[name]: values for name, values in in_groups.items()}
            | {"change": kinds(table)},
            "kinds": [kind for kind in KINDS if kind in set(kinds(table))],
            "inGroups": list(columns.items()),
            "reaches": [float(((own["upper"] - own["delta"]) / own["se"]).sum()) for own in firsts],
            "from": self._first_levels(findings, rows),
        }
        if direct is not None:
            edges["directFrom"] = self._first_levels(direct, same_pairs(direct, findings, rows))
        return edges

    def _by_gene(self, values: np.ndarray, absent: Any = np.nan) -> np.ndarray:
        """From the result's order of genes to the page's."""
        spread = np.full(len(self.names), absent)
        spread[self.position] = values
        return spread

    def _genes(self) -> dict[str, Any]:
        findings = self.findings
        genes: dict[str, Any] = {"tested": self._by_gene(findings.tested_by_gene, 0)}
        if findings.genes is None:
            return genes
        tables = [
            hubs(findings.result, alpha).set_index("node").loc[findings.nodes]
            for alpha in self.questions.alphas
        ]
        fixed = tables[0]
        scaled = far_from_one(fixed["variance_ratio"]) & findings.attrs["depends_on_scale"]
        return genes | {
            "bounds": [self._by_gene(own["degree_bound"].to_numpy(), 0) for own in tables],
            "from": self.questions.first_level(self._by_gene(fixed["p_node"].to_numpy())),
            "rescaled": self._by_gene(scaled.to_numpy(), False),
            **{
                name: self._by_gene(fixed[name].to_numpy())
                for name in ("p_node", "score", "variance_ratio", "mean_x", "mean_y")
            },
        }

    def _tests(self, table: pd.DataFrame | None) -> dict[str, Any] | None:
        """The columns of the table of sets or of modules."""
        if table is None:
            return None
        columns = {
            str(name): own.to_numpy()
            if own.dtype.kind in "fiu"
            else own.astype(object).where(own.notna(), None).tolist()
            for name, own in table.items()
        }
        return columns | {"from": self.questions.first_level(table["p_fwer"].to_numpy(float))}

    def _modules(self) -> dict[str, Any] | None:
        if (table := self.findings.modules) is None:
            return None
        members = [self.findings.nodes.get_indexer(names) for names in table["genes"]]
        leading = [
            genes[: candidates.MOST_MODULE_GENES] for genes in members[: self.share_of(_MOST_MODULE_PICTURES)]
        ]
        # Each group's correlations below the diagonal, in hundredths.
        matrices = [
            [np.rint(100 * own.correlations(genes)[np.tril_indices(len(genes), -1)]) for own in self.groups]
            for genes in leading
        ]
        return {
            "columns": self._tests(
                table.assign(genes=[self.position[genes] for genes in members]).drop(columns="leading_genes")
            ),
            "pictures": [
                {
                    "genes": self.position[genes],
                    "r": np.nan_to_num(own).astype(int),
                    "means": [group.mean_correlation(everyone) for group in self.groups],
                }
                for genes, own, everyone in zip(leading, matrices, members, strict=False)
            ],
        }

    def _samples(self) -> dict[str, Any]:
        """For plain correlations the values of each gene, and otherwise the residuals of each edge."""
        kept = [evenly(own.selection.shape[1], _MOST_POINTS) for own in self.groups]
        most = self.share_of(_MOST_VALUES) // sum(map(len, kept))

        def joined(groups: list[np.ndarray]) -> dict[str, Any]:
            return series(np.concatenate([own[some] for own, some in zip(groups, kept, strict=True)]))

        pairs, samples = np.column_stack(self.findings.ends)[self.held], {"sizes": list(map(len, kept))}
        if self.findings.is_coexpression:
            genes = pd.unique(pairs.ravel())[:most]
            values = {int(self.position[g]): joined([own.selection[g] for own in self.groups]) for g in genes}
            return samples | {"genes": values}
        wanted = np.isin(self.held, np.union1d(self.findings.rows, self.asked["fdr"][-1].rows))
        wanted[:_ALWAYS_PICTURED] = True
        pictured = np.flatnonzero(wanted)[: min(self.share_of(_MOST_REGRESSIONS), most // 2)]
        found = partial_residuals(self.groups, pairs[pictured])
        residuals = {
            index: {
                "ends": [joined([group[end] for group in own.groups]) for end in (0, 1)],
                "controls": self.position[own.controls],
            }
            for index, own in zip(pictured.tolist(), found, strict=True)
        }
        return samples | {"edges": residuals}
