"""The changed edges as a graph, for NetworkX and Cytoscape."""

import math
import re
from typing import Any

import networkx as nx
import pandas as pd
import xarray as xr

from dask_diffhub.inference.edges import edge_table
from dask_diffhub.inference.nodes import hubs
from dask_diffhub.report.findings import Findings

# More would stall a graph viewer, and make a file of over 10 MB.
MOST_GRAPHML_EDGES = 10_000
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def to_networkx(result: xr.Dataset, alpha: float = 0.05, control: str | None = None, k: int = 4) -> nx.Graph:
    """Make a graph of the changed edges.

    Parameters
    ----------
    result : xarray.Dataset
        A result of `infer` or `open_result`.
    alpha : float, default 0.05
        The error rate to hold.
    control : {"fwer", "fdr", "none"}, optional
        What `alpha` limits in the list of edges. By default "fwer", or "fdr" for a result without draws.
    k : int, default 4
        A hub has more than this many changed edges.

    Returns
    -------
    networkx.Graph
        Its edges carry the columns of `edges`. Its nodes are the genes with such an edge or with a degree
        bound above 0. They carry the columns of `hubs`, and `hub`: whether the bound exceeds `k`. With
        several contrasts it is a MultiGraph with an edge for each `contrast` that lists the pair. A gene then
        has its strongest contrast's columns, and `hub_in` names all in which it is a hub.

    Examples
    --------
    >>> import numpy as np
    >>> import dask_diffhub as dh
    >>> x, y = np.random.default_rng(0).normal(size=(2, 200, 6))
    >>> y[:, 1] += y[:, 0]
    >>> list(dh.to_networkx(dh.infer(x, y)).edges(data="change"))
    [(0, 1, 'stronger')]
    """
    return _graph(Findings.each_of(result, alpha, k, control))


def graphml(parts: list[Findings]) -> str:
    """`parts` are one target's contrasts."""
    graph = _graph(parts, MOST_GRAPHML_EDGES // len(parts))
    for *_, values in [*graph.edges(data=True), *graph.nodes(data=True)]:
        values.update({key: _for_xml(value) for key, value in values.items()})
    graph.graph = {key: _for_xml(value) for key, value in graph.graph.items()}
    graph = nx.relabel_nodes(graph, {node: _for_xml(str(node)) for node in graph})
    # Cytoscape labels a node by this attribute.
    nx.set_node_attributes(graph, {node: node for node in graph}, "name")
    if graph.is_multigraph():
        # GraphML takes an edge's key for its id, which must be the only one in the file.
        edges = list(graph.edges(data=True))
        graph.clear_edges()
        graph.add_edges_from((a, b, f"e{number}", values) for number, (a, b, values) in enumerate(edges))
    writer = nx.GraphMLWriter(graph, named_key_ids=True)
    # NetworkX puts the graph's own attributes last, where Cytoscape takes them for the last edge's.
    element = writer.xml.find("graph")
    element[:] = sorted(element, key=lambda child: child.tag != "data")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{writer}'


def _graph(parts: list[Findings], most: int | None = None) -> nx.Graph:
    first, several = parts[0], len(parts) > 1
    about = {"alpha": float(first.alpha), "control": first.control, "k": first.k}
    about["changed_edges"] = sum(len(part.rows) for part in parts)
    graph = (
        nx.MultiGraph(**about)
        if several
        else nx.Graph(group_x=first.sides[0], group_y=first.sides[1], **about)
    )
    for part in parts:
        edges = edge_table(part.result, part.rows[:most], part.alpha)
        rows = _records(edges.assign(contrast=part.contrast) if several else edges)
        graph.add_edges_from((row.pop("node_a"), row.pop("node_b"), row) for row in rows)
    if first.draws:
        genes = hubs(first.whole, first.alpha).assign(hub=lambda own: own["degree_bound"] > first.k)
        if several:
            hub_in = genes[genes["hub"]].groupby("node")["contrast"].agg("; ".join)
            genes = genes.drop_duplicates("node").assign(hub_in=lambda own: own["node"].map(hub_in))
        rows = _records(genes[genes["node"].isin(list(graph)) | (genes["degree_bound"] > 0)])
        graph.add_nodes_from((row.pop("node"), row) for row in rows)
    return graph


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Without the numbers that are not finite, which Java reads otherwise than Python writes them."""
    return [
        {key: value for key, value in row.items() if not isinstance(value, float) or math.isfinite(value)}
        for row in table.to_dict("records")
    ]


def _for_xml(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return _NOT_IN_XML.sub(lambda found: found[0].encode("unicode_escape").decode(), value)
