"""Keeping the genes of a list, given as symbols or as Ensembl ids with or without their version."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from dask_diffhub.data.cells import labels
from dask_diffhub.data.files.opening import open_text, reading
from dask_diffhub.data.matrix import Matrix
from dask_diffhub.data.names import loose, same_signs
from dask_diffhub.data.options import as_labels
from dask_diffhub.data.vocabulary import GENE_NAMES, says
from dask_diffhub.errors import InputError, counted, listed

_NAME_COLUMNS = re.compile(r"gene|symbol|name|description|ensembl|entrez|(^|_)ids?$")


def load_gene_list(genes: Any, encoding: str | None) -> tuple[tuple[str, ...], ...]:
    """The columns of names in a file, a comma-separated string or a list."""
    if genes is None:
        return ()
    if not isinstance(genes, str | os.PathLike):
        rows = [list(as_labels(genes))]
    elif isinstance(genes, str) and "," in genes and not os.path.exists(genes):  # noqa: PTH110 (any length)
        rows = [genes.split(",")]
    else:
        with reading(genes) as path:
            rows = [re.split(r"[\t,;]", line) for line in open_text(path, encoding) if line[0] not in "#\n"]
    rows = [[cell.strip().strip('"').strip() for cell in row] for row in rows]
    if len(rows) > 1 and any(says(GENE_NAMES, cell) or cell == "x" for cell in rows[0]):
        rows = rows[1:]
    columns = rows if len(rows) == 1 else zip_longest(*rows, fillvalue="")
    lists = tuple(filter(None, (tuple(dict.fromkeys(filter(None, column))) for column in columns)))
    if not lists:
        raise InputError("--genes: the list is empty.")
    return lists


def keep_listed(matrix: Matrix, lists: Sequence[Sequence[str]]) -> Matrix:
    """Keep the listed genes, in the table's order, by whichever column of the list finds most."""
    if not lists:
        return matrix
    names = matrix.genes.index
    aliases = [labels(cells) for name, cells in matrix.genes.items() if _NAME_COLUMNS.search(loose(name))]
    wanted, found = max(
        ((one, _find(one, [names, *aliases])) for one in lists), key=lambda pair: len(pair[1])
    )
    if not found:
        raise InputError(
            f"--genes: none of the listed names ({listed(wanted, 3)}) is in {matrix.source}, "
            f"whose genes begin with {listed(names, 3)}."
        )
    keep = np.isin(np.arange(len(names)), np.concatenate(list(found.values())))
    others = [f"{name} as {names[at[0]]}" for name, at in found.items() if name != names[at[0]]]
    note = f"Kept the {keep.sum():,} of {counted(len(keep), 'gene')} that are on the list"
    note += f", finding {listed(others, 2)}." if others else "."
    absent = [name for name in wanted if name not in found]
    return matrix.keep_genes(keep).noting(note).listing("gene", absent, "listed but not in the data")


def _find(wanted: Sequence[str], columns: Sequence[Any]) -> dict[str, list[int]]:
    """The positions of each name that is found: exactly if possible, else under a looser spelling."""
    found: dict[str, list[int]] = {}
    for exact, column in ((exact, column) for exact in (True, False) for column in columns):
        if len(found) == len(wanted):
            break
        places = defaultdict(list)
        for at, cell in enumerate(column):
            # DepMap writes "TP53 (7157)", Firehose "TP53|7157", and a group of proteins is "HBA1;HBA2".
            for name in {cell} if exact else {cell, *re.split(r" \(|\)$|[|;]", cell)} - {""}:
                places[name if exact else _plain(name)].append((at, name))
        for name in wanted:
            fits = [at for at, own in places[name if exact else _plain(name)] if same_signs(name, own)]
            if fits:
                found.setdefault(name, fits)
    return found


def _plain(name: str) -> str:
    return loose(re.sub(r"^(ENS[A-Z]*\d+)\.\d+$", r"\1", name))
