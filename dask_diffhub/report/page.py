"""report.html: one file that works offline, and whose size does not grow with the number of pairs."""

import base64
import math
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from dask_diffhub.inference.graph import graph_bounds
from dask_diffhub.report import candidates, methods, verdict, wording
from dask_diffhub.report.findings import Findings, Story
from dask_diffhub.report.html import plotly_bundle, render
from dask_diffhub.report.layout import layout
from dask_diffhub.report.residuals import Residuals, evenly, partial_residuals

_MOST_ROWS = 100
_MOST_MODULES = 40
_MOST_LEFT_OUT = 20_000
# Of all scatter plots of the page together, and of one group in one of them.
_MOST_POINTS, _MOST_IN_A_PANEL = 240_000, 1000


def page(story: Story, stratum: str = "") -> str:
    """`stratum` names the part of a study that the story is about, if it is one of several."""
    attrs, paragraphs = story.main.attrs, methods.methods(story)
    return render(
        "report.html",
        story=story,
        stratum=stratum,
        attrs=attrs,
        parts=[_part(findings, story) for findings in story.parts],
        # A page is made to be sent on, and these lines only let the user check the samples' names.
        setting=[line for line in wording.setting(story) if not line.startswith("Found ")],
        conclusions=verdict.conclusions(story),
        error_rate=wording.error_rate(story.main.control, story.main.alpha),
        confidence=wording.confidence(story.main.alpha),
        colours=candidates.COLOURS,
        unlisted=candidates.UNLISTED,
        left_out=_left_out(attrs["left_out"]),
        methods=paragraphs,
        references=methods.references(story, paragraphs),
        plotly=plotly_bundle(),
    )


def _part(findings: Findings, story: Story) -> dict[str, Any]:
    """What the page shows of one target."""
    shown, beside_direct = candidates.shown_edges(findings), findings is not story.main
    if beside_direct:
        shown["direct"] = verdict.listed_in(story.main, findings, shown["row"].to_numpy())
    modules = None if findings.modules is None else findings.modules.head(_MOST_MODULES)
    data = _for_scripts(findings, shown, _MOST_POINTS // len(story.parts))
    return {
        "findings": findings,
        # The ids of the part's elements begin with this.
        "prefix": "co-" if beside_direct else "",
        "shown": shown.to_dict("records"),
        "genes": _gene_rows(findings),
        "modules": None if modules is None else modules.to_dict("records"),
        "sets": None if findings.sets is None else findings.sets.head(_MOST_ROWS).to_dict("records"),
        "shape": _shape(findings),
        "settings": methods.settings(findings.attrs),
        "data": data | {"modules": [] if modules is None else _module_pictures(findings, modules)},
    }


def _gene_rows(findings: Findings) -> list[dict[str, Any]]:
    if findings.genes is None:
        return []
    top = findings.leading_genes(_MOST_ROWS)
    far = verdict.far_from_one(top["variance_ratio"]) & findings.attrs["depends_on_scale"]
    return top.assign(position=findings.nodes.get_indexer(top["node"]), far=far).to_dict("records")


def _shape(findings: Findings) -> dict[str, int]:
    """Nothing where the bounds are those of any graph, or for correlations, whose chains mean nothing."""
    if not findings.draws or findings.is_coexpression:
        return {}
    bounds = graph_bounds(findings.result, findings.alpha).set_index("invariant")["bound"].to_dict()
    return bounds if bounds["maximum degree"] else {}


def _left_out(entries: list[dict[str, str]]) -> list[dict[str, Any]]:
    names = defaultdict(list)
    for entry in entries:
        names[entry["kind"], entry["reason"]].append(entry["name"])
    largest = sorted(names.items(), key=lambda item: -len(item[1]))[: 10 * _MOST_ROWS]
    return [
        {"kind": kind, "reason": reason, "names": own, "most": 1 + _MOST_LEFT_OUT * len(own) // len(entries)}
        for (kind, reason), own in largest
    ]


def _for_scripts(findings: Findings, shown: pd.DataFrame, most_points: int) -> dict[str, Any]:
    """Genes are their positions in `names`."""
    attrs, places, heat = findings.attrs, layout(shown), candidates.heat_map(findings)
    pictures = partial_residuals(findings.result, shown[["a", "b"]].to_numpy())
    points = min(_MOST_IN_A_PANEL, most_points // max(2 * len(shown), 1))
    genes = {"listed": findings.in_list.tolist(), "tested": findings.tested_by_gene.tolist()}
    if findings.genes is not None:
        in_order = findings.genes.set_index("node").loc[findings.nodes]
        genes |= _columns(in_order[["degree_bound", "p_node", "variance_ratio"]])
    shown = shown.rename(columns={f"{attrs['group_column']}_{side}": side for side in "xy"})
    numbers = shown.columns.intersection(["delta", "lower", "upper", "z", "p_value", "p_fwer", "x", "y"])
    return {
        "names": [str(name) for name in findings.nodes],
        "groups": [{"name": attrs[side], "size": attrs[f"n_{side}"]} for side in "xy"],
        "k": findings.k,
        "confidence": wording.confidence(findings.alpha),
        "plain": findings.is_coexpression,
        "nouns": {"node": findings.node_noun, "edge": findings.edge_noun},
        "correlationScale": candidates.CORRELATION_SCALE,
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


def _module_pictures(findings: Findings, modules: pd.DataFrame) -> list[dict[str, Any]]:
    """The correlations are in hundredths, and only those below the diagonal."""
    matrices = candidates.module_matrices(findings, modules)
    return [
        {
            **{name: module[name] for name in ("module", "size", "r_x", "r_y")},
            "genes": genes.tolist(),
            "r": np.rint(100 * both[:, *np.tril_indices(len(genes), -1)]).astype(int).tolist(),
        }
        for module, (genes, both) in zip(modules.to_dict("records"), matrices, strict=True)
    ]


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
