"""Joining tables of annotations to the samples by their names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dask_diffhub.data.cells import MISSING, labels
from dask_diffhub.data.matrix import Matrix
from dask_diffhub.data.names import find_name, match_names
from dask_diffhub.data.options import ReadOptions
from dask_diffhub.data.table import Table
from dask_diffhub.data.vocabulary import DONOR_NAMES, ROW_NAMES, SAMPLE_NAMES, says
from dask_diffhub.errors import InputError, counted, listed


@dataclass(frozen=True)
class _Link:
    """How the samples find their rows in a table."""

    table: Table
    column: int
    keys: list[str | None]  # for each sample, the cell of that column that stands for it
    distance: float  # how many letters the names and the keys differ by; infinite through an annotation
    note: str

    @property
    def merit(self) -> tuple[float, ...]:
        """The closest id wins, however few samples it finds: a patient's row may be another sample's."""
        found = sum(key is not None for key in self.keys)
        plain = says(SAMPLE_NAMES, self.table.header[self.column])
        return -self.distance, found, plain, not self.table.counts_rows(self.column), not self.note


def join_metadata(matrix: Matrix, tables: Sequence[Table], options: ReadOptions) -> Matrix:
    """Add each table's columns. A table may be keyed by a column of another, such as the donor."""
    for table in (table for table in tables if table.by_position):
        if len(table.numbers) != len(matrix.samples):
            sizes = f"{counted(len(table.numbers), 'sample')}, but {matrix.source} has {len(matrix.samples)}"
            raise InputError(f"{table.source} gives the classes of {sizes}.")
        matrix = matrix.annotated(table.header[0], table.annotation(0))
        matrix = matrix.noting(f"Took the classes in {table.source} in the order of the samples.")
    waiting = [table for table in tables if not table.by_position]
    while waiting:
        links = [link for table in waiting for link in _links(matrix, table)]
        if not links:
            ours = f"are {listed(matrix.samples.index, 3)}" if matrix.named_samples else "have no names"
            raise InputError(
                f"No column of {waiting[0].source} names the samples of {matrix.source}, which {ours}. "
                f"Its own rows begin with {listed(waiting[0].labels(0), 3)}. Samples are matched by name, "
                "never by position: give it a column with these names. If the data have the names in "
                "another column, choose that with --sample-column."
            )
        link = max(links, key=lambda link: link.merit)
        waiting = [table for table in waiting if table is not link.table]
        matrix = _joined(matrix, link, options)
    return matrix


def known_names(tables: Sequence[Table]) -> set[str]:
    """Whatever could be the name of a sample in these tables."""
    named = (table for table in tables if not table.by_position)
    return {cell for table in named for cells in _key_columns(table).values() for cell in cells}


def _key_columns(table: Table) -> dict[int, set[str]]:
    """The columns that could identify rows. Numbers do so only in front or under a heading that says so."""
    return {
        column: set(table.labels(column)) - MISSING
        for column, heading in enumerate(table.header)
        if column == 0
        or any(says(pattern, heading) for pattern in (SAMPLE_NAMES, DONOR_NAMES, ROW_NAMES))
        or (table.holds_labels(column) and 2 * len(set(table.words[column])) > len(table.numbers))
    }


def _links(matrix: Matrix, table: Table) -> Iterator[_Link]:
    names = list(matrix.samples.index) if matrix.named_samples else []
    columns = _key_columns(table)
    exact = [column for column, known in columns.items() if not known.isdisjoint(names)]
    for column, known in columns.items():
        heading, distinct = table.header[column], 2 * len(known) > len(table.numbers)
        people = (name for name in matrix.samples if says(DONOR_NAMES, name) and says(DONOR_NAMES, heading))
        own = find_name(heading, list(matrix.samples)) or next(people, None)
        # A column that the samples have as an annotation does not name them: donor 7 is not sample 7.
        if own and list(cells := labels(matrix.samples[own])) != names:
            if distinct and not known.isdisjoint(cells):
                keys = [cell if cell in known else None for cell in cells]
                yield _Link(table, column, keys, np.inf, f"Joined {table.source} through {own}.")
        elif column in (exact or columns) and (found := match_names(names, known)):
            distance = min(letters for _, letters in found.values())
            if distance == 0 or (distinct and not _has_longer_ids(table, column)):
                pairs = [f"{name} to {key}" for name, (key, _) in sorted(found.items()) if key != name]
                note = f"Matched {counted(len(pairs), 'sample')} to {table.source}: {listed(pairs, 2)}."
                keys = [found[name][0] if name in found else None for name in names]
                yield _Link(table, column, keys, distance, note if pairs else "")


def _has_longer_ids(table: Table, column: int) -> bool:
    """Whether the table's sample ids extend a column of donors, so that only they can say who is who."""
    ids = map(table.labels, table.headed(re.compile(rf"{SAMPLE_NAMES.pattern}|.*(sample|aliquot).*")))
    pairs = (pair for cells in ids for pair in zip(cells, table.labels(column), strict=True))
    return any(start and cell.startswith(start) and cell != start for cell, start in pairs)


def _joined(matrix: Matrix, link: _Link, options: ReadOptions) -> Matrix:
    # Before the columns are typed: text in a row of units, or of another sample, leaves numbers numbers.
    table = link.table.rows(pd.Index(link.table.labels(link.column), dtype=object).isin(link.keys))
    columns = {name: table.annotation(column) for column, name in enumerate(table.header) if name}
    frame = pd.DataFrame(columns, index=pd.Index(table.labels(link.column), dtype=object))
    used = {find_name(name, list(frame)) for name in options.named_columns} - {None}
    frame = _one_row_each(frame, table.source, used).reindex(link.keys).set_axis(matrix.samples.index)
    # R's write.table calls a bare vector "x".
    if list(frame) == ["x"] and not options.group_pattern:
        frame.columns = [options.compared or "group"]
    found = [key for key in link.keys if key is not None]
    if table.header[link.column] in ("", "sample"):
        frame = frame.drop(columns=table.header[link.column], errors="ignore")
        # Samples that share a row may be replicates, which only this key shows.
        if link.distance and len(set(found)) < len(found):
            frame["sample_label"] = link.keys

    samples = matrix.samples.copy()
    for name, values in frame.items():
        # Library sizes that the user gives replace the table's own totals.
        if name in samples and name != "library_size":
            pairs = zip(samples.index, labels(samples[name]), labels(values), strict=True)
            differ = [sample for sample, a, b in pairs if a and b and a.casefold() != b.casefold()]
            if differ and name in used:
                raise InputError(
                    f"{table.source} disagrees with what is known from {matrix.source} about {name} "
                    f"for {listed(differ)}. Keep the column in one place."
                )
            values = samples[name].where(samples[name].notna(), values.to_numpy())
        samples[name] = values.to_numpy()
    absent = [name for name, key in zip(samples.index, link.keys, strict=True) if key is None]
    gap = f"{table.source} has no row for {counted(len(absent), 'sample')}: {listed(absent, 3)}."
    return replace(matrix, samples=samples).noting(*table.notes, link.note, gap if absent else "")


def _one_row_each(frame: pd.DataFrame, source: str, used: set[str | None]) -> pd.DataFrame:
    """Merge the rows that repeat a name, which must agree on what is needed from them."""
    if frame.index.is_unique:
        return frame
    varies = frame.groupby(level=0).nunique() > 1
    for name in frame:
        if varies[name].any() and (name in used or len(frame.columns) <= 2):
            raise InputError(
                f"{source} has several rows for {listed(varies.index[varies[name]])}, which differ in {name}."
            )
    return frame.groupby(level=0).first().mask(varies)
