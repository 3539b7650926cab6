"""Text formats that carry annotations of the samples: GCT 1.2 and 1.3, GEO series matrices and .cls."""

import csv
import re
from collections import defaultdict
from dataclasses import replace

import pandas as pd

from dask_diffhub.data.files.header import Head, read_head
from dask_diffhub.data.files.text import read_body
from dask_diffhub.data.table import Table, from_cells
from dask_diffhub.errors import InputError, counted, listed

GCT_START = re.compile(rb"#1\.[23][ \t,;]*\n")
# GCT writes this for an annotation that is missing.
_NULL = ("-666", "-666.0")
_GEO_FIELD = re.compile(r'"?!Sample_((characteristics|title|geo_accession|source_name|description)\w*)')


def read_gct(text: bytes, source: str, decimal: str | None) -> Table:
    version, line = (part.decode() for part in text[:1000].split(b"\n")[:2])
    sizes = [int(size) for size in re.findall(r"\d+", line)]
    if len(sizes) != (4 if version.startswith("#1.3") else 2):
        raise InputError(f"{source}: line 2 of a GCT file must give its size, not {line[:40]!r}.")
    genes, samples, gene_facts, sample_facts = (*sizes, 1, 0)[:4]
    head = read_head(text, source, preamble=2, fewest_rows=sample_facts + 6)
    facts = {
        row.cells[0]: {at: cell for at, cell in enumerate(row.cells[1 + gene_facts :]) if cell not in _NULL}
        for row in head.body[:sample_facts]
    }
    header = replace(head.header, end=[head.header, *head.body][len(facts)].end)
    table = read_body(text, replace(head, header=header, body=head.body[sample_facts:]), source, decimal)
    found = len(table.numbers), len(table.header) - 1 - gene_facts
    if found != (genes, samples):
        table = table.noting(
            f"Line 2 of {source} announces {counted(genes, 'gene')} and {counted(samples, 'sample')}, "
            f"but the file has {found[0]:,} and {found[1]:,}."
        )
    return _with_facts(table, 1 + gene_facts, facts)


def is_geo(head: Head) -> bool:
    return any(map(_GEO_FIELD.match, head.remarks))


def read_geo(text: bytes, head: Head, source: str, decimal: str | None, *, as_metadata: bool) -> Table:
    samples, facts = len(head.header.cells) - 1, _geo_facts(head)
    if as_metadata:
        return _facts_table(facts, samples, source)
    if not any(len(row.cells) > 1 for row in head.body):
        raise InputError(
            f"{source} describes {counted(samples, 'sample')} but holds no expression values, as is usual "
            "for sequencing studies on GEO. Give the series' supplementary table of counts as the data, "
            "and this file as --metadata."
        )
    return _with_facts(read_body(text, head, source, decimal), 1, facts)


def _geo_facts(head: Head) -> dict[str, dict[int, str]]:
    """Each annotation's value by sample. Samples may list their characteristics in different orders."""
    facts: dict[str, dict[int, str]] = defaultdict(dict)
    for field in filter(None, map(_GEO_FIELD.match, head.remarks)):
        # GEO does not escape a quotation mark within a cell, so only its tabs can be trusted.
        line, separator = field.string, head.separator
        cells = line.split("\t") if separator == "\t" else next(csv.reader([line], delimiter=separator))
        for sample, cell in enumerate(cells[1:]):
            name, value = field[1], re.sub(r'^"(.*)"$', r"\1", cell.strip())
            if field[2] == "characteristics" and ":" in value:
                key, value = (part.strip() for part in value.split(":", 1))
                name = f"{key}_ch2" if name.endswith("ch2") else key
            if value:
                facts[name].setdefault(sample, value)
    return facts


def read_cls(text: bytes, source: str, heading: str) -> Table:
    """GSEA's classes: their sizes, their names after a #, and a label for each sample in turn."""
    lines = [line.removeprefix("#").split() for line in text.decode().splitlines() if line.strip()]
    if len(lines) != 3 or lines[0][0] != str(len(lines[2])) or len(set(lines[2])) != len(lines[1]):
        raise InputError(
            f"{source}: a .cls file of classes has three lines: the numbers of samples and of classes, "
            "the name of each class, and a label for each sample."
        )
    _, names, labels = lines
    order = list(dict.fromkeys(labels))
    if set(order) != set(names):
        if all(map(str.isdecimal, order)) and order != sorted(order, key=int):
            raise InputError(
                f"{source}: {names[0]} may be the label {order[0]}, which comes first, or the lowest one. "
                f"Write the names ({listed(names)}) in place of the numbers on its last line."
            )
        labels = [names[order.index(label)] for label in labels]
    return replace(_facts_table({heading: dict(enumerate(labels))}, len(labels), source), by_position=True)


def _facts_table(facts: dict[str, dict[int, str]], samples: int, source: str) -> Table:
    return from_cells(pd.DataFrame(facts, index=range(samples), dtype=object), list(facts), source, ".")


def _with_facts(table: Table, gene_columns: int, facts: dict[str, dict[int, str]]) -> Table:
    parsed = _facts_table(facts, len(table.header) - gene_columns, table.source)
    columns = {name: parsed.annotation(column) for column, name in enumerate(facts)}
    frame = pd.DataFrame(columns, index=range(gene_columns, len(table.header)))
    return replace(table, samples_in="columns", gene_columns=gene_columns, sample_facts=frame)
