"""Samples by genes on the way to a study, with a record of what was done to them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from dask_diffhub.data.cells import labels
from dask_diffhub.data.table import take


@dataclass(frozen=True)
class Matrix:
    source: str
    values: Any  # samples × genes: a NumPy array or a SciPy CSR array
    samples: pd.DataFrame  # annotations, indexed by name
    genes: pd.DataFrame  # other names of the genes, indexed by name
    named_samples: bool = True
    numbered_genes: bool = False
    guessed_names: str | None = None  # the column taken for sample names without being told
    measure: str = ""  # what the headings say was measured, such as LFQ intensity
    coding: tuple[str, ...] = ()  # the two labels that became 0 and 1
    unreadable: dict[tuple[str, str], str] = field(default_factory=dict)  # text by (sample, gene)
    notes: tuple[str, ...] = ()
    left_out: tuple[dict[str, str], ...] = ()

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.values, np.ndarray)

    @property
    def stored(self) -> np.ndarray:
        """All values, or the non-zero ones of a sparse matrix."""
        return self.values.data if self.is_sparse else self.values

    @property
    def dense(self) -> np.ndarray:
        return self.values.toarray() if self.is_sparse else self.values

    @property
    def holds_counts(self) -> bool:
        """Whether the values, gaps apart, are whole and not negative."""
        blocks = np.array_split(self.stored, 16)
        return not any(np.any((block < 0) | (block > np.floor(block))) for block in blocks)

    def noting(self, *notes: str) -> "Matrix":
        return replace(self, notes=(*self.notes, *filter(None, notes)))

    def annotated(self, name: str, values: Any) -> "Matrix":
        samples = self.samples.copy()
        samples[name] = values
        return replace(self, samples=samples)

    def keep_samples(self, keep: np.ndarray) -> "Matrix":
        return replace(self, values=take(self.values, np.flatnonzero(keep), 0), samples=self.samples[keep])

    def keep_genes(self, keep: np.ndarray) -> "Matrix":
        return replace(self, values=take(self.values, np.flatnonzero(keep), 1), genes=self.genes[keep])

    def drop_samples(self, drop: np.ndarray, reason: str) -> "Matrix":
        return self.keep_samples(~drop).listing("sample", self.samples.index[drop], reason)

    def drop_genes(self, drop: np.ndarray, reason: str) -> "Matrix":
        return self.keep_genes(~drop).listing("gene", self.genes.index[drop], reason)

    def listing(self, kind: str, names: Any, reason: str) -> "Matrix":
        """Record names as left out."""
        entries = ({"kind": kind, "name": str(name), "reason": reason} for name in names)
        return replace(self, left_out=(*self.left_out, *entries))


def name_index(names: Any) -> pd.Index:
    return pd.Index(labels(names), dtype=object)


def row_positions(count: int) -> pd.Index:
    """What messages call samples that have no names."""
    return name_index(f"row {row + 1}" for row in range(count))


def plain_annotations(frame: pd.DataFrame) -> pd.DataFrame:
    """Annotations of any dtype as NumPy numbers, or as text with None where it is missing."""
    columns = {}
    for name, column in frame.items():
        if column.dtype.kind in "iuf":
            whole = column.dtype.kind != "f" and not column.hasnans
            columns[str(name)] = (
                column.to_numpy(np.int64) if whole else column.to_numpy(float, na_value=np.nan)
            )
        else:
            columns[str(name)] = np.array([text or None for text in labels(column)], dtype=object)
    return pd.DataFrame(columns, index=name_index(frame.index))
