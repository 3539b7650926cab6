"""The network of changes, and each group's own network on the same layout."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dask_diffhub.errors import InputError
from dask_diffhub.report import candidates
from dask_diffhub.report.candidates import COLOURS, HUB_COLOUR, LEAST_DRAWN, SIGN_COLOURS, UNLISTED
from dask_diffhub.report.drawing import GREY, INK
from dask_diffhub.report.figures.layout import layout, on_circle
from dask_diffhub.report.figures.subject import Subject, folded, kind_label, legend_below, plain
from dask_diffhub.report.story import listed_in

CROWD, _MOST_LABELS = 40, 150


@dataclass(frozen=True)
class _Scene:
    # As `candidates.shown_edges` gives them, with the column `direct`.
    edges: pd.DataFrame
    places: pd.DataFrame

    @classmethod
    def of(cls, subject: Subject) -> "_Scene":
        findings, direct = subject.findings, subject.story.direct_beside(subject.findings)
        if subject.gene is not None and subject.module is not None:
            raise InputError("Give either gene or module.")
        if subject.module is not None:
            genes = subject.module_row()[1]
            edges, places = candidates.edges_among(findings, genes), on_circle(genes)
        elif subject.gene is not None:
            gene = subject.gene_position()
            edges, partners = candidates.edges_around(findings, gene)
            places = on_circle(partners, gene)
        else:
            edges = candidates.shown_edges(findings)
            places = layout(edges)
        if direct is None:
            return cls(edges.assign(direct=False), places)
        return cls(edges.assign(direct=listed_in(direct, findings, edges["row"].to_numpy())), places)

    @property
    def is_crowded(self) -> bool:
        return len(self.places) > CROWD

    def segments(self, edges: pd.DataFrame) -> np.ndarray:
        """Edges × their two ends × (x, y)."""
        return np.stack([self.places.loc[edges[end], ["x", "y"]].to_numpy(float) for end in "ab"], 1)


def changes(subject: Subject, ax: Any) -> None:
    scene = _Scene.of(subject)
    for kind, colour in COLOURS.items():
        if len(own := scene.edges[scene.edges["kind"] == kind]):
            path = np.pad(scene.segments(own), ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
            style = {"ls": ":", "lw": 1} if kind == UNLISTED else {"lw": 0.7 if scene.is_crowded else 1.8}
            ax.plot(*path.reshape(-1, 2).T, color=colour, label=kind_label(subject.findings, kind), **style)
    _genes(subject, scene, ax)
    ax.set_title(folded(subject.findings.comparison, 60))
    legend_below(ax, 0)


def groups(subject: Subject, axes: Any) -> None:
    scene, findings = _Scene.of(subject), subject.findings
    for ax, (name, values) in zip(
        axes, subject.in_groups(scene.edges["row"].to_numpy()).items(), strict=True
    ):
        if subject.module is not None:
            _background(subject, scene, name, ax)
        dashes = [":" if kind == UNLISTED else "-" for kind in scene.edges["kind"]] or "-"
        _signed_lines(ax, scene.segments(scene.edges), values, linestyles=dashes)
        _genes(subject, scene, ax)
        ax.set_title(folded(name))
    first, symbol = axes[0], "r" if findings.is_coexpression else "ρ"
    for r in (0.8, 0.3, -0.3, -0.8):
        first.plot([], color=SIGN_COLOURS[r > 0], lw=_width(r), label=f"{symbol} = {r}".replace("-", "−"))
    if (scene.edges["kind"] == UNLISTED).any():
        first.plot([], color=GREY, ls=":", label=UNLISTED)
    if subject.module is not None:
        first.plot([], color=SIGN_COLOURS[1], alpha=0.2, label="not listed")
    if list(axes) == first.figure.axes:
        first.figure.legend(*first.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    else:
        legend_below(first, 0, 3)


def _width(r: Any) -> Any:
    return 0.2 + 3.5 * np.abs(r) ** 1.5


def _signed_lines(ax: Any, segments: np.ndarray, r: np.ndarray, **style: Any) -> None:
    from matplotlib.collections import LineCollection

    colours = np.take(SIGN_COLOURS, (r > 0).astype(int))
    ax.add_collection(
        LineCollection(list(segments), colors=colours, linewidths=np.nan_to_num(_width(r)), **style)
    )


def _background(subject: Subject, scene: _Scene, group: str, ax: Any) -> None:
    """A module's other correlations, against which its changes are seen."""
    genes = scene.places.index.to_numpy()
    r = next(own for own in subject.groups if own.name == group).correlations(genes)
    a, b = np.nonzero(np.triu(np.abs(r) >= LEAST_DRAWN, 1))
    _signed_lines(ax, scene.segments(pd.DataFrame({"a": genes[a], "b": genes[b]})), r[a, b], alpha=0.2)


def _genes(subject: Subject, scene: _Scene, ax: Any) -> None:
    """The genes with their names, and the marks of direct edges."""
    findings, places, crowded = subject.findings, scene.places, scene.is_crowded
    if len(direct := scene.edges[scene.edges["direct"]]):
        middles = scene.segments(direct).mean(1)
        ax.scatter(*middles.T, s=14, marker="D", c=INK, linewidth=0, zorder=3, label="shown to be direct")
    is_hub = findings.nodes[places.index].isin(findings.hubs["node"])
    points = places[["x", "y"]].to_numpy()
    dots = {"edgecolor": INK, "linewidth": 0.6, "zorder": 3}
    ax.scatter(*points[~is_hub].T, s=10 if crowded else 35, color="#e9edf1", **dots)
    if is_hub.any():
        ax.scatter(*points[is_hub].T, s=40 if crowded else 90, c=HUB_COLOUR, label="hub", **dots)
    busiest = scene.edges[["a", "b"]].stack().value_counts().index[:20]
    for place, hub in zip(places.itertuples(), is_hub, strict=True):
        if len(places) <= _MOST_LABELS or place.Index in busiest:
            ax.annotate(
                plain(findings.nodes[place.Index]),
                (place.x, place.y),
                (0, (3 if crowded else 7 if hub else 5) * (1 if place.label_above else -1)),
                textcoords="offset points",
                ha="center",
                va="bottom" if place.label_above else "top",
                size=5 if crowded else 6.5 if len(places) > CROWD / 4 else None,
                weight="bold" if hub else "normal",
                bbox={"boxstyle": "round,pad=0.1", "color": "white", "alpha": 0.8, "linewidth": 0},
            )
    ax.margins(0.12)
    ax.set_axis_off()
