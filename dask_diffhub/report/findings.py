"""A result's answers to one question. The verdict, the files and the pictures all start from these."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dask_diffhub.errors import InputError
from dask_diffhub.inference.contrasts import contrasts, for_each_contrast
from dask_diffhub.inference.edges import CONTROLS, edge_table
from dask_diffhub.inference.modules import modules
from dask_diffhub.inference.nodes import HubTest, global_test, hub_test, hubs
from dask_diffhub.inference.sets import set_test
from dask_diffhub.plain_attributes import attributes
from dask_diffhub.report.nouns import node_noun, reworded
from dask_diffhub.settings import require_alpha, require_choice, require_count

# The last two are for models that do not describe a pair in each group.
KINDS = ("stronger", "weaker", "gained", "lost", "reversed", "higher", "lower")
# A spreadsheet opens no more rows than this. The stored result has them all.
MOST_TABLE_ROWS = 1_000_000
# A matrix is read in slabs of this many rows, so that memory does not grow with the square of the genes.
_SLAB_ROWS = 512


def kinds(table: pd.DataFrame) -> np.ndarray:
    """Each edge's change in a word."""
    if "change" in table:
        return table["change"].to_numpy(object)
    return np.where(table["delta"] > 0, "higher", "lower").astype(object)


def count_kinds(numbers: np.ndarray) -> dict[str, int]:
    counts = np.bincount(numbers, minlength=len(KINDS)).tolist()
    return {kind: count for kind, count in zip(KINDS, counts, strict=True) if count}


def chosen_control(control: str | None, draws: int) -> str:
    """Family-wise by default, and by the false discovery rate where there is no bootstrap."""
    if control is None:
        return "fwer" if draws else "fdr"
    require_choice("control", control, tuple(CONTROLS))
    if control == "fwer" and not draws:
        raise InputError("--control fwer needs the random draws, which --draws 0 skips. Use --control fdr.")
    return control


def _listed_rows(result: xr.Dataset, alpha: float, control: str) -> np.ndarray:
    return np.flatnonzero(result[CONTROLS[control]].values <= alpha)


@for_each_contrast("p_fwer", "q_value", "p_value")
def _strongest_edges(result: xr.Dataset, alpha: float, control: str) -> pd.DataFrame:
    return edge_table(result, _listed_rows(result, alpha, control)[:MOST_TABLE_ROWS], alpha)


@dataclass(frozen=True, eq=False)
class Findings:
    """One target in one contrast. What needs the draws is None for a result without them."""

    result: xr.Dataset
    # With all contrasts, which is `result` again if there is only one.
    whole: xr.Dataset
    contrast: str
    alpha: float
    k: int
    control: str

    @classmethod
    def each_of(cls, whole: xr.Dataset, alpha: float, k: int, control: str | None) -> list["Findings"]:
        """One for each contrast."""
        results = contrasts(whole)
        require_alpha(alpha)
        require_count("k", k, 0)
        control = chosen_control(control, whole.attrs["draws"])
        return [cls(result, whole, name, alpha, k, control) for name, result in results.items()]

    @cached_property
    def attrs(self) -> dict[str, Any]:
        """The result's, with its notes in the word that suits its variables."""
        attrs = attributes(self.result)
        noun = node_noun(self.result["node"].values, attrs["node_noun"])
        return attrs | {
            "node_noun": noun,
            "notes": [reworded(note, noun) for note in attrs["notes"]],
            "not_estimable": {reworded(why, noun): count for why, count in attrs["not_estimable"].items()},
            "left_out": [own | {"reason": reworded(own["reason"], noun)} for own in attrs["left_out"]],
        }

    def at(self, alpha: float, control: str | None = None) -> "Findings":
        """The same result's answers to another question."""
        other = replace(self, alpha=alpha, control=control or self.control)
        # These do not depend on the question, and are slow to make for a large result.
        vars(other).update(attrs=self.attrs, nodes=self.nodes, ends=self.ends)
        return other

    @property
    def sides(self) -> list[str]:
        """The names of X and Y."""
        return [self.attrs["x"], self.attrs["y"]]

    @property
    def weights(self) -> dict[str, float]:
        """Of the contrast's groups. Earlier results always had two, and recorded no weights."""
        return self.attrs.get("weights") or dict(zip(self.sides, (-1.0, 1.0), strict=True))

    @property
    def is_difference(self) -> bool:
        """Whether X and Y are a group each, and Δ their plain difference."""
        return sorted(self.weights.values()) == [-1, 1] and not self.attrs.get("along")

    @property
    def comparison(self) -> str:
        """The contrast, in words where it is a plain difference."""
        return " against ".join(self.sides[::-1]) if self.is_difference else self.contrast

    @cached_property
    def sample_groups(self) -> np.ndarray:
        """The position of each sample's group in `weights`."""
        return self.result["sample_level" if "sample_level" in self.result else "sample_in_y"].values.astype(
            int
        )

    @property
    def is_coexpression(self) -> bool:
        return self.attrs["target"] == "correlation"

    @property
    def title(self) -> str:
        return "Co-expression" if self.is_coexpression else "Direct edges"

    @property
    def heading(self) -> str:
        meaning = "plain correlations" if self.is_coexpression else f"all other {self.node_noun}s held fixed"
        return f"{self.title} ({meaning})"

    @property
    def node_noun(self) -> str:
        return self.attrs["node_noun"]

    @property
    def edge_noun(self) -> str:
        return "correlation" if self.is_coexpression else "edge"

    @cached_property
    def rows(self) -> np.ndarray:
        """The listed edges, as rows of the result's table of candidates."""
        return _listed_rows(self.result, self.alpha, self.control)

    @property
    def is_cut_short(self) -> bool:
        """Whether the list runs to the end of a large result's candidates, so that more edges may pass."""
        return self.alpha > self.attrs["candidate_level"] and 0 < len(self.rows) == len(self.ends[0])

    @cached_property
    def edges(self) -> pd.DataFrame:
        """The strongest of the listed edges, which are all of them but in the largest results."""
        return _strongest_edges(self.result, self.alpha, self.control).head(MOST_TABLE_ROWS)

    @cached_property
    def genes(self) -> pd.DataFrame | None:
        return hubs(self.result, self.alpha) if self.draws else None

    @cached_property
    def hub_test(self) -> HubTest | None:
        return hub_test(self.result, self.k, self.alpha) if self.draws else None

    @cached_property
    def sets(self) -> pd.DataFrame | None:
        return set_test(self.result) if "gene_set" in self.result.coords else None

    @cached_property
    def modules(self) -> pd.DataFrame | None:
        return modules(self.result) if "node_module" in self.result else None

    @property
    def changed_modules(self) -> pd.DataFrame:
        return self._passing(self.modules, "p_fwer")

    @property
    def changed_sets(self) -> pd.DataFrame:
        return self._passing(self.sets, "p_fwer")

    @property
    def changed_genes(self) -> pd.DataFrame:
        return self._passing(self.genes, "p_node")

    def _passing(self, table: pd.DataFrame | None, p_value: str) -> pd.DataFrame:
        return pd.DataFrame() if table is None else table[table[p_value] <= self.alpha]

    @property
    def names_anything(self) -> bool:
        return any(map(len, (self.rows, self.changed_genes, self.changed_modules, self.changed_sets)))

    @cached_property
    def nodes(self) -> pd.Index:
        return pd.Index(self.result["node"].values)

    @cached_property
    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions of each candidate edge's two genes, strongest edge first."""
        return self.result["edge_a"].values, self.result["edge_b"].values

    @cached_property
    def in_list(self) -> pd.Series:
        """How many of the listed edges each gene has."""
        ends = np.concatenate([end[self.rows] for end in self.ends])
        return pd.Series(np.bincount(ends, minlength=len(self.nodes)), self.nodes)

    @cached_property
    def tested_by_gene(self) -> np.ndarray:
        """How many of each gene's pairs were tested."""
        d = len(self.nodes)
        if self.tested_pairs == math.comb(d, 2):
            return np.full(d, d - 1)
        estimable = self.result["estimable"].variable
        return np.concatenate(
            [estimable[at : at + _SLAB_ROWS].values.sum(1) for at in range(0, d, _SLAB_ROWS)]
        )

    def kind_numbers(self, rows: np.ndarray) -> np.ndarray:
        """The change of each of these candidates, as a position in KINDS."""
        slabs = np.array_split(rows, 1 + len(rows) // MOST_TABLE_ROWS)
        words = (kinds(edge_table(self.result, slab, self.alpha)) for slab in slabs)
        return np.concatenate([pd.Index(KINDS).get_indexer(own) for own in words])

    @cached_property
    def changes(self) -> dict[str, int]:
        """How many of the listed edges are of each kind."""
        return count_kinds(self.kind_numbers(self.rows))

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables of all contrasts together, by the names of their files."""
        if self.whole is not self.result:
            return replace(self, result=self.whole).tables
        tables = {
            "edges.csv": self.edges,
            "hubs.csv": self.genes,
            "sets.csv": self.sets,
            "modules.csv": self.modules,
        }
        return {name: table for name, table in tables.items() if table is not None}

    @property
    def hubs(self) -> pd.DataFrame:
        """The rows of `genes` whose bound exceeds k."""
        if self.genes is None:
            return pd.DataFrame(columns=["node", "degree", "degree_bound", "variance_ratio"])
        return self.genes[self.genes["degree_bound"] > self.k]

    def leading_genes(self, most: int) -> pd.DataFrame:
        """The rows of `genes` with a bound above 0, or the first ten if those are fewer."""
        assert self.genes is not None
        return self.genes.head(min(most, max(10, int((self.genes["degree_bound"] > 0).sum()))))

    @property
    def p_global(self) -> float | None:
        return global_test(self.result).p_value if self.draws else None

    @property
    def draws(self) -> int:
        """Fewer than were asked for, where a design has no more labellings."""
        return self.result.sizes.get("draw", 0)

    @property
    def tested_pairs(self) -> int:
        return self.attrs["pairs"] - sum(self.attrs["not_estimable"].values())

    @property
    def least_p_value(self) -> float:
        """That a family-wise test can give."""
        return self.attrs.get("contrast_count", 1) / (1 + self.draws) if self.draws else 0

    @property
    def too_few_draws(self) -> bool:
        """Whether the bootstrap's least p-value is above alpha, so that it can find nothing."""
        return self.alpha < self.least_p_value
