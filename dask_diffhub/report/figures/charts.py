"""The figures that are not networks."""

from typing import Any

import numpy as np
import pandas as pd

from dask_diffhub.errors import InputError
from dask_diffhub.inference.edges import edge_table
from dask_diffhub.report import candidates, samples
from dask_diffhub.report.candidates import COLOURS, HUB_COLOUR, UNLISTED
from dask_diffhub.report.drawing import GREY, INK, REFERENCE_LINE
from dask_diffhub.report.figures.subject import Subject, folded, kind_label, legend_below, plain
from dask_diffhub.report.residuals import partial_residuals
from dask_diffhub.report.story import Story
from dask_diffhub.report.wording import confidence

_MOST_ROWS = 20


def hubs(subject: Subject, ax: Any) -> None:
    findings = subject.findings
    top = findings.leading_genes(_MOST_ROWS)
    rows, colours = np.arange(len(top)), np.where(top["degree_bound"] > findings.k, HUB_COLOUR, "#9fb3c4")
    ax.barh(rows, top["degree_bound"], color=colours, label=f"{confidence(findings.alpha)} lower bound")
    ax.plot(top["degree"], rows, "o", color=INK, markersize=3, clip_on=False, label="edges named")
    ax.axvline(findings.k + 0.5, label=f"hub: over {findings.k}", **REFERENCE_LINE)
    ax.set_yticks(rows, map(plain, top["node"]))
    ax.set(xlabel="changed edges", ylim=(len(top) - 0.4, -0.6))
    ax.xaxis.get_major_locator().set_params(integer=True)
    legend_below(ax, 4)


def edges(subject: Subject, ax: Any) -> None:
    findings = subject.findings
    shown = candidates.shown_edges(findings, _MOST_ROWS).head(_MOST_ROWS)
    for kind, colour in COLOURS.items():
        if len(own := shown[shown["kind"] == kind]):
            ax.hlines(own.index, own["lower"], own["upper"], color=colour)
            ax.plot(own["delta"], own.index, "o", color=colour, ms=4, label=kind_label(findings, kind))
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set_yticks(shown.index, [plain(f"{edge.node_a} – {edge.node_b}") for edge in shown.itertuples()])
    quantity = findings.attrs["quantity"]
    ax.set(xlabel=f"Δ {quantity}\nwith {confidence(findings.alpha)} interval", ylim=(len(shown) - 0.4, -0.61))
    legend_below(ax, 5)


def _matrix(ax: Any, values: np.ndarray, names: pd.Index, colours: list[Any], limit: float) -> Any:
    from matplotlib.colors import LinearSegmentedColormap

    scale = LinearSegmentedColormap.from_list("scale", colours)
    image = ax.imshow(values, cmap=scale, vmin=-limit, vmax=limit, interpolation="nearest")
    ax.set_xticks(range(len(names)), map(plain, names), rotation=90)
    ax.set_yticks(range(len(names)), map(plain, names))
    ax.tick_params(length=0, labelsize=5 if len(names) > 20 else None)
    ax.spines[:].set_visible(False)
    ax.set_facecolor("#d5d9de")
    return image


def heat_map(subject: Subject, ax: Any) -> None:
    findings = subject.findings
    heat = candidates.heat_map(findings)
    image = _matrix(ax, heat.z, findings.nodes[heat.genes], candidates.HEAT_SCALE, heat.limit)
    ax.figure.colorbar(image, ax=ax, shrink=0.5, label=folded(f"z of Δ, {findings.comparison}"))


def module(subject: Subject, axes: Any) -> None:
    (row, genes), findings = subject.module_row(), subject.findings
    for ax, group in zip(axes, subject.groups, strict=True):
        r = group.correlations(genes)
        image = _matrix(ax, r, findings.nodes[genes], candidates.CORRELATION_SCALE, 1)
        mean = group.mean_correlation(findings.nodes.get_indexer(row["genes"]))
        ax.set_title(folded(f"{row['module']} in {group.name}, mean r = {mean:.2f}"))
    axes[0].figure.colorbar(image, ax=list(axes), shrink=0.6, label="correlation")


def expression(subject: Subject, ax: Any) -> None:
    findings, gene = subject.findings, subject.gene_position()
    levels, meaning = samples.expression(Story(subject.story.like(findings)))
    if not levels:
        raise InputError("This result is of release 0.1, which kept no means. Run the analysis again.")
    for row, values in enumerate(own[:, gene] for own in levels.values()):
        low, lower, middle, upper, high = np.broadcast_to(values, 5)
        ax.hlines(row, low, high, color=GREY, linewidth=1)
        ax.barh(row, upper - lower, 0.5, lower, color="#cfe0ec", edgecolor=GREY, zorder=2)
        ax.vlines(middle, row - 0.25, row + 0.25, color=INK, linewidth=2, zorder=3)
    ax.use_sticky_edges = False
    ax.set_yticks(range(len(levels)), [folded(name, 20) for name in levels])
    ax.set(title=plain(findings.nodes[gene]), ylim=(len(levels) - 0.4, -0.6))
    ax.set_xlabel(folded(meaning, 45))


def qq(subject: Subject, ax: Any) -> None:
    findings = subject.findings
    points = candidates.quantiles(findings)
    for is_listed, name, colour in ((True, "changed", INK), (False, UNLISTED, COLOURS[UNLISTED])):
        if len(own := points[points["listed"] == is_listed]):
            ax.plot(own["expected"], own["observed"], "o", color=colour, markersize=2.5, label=name)
    ends = points["expected"].agg(["min", "max"])
    ax.plot(ends, ends, color=GREY, linewidth=0.8, label="chance")
    ax.set(xlabel=r"expected $-\log_{10} p$", ylabel=r"observed $-\log_{10} p$")
    ax.legend()


def residuals(subject: Subject, axes: Any) -> None:
    findings, pair = subject.findings, subject.pair_positions()
    if findings.is_coexpression:
        points, symbol, suffix = [group.selection[pair] for group in subject.groups], "r", ""
    else:
        points, symbol, suffix = partial_residuals(subject.groups, pair[None])[0].groups, "ρ", ", residual"
    across, up = (plain(name) + suffix for name in findings.nodes[pair])
    a, b = findings.ends
    rows = np.flatnonzero((a == pair.min()) & (b == pair.max()))
    tested = edge_table(findings.result, rows, findings.alpha)
    estimates = subject.in_groups(rows)
    for ax, group, (x, y) in zip(axes, subject.groups, points, strict=True):
        # The test's own estimate, where the result has it, since residuals only come close to it.
        if np.isfinite(estimates.get(group.name, [])).any():
            name, r = symbol, estimates[group.name][0]
        else:
            name, r = "r of the points", np.corrcoef(x, y)[0, 1]
        ax.scatter(x, y, s=8, color=GREY, alpha=0.5, linewidth=0)
        ends = np.array([x.min(), x.max()])
        ax.plot(ends, ends * r * y.std() / max(x.std(), 1e-300), color=INK, linewidth=1.2)
        ax.set(title=folded(f"{group.name}, {name} = {r:.2f}".replace("= -", "= −")), xlabel=across)
    for edge in tested.itertuples():
        interval = f"{confidence(findings.alpha)} interval {edge.lower:.3g} to {edge.upper:.3g}"
        text = f"Δ = {edge.delta:.3g}, p = {edge.p_value:.2g}\n{interval}"
        axes[-1].text(0.03, 0.97, text, transform=axes[-1].transAxes, va="top", size="small")
    axes[0].set_ylabel(up)
