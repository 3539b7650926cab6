"""What the pictures show, from the candidate edges and the samples, so that no d × d array is read."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dask_diffhub.inference.edges import edge_table
from dask_diffhub.report.findings import Findings, kinds

MOST_EDGES = 100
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
LEADS_OF_A_GENE, MOST_PARTNERS = 5, 24
_QQ_POINTS = 300
MOST_MODULE_GENES = 30
# In the picture of a module's network, a weaker correlation is no line unless it changed.
LEAST_DRAWN = 0.3
# Of a negative and a positive correlation.
SIGN_COLOURS = ("#2166ac", "#b2182b")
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
    """The strongest listed edges, and unlisted leads: the best if none passed, and those behind a hub.

    Adds `row`, the edge's among the candidates, `a` and `b`, the genes' positions,
    and `kind`, a key of COLOURS.
    """
    listed = findings.rows
    parts = [listed[:most] if len(listed) else np.arange(min(most, _LEADS, len(findings.ends[0])))]
    # Among correlations every hub has many such leads, which would bury the listed edges.
    hubs = findings.hubs.head(0 if findings.is_coexpression else _HUBS_WITH_LEADS)
    for gene, bound in zip(findings.nodes.get_indexer(hubs["node"]), hubs["degree_bound"], strict=True):
        parts.append(_rows_of(findings, gene)[: min(bound, _LEADS)])
    return _described(findings, np.unique(np.concatenate(parts)))


def edges_among(findings: Findings, genes: np.ndarray) -> pd.DataFrame:
    """The listed edges between these genes, as `shown_edges` gives them."""
    a, b = (end[findings.rows] for end in findings.ends)
    return _described(findings, findings.rows[np.isin(a, genes) & np.isin(b, genes)])


def edges_around(findings: Findings, gene: int) -> tuple[pd.DataFrame, np.ndarray]:
    """A gene's strongest edges and leads, with listed edges between its partners; and those partners."""
    own = _rows_of(findings, gene)
    spokes = pd.unique(np.append(own[np.isin(own, findings.rows)], own[:LEADS_OF_A_GENE]))[:MOST_PARTNERS]
    partners = findings.ends[0][spokes] + findings.ends[1][spokes] - gene
    rim = edges_among(findings, partners)["row"][:MOST_PARTNERS]
    return _described(findings, np.append(spokes, rim)), partners


def _rows_of(findings: Findings, gene: int) -> np.ndarray:
    a, b = findings.ends
    return np.flatnonzero((a == gene) | (b == gene))


def _described(findings: Findings, rows: np.ndarray) -> pd.DataFrame:
    table, (a, b) = edge_table(findings.result, rows, findings.alpha), findings.ends
    kind = np.where(np.isin(rows, findings.rows), kinds(table), UNLISTED)
    return table.assign(row=rows, a=a[rows], b=b[rows], kind=kind)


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


def nearest_leads(findings: Findings, each: int) -> np.ndarray:
    """The rows of the candidates that are among some gene's strongest."""
    genes = np.column_stack(findings.ends).ravel()
    # NumPy sorts 16 bits in linear time.
    order = np.argsort(genes.astype(np.min_scalar_type(len(findings.nodes))), kind="stable")
    counts = np.bincount(genes)
    stronger = np.arange(len(genes)) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.unique(order[stronger < each] // 2)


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
            "row": rows,
            "a": a[rows],
            "b": b[rows],
        }
    )
