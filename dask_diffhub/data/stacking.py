"""One matrix from two, a group each, with the genes matched by name."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from dask_diffhub.data.matrix import Matrix, name_index
from dask_diffhub.data.names import near_misses
from dask_diffhub.data.summaries import refuse_symmetric
from dask_diffhub.data.table import take
from dask_diffhub.errors import InputError, listed


def stack_groups(
    x: Matrix, y: Matrix, levels: Sequence[str] | None, *, drop_unshared: bool = False
) -> Matrix:
    """The samples of x, then those of y. Each must have distinct gene names."""
    for part in (x, y):
        if not part.is_sparse:
            refuse_symmetric(part.values, part.source)
    if x.coding != y.coding and x.coding and y.coding:
        raise InputError(
            f"{x.source} has the values {listed(x.coding)}, but {y.source} has {listed(y.coding)}."
        )
    in_y, in_x = x.genes.index.isin(y.genes.index), y.genes.index.isin(x.genes.index)
    if not (in_y.all() and in_x.all()):
        only_x, only_y = x.genes.index[~in_y], y.genes.index[~in_x]
        if not (drop_unshared and in_y.any()) or near_misses(only_x, only_y):
            raise InputError(_mismatch(x, y, only_x, only_y))
        x, y = x.drop_genes(~in_y, "in one file only"), y.drop_genes(~in_x, "in one file only")

    parts = [x.values, take(y.values, y.genes.index.get_indexer(x.genes.index), 1)]
    if x.is_sparse or y.is_sparse:
        from scipy import sparse

        values = sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
    else:
        values = np.concatenate(parts)
    tables = [x.samples, y.samples]
    if levels:
        tables = [table.assign(group=level) for table, level in zip(tables, levels, strict=True)]
    named = x.named_samples and y.named_samples
    samples = pd.concat(tables)
    if not named:
        places = (f"{row} of {part.source}" for part in (x, y) for row in part.samples.index)
        samples = samples.set_axis(name_index(places))
    return replace(
        x,
        source=f"{x.source} and {y.source}",
        values=values,
        samples=samples,
        named_samples=named,
        numbered_genes=x.numbered_genes and y.numbered_genes,
        guessed_names=next((part.guessed_names for part in (x, y) if not part.samples.index.is_unique), None),
        unreadable=x.unreadable | y.unreadable,
        notes=tuple(dict.fromkeys(x.notes + y.notes)),
        left_out=x.left_out + tuple(entry for entry in y.left_out if entry not in x.left_out),
    )


def _mismatch(x: Matrix, y: Matrix, only_x: pd.Index, only_y: pd.Index) -> str:
    if x.numbered_genes != y.numbered_genes:
        named, bare = (y, x) if x.numbered_genes else (x, y)
        return (
            f"{named.source} names its genes but {bare.source} does not, and genes are never matched by "
            "position. Give names to both or to neither."
        )
    if x.numbered_genes and len(x.genes) != len(y.genes):
        return (
            f"{x.source} has {len(x.genes):,} columns and {y.source} has {len(y.genes):,}. "
            "Both need the same genes, in columns."
        )
    sides = [
        f"Only in {part.source}: {listed(only)}." for part, only in ((x, only_x), (y, only_y)) if len(only)
    ]
    advice = near_misses(only_x, only_y) or " To keep the shared genes, read both with --missing drop-genes."
    return f"{x.source} and {y.source} have different genes. {' '.join(sides)}{advice}"
