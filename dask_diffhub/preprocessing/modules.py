"""Modules: groups of co-expressed genes, found without knowing which sample is in which group.

Each gene is linked to those that it correlates with most in the pooled samples, and the modules are the
communities of that graph by the Louvain method (Blondel et al., J Stat Mech 2008, P10008). A relabelling
leaves the pooled samples as they are, so the modules can be tested like sets that were chosen beforehand.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
from scipy.special import stdtrit

LEAST_GENES = 5
NEIGHBOURS = 15
# Communities whose factors correlate this much are one module, as is usual with WGCNA.
ALIKE = 0.75
_LEAST_CORRELATION = 1e-3
# A link's weight is its squared correlation, and as much again for every so many neighbours that its two
# genes share. That holds a module together against the chains that run through its genes.
_SHARED_TO_DOUBLE = 3
# Modularity merges small communities in a large graph. A resolution that grows with the graph's weight makes
# the modules as fine as they would be in a graph of this weight, however many other genes there are.
_WEIGHT_AT_UNIT_RESOLUTION = 2000
# The most correlations that are in memory at once.
_BATCH_VALUES = 2**22


def find_modules(groups: Iterable[np.ndarray]) -> np.ndarray:
    """Each gene's module, numbered from 1 by falling size, or 0 for a gene that is in none.

    `groups` are samples × genes. Neither the order of the genes nor their units matter.
    """
    pooled = np.vstack([_standardized(values) for values in groups])
    samples, genes = pooled.shape
    labels = np.zeros(genes, np.int32)
    if genes < LEAST_GENES:
        return labels
    neighbours, correlations = _nearest(pooled)
    # The clustering depends on the order of its nodes, so that order comes from the values alone.
    order = np.argsort(-correlations.sum(1), kind="stable")
    pooled, neighbours, correlations = (
        pooled[:, order],
        np.argsort(order)[neighbours[order]],
        correlations[order],
    )
    chance = _chance_correlation(samples, genes)
    links = np.where(correlations > chance, correlations**2, 0)
    links = links * (1 + _shared_neighbours(neighbours, links > 0) / _SHARED_TO_DOUBLE)
    candidates = _with_strays(_cores(neighbours, links, pooled), neighbours, links)
    modules = [_following(members, pooled, chance) for members in candidates]
    modules.sort(key=lambda members: (-len(members), members))
    for number, members in enumerate((own for own in modules if len(own) >= LEAST_GENES), 1):
        labels[order[members]] = number
    return labels


def _shared_neighbours(neighbours: np.ndarray, is_link: np.ndarray) -> np.ndarray:
    """For each gene and neighbour, how many genes both are linked to."""
    linked = np.where(is_link, neighbours, -1)
    shared = [(linked[other, :, None] == linked[:, None]) & is_link[:, None] for other in neighbours.T]
    return np.stack([own.sum((1, 2)) for own in shared], 1)


def _cores(neighbours: np.ndarray, links: np.ndarray, pooled: np.ndarray) -> list[list[int]]:
    """The graph's communities, without their loose ends. `links` has the weight of each gene's neighbours."""
    # An analysis of direct edges does not wait for this import, or for those of the clustering below.
    import networkx as nx

    graph, linked = nx.Graph(), np.nonzero(links)
    graph.add_weighted_edges_from(
        zip(linked[0].tolist(), neighbours[linked].tolist(), links[linked].tolist(), strict=True)
    )
    resolution = max(1, graph.size("weight") / _WEIGHT_AT_UNIT_RESOLUTION)
    communities = nx.community.louvain_communities(graph, resolution=resolution, seed=0)
    merged = _merged([sorted(members) for members in communities if len(members) > 2], pooled)
    # Chance links form trees, which have no gene left once those with a single link are peeled away.
    cores = (sorted(nx.k_core(graph.subgraph(members), 2)) for members in merged)
    return [core for core in cores if len(core) >= LEAST_GENES]


def _merged(communities: list[list[int]], pooled: np.ndarray) -> list[list[int]]:
    """Joins communities that follow the same factor, since the graph cuts a large module into pieces.

    The correlation of two factors is the mean correlation between their genes over that within each.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if len(communities) < 2:
        return communities
    sizes = np.array([len(members) for members in communities])
    profiles = np.array([pooled[:, members].mean(1) for members in communities]) / np.sqrt(len(pooled))
    within = (sizes * np.vecdot(profiles, profiles) - 1) / (sizes - 1)
    factors = (profiles / np.sqrt(np.maximum(within, _LEAST_CORRELATION))[:, None]).astype(np.float32)
    apart = np.maximum(1 - squareform(factors @ factors.T, checks=False), 0)
    joined: dict[int, list[int]] = defaultdict(list)
    for cluster, members in zip(
        fcluster(linkage(apart, "average"), 1 - ALIKE, "distance"), communities, strict=True
    ):
        joined[cluster] += members
    # A small community's genes were picked for being alike, which understates its likeness to others
    # until it has grown.
    return communities if len(joined) == len(communities) else _merged(list(joined.values()), pooled)


def _with_strays(cores: list[list[int]], neighbours: np.ndarray, links: np.ndarray) -> list[list[int]]:
    """A gene that is in no core joins the one that holds most of its links, and at least two."""
    core_of = {gene: number for number, core in enumerate(cores) for gene in core}
    modules = [list(core) for core in cores]
    for gene in sorted(set(range(len(links))) - set(core_of)):
        linked = neighbours[gene, links[gene] > 0].tolist()
        for number, votes in Counter(core_of[other] for other in linked if other in core_of).items():
            if votes > max(1, len(linked) / 2):
                modules[number].append(gene)
    return modules


def _following(members: list[int], pooled: np.ndarray, chance: float) -> list[int]:
    """Those that follow the mean of the others. In a large module, any gene finds a few links by chance."""
    own = pooled[:, members]
    others = _standardized(own.sum(1, keepdims=True) - own)
    return np.array(members)[(own * others).mean(0) > chance].tolist()


def _standardized(values: np.ndarray) -> np.ndarray:
    """Done within each group, this keeps a difference of means or of spreads from making a module."""
    centred = values - values.mean(0, dtype=float)
    spread = centred.std(0)
    return centred / np.where(spread > 0, spread, 1)


def _nearest(pooled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Genes × neighbours: the genes that each correlates with most, closest first, and the correlations."""
    samples, genes = pooled.shape
    count, step = min(NEIGHBOURS, genes - 1), max(1, _BATCH_VALUES // genes)
    neighbours, correlations = np.empty((genes, count), int), np.empty((genes, count))
    for start in range(0, genes, step):
        rows = slice(start, start + step)
        products = pooled[:, rows].T @ pooled
        np.fill_diagonal(products[:, start:], -np.inf)
        best = np.argpartition(products, -count)[:, -count:]
        best = np.take_along_axis(best, np.argsort(-np.take_along_axis(products, best, 1)), 1)
        neighbours[rows], correlations[rows] = best, np.take_along_axis(products, best, 1) / samples
    return neighbours, correlations


def _chance_correlation(samples: int, genes: int) -> float:
    """The correlation that a gene is expected to exceed with one of the others, if all are unrelated."""
    freedom = samples - 3
    t = -stdtrit(freedom, 1 / genes)
    return t / np.sqrt(freedom + t**2)
