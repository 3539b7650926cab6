"""Rows of V, each group's rough precision matrix, as the tasks of a fit hand them to the tiles."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack

from dask_diffhub.estimators.base import Problem, batch_genes


@dataclass(frozen=True)
class Rows:
    """Some rows of one group's V, in the units of the input, and the residuals: V times the samples.

    The variance needs residuals that the fit has not pulled towards zero. For most genes those are the
    same ones, and every tile reads them, so only the rows that differ are kept.
    """

    v: csr_array
    residuals: np.ndarray
    differs: np.ndarray
    differing_rows: np.ndarray

    @classmethod
    def of(cls, v: csr_array, residuals: np.ndarray, for_variance: np.ndarray) -> "Rows":
        differs = (for_variance != residuals).any(1)
        return cls(v, residuals, differs, for_variance[differs])

    @classmethod
    def joined(cls, parts: list["Rows"]) -> "Rows":
        return cls(
            vstack([part.v for part in parts], "csr"),
            np.concatenate([part.residuals for part in parts]),
            np.concatenate([part.differs for part in parts]),
            np.concatenate([part.differing_rows for part in parts]),
        )

    def residuals_for_variance(self) -> np.ndarray:
        residuals = self.residuals.copy()
        residuals[self.differs] = self.differing_rows
        return residuals


@dataclass(frozen=True)
class FittedBatch:
    """The rows of some genes in each group."""

    genes: np.ndarray
    # Which of the genes are an exact combination of other genes in some group.
    explained: np.ndarray
    groups: list[Rows]

    @staticmethod
    def joined(batches: Iterable["FittedBatch"]) -> "FittedBatch":
        parts = list(batches)
        return FittedBatch(
            np.concatenate([part.genes for part in parts]),
            np.concatenate([part.explained for part in parts]),
            [Rows.joined(list(rows)) for rows in zip(*(part.groups for part in parts), strict=True)],
        )


def gene_batches(problem: Problem) -> list[np.ndarray]:
    """The wanted genes, a batch for each task. No batch crosses the side of a tile."""
    size = batch_genes(problem.d)
    runs = (run.start + np.flatnonzero(problem.wanted[run.start : run.stop]) for run in problem.gene_ranges)
    return [genes[start : start + size] for genes in runs for start in range(0, len(genes), size)]
