"""Where the genes of a drawn network lie. An edge is about 1 long."""

import math

import networkx as nx
import numpy as np
import pandas as pd

_ASPECT = 1.4
# For the labels beside and above a component.
_ROOM = np.array([0.9, 0.7])
# Springs bunch the hubs of a larger component. A small run is spared the import that the other method needs.
_MOST_FOR_SPRINGS = 16


def layout(shown: pd.DataFrame) -> pd.DataFrame:
    """`x`, `y` and `label_above` for each gene of these edges, by its position."""
    graph = nx.Graph()
    graph.add_edges_from(zip(shown["a"].tolist(), shown["b"].tolist(), strict=True))
    components = [sorted(genes) for genes in sorted(nx.connected_components(graph), key=len, reverse=True)]
    points = _packed([_spread(graph.subgraph(genes)) for genes in components])
    places = pd.DataFrame(points, pd.Index([gene for genes in components for gene in genes], int), ["x", "y"])
    # A label goes to the side that its gene's edges leave free.
    height = places["y"].to_dict()
    rise = [np.mean([height[other] for other in graph[gene]]) - own for gene, own in height.items()]
    return places.assign(label_above=np.array(rise) < 0.05)


def on_circle(genes: np.ndarray, centre: int | None = None) -> pd.DataFrame:
    """As `layout` gives them."""
    angles = np.linspace(0, 2 * np.pi, len(genes), endpoint=False)
    places = pd.DataFrame({"x": np.sin(angles), "y": np.cos(angles)}, genes)
    if centre is not None:
        places.loc[centre] = 0.0
    return places.assign(label_above=places["y"] >= 0)


def _spread(component: nx.Graph) -> np.ndarray:
    """The places of a component's genes, in the order of their positions, with its long side across."""
    if len(component) == 2:
        return np.array([[0.0, 0.0], [1.0, 0.0]])
    # The edges of a busy gene are longer, to make room for its partners.
    graph, degree = nx.empty_graph(sorted(component)), component.degree
    graph.add_edges_from(
        (a, b, {"length": max((degree[a] + degree[b]) / 8, 1) ** 0.5}) for a, b in component.edges
    )
    if len(graph) <= _MOST_FOR_SPRINGS:
        places = nx.spring_layout(graph, iterations=100, seed=0)
    else:
        places = nx.kamada_kawai_layout(graph, weight="length")
    drawn = sum(np.linalg.norm(places[a] - places[b]) for a, b in graph.edges)
    points = np.array(list(places.values())) * graph.size("length") / drawn
    return points @ np.linalg.svd(points, full_matrices=False)[2].T


def _packed(parts: list[np.ndarray]) -> np.ndarray:
    """The components in rows, the largest first, with small ones stacked beside a tall one."""
    sizes = [np.ptp(part, axis=0) + _ROOM for part in parts]
    width = math.sqrt(_ASPECT * sum(size.prod() for size in sizes))
    placed = [np.empty((0, 2))]
    top = bottom = left = right = depth = 0.0
    for part, (across, down) in zip(parts, sizes, strict=True):
        if depth - down < bottom - 1e-9 or left + across > right + 1e-9:
            left, top = (0.0, bottom) if right + across / 2 > width else (right, top)
            right, depth = left + across, top
        placed.append(part - [part[:, 0].min() - left, part[:, 1].max() - depth])
        depth -= down
        bottom = min(bottom, depth)
    return np.concatenate(placed)
