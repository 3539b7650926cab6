"""The samples behind a result, group by group. Descriptive: no test uses what is here."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dask_diffhub.report.findings import Findings

MOST_SAMPLES = 2000


@dataclass(frozen=True, eq=False)
class Group:
    name: str
    # Genes × samples, as they were analysed.
    values: np.ndarray

    @property
    def size(self) -> int:
        return self.values.shape[1]

    @cached_property
    def selection(self) -> np.ndarray:
        """The centred values of up to MOST_SAMPLES samples."""
        values = np.ascontiguousarray(self.values[:, evenly(self.size, MOST_SAMPLES)])
        return values - values.mean(1, keepdims=True)

    @cached_property
    def length(self) -> np.ndarray:
        return np.sqrt(np.einsum("ij,ij->i", self.selection, self.selection, dtype=float))

    @cached_property
    def unit(self) -> np.ndarray:
        """The selection with each gene of length 1, so that products are correlations."""
        return self.selection / np.where(self.length > 0, self.length, 1).astype(np.float32)[:, None]

    def correlations(self, genes: np.ndarray) -> np.ndarray:
        """Over all samples."""
        return np.corrcoef(self.values[genes])


def groups_of(parts: Iterable[Findings]) -> list[Group]:
    """Every group of these analyses of one target, each once."""
    found: dict[str, Group] = {}
    for findings in parts:
        values, in_y = findings.result["expression"].values, findings.result["sample_in_y"].values
        for side, name in enumerate(findings.sides):
            found.setdefault(name, Group(name, values[in_y == side].T))
    return list(found.values())


def evenly(count: int, most: int) -> np.ndarray:
    """Up to `most` positions, spread over all."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
