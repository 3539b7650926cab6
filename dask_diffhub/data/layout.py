"""From a table to a matrix: which columns are names, which are annotations and which are values."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from dask_diffhub.data import roles
from dask_diffhub.data.cells import label
from dask_diffhub.data.matrix import Matrix, name_index, row_positions
from dask_diffhub.data.measures import choose_measure
from dask_diffhub.data.metadata import known_names
from dask_diffhub.data.options import ReadOptions
from dask_diffhub.data.table import Table, take, unreadable_cells
from dask_diffhub.data.two_labels import code_two_labels
from dask_diffhub.errors import InputError, counted, listed


def from_sample_rows(table: Table, options: ReadOptions, metadata: Sequence[Table] = ()) -> Matrix:
    if options.gene_column or options.layer:
        option = "--layer" if options.layer else "--gene-column"
        raise InputError(f"{option} is for genes in rows, but those of {table.source} are its columns.")
    names, told = roles.sample_names(table, options)
    rows = row_positions(len(table.numbers))
    if names is None:
        return replace(_split(table, rows, None, options, metadata)[0], named_samples=False)
    index = name_index(name or row for name, row in zip(table.labels(names), rows, strict=True))
    matrix, heading = _split(table, index, names, options, metadata)[0], table.header[names]
    if heading not in ("", "sample"):
        matrix = matrix.annotated(heading, table.annotation(names))
    return replace(matrix, guessed_names=None if told else heading)


def from_sample_columns(table: Table, options: ReadOptions, metadata: Sequence[Table]) -> Matrix:
    """Set the genes' own columns aside and turn the rest, whose rows may still hold annotations."""
    names = roles.gene_names(table, options)
    facts = [column for column in roles.gene_facts(table) if column != names]
    columns = sorted(set(table.used_columns()) - {names, *facts})
    if not columns:
        raise _no_numbers(table)
    table, samples, measure = choose_measure(table, columns, known_names(metadata), options)
    turned = _turned(table, names, list(samples))
    matrix, rows = _split(turned, name_index(samples.values()), None, options, metadata)

    aliases = {table.header[column] or f"column {column + 1}": table.labels(column)[rows] for column in facts}
    told = "sample" in (options.sample_column, *options.named_columns)
    genes = pd.DataFrame(aliases, index=matrix.genes.index)
    matrix = replace(matrix, genes=genes, measure=measure, guessed_names=None if told else "sample")
    for name, values in table.sample_facts.items():
        matrix = matrix.annotated(str(name), values.loc[list(samples)].to_numpy())
    note = (
        f"Took the gene names from {table.header[names] or 'the first column'} (--gene-column chooses), "
        f"and {listed(aliases, 12)} as describing the genes, not as samples."
    )
    return matrix.noting(note) if aliases else matrix


def _split(
    table: Table, index: pd.Index, names: int | None, options: ReadOptions, metadata: Sequence[Table]
) -> tuple[Matrix, list[int]]:
    """The matrix of a table with samples in rows, and the columns that its genes came from."""
    copies, named = roles.shared_with_metadata(table, metadata), roles.named_columns(table, options)
    used = [column for column in table.used_columns() if column != names]
    told = {column for column in used if copies.get(column, column in named)}
    free = sorted(set(used) - told - roles.sample_facts(table, used, told, options))
    table, coding = code_two_labels(table, free)
    genes = [column for column in free if not table.holds_labels(column)]
    if not genes:
        raise _no_numbers(table)
    others = sorted(column for column in set(used) - set(genes) if table.header[column])
    if len(genes) == 1 and len(others) > 1 and table.samples_in is None:
        raise InputError(
            f"A network needs at least 2 genes, but {table.source} has only {table.header[genes[0]]}. If "
            "each row holds one gene of one sample, name this long form's --sample-column and --gene-column."
        )
    samples: dict[str, pd.Series] = {}
    for column in others:
        cells = pd.Series(table.annotation(column))
        if not samples.setdefault(table.header[column], cells).equals(cells) and column in named:
            raise InputError(f"{table.source} has {table.header[column]!r} twice, with different values.")
    gene_names = [table.header[column] for column in genes]
    matrix = Matrix(
        table.source,
        take(table.numbers, genes, 1),
        pd.DataFrame(samples, index=range(len(index))).set_axis(index),
        pd.DataFrame(index=pd.Index(gene_names, dtype=object)),
        numbered_genes=table.numbered and all(name.isdecimal() for name in gene_names),
        coding=coding,
        unreadable=unreadable_cells(table, genes, index),
        notes=table.notes,
    )
    doubtful, unasked = roles.doubtful_genes(table, genes, others), sorted(set(others) - named)
    text = list(filter(table.holds_labels, unasked))
    numeric = [column for column in unasked if column not in text]
    for columns, role in (
        (text, "text about the samples, not as genes"),
        (numeric, "numbers about the samples, not as genes (--genes overrides)"),
        (
            doubtful,
            f"{counted(len(doubtful), 'gene')}; name any that describe the samples with --annotations",
        ),
    ):
        if columns:
            matrix = matrix.noting(f"Took {listed((table.header[at] for at in columns), 20)} as {role}.")
    return matrix, genes


def _turned(table: Table, names: int, samples: list[int]) -> Table:
    words = {}
    for row in {int(row) for column in table.words.keys() & samples for row in table.text_rows(column)}:
        cells = [table.words[c][row] if c in table.words else label(table.numbers[row, c]) for c in samples]
        words[row] = np.array(cells, dtype=object)
    numbers = take(table.numbers, samples, 1).T
    return Table(table.source, list(table.labels(names)), numbers, words, table.notes, samples_in="columns")


def _no_numbers(table: Table) -> InputError:
    return InputError(
        f"{table.source} holds no expression values, only annotations: "
        f"{listed(filter(None, table.header), 8)}. If it describes the samples, give it as --metadata."
    )
