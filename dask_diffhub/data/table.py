"""A header and its cells, before anyone has decided which are samples, genes or annotations."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from dask_diffhub.data.cells import (
    MISSING,
    PADDED_CODE,
    PLAIN_NUMBER,
    decimal_mark,
    label,
    labels,
    missing_as_none,
    to_numbers,
)
from dask_diffhub.data.names import require_column
from dask_diffhub.data.vocabulary import says
from dask_diffhub.errors import InputError


@dataclass(frozen=True)
class Table:
    source: str
    header: list[str]
    numbers: np.ndarray  # rows × columns; NaN where a cell is empty or is text
    words: dict[int, np.ndarray]  # the columns that are not plain numbers, as they were written
    notes: tuple[str, ...] = ()
    indexed: bool = False  # the first column was a DataFrame's index, so it is meant as names
    numbered: bool = False  # the integers in the header were integers, not text
    # What some formats say themselves.
    samples_in: str | None = None
    by_position: bool = False  # the rows have no names, and are those of the samples in turn
    gene_columns: int = 0  # this many leading columns describe the genes
    sample_facts: pd.DataFrame = field(default_factory=pd.DataFrame)  # a row for each column of samples

    def labels(self, column: int) -> np.ndarray:
        return self.words[column] if column in self.words else labels(self.numbers[:, column])

    def column(self, name: str, option: str) -> int:
        return self.header.index(require_column(name, self.header, option, self.source))

    def headed(self, pattern: re.Pattern[str]) -> list[int]:
        return [column for column, name in enumerate(self.header) if says(pattern, name)]

    def used_columns(self) -> list[int]:
        """All columns but those with neither a heading nor values."""
        return [column for column, name in enumerate(self.header) if name or any(self.labels(column))]

    def text_rows(self, column: int) -> list[int]:
        """The rows in which a column has neither a number nor a missing value."""
        rows = np.flatnonzero(np.isnan(self.numbers[:, column])).tolist() if column in self.words else ()
        return [row for row in rows if self.words[column][row] not in MISSING]

    def holds_labels(self, column: int) -> bool:
        """Whether a column is text, as opposed to numbers with some unreadable cells."""
        if column not in self.words:
            return False
        text = [self.words[column][row] for row in self.text_rows(column)]
        if all(map(PLAIN_NUMBER.fullmatch, text)):
            return False
        numbers = self.numbers[~np.isnan(self.numbers[:, column]), column]
        return len(numbers) < len(text) and len(set(numbers)) <= len(set(text))

    def counts_rows(self, column: int) -> bool:
        """Whether a column is a run of consecutive whole numbers, in any order."""
        values = np.sort(self.numbers[:, column])
        return len(values) > 4 and bool(np.all(values == np.round(values[0]) + np.arange(len(values))))

    def annotation(self, column: int) -> np.ndarray:
        """A column as numbers if it is all numbers (codes such as 007 are not), else as text or None."""
        words = self.words.get(column)
        if words is not None and (self.text_rows(column) or any(map(PADDED_CODE.fullmatch, words))):
            return missing_as_none(words)
        values = self.numbers[:, column]
        whole = np.all(np.abs(values) < 2**53) and np.all(values == np.round(values))
        return values.astype(np.int64) if whole else values.copy()

    def rows(self, keep: np.ndarray) -> "Table":
        if keep.all():
            return self
        words = {column: cells[keep] for column, cells in self.words.items()}
        return replace(self, numbers=self.numbers[keep], words=words)

    def noting(self, *notes: str) -> "Table":
        return replace(self, notes=(*self.notes, *notes))


def take(values: Any, positions: Sequence[int] | np.ndarray, axis: int) -> Any:
    """Rows or columns of a dense or sparse matrix, without a copy where they are consecutive."""
    index: Any = np.asarray(positions, dtype=np.intp)
    if len(index) and np.all(np.diff(index) == 1):
        if len(index) == values.shape[axis]:
            return values
        index = slice(index[0], index[-1] + 1)
    return values[:, index] if axis else values[index]


def counts_from_zero(values: np.ndarray) -> bool:
    """Whether these are pandas' row numbers, which start again with each frame that was concatenated."""
    return bool(np.all((values == 0) | (np.diff(values, prepend=-1) == 1)))


def from_cells(cells: pd.DataFrame, header: list[str], source: str, decimal: str | None) -> Table:
    """A table from parsed columns, of which those that are not numeric yet are read as text.

    Columns beyond the header are ignored.
    """
    numbers = np.empty((len(cells), len(header)), order="F")
    mixed = {}
    # A column at a time, which saves a copy of the whole table.
    for column, (_, series) in zip(range(len(header)), cells.items(), strict=False):
        if series.dtype.kind not in "iuf":
            mixed[column] = series.to_numpy(object)
        elif isinstance(series.dtype, np.dtype):
            numbers[:, column] = series.to_numpy()
        else:
            numbers[:, column] = series.to_numpy(float, na_value=np.nan)
    text = [[cell.strip() for cell in cells if isinstance(cell, str)] for cells in mixed.values()]
    decimal = decimal or decimal_mark(text, source) or "."
    words = {column: labels(values) for column, values in mixed.items()}
    for column, values in mixed.items():
        # Cells that are numbers already have no decimal mark to interpret.
        parsed = np.array([isinstance(cell, float | np.floating | Decimal) for cell in values], bool)
        numbers[parsed, column] = values[parsed]
        numbers[~parsed, column] = to_numbers(words[column][~parsed], decimal)
    return Table(source, header, numbers, words)


def from_frame(frame: pd.DataFrame, source: str, decimal: str | None = None) -> Table:
    """A DataFrame as a table, with its index in front unless that only numbers the rows."""
    if frame.columns.nlevels > 1:
        raise InputError(f"{source} has {frame.columns.nlevels} levels of column names; keep one.")
    if frame.empty:
        raise InputError(f"{source} is empty.")
    index = frame.index
    unnamed_integers = index.nlevels == 1 and index.name is None and index.dtype.kind in "iu"
    header = [label(name) for name in frame.columns]
    cells = frame.reset_index(drop=True)
    if not (unnamed_integers and (isinstance(index, pd.RangeIndex) or counts_from_zero(index.to_numpy()))):
        # An index that was set with drop=False is a column already.
        names = ["" if label(name) in header else label(name) for name in index.names]
        header = names + header
        cells = pd.concat([index.to_frame(index=False), cells], axis=1, ignore_index=True)
    return replace(
        from_cells(cells, header, source, decimal),
        indexed=index.nlevels == 1 and not unnamed_integers,
        numbered=any(isinstance(name, int | np.integer) for name in frame.columns),
    )


def unreadable_cells(table: Table, columns: Sequence[int], rows: pd.Index) -> dict[tuple[str, str], str]:
    """The text that stands where numbers should, by the names of its row and column."""
    return {
        (rows[row], table.header[column]): table.words[column][row]
        for column in table.words.keys() & columns
        for row in table.text_rows(column)
    }
