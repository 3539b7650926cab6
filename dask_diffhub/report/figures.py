"""The report's pictures as Matplotlib figures."""

import difflib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from dask_diffhub.errors import InputError, listed
from dask_diffhub.inference.edges import edge_table
from dask_diffhub.inference.modules import modules
from dask_diffhub.inference.results import require_draws
from dask_diffhub.report import candidates
from dask_diffhub.report.candidates import COLOURS, HUB_COLOUR, UNLISTED
from dask_diffhub.report.drawing import GREY, INK, REFERENCE_LINE, STYLE
from dask_diffhub.report.findings import Findings
from dask_diffhub.report.layout import layout
from dask_diffhub.report.residuals import partial_residuals
from dask_diffhub.report.wording import confidence, printable
from dask_diffhub.settings import require_choice

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ROWS, _CROWD, _MOST_LABELS = 20, 40, 150
_FULL_PAGE = (7.2, 6.0)


def plot(
    result: xr.Dataset,
    kind: str = "network",
    *,
    alpha: float = 0.05,
    k: int = 4,
    control: str | None = None,
    pair: Sequence[Any] | None = None,
    module: str | None = None,
    ax: Any = None,
) -> "Figure":
    """Draw one picture of a result, sized for a journal's page.

    Parameters
    ----------
    result : xarray.Dataset
        A result of `infer` or `open_result`.
    kind : {"network", "hubs", "edges", "heatmap", "qq", "residuals", "module"}, default "network"
        The changed edges as a graph, the leading genes' bounds, the strongest edges' intervals, z among the
        leading genes, the p-values against chance, one pair's samples in each group, or one module's
        correlations in each group.
    alpha : float, default 0.05
        The error rate to hold.
    k : int, default 4
        A hub has more than this many changed edges.
    control : {"fwer", "fdr", "none"}, optional
        What `alpha` limits in the list of edges. By default "fwer", or "fdr" for a result without draws.
    pair : sequence of two gene names, optional
        The pair for "residuals". By default that of the strongest edge.
    module : str, optional
        The name of the module for "module". By default the first of `modules`.
    ax : matplotlib.axes.Axes, optional
        The Axes to draw in, two of them for "residuals" and "module". By default those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that was drawn in.

    Examples
    --------
    >>> import numpy as np
    >>> import dask_diffhub as dh
    >>> x, y = np.random.default_rng(0).normal(size=(2, 200, 6))
    >>> y[:, 1] += y[:, 0]
    >>> figure = dh.plot(dh.infer(x, y), "edges")
    >>> figure.savefig("edges.svg")
    """
    require_choice("kind", kind, tuple(_KINDS))
    findings = Findings.of(result, alpha, k, control)
    if kind == "hubs":
        require_draws(result, "A picture of hubs")
    if pair is not None and kind != "residuals":
        raise InputError(f"pair is for kind='residuals', not {kind!r}.")
    if module is not None and kind != "module":
        raise InputError(f"module is for kind='module', not {kind!r}.")
    subject: list[Any] = [_positions(findings, pair)] if kind == "residuals" else []
    subject += [_chosen_module(result, module)] if kind == "module" else []
    draw, size, panels = _KINDS[kind]
    if kind == "network" and len(findings.rows) > _CROWD / 2:
        size = _FULL_PAGE
    if ax is not None and np.size(ax) != panels:
        raise InputError(f"ax must be {panels} Axes for kind={kind!r}.")
    from matplotlib import pyplot

    with pyplot.rc_context(STYLE if ax is None else {}):
        if ax is None:
            ax = pyplot.subplots(1, panels, figsize=size, layout="constrained", sharex=True, sharey=True)[1]
        draw(findings, ax if panels > 1 else np.ravel(ax)[0], *subject)
    return np.ravel(ax)[0].figure


def _positions(findings: Findings, pair: Sequence[Any] | None) -> np.ndarray:
    if pair is None:
        if not len(findings.ends[0]):
            raise InputError("No pair could be estimated, so name one: pair=(gene, gene).")
        return np.array([end[0] for end in findings.ends])
    if isinstance(pair, str) or len(pair) != 2 or pair[0] == pair[1]:
        raise InputError(f"pair must be two different genes; got {pair!r}.")
    names, wanted = findings.nodes.astype(str), [str(gene) for gene in pair]
    for gene in wanted:
        if gene not in names:
            near = difflib.get_close_matches(gene, names.tolist())
            raise InputError(
                f"pair: the result has no gene {gene}.{f' Close: {listed(near)}.' if near else ''}"
            )
    return names.get_indexer(wanted)


def _chosen_module(result: xr.Dataset, name: str | None) -> pd.DataFrame:
    table = modules(result)
    if table.empty:
        raise InputError("The genes of this result form no module.")
    if name is not None and name not in set(table["module"]):
        raise InputError(f"module must be one of {listed(table['module'])}; got {name!r}.")
    return table.head(1) if name is None else table[table["module"] == name]


def _text(name: Any) -> str:
    """A $ in a name starts no formula."""
    return printable(str(name)).replace("$", r"\$")


def _legend_text(findings: Findings, kind: str) -> str:
    return kind if kind == UNLISTED else f"{kind} in {_text(findings.attrs['y'])}"


def _legend_below(ax: Any, gap: float) -> None:
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=gap, ncols=2)


def _network(findings: Findings, ax: Any) -> None:
    shown = candidates.shown_edges(findings)
    places = layout(shown)
    crowded = len(places) > _CROWD
    for kind, colour in COLOURS.items():
        if len(own := shown[shown["kind"] == kind]):
            ends = [places.loc[own[end], ["x", "y"]].to_numpy() for end in "ab"]
            path = np.stack([*ends, np.full_like(ends[0], np.nan)], 1).reshape(-1, 2)
            style = {"ls": ":", "lw": 1} if kind == UNLISTED else {"lw": 0.7 if crowded else 1.8}
            ax.plot(*path.T, color=colour, label=_legend_text(findings, kind), **style)
    is_hub = findings.nodes[places.index].isin(findings.hubs["node"])
    points = places[["x", "y"]].to_numpy()
    dots = {"edgecolor": INK, "linewidth": 0.6, "zorder": 3}
    ax.scatter(*points[~is_hub].T, s=10 if crowded else 45, color="#e9edf1", **dots)
    if is_hub.any():
        ax.scatter(*points[is_hub].T, s=40 if crowded else 150, c=HUB_COLOUR, label="hub", **dots)
    busiest = shown[["a", "b"]].stack().value_counts().index[: 20 if len(places) > _MOST_LABELS else None]
    for place, hub in zip(places.itertuples(), is_hub, strict=True):
        if place.Index in busiest:
            ax.annotate(
                _text(findings.nodes[place.Index]),
                (place.x, place.y),
                (0, (3 if crowded else 9 if hub else 6) * (1 if place.label_above else -1)),
                textcoords="offset points",
                ha="center",
                va="bottom" if place.label_above else "top",
                size=5 if crowded else None,
                weight="bold" if hub else "normal",
                bbox={"boxstyle": "round,pad=0.1", "color": "white", "alpha": 0.8, "linewidth": 0},
            )
    ax.set_aspect("equal", "datalim")
    ax.margins(0.1)
    ax.set_axis_off()
    _legend_below(ax, 0)


def _hubs(findings: Findings, ax: Any) -> None:
    top = findings.leading_genes(_MOST_ROWS)
    rows, colours = np.arange(len(top)), np.where(top["degree_bound"] > findings.k, HUB_COLOUR, "#9fb3c4")
    ax.barh(rows, top["degree_bound"], color=colours, label=f"{confidence(findings.alpha)} lower bound")
    ax.plot(top["degree"], rows, "o", color=INK, markersize=3, clip_on=False, label="edges named")
    ax.axvline(findings.k + 0.5, label=f"hub: over {findings.k}", **REFERENCE_LINE)
    ax.set_yticks(rows, map(_text, top["node"]))
    ax.set(xlabel="changed edges", ylim=(len(top) - 0.4, -0.6))
    ax.xaxis.get_major_locator().set_params(integer=True)
    _legend_below(ax, 4)


def _edges(findings: Findings, ax: Any) -> None:
    shown = candidates.shown_edges(findings, _MOST_ROWS).head(_MOST_ROWS)
    for kind, colour in COLOURS.items():
        if len(own := shown[shown["kind"] == kind]):
            ax.hlines(own.index, own["lower"], own["upper"], color=colour)
            ax.plot(own["delta"], own.index, "o", color=colour, ms=4, label=_legend_text(findings, kind))
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set_yticks(shown.index, [_text(f"{edge.node_a} – {edge.node_b}") for edge in shown.itertuples()])
    quantity = findings.attrs["quantity"]
    ax.set(xlabel=f"Δ {quantity}\nwith {confidence(findings.alpha)} interval", ylim=(len(shown) - 0.4, -0.61))
    _legend_below(ax, 5)


def _matrix(ax: Any, values: np.ndarray, names: pd.Index, colours: list[Any], limit: float) -> Any:
    from matplotlib.colors import LinearSegmentedColormap

    scale = LinearSegmentedColormap.from_list("scale", colours)
    image = ax.imshow(values, cmap=scale, vmin=-limit, vmax=limit, interpolation="nearest")
    ax.set_xticks(range(len(names)), map(_text, names), rotation=90)
    ax.set_yticks(range(len(names)), map(_text, names))
    ax.tick_params(length=0, labelsize=5 if len(names) > 20 else None)
    ax.spines[:].set_visible(False)
    ax.set_facecolor("#d5d9de")
    return image


def _heat_map(findings: Findings, ax: Any) -> None:
    heat, attrs = candidates.heat_map(findings), findings.attrs
    image = _matrix(ax, heat.z, findings.nodes[heat.genes], candidates.HEAT_SCALE, heat.limit)
    ax.figure.colorbar(image, ax=ax, shrink=0.5, label=_text(f"z of Δ, {attrs['y']} minus {attrs['x']}"))


def _module(findings: Findings, axes: Any, module: pd.DataFrame) -> None:
    ((genes, matrices),) = candidates.module_matrices(findings, module)
    row = module.iloc[0]
    for ax, side, matrix in zip(axes, "xy", matrices, strict=True):
        image = _matrix(ax, matrix, findings.nodes[genes], candidates.CORRELATION_SCALE, 1)
        ax.set_title(f"{row['module']} in {_text(findings.attrs[side])}, mean r = {row[f'r_{side}']:.2f}")
    axes[0].figure.colorbar(image, ax=list(axes), shrink=0.6, label="correlation")


def _qq(findings: Findings, ax: Any) -> None:
    points = candidates.quantiles(findings)
    for is_listed, name, colour in ((True, "changed", INK), (False, UNLISTED, COLOURS[UNLISTED])):
        if len(own := points[points["listed"] == is_listed]):
            ax.plot(own["expected"], own["observed"], "o", color=colour, markersize=2.5, label=name)
    ends = points["expected"].agg(["min", "max"])
    ax.plot(ends, ends, color=GREY, linewidth=0.8, label="chance")
    ax.set(xlabel=r"expected $-\log_{10} p$", ylabel=r"observed $-\log_{10} p$")
    ax.legend()


def _residuals(findings: Findings, axes: Any, pair: np.ndarray) -> None:
    (found,) = partial_residuals(findings.result, pair[None])
    across, up = (
        f"{_text(name)}{'' if findings.is_coexpression else ', partial residual'}"
        for name in findings.nodes[pair]
    )
    a, b = findings.ends
    tested = edge_table(
        findings.result, np.flatnonzero((a == pair.min()) & (b == pair.max())), findings.alpha
    )
    for ax, side, (x, y), r in zip(axes, "xy", found.groups, found.correlations, strict=True):
        # The test's own estimate, where the result has it, since the points only come close to it.
        estimate = tested.get(f"{findings.attrs['group_column']}_{side}", ())
        symbol, r = (
            ("r" if findings.is_coexpression else "ρ", estimate[0])
            if len(estimate)
            else ("r of the points", r)
        )
        ax.scatter(x, y, s=8, color=GREY, alpha=0.5, linewidth=0)
        ends = np.array([x.min(), x.max()])
        ax.plot(ends, ends * r * y.std() / max(x.std(), 1e-300), color=INK, linewidth=1.2)
        ax.set(
            title=f"{_text(findings.attrs[side])}, {symbol} = {r:.2f}".replace("= -", "= −"), xlabel=across
        )
    for edge in tested.itertuples():
        interval = f"{confidence(findings.alpha)} interval {edge.lower:.3g} to {edge.upper:.3g}"
        text = f"Δ = {edge.delta:.3g}, p = {edge.p_value:.2g}\n{interval}"
        axes[1].text(0.03, 0.97, text, transform=axes[1].transAxes, va="top", size="small")
    axes[0].set_ylabel(up)


# How each kind is drawn, its size in inches, and its number of panels.
_KINDS: dict[str, tuple[Any, tuple[float, float], int]] = {
    "network": (_network, (5.0, 4.0), 1),
    "hubs": (_hubs, (3.4, 3.4), 1),
    "edges": (_edges, (4.4, 3.8), 1),
    "heatmap": (_heat_map, (5.4, 4.8), 1),
    "qq": (_qq, (3.2, 3.2), 1),
    "residuals": (_residuals, (5.4, 2.8), 2),
    "module": (_module, (7.2, 3.6), 2),
}
