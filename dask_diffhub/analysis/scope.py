"""What is tested: the pairs, cut into tiles, the gene sets and the modules."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack

from dask_diffhub.data.gene_sets import read_gene_sets
from dask_diffhub.errors import InputError, counted, listed
from dask_diffhub.inference.tiles import Tile

MOST_CHOSEN_PAIRS = 20_000_000


@dataclass(frozen=True)
class Scope:
    d: int
    # Gene numbers j < k in two rows, sorted. None for all pairs.
    pairs: np.ndarray | None
    set_names: list[str]
    # Genes × sets.
    sets: csr_array | None
    notes: list[str]
    # Each gene's module, from 1, or 0 for none. None where modules are not tested.
    modules: np.ndarray | None = None

    @property
    def degrees(self) -> np.ndarray:
        """How many tested pairs each gene is in."""
        if self.pairs is None:
            return np.full(self.d, self.d - 1)
        return np.bincount(self.pairs.ravel(), minlength=self.d)

    @property
    def count(self) -> int:
        return int(self.degrees.sum()) // 2

    @cached_property
    def module_members(self) -> csr_array | None:
        """Genes × modules, if there are any."""
        if self.modules is None or not self.modules.any():
            return None
        genes = np.flatnonzero(self.modules)
        shape = self.d, self.modules.max()
        return csr_array((np.ones(len(genes), bool), (genes, self.modules[genes] - 1)), shape)

    @cached_property
    def tested_sets(self) -> csr_array | None:
        """Genes × sets: the user's, and then the modules, which are tested in the same way."""
        families = [members for members in (self.sets, self.module_members) if members is not None]
        return hstack(families, "csr") if families else None

    @property
    def set_families(self) -> np.ndarray:
        """The number of each tested set's family. Each family has an error rate of its own."""
        return np.repeat([0, 1], [len(self.set_names), 0 if self.modules is None else self.modules.max()])

    def gene_ranges(self, side: int) -> list[range]:
        """The genes in runs of `side`. A tile has its rows in one run and its columns in one."""
        return [range(start, min(start + side, self.d)) for start in range(0, self.d, side)]

    def tiles(self, side: int) -> list[Tile]:
        ranges = self.gene_ranges(side)
        if self.pairs is None:
            every = (Tile(rows, columns) for i, rows in enumerate(ranges) for columns in ranges[i:])
            return [tile for tile in every if tile.rows.start < tile.columns.stop - 1]
        places = pd.DataFrame(self.pairs.T // side).groupby([0, 1]).indices
        return [Tile(ranges[i], ranges[j], self.pairs[:, own]) for (i, j), own in sorted(places.items())]


def choose_scope(nodes: pd.Index, left_out: list[dict[str, str]], edges: Any, gene_sets: Any) -> Scope:
    notes: list[str] = []
    gone = {entry["name"] for entry in left_out if entry["kind"] == "gene"}
    pairs = None if edges is None else _chosen_pairs(edges, nodes, gone, notes)
    if gene_sets is None:
        return Scope(len(nodes), pairs, [], None, notes)
    sets = read_gene_sets(gene_sets)
    names = nodes.astype(str)
    members = [np.setdiff1d(names.get_indexer([str(gene) for gene in genes]), -1) for genes in sets.values()]
    if not any(len(genes) > 1 for genes in members):
        theirs = listed(gene for genes in list(sets.values())[:2] for gene in genes[:2])
        raise InputError(
            f"gene_sets: no set has two of the genes analysed. The sets name genes like {theirs or 'none'}; "
            f"the data, like {listed(names[:3])}."
        )
    starts = np.cumsum([0, *map(len, members)])
    by_set = csr_array((np.ones(starts[-1], bool), np.concatenate(members), starts), (len(sets), len(nodes)))
    return Scope(len(nodes), pairs, list(sets), by_set.T.tocsr(), notes)


def _chosen_pairs(edges: Any, nodes: pd.Index, gone: set[str], notes: list[str]) -> np.ndarray:
    named = _as_table(edges)
    numbers = nodes.astype(str).get_indexer(named.ravel()).reshape(named.shape)
    absent = list(dict.fromkeys(named[numbers < 0].tolist()))
    if unknown := [name for name in absent if name not in gone]:
        near = difflib.get_close_matches(unknown[0], nodes.astype(str).tolist())
        hint = f" Did you mean {listed(near)}?" if near else ""
        raise InputError(f"edges: the data has no gene {listed(unknown)}.{hint}")
    if absent:
        notes.append(f"The chosen edges of {listed(absent)} were not tested, as those genes were left out.")
    numbers = numbers[(numbers >= 0).all(1)]
    if named.shape[1] == 1:
        if len(numbers) * len(nodes) > MOST_CHOSEN_PAIRS:
            raise InputError(
                f"edges: {counted(len(numbers), 'gene')} touch over {MOST_CHOSEN_PAIRS:,} pairs, the most "
                "that can be chosen. Test all pairs instead."
            )
        numbers = np.stack(np.broadcast_arrays(numbers, np.arange(len(nodes))), -1).reshape(-1, 2)
        numbers = numbers[numbers[:, 0] != numbers[:, 1]]
    elif (loops := numbers[:, 0] == numbers[:, 1]).any():
        raise InputError(f"edges: {nodes[numbers[loops][0, 0]]} is paired with itself.")
    if not len(numbers):
        raise InputError(f"edges: no pair is left to test without {listed(absent)}, which were left out.")
    return np.stack(np.divmod(np.unique(numbers.min(1) * len(nodes) + numbers.max(1)), len(nodes)))


def _as_table(edges: Any) -> np.ndarray:
    """Names, in one column for genes or two for pairs."""
    if isinstance(edges, pd.DataFrame):
        edges = (edges[["node_a", "node_b"]] if {"node_a", "node_b"} <= set(edges) else edges).to_numpy(
            object
        )
    rows = [_as_row(entry) for entry in _as_row(edges)]
    if {len(row) for row in rows} not in ({1}, {2}):
        raise InputError("edges must be a list of genes or a list of pairs of genes, and not be empty.")
    return np.array([[str(name) for name in row] for row in rows], dtype=object)


def _as_row(entry: Any) -> list[Any]:
    return list(entry) if isinstance(entry, Iterable) and not isinstance(entry, str) else [entry]
