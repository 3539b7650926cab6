"""What a figure is of, and the lettering that all figures share."""

import difflib
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dask_diffhub.errors import InputError, listed
from dask_diffhub.inference.modules import modules
from dask_diffhub.report.candidates import MOST_MODULE_GENES, UNLISTED
from dask_diffhub.report.findings import Findings
from dask_diffhub.report.samples import Group, groups_of, in_every_group
from dask_diffhub.report.story import Story
from dask_diffhub.report.wording import printable


@dataclass(frozen=True, eq=False)
class Subject:
    story: Story
    findings: Findings
    # As the user named them.
    pair: Sequence[Any] | None
    gene: Any
    module: str | None

    @cached_property
    def groups(self) -> list[Group]:
        return groups_of(self.story, self.findings)

    def in_groups(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        return in_every_group(self.story, self.findings, rows, self.groups)

    def pair_positions(self) -> np.ndarray:
        """By default those of the strongest edge."""
        if self.pair is None:
            if not len(self.findings.ends[0]):
                raise InputError("No pair could be estimated, so name one: pair=(gene, gene).")
            return np.array([end[0] for end in self.findings.ends])
        if isinstance(self.pair, str) or len(self.pair) != 2 or self.pair[0] == self.pair[1]:
            raise InputError(f"pair must be two different genes; got {self.pair!r}.")
        return np.array([self._position("pair", gene) for gene in self.pair])

    def gene_position(self) -> int:
        """By default that of the first gene of `hubs`, or of the strongest edge."""
        if self.gene is None and self.findings.genes is None:
            return self.pair_positions()[0]
        ranking: Any = self.findings.genes
        return self._position("gene", ranking["node"].iloc[0] if self.gene is None else self.gene)

    def module_row(self) -> tuple[pd.Series, np.ndarray]:
        """The module's row in `modules`, by default the first, and the positions of its leading genes."""
        table = modules(self.findings.result)
        if table.empty:
            raise InputError("The genes of this result form no module.")
        if self.module is not None and self.module not in set(table["module"]):
            raise InputError(f"module must be one of {listed(table['module'])}; got {self.module!r}.")
        row = (table if self.module is None else table[table["module"] == self.module]).iloc[0]
        return row, self.findings.nodes.get_indexer(row["genes"][:MOST_MODULE_GENES])

    def _position(self, option: str, gene: Any) -> int:
        names = self.findings.nodes.astype(str).tolist()
        if str(gene) not in names:
            near = difflib.get_close_matches(str(gene), names)
            raise InputError(
                f"{option}: the result has no gene {gene}.{f' Close: {listed(near)}.' if near else ''}"
            )
        return names.index(str(gene))


def plain(name: Any) -> str:
    """A $ in a name starts no formula."""
    return printable(str(name)).replace("$", r"\$")


def folded(text: str, width: int = 36) -> str:
    """A long name takes more lines, since the part that would be cut may be all that differs."""
    return plain(textwrap.fill(text, width))


def kind_label(findings: Findings, kind: str) -> str:
    return kind if kind == UNLISTED else folded(f"{kind} in {findings.attrs['y']}")


def legend_below(ax: Any, gap: float, columns: int = 2) -> None:
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=gap, ncols=columns)
