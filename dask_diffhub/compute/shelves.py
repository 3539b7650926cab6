"""Where a run keeps its records and its symmetric matrices: in memory or in a store."""

from collections.abc import Iterator, Mapping
from typing import Protocol

import numpy as np

from dask_diffhub.compute.tasks import Record

# A record's entries with this prefix are a block of the symmetric matrix of that name, starting at
# the row and column in the entry ORIGIN. The block goes into the matrix instead of the record.
MATRIX = "matrix/"
ORIGIN = "origin"
# Entries with this prefix make a record of their own, named by `annex_of`, for a reader who needs no more.
ANNEX = "annex/"

# What saving a record wrote besides the record: each chunk's key, with its size and checksum.
Receipt = dict[str, list[int]]


class Shelf(Protocol):
    def names(self) -> set[str]:
        """The records that an earlier run left, whole or not."""

    def check(self, name: str) -> Receipt | None:
        """None unless the record, its annex and its blocks are whole."""

    def save(self, name: str, record: Mapping[str, np.ndarray]) -> Receipt: ...

    def load(self, name: str) -> Record: ...


def blocks(record: Mapping[str, np.ndarray]) -> Iterator[tuple[str, tuple[slice, slice], np.ndarray]]:
    """Each block and its mirror image, with the name of its matrix and its place there."""
    for key, block in record.items():
        if key.startswith(MATRIX):
            rows, columns = (slice(s, s + size) for s, size in zip(record[ORIGIN], block.shape, strict=True))
            yield key.removeprefix(MATRIX), (rows, columns), block
            if rows != columns:
                yield key.removeprefix(MATRIX), (columns, rows), block.T


def annex_of(name: str) -> str:
    return f"annex-{name}"


def body_and_annex(record: Mapping[str, np.ndarray]) -> tuple[Record, Record]:
    """Both without the blocks."""
    body = {key: values for key, values in record.items() if not key.startswith((MATRIX, ANNEX))}
    return body, {key.removeprefix(ANNEX): record[key] for key in record if key.startswith(ANNEX)}


class MemoryShelf:
    """Keeps the blocks of the matrices that it is given, and drops the others."""

    def __init__(self, matrices: Mapping[str, np.ndarray]) -> None:
        self.matrices = matrices
        self._records: dict[str, Record] = {}

    def names(self) -> set[str]:
        return set(self._records)

    def check(self, name: str) -> Receipt | None:
        return {} if name in self._records else None

    def save(self, name: str, record: Mapping[str, np.ndarray]) -> Receipt:
        for matrix, region, block in blocks(record):
            if matrix in self.matrices:
                self.matrices[matrix][region] = block
        self._records[name], self._records[annex_of(name)] = body_and_annex(record)
        return {}

    def load(self, name: str) -> Record:
        return self._records[name]
