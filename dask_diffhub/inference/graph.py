"""Confidence bounds on the shape of the true differential graph."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.sparse import csgraph, csr_array

from dask_diffhub.inference.contrasts import for_each_contrast
from dask_diffhub.inference.edges import rejected_ends
from dask_diffhub.inference.results import require_draws
from dask_diffhub.settings import require_alpha

# The longest chain is NP-hard. A component of up to this many genes is searched through all its subsets.
EXACT_GENES = 16
_SWEEPS = 3


@for_each_contrast()
def graph_bounds(result: xr.Dataset, alpha: float = 0.05) -> pd.DataFrame:
    """Bound the shape of the true graph of changed edges.

    With confidence 1 − alpha every edge in ``edges(result, alpha)`` is true, and further edges can move each
    invariant only one way. So the bounds are one-sided, and they hold together.

    Parameters
    ----------
    result : xarray.Dataset
        A result of `infer` or `open_result`.
    alpha : float, default 0.05
        The chance that any of the bounds is wrong.

    Returns
    -------
    pandas.DataFrame
        A row for each `invariant`, with its `direction` and `bound`. An isolated gene counts as a component,
        and a chain's length is its number of edges. `exact` is False where the longest chain runs through a
        component with a cycle and over 16 genes: that bound is valid, but may be lower than it could be.

    Examples
    --------
    >>> import numpy as np
    >>> import dask_diffhub as dh
    >>> x, y = np.random.default_rng(0).normal(size=(2, 400, 6))
    >>> y[:, 1:4] += 0.7 * y[:, [0]]
    >>> dh.graph_bounds(dh.infer(x, y)).head(1)
            invariant direction  bound  exact
    0  maximum degree  at least      3   True
    """
    require_draws(result, "graph_bounds")
    require_alpha(alpha)
    return invariants(result.sizes["node"], *rejected_ends(result, alpha))


def invariants(d: int, a: np.ndarray, b: np.ndarray) -> pd.DataFrame:
    """Of the graph on d genes with the edges (a, b), each given once."""
    graph = _undirected(d, a, b)
    degrees = np.diff(graph.indptr)
    rows = [
        ("maximum degree", "at least", int(degrees.max()), True),
        ("connected components", "at most", csgraph.connected_components(graph)[0], True),
        ("isolated nodes", "at most", int(np.sum(degrees == 0)), True),
        ("longest chain", "at least", *_longest_chain(graph)),
    ]
    return pd.DataFrame(rows, columns=["invariant", "direction", "bound", "exact"])


def _undirected(d: int, a: np.ndarray, b: np.ndarray) -> csr_array:
    ends = np.array([np.append(a, b), np.append(b, a)], np.int32)
    return csr_array((np.ones(ends.shape[1]), tuple(ends)), shape=(d, d))


def _longest_chain(graph: csr_array) -> tuple[int, bool]:
    """The longest found, and whether none can be longer."""
    graph = _without_spare_leaves(graph)
    component = csgraph.connected_components(graph)[1]
    sizes = np.bincount(component)
    # Largest component first. Within each, a search that tries genes of low degree first gets furthest.
    order = np.lexsort((np.diff(graph.indptr), component, -sizes[component]))
    graph = graph[order][:, order].sorted_indices()
    longest = possible = start = 0
    for size in np.sort(sizes)[::-1].tolist():
        if size - 1 <= longest:
            break
        part = graph[start : start + size, start : start + size]
        start += size
        is_tree = part.nnz == 2 * (size - 1)
        longest = max(longest, _diameter(part)[0] if is_tree else _by_depth_first_trees(part))
        if is_tree or longest >= size - 1:
            continue
        if size <= EXACT_GENES:
            longest = max(longest, _by_subsets(part))
        else:
            possible = max(possible, size - 1)
    return longest, longest >= possible


def _without_spare_leaves(graph: csr_array) -> csr_array:
    """A chain has only two ends, so a hub needs no more than two of its leaves."""
    leaves = np.flatnonzero(np.diff(graph.indptr) == 1)
    hubs = pd.Series(graph.indices[graph.indptr[leaves]])
    kept = np.delete(np.arange(graph.shape[0]), leaves[hubs.groupby(hubs).cumcount().to_numpy() >= 2])
    return graph[kept][:, kept]


def _diameter(tree: csr_array) -> tuple[int, int]:
    """The length of a tree's longest chain, and one of its ends."""
    end = csgraph.dijkstra(tree, directed=False, indices=0).argmax()
    distances = csgraph.dijkstra(tree, directed=False, indices=end)
    return int(distances.max()), int(distances.argmax())


def _by_depth_first_trees(component: csr_array) -> int:
    """A chain of a spanning tree is one of the graph, and depth-first trees have long ones."""
    longest = root = 0
    for _ in range(_SWEEPS):
        length, root = _diameter(csgraph.depth_first_tree(component, root))
        longest = max(longest, length)
    return longest


def _by_subsets(component: csr_array) -> int:
    """Bellman, Held and Karp: for each set of genes, as bits, the genes at which a chain through it ends."""
    bits = 1 << np.arange(component.shape[0])
    neighbours = component.astype(int) @ bits
    sets, ends, length = bits, bits, -1
    while len(sets):
        chain, gene = np.nonzero((ends[:, None] & neighbours != 0) & (sets[:, None] & bits == 0))
        sets, longer = np.unique(sets[chain] | bits[gene], return_inverse=True)
        ends, length = np.bincount(longer, bits[gene]).astype(int), length + 1
    return length
