"""report.html: one file that works offline, and whose size does not grow with the number of pairs."""

import base64
import math
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from dask_diffhub.inference.graph import graph_bounds
from dask_diffhub.plain_attributes import attributes
from dask_diffhub.report import candidates, methods, verdict
from dask_diffhub.report.findings import Findings, Story
from dask_diffhub.report.html import plotly_bundle, render
from dask_diffhub.report.layout import layout
from dask_diffhub.report.residuals import Residuals, evenly, partial_residuals

_MOST_ROWS = 100
_MOST_LEFT_OUT = 20_000
# Of all edges' scatter plots together, and of one group in one of them.
_MOST_POINTS, _MOST_IN_A_PANEL = 300_000, 1000


def page(story: Story) -> str:
    findings = story.first
    attrs, shown = attributes(findings.result), candidates.shown_edges(findings)
    paragraph = methods.methods(findings)
    return render(
        "report.html",
        findings=findings,
        attrs=attrs,
        setting=verdict.setting(attrs),
        conclusions=verdict.conclusions(findings),
        error_rate=verdict.error_rate(findings.control, findings.alpha),
        confidence=verdict.confidence(findings.alpha),
        colours=candidates.COLOURS,
        unlisted=candidates.UNLISTED,
        shown=shown.to_dict("records"),
        has_pcor="pcor_x" in shown,
        genes=_gene_rows(findings),
        sets=None if findings.sets is None else findings.sets.head(_MOST_ROWS).to_dict("records"),
        shape=_shape(findings),
        left_out=_left_out(attrs["left_out"]),
        quantity=methods.quantity(attrs),
        sign=methods.sign(attrs),
        methods=paragraph,
        references=methods.references(paragraph),
        settings=methods.settings(attrs),
        data=_for_scripts(findings, shown),
        plotly=plotly_bundle(),
    )


def _gene_rows(findings: Findings) -> list[dict[str, Any]]:
    if findings.genes is None:
        return []
    top = findings.leading_genes(_MOST_ROWS)
    far = verdict.far_from_one(top["variance_ratio"])
    return top.assign(position=findings.nodes.get_indexer(top["node"]), far=far).to_dict("records")


def _shape(findings: Findings) -> list[dict[str, Any]]:
    """Nothing where the bounds are those of any graph."""
    if not findings.draws:
        return []
    bounds = graph_bounds(findings.result, findings.alpha).set_index("invariant", drop=False)
    return bounds.to_dict("records") if bounds["bound"]["maximum degree"] else []


def _left_out(entries: list[dict[str, str]]) -> list[dict[str, Any]]:
    names = defaultdict(list)
    for entry in entries:
        names[entry["kind"], entry["reason"]].append(entry["name"])
    largest = sorted(names.items(), key=lambda item: -len(item[1]))[: 10 * _MOST_ROWS]
    return [
        {"kind": kind, "reason": reason, "names": own, "most": 1 + _MOST_LEFT_OUT * len(own) // len(entries)}
        for (kind, reason), own in largest
    ]


def _for_scripts(findings: Findings, shown: pd.DataFrame) -> dict[str, Any]:
    """Genes are their positions in `names`."""
    attrs, places, heat = attributes(findings.result), layout(shown), candidates.heat_map(findings)
    pictures = partial_residuals(findings.result, shown[["a", "b"]].to_numpy())
    points = min(_MOST_IN_A_PANEL, _MOST_POINTS // max(2 * len(shown), 1))
    genes = {"listed": findings.in_list.tolist()}
    if findings.genes is not None:
        in_order = findings.genes.set_index("node").loc[findings.nodes]
        genes |= _columns(in_order[["degree_bound", "p_node", "variance_ratio"]])
    numbers = [name for name in ("delta", "lower", "upper", "z", "pcor_x", "pcor_y") if name in shown]
    return {
        "names": [str(name) for name in findings.nodes],
        "groups": [{"name": attrs[side], "size": attrs[f"n_{side}"]} for side in "xy"],
        "k": findings.k,
        "colours": candidates.COLOURS,
        "heatScale": candidates.HEAT_SCALE,
        "hubColour": candidates.HUB_COLOUR,
        "unlisted": candidates.UNLISTED,
        "genes": genes,
        "places": _columns(places.reset_index(names="gene")),
        "edges": _columns(shown[["a", "b", "kind", *numbers]]),
        "pictures": [_picture(residuals, points) for residuals in pictures],
        "heat": {"genes": heat.genes.tolist(), "z": [_rounded(row) for row in heat.z], "limit": heat.limit},
        "quantiles": _columns(candidates.quantiles(findings)),
    }


def _picture(residuals: Residuals, points: int) -> dict[str, Any]:
    """Each gene's residuals as 16-bit steps, which is a third of their size as text."""
    steps = np.maximum(np.abs(np.hstack(residuals.groups)).max(1), 1e-300) / np.iinfo(np.int16).max
    kept = [group[:, evenly(group.shape[1], points)] / steps[:, None] for group in residuals.groups]
    return {
        "steps": steps.tolist(),
        "groups": [base64.b64encode(group.round().astype("<i2").tobytes()).decode() for group in kept],
        "r": _rounded(np.array(residuals.correlations)),
        "controls": residuals.controls,
    }


def _columns(table: pd.DataFrame) -> dict[str, list[Any]]:
    return {
        str(name): _rounded(column.to_numpy()) if column.dtype.kind == "f" else column.tolist()
        for name, column in table.items()
    }


def _rounded(values: np.ndarray) -> list[float | None]:
    return [float(f"{value:.4g}") if math.isfinite(value) else None for value in values.tolist()]
