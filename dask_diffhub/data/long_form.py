"""Tables with a row for each pair of a sample and a gene, as Olink and the tidyverse write them."""

import numpy as np
import pandas as pd

from dask_diffhub.data import roles
from dask_diffhub.data.cells import labels
from dask_diffhub.data.groups import folded
from dask_diffhub.data.matrix import Matrix, name_index
from dask_diffhub.data.names import find_name, require_column
from dask_diffhub.data.options import ReadOptions
from dask_diffhub.data.table import Table
from dask_diffhub.data.vocabulary import (
    ANALYTES,
    DONOR_NAMES,
    MEASURES,
    PREFERRED_MEASURES,
    RUN_NAMES,
    SAMPLE_FACTS,
    says,
)
from dask_diffhub.errors import InputError, counted, listed

# A table with more columns than this has its genes or its samples in them.
_MOST_COLUMNS = 150


def from_long_form(table: Table, options: ReadOptions) -> Matrix | None:
    """The matrix of a long table, or None if the table is not one."""
    if table.samples_in or options.samples_in or len(table.header) > _MOST_COLUMNS:
        return None
    named = roles.named_columns(table, options)
    samples = (table.headed(RUN_NAMES) or table.headed(DONOR_NAMES))[:1]
    sample = _repeating(table, options.sample_column, samples)
    text = [column for column in table.words if column not in {sample, *named} and table.holds_labels(column)]
    analytes = [column for column in table.headed(ANALYTES) if column in text]
    if sample is not None and not analytes:
        analytes = [column for column in (*table.headed(ANALYTES), *text) if _crosses(table, sample, column)]
    gene = _repeating(table, options.gene_column, analytes)
    if sample is None or gene is None:
        return None
    # A donor has a sample in each group or tissue that the options name.
    keys = pd.DataFrame({column: _codes(table, column) for column in {sample, *named}})
    rows = keys.groupby(list(keys), sort=False).ngroup().to_numpy()
    columns, genes = pd.factorize(table.labels(gene))
    first = np.unique(rows, return_index=True)[1]
    constant = [at for at in range(len(table.header)) if _follows(_codes(table, at), rows)]
    value = _value_column(table, columns, {gene, *constant}, options.layer)

    values = np.full((len(first), len(genes)), np.nan)
    numbers = table.numbers[:, value]
    if options.average_by:
        numbers = pd.Series(numbers).groupby([rows, columns]).transform("mean").to_numpy()
    values[rows, columns] = numbers
    names = name_index(table.labels(sample)[first])
    unreadable = {
        (names[rows[at]], genes[columns[at]]): table.words[value][at] for at in table.text_rows(value)
    }
    for at in np.flatnonzero(~np.isclose(values[rows, columns], numbers, equal_nan=True)):
        values[rows[at], columns[at]] = np.nan
        unreadable[names[rows[at]], genes[columns[at]]] = "in several rows, with different values"
    if 2 * len(unreadable) > values.size and 2 * len(set(zip(rows, columns, strict=True))) <= len(rows):
        raise InputError(
            f"{table.source} is in long form, with several values of {table.header[value]} for each "
            f"{table.header[sample]} and {table.header[gene]}. If they are technical replicates, add "
            f"--average-by {table.header[sample]}. If not, choose among them with --where, or name a finer "
            "--gene-column or another --layer."
        )
    facts = {table.header[at]: table.annotation(at)[first] for at in constant if table.header[at]}
    note = (
        f"Read {table.source} in long form, with {counted(len(names), 'sample')} in {table.header[sample]} "
        f"({listed(names, 2)}), {counted(len(genes), 'gene')} in {table.header[gene]} ({listed(genes, 2)}) "
        f"and the values in {table.header[value]}. --sample-column, --gene-column and --layer choose others."
    )
    frames = pd.DataFrame(facts, index=names), pd.DataFrame(index=name_index(genes))
    matrix = Matrix(table.source, values, *frames, guessed_names=table.header[sample], unreadable=unreadable)
    return matrix.noting(note, *table.notes)


def _repeating(table: Table, given: str | None, likely: list[int]) -> int | None:
    """The column that was given, or else the first likely one, if its cells repeat."""
    if name := find_name(given, table.header):
        likely = [table.header.index(name)]
    return next((at for at in likely if 1 < len(set(table.labels(at))) <= len(table.numbers) / 2), None)


def _crosses(table: Table, sample: int, column: int) -> bool:
    """Whether a column has more labels than there could be genes, and no sample has one of them twice."""
    pairs = pd.DataFrame({at: _codes(table, at) for at in (sample, column)})
    numeric = len(table.header) - sum(map(table.holds_labels, table.words))
    many = pairs[column].nunique() > max(3, numeric)
    return many and not pairs.duplicated().any() and not says(SAMPLE_FACTS, table.header[column])


def _codes(table: Table, column: int) -> np.ndarray:
    """A number for each distinct cell, whatever its letter case."""
    codes, cells = pd.factorize(table.words.get(column, table.numbers[:, column]), use_na_sentinel=False)
    return pd.factorize(labels(map(folded, cells)))[0][codes] if column in table.words else codes


def _follows(cells: np.ndarray, codes: np.ndarray) -> bool:
    """Whether the rows that share a code have the same cell."""
    return np.array_equal(cells, cells[np.unique(codes, return_index=True)[1]][codes])


def _value_column(table: Table, genes: np.ndarray, taken: set[int], layer: str | None) -> int:
    choices = [
        name
        for at, name in enumerate(table.header)
        if not (at in taken or table.holds_labels(at) or table.counts_rows(at))
        and not _follows(_codes(table, at), genes)
    ]
    if layer:
        return table.header.index(require_column(layer, choices, "--layer", table.source))
    plain = ([name for name in choices if says(kind, name)] for kind in (PREFERRED_MEASURES, MEASURES))
    for names in (*plain, choices):
        if len(names) == 1:
            return table.header.index(names[0])
    raise InputError(
        f"{table.source} is in long form, with a row for each sample and gene. Name the column of values "
        f"with --layer: {listed(choices, 12) or 'none holds numbers'}. If each row is a whole sample, add "
        "--samples-in rows."
    )
