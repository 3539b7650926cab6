"""Recognising the columns of a table that are names or annotations."""

from collections.abc import Sequence

import numpy as np

from dask_diffhub.data import vocabulary
from dask_diffhub.data.cells import MISSING
from dask_diffhub.data.names import find_name
from dask_diffhub.data.options import ReadOptions
from dask_diffhub.data.table import Table, counts_from_zero
from dask_diffhub.data.two_labels import two_label_columns
from dask_diffhub.data.vocabulary import says
from dask_diffhub.errors import InputError, listed

# Names and row numbers stand near the left edge, unless their heading says what they are.
_LEADING_COLUMNS = 3


def named_columns(table: Table, options: ReadOptions) -> set[int]:
    """The columns that an option calls annotations."""
    names = {find_name(name, table.header) for name in options.named_columns}
    return {column for column, name in enumerate(table.header) if name in names}


def sample_names(table: Table, options: ReadOptions) -> tuple[int | None, bool]:
    """The column that names the samples, if any, and whether the user said so."""
    if options.sample_column:
        return table.column(options.sample_column, "--sample-column"), True
    named, group = named_columns(table, options), find_name(options.compared, table.header)
    if table.indexed and table.header[0] != group:
        return 0, True
    for column in named:
        if table.header[column] == "sample" != group:
            return column, True
    columns = sorted({*range(min(_LEADING_COLUMNS, len(table.header))), *table.words})
    ranks = {at: _rank_as_names(table, at, at in named) for at in columns if table.header[at] != group}
    return max(filter(ranks.get, ranks), key=ranks.__getitem__, default=None), False


def _rank_as_names(table: Table, column: int, is_annotation: bool) -> int:
    """How well a column would name the samples; 0 if not at all."""
    heading, filled = table.header[column], list(filter(None, table.labels(column)))
    distinct, text = len(set(filled)) == len(filled), table.holds_labels(column)
    if 2 * len(filled) <= len(table.numbers) or (is_annotation and not (distinct and text)):
        return 0
    if says(vocabulary.SAMPLE_NAMES, heading):
        return 6 if distinct else 4
    if text and column == int(_has_row_numbers(table)) and 2 * len(set(filled)) >= len(filled):
        return 5 if distinct else 3
    if distinct and (text or says(vocabulary.DONOR_NAMES, heading)):
        return 2
    if distinct:
        return int(column == 0 and all(map(str.isdecimal, filled)) and says(vocabulary.ROW_NAMES, heading))
    # Row numbers that repeat may be donors, unless pd.concat explains them or the donors have a column.
    explained = counts_from_zero(table.numbers[:, 0]) or table.headed(vocabulary.DONOR_NAMES)
    return int(column == 0 and _has_row_numbers(table) and not explained)


def _has_row_numbers(table: Table) -> bool:
    """Whether the first column is the index that pandas or R wrote."""
    return not table.header[0] and all(map(str.isdecimal, table.labels(0)))


def sample_facts(table: Table, columns: list[int], told: set[int], options: ReadOptions) -> set[int]:
    """The columns that plainly describe the samples, even if numbers. `told` are known to do so."""
    if table.samples_in == "columns":
        # These were the rows of a column of genes, and Drosophila has the genes run and rin. They are
        # annotations only beside others, as in a table of samples that was turned.
        known = told.union(filter(table.holds_labels, table.words))
        plain = table.headed(vocabulary.SAMPLE_FACTS) if known else []
        genes = sorted(set(columns).difference(known, plain)) or [0]
        facts = [at for at in plain if not genes[0] < at < genes[-1]]
        facts += [at for at in columns if table.header[at] == "library_size"]
    else:
        facts = table.headed(vocabulary.SAMPLE_FACTS)
        ends = {*columns[:_LEADING_COLUMNS], *columns[-1:]}
        counters = [column for column in ends if len(table.numbers) >= 10 and table.counts_rows(column)]
        # In a table of ranks every column numbers the rows.
        facts += (counters if len(counters) == 1 else []) + ([0] if _has_row_numbers(table) else [])
    return {column for column in facts if table.header[column] not in options.listed_genes}


def shared_with_metadata(table: Table, metadata: Sequence[Table]) -> dict[int, bool]:
    """The columns that the metadata has too: True for copies, False for genes of the same name (KRAS)."""
    shared = {}
    for other in metadata:
        for name in set(table.header).intersection(other.header) - {""}:
            ours = table.header.index(name)
            values, theirs = set(table.labels(ours)) - MISSING, other.labels(other.header.index(name))
            shared[ours] = table.holds_labels(ours) or 2 * len(values.intersection(theirs)) > len(values)
    return shared


def doubtful_genes(table: Table, genes: list[int], annotations: list[int]) -> list[int]:
    """Genes that may be annotations: a few that stand among those, or whole numbers among decimals."""
    if table.samples_in == "columns" and not annotations:
        return []
    last = max((column for column in annotations if column < genes[-1]), default=0)
    among = [column for column in genes if column < last]
    edges = {column: np.nan_to_num(table.numbers[:, column]) for column in genes[:10] + genes[-10:]}
    whole = [column for column, values in edges.items() if np.array_equal(values, values.round())]
    whole = [column for column in whole if 3 * len(whole) <= len(edges) and edges[column].any()]
    return sorted({*(among if 4 * len(among) <= len(genes) else ()), *whole})


def gene_names(table: Table, options: ReadOptions) -> int:
    """The column that names the genes of a table with genes in rows."""
    if options.gene_column:
        return table.column(options.gene_column, "--gene-column")
    first = table.header[0]
    text = [column for column in sorted(table.words) if table.holds_labels(column)]
    varied = [column for column in text if 2 * len(set(table.words[column])) > len(table.numbers)]
    if table.gene_columns or table.indexed or (0 in varied and not says(vocabulary.GENE_FACTS, first)):
        return 0
    # FragPipe numbers its groups of proteins, and names them in a later column.
    headed = [
        at for at in table.headed(vocabulary.GENE_NAMES) if at in text or "Group" not in table.header[at]
    ]
    if found := headed or varied or [0] * says(vocabulary.ROW_NAMES, first):
        return found[0]
    raise InputError(
        f"{table.source}: none of the columns ({listed(table.header)}) plainly holds the names of the genes. "
        "Name it with --gene-column."
    )


def gene_facts(table: Table) -> list[int]:
    """The columns of a table with genes in rows that are not samples."""
    if table.gene_columns:
        return list(range(table.gene_columns))
    facts = {*table.headed(vocabulary.GENE_FACTS), *[0] * (table.counts_rows(0) or _has_row_numbers(table))}
    rest = [column for column in table.used_columns() if column not in facts]
    text = {column for column in rest if table.holds_labels(column)}
    return sorted(facts | (text - set(two_label_columns(table, rest)[1])))
