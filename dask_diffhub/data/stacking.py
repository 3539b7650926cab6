"""One matrix from several, a group each, with the genes matched by name."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from dask_diffhub.data.matrix import Matrix, name_index
from dask_diffhub.data.names import near_misses
from dask_diffhub.data.summaries import refuse_symmetric
from dask_diffhub.data.table import take
from dask_diffhub.errors import InputError, listed


def stack_groups(parts: list[Matrix], levels: Sequence[str] | None, *, drop_unshared: bool = False) -> Matrix:
    """The samples of each part in turn. Each must have distinct gene names."""
    first, shared = parts[0], parts[0].genes.index
    for part in parts:
        if not part.is_sparse:
            refuse_symmetric(part.values, part.source)
        if part.coding != first.coding and part.coding and first.coding:
            ours, theirs = listed(first.coding), listed(part.coding)
            raise InputError(f"{first.source} has the values {ours}, but {part.source} has {theirs}.")
        only_first = first.genes.index.difference(part.genes.index, sort=False)
        only_part = part.genes.index.difference(first.genes.index, sort=False)
        shared = shared.difference(only_first, sort=False)
        may_differ = drop_unshared and len(shared) and not near_misses(only_first, only_part)
        if (len(only_first) or len(only_part)) and not may_differ:
            raise InputError(_mismatch(first, part, only_first, only_part))
    parts = [part.drop_genes(~part.genes.index.isin(shared), "not in every file") for part in parts]

    blocks = [take(part.values, part.genes.index.get_indexer(shared), 1) for part in parts]
    if any(part.is_sparse for part in parts):
        from scipy import sparse

        values = sparse.vstack(list(map(sparse.csr_array, blocks)), format="csr")
    else:
        values = np.concatenate(blocks)
    tables = [part.samples for part in parts]
    if levels:
        tables = [table.assign(group=level) for table, level in zip(tables, levels, strict=True)]
    named = all(part.named_samples for part in parts)
    samples = pd.concat(tables)
    if not named:
        places = (f"{row} of {part.source}" for part in parts for row in part.samples.index)
        samples = samples.set_axis(name_index(places))
    return replace(
        parts[0],
        source=" and ".join(part.source for part in parts),
        values=values,
        samples=samples,
        named_samples=named,
        numbered_genes=all(part.numbered_genes for part in parts),
        guessed_names=next((part.guessed_names for part in parts if not part.samples.index.is_unique), None),
        unreadable={cell: text for part in parts for cell, text in part.unreadable.items()},
        notes=tuple(note for part in parts for note in part.notes),
        left_out=tuple({tuple(entry.values()): entry for part in parts for entry in part.left_out}.values()),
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
