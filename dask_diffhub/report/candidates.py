"""What the pictures show, from the candidate edges and the samples, so that no d × d array is read."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dask_diffhub.inference.edges import edge_table
from dask_diffhub.inference.modules import unit_genes
from dask_diffhub.report.findings import Findings, kinds

MOST_EDGES = 500
MOST_HEAT_GENES = 50
UNLISTED = "not significant"
# Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = {
    "stronger": "#d55e00",
    "weaker": "#0072b2",
    "gained": "#d55e00",
    "lost": "#0072b2",
    "reversed": "#009e73",
    "higher": "#d55e00",
    "lower": "#0072b2",
    UNLISTED: "#9aa3ad",
}
HUB_COLOUR = "#f2b701"
# From −limit to limit. Values that noise gives are nearly white.
HEAT_SCALE = [
    *[(0, "#7f3b08"), (0.2, "#e08214"), (0.38, "#fdebd2"), (0.5, "#ffffff")],
    *[(0.62, "#e6e4f1"), (0.8, "#8073ac"), (1, "#2d004b")],
]
_LEADS, _HUBS_WITH_LEADS = 15, 10
_QQ_POINTS = 300
MOST_MODULE_GENES = 30
# For correlations from −1 to 1.
CORRELATION_SCALE = [(0, "#2166ac"), (0.25, "#67a9cf"), (0.5, "#ffffff"), (0.75, "#ef8a62"), (1, "#b2182b")]


@dataclass(frozen=True)
class HeatMap:
    # Positions among the result's nodes.
    genes: np.ndarray
    # NaN where a pair is not a candidate.
    z: np.ndarray

    @property
    def limit(self) -> float:
        """Of the colour scale: noise must look pale, and one huge z must not wash out the rest."""
        return float(np.clip(np.nanmax(np.abs(self.z), initial=0), 5, 8))


def shown_edges(findings: Findings, most: int = MOST_EDGES) -> pd.DataFrame:
    """The strongest listed edges, and unlisted leads: those behind a hub's bound, or the best if none passed.

    Adds `row`, the edge's among the candidates, `a` and `b`, the genes' positions,
    and `kind`, a key of COLOURS.
    """
    a, b = findings.ends
    listed = findings.rows
    parts = [listed[:most] if len(listed) else np.arange(min(most, _LEADS, len(a)))]
    hubs = findings.hubs.head(_HUBS_WITH_LEADS)
    for gene, bound in zip(findings.nodes.get_indexer(hubs["node"]), hubs["degree_bound"], strict=True):
        parts.append(np.flatnonzero((a == gene) | (b == gene))[: min(bound, _LEADS)])
    rows = np.unique(np.concatenate(parts))
    table = edge_table(findings.result, rows, findings.alpha)
    return table.assign(
        row=rows, a=a[rows], b=b[rows], kind=np.where(np.isin(rows, listed), kinds(table), UNLISTED)
    )


def heat_map(findings: Findings) -> HeatMap:
    """Among the hubs, and then the genes of the strongest edges."""
    a, b = findings.ends
    hubs = findings.nodes.get_indexer(findings.hubs["node"].head(_HUBS_WITH_LEADS))
    enough = slice(MOST_HEAT_GENES**2)
    genes = pd.unique(np.append(hubs, np.column_stack([a[enough], b[enough]])))[:MOST_HEAT_GENES]
    place = np.full(len(findings.nodes), -1)
    place[genes] = np.arange(len(genes))
    rows = np.flatnonzero((place[a] >= 0) & (place[b] >= 0))
    part = findings.result[["edge_delta", "edge_se"]].isel(edge=rows)
    z = np.full((len(genes), len(genes)), np.nan)
    i, j = place[a[rows]], place[b[rows]]
    z[i, j] = z[j, i] = part["edge_delta"].values / part["edge_se"].values
    return HeatMap(genes, z)


def module_matrices(findings: Findings, modules: pd.DataFrame) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each of these modules, the positions of its leading genes, and their correlations in X and in Y."""
    groups = unit_genes(findings.result)
    for names in modules["genes"]:
        genes = findings.nodes.get_indexer(names[:MOST_MODULE_GENES])
        yield genes, np.array([own[genes] @ own[genes].T for own in groups])


def quantiles(findings: Findings) -> pd.DataFrame:
    """Observed and expected −log10 p, thinned where the points crowd, and whether each edge is listed."""
    p_values = findings.result["edge_p_value"].values
    order = np.argsort(p_values, kind="stable")
    thinned = np.geomspace(1, max(len(order), 1), _QQ_POINTS).round().astype(int)
    ranks = np.union1d(np.arange(1, _QQ_POINTS), thinned)
    ranks = ranks[ranks <= len(order)]
    rows = order[ranks - 1]
    a, b = findings.ends
    return pd.DataFrame(
        {
            "expected": -np.log10((ranks - 0.5) / max(findings.tested_pairs, 1)),
            "observed": -np.log10(np.maximum(p_values[rows], 1e-300)),
            "listed": np.isin(rows, findings.rows),
            "a": a[rows],
            "b": b[rows],
        }
    )
