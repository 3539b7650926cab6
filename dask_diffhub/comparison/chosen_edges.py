"""The edges to test, as a user lists them in a file or after --edges."""

import csv
import os
import re
from pathlib import Path

from dask_diffhub.data.files.opening import open_text, reading
from dask_diffhub.data.vocabulary import GENE_NAMES, says
from dask_diffhub.errors import InputError
from dask_diffhub.report.tables import as_written

_HEADINGS = re.compile(rf"(node|gene|symbol)_?[ab12]?|source|target|{GENE_NAMES.pattern}")


def read_edges(source: str | os.PathLike[str], encoding: str | None = None) -> list[list[str]]:
    """Read the genes or the pairs whose edges are to be tested, as ``--edges`` does.

    Parameters
    ----------
    source : str or path-like
        A file with a gene or a pair of genes on each line, such as an earlier edges.csv. Text that names no
        file is taken for genes with commas between them.
    encoding : str, optional
        The file's encoding, if it is not UTF-8.

    Returns
    -------
    list of list of str
        The value for the option `edges` of `infer`.

    Examples
    --------
    >>> import dask_diffhub as dh
    >>> dh.read_edges("TP53, MYC")
    [['TP53'], ['MYC']]
    """
    value = os.fspath(source)
    names_a_file = value.lower().endswith((".csv", ".tsv", ".txt", ".gz"))
    if not (names_a_file or os.path.exists(value)):  # noqa: PTH110 (any length)
        return [[name.strip()] for name in value.split(",") if name.strip()]
    with reading(Path(value)) as path, open_text(path, encoding) as stream:
        lines = [re.sub("[\t;]", ",", line) for line in stream if not line.startswith("#")]
    rows = [[as_written(cell.strip()) for cell in row if cell.strip()] for row in csv.reader(lines)]
    rows = [row for row in rows if row]
    if rows and (named := [at for at, cell in enumerate(rows[0]) if says(_HEADINGS, cell)]) and len(rows) > 1:
        rows = [[row[at] for at in named if at < len(row)] for row in rows[1:]]
    if {len(row) for row in rows} not in ({1}, {2}):
        raise InputError(f"--edges: every line of {value} must hold one gene, or every line a pair of genes.")
    return rows
