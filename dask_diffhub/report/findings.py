"""A result's answers to one question. The verdict, the files and the pictures all start from these."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr

from dask_diffhub.errors import InputError
from dask_diffhub.inference.edges import CONTROLS, edges
from dask_diffhub.inference.nodes import HubTest, global_test, hub_test, hubs
from dask_diffhub.inference.results import require_result
from dask_diffhub.inference.sets import set_test
from dask_diffhub.plain_attributes import attributes
from dask_diffhub.settings import require_alpha, require_choice, require_count

# The last two are for models without partial correlations.
KINDS = ("stronger", "weaker", "reversed", "higher", "lower")


def kinds(table: pd.DataFrame) -> np.ndarray:
    """Each edge's change in a word."""
    if "change" in table:
        return table["change"].to_numpy(object)
    return np.where(table["delta"] > 0, "higher", "lower").astype(object)


def chosen_control(control: str | None, draws: int) -> str:
    """Family-wise by default, and by the false discovery rate where there is no bootstrap."""
    if control is None:
        return "fwer" if draws else "fdr"
    require_choice("control", control, tuple(CONTROLS))
    if control == "fwer" and not draws:
        raise InputError("--control fwer needs the bootstrap, which --draws 0 skips. Use --control fdr.")
    return control


@dataclass(frozen=True, eq=False)
class Findings:
    """What needs the bootstrap is None for a result without draws."""

    result: xr.Dataset
    alpha: float
    k: int
    control: str

    @classmethod
    def of(cls, result: xr.Dataset, alpha: float, k: int, control: str | None) -> "Findings":
        require_result(result)
        require_alpha(alpha)
        require_count("k", k, 0)
        return cls(result, alpha, k, chosen_control(control, result.attrs["draws"]))

    @cached_property
    def edges(self) -> pd.DataFrame:
        return edges(self.result, self.alpha, self.control)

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
    def nodes(self) -> pd.Index:
        return pd.Index(self.result["node"].values)

    @cached_property
    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions of each candidate edge's two genes, strongest edge first."""
        return self.result["edge_a"].values, self.result["edge_b"].values

    @cached_property
    def in_list(self) -> pd.Series:
        """How many of `edges` each gene has."""
        ends = pd.concat([self.edges["node_a"], self.edges["node_b"]])
        return ends.value_counts().reindex(self.nodes, fill_value=0)

    @cached_property
    def changes(self) -> dict[str, int]:
        """How many of `edges` are of each kind."""
        counts = Counter(kinds(self.edges))
        return {kind: counts[kind] for kind in KINDS if kind in counts}

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that this result has, by the names of their files."""
        tables = {"edges.csv": self.edges, "hubs.csv": self.genes, "sets.csv": self.sets}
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
        return self.result.attrs["draws"]

    @property
    def tested_pairs(self) -> int:
        return self.result.attrs["pairs"] - sum(attributes(self.result)["not_estimable"].values())

    @property
    def too_few_draws(self) -> bool:
        """Whether the bootstrap's least p-value is above alpha, so that it can find nothing."""
        return bool(self.draws) and self.alpha < 1 / (1 + self.draws)


@dataclass(frozen=True)
class Story:
    """The findings of one comparison of two groups: on direct edges, on plain correlations, or on both."""

    direct: Findings | None
    coexpression: Findings | None

    @property
    def parts(self) -> list[Findings]:
        """From the wide question to the narrow one."""
        return [part for part in (self.coexpression, self.direct) if part is not None]

    @property
    def first(self) -> Findings:
        return self.parts[0]

    def at(self, alpha: float) -> "Story":
        return Story(*(part and replace(part, alpha=alpha) for part in (self.direct, self.coexpression)))
