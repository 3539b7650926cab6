"""The groups' values while they are being prepared, and the genes that drop out on the way."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dask_diffhub.errors import InputError, counted, listed
from dask_diffhub.preprocessing import screening
from dask_diffhub.settings import LEAST_SAMPLES


@dataclass
class PanelGroup:
    level: str
    # The group's rows in the study.
    rows: np.ndarray
    values: np.ndarray
    spent: int = 1
    # What the covariates take beyond that, in samples, by using up whole blocks.
    spent_in_blocks: int = 0
    # How many of its blocks the covariates use up.
    blocks_spent: float = 0


class Panel:
    """All groups' values, of the genes that are still in."""

    def __init__(self, study: xr.Dataset, values: np.ndarray) -> None:
        self.source, self.nodes = study.attrs["source"], pd.Index(study["node"].values)
        rows = {level: np.flatnonzero(study["group"].values == level) for level in study.attrs["levels"]}
        self.groups = [PanelGroup(level, own, values[own]) for level, own in rows.items()]
        self.left_out: list[dict[str, str]] = []
        # The study's row and the gene of each value that was capped.
        self.capped: list[tuple[int, Any]] = []

    @property
    def values(self) -> list[np.ndarray]:
        return [group.values for group in self.groups]

    def leave_out(self, reasons: dict[int, str]) -> None:
        if not reasons:
            return
        self.left_out += [
            {"kind": "gene", "name": str(self.nodes[g]), "reason": r} for g, r in reasons.items()
        ]
        kept = ~np.isin(np.arange(len(self.nodes)), list(reasons))
        self.nodes = self.nodes[kept]
        for group in self.groups:
            group.values = group.values[:, kept]
        if len(self.nodes) < 2:
            gone = listed(f"{entry['name']} ({entry['reason']})" for entry in self.left_out)
            raise InputError(
                f"A network needs 2 genes, but {self.source} has {len(self.nodes)} without {gone}."
            )

    def leave_out_copies(self, *centred: np.ndarray) -> None:
        self.leave_out({gene: f"a copy of {self.nodes[first]}" for gene, first in screening.copies(*centred)})

    def leave_out_copies_in(self, group: PanelGroup) -> None:
        """They differ in the other groups, so the one that varies most there stays, wherever it stands."""
        own = screening.sums_of_squares(group.values)
        order = np.argsort(own / sum(map(screening.sums_of_squares, self.values)), kind="stable")
        found = order[np.array(list(screening.copies(group.values[:, order])), int).reshape(-1, 2)].tolist()
        self.leave_out({gene: f"a copy of {self.nodes[first]} in {group.level}" for gene, first in found})


def require_samples(group: PanelGroup, components: int = 0) -> None:
    spent = group.spent - 1 + components
    if len(group.rows) - spent < LEAST_SAMPLES:
        taken = f", of which covariates, components and blocks' means take {spent}" if spent else ""
        raise InputError(
            f"The group {group.level} has {counted(len(group.rows), 'sample')}{taken}. "
            f"At least {LEAST_SAMPLES} are needed in each group."
        )
