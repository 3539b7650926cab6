"""One picture of a result or a comparison."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import xarray as xr

from dask_diffhub.comparison.answer import Comparison, story_of
from dask_diffhub.errors import InputError
from dask_diffhub.inference.results import require_draws
from dask_diffhub.report.drawing import STYLE
from dask_diffhub.report.figures import charts, networks
from dask_diffhub.report.figures.subject import Subject
from dask_diffhub.settings import require_choice

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _Kind(NamedTuple):
    draw: Callable[[Subject, Any], None]
    # Of one panel, in inches.
    size: tuple[float, float]
    # Those of pair, gene and module that it takes.
    options: tuple[str, ...] = ()
    by_group: bool = False


_KINDS = {
    "network": _Kind(networks.changes, (5.0, 4.0), ("gene", "module")),
    "groups": _Kind(networks.groups, (3.6, 4.0), ("gene", "module"), by_group=True),
    "module": _Kind(charts.module, (3.6, 3.6), ("module",), by_group=True),
    "residuals": _Kind(charts.residuals, (2.7, 2.8), ("pair",), by_group=True),
    "expression": _Kind(charts.expression, (3.6, 2.2), ("gene",)),
    "hubs": _Kind(charts.hubs, (3.4, 3.4)),
    "edges": _Kind(charts.edges, (4.4, 3.8)),
    "heatmap": _Kind(charts.heat_map, (5.4, 4.8)),
    "qq": _Kind(charts.qq, (3.2, 3.2)),
}
_FULL_PAGE = (7.2, 6.0)
_MOST_COLUMNS = 3


def plot(
    result: xr.Dataset | Comparison,
    kind: str = "network",
    *,
    alpha: float | None = None,
    k: int | None = None,
    control: str | None = None,
    pair: Sequence[Any] | None = None,
    gene: Any = None,
    module: str | None = None,
    contrast: str | None = None,
    ax: Any = None,
) -> "Figure":
    """Draw one of the report's pictures, sized for a journal's page.

    Parameters
    ----------
    result : xarray.Dataset or Comparison
        A result of `infer` or `open_result`. Of a comparison with both targets, the co-expression is drawn,
        and its networks mark the changes that are shown to be direct.
    kind : str, default "network"
        "network" for the changed edges as a graph, and "groups" for the same graph in each group, side by
        side. "module" for a module's correlations, "residuals" for a pair's samples and "expression" for a
        gene's values, each in each group. "hubs" for the leading genes' bounds, "edges" for the strongest
        edges' intervals, "heatmap" for z among the leading genes, and "qq" for the p-values against chance.
    alpha, k, control : float, int and str, optional
        As for `verdict`.
    pair : sequence of two gene names, optional
        The pair for "residuals". By default that of the strongest edge.
    gene : str, optional
        The gene for "expression", by default the first of `hubs`. "network" and "groups" then show its
        surroundings in place of the strongest edges.
    module : str, optional
        The module for "module", by default the first of `modules`. "network" and "groups" then show its
        leading genes in place of the strongest edges.
    contrast : str, optional
        The name of one of several contrasts. By default that with the most listed edges.
    ax : matplotlib.axes.Axes, optional
        The Axes to draw in, and one for each group with "groups", "module" and "residuals". By default
        those of a new figure.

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
    >>> figure = dh.plot(dh.compare(x, y), "groups", gene=0)
    >>> figure.savefig("groups.svg")
    """
    require_choice("kind", kind, tuple(_KINDS))
    draw, (width, height), options, by_group = _KINDS[kind]
    chosen: dict[str, Any] = {"pair": pair, "gene": gene, "module": module}
    for option, value in chosen.items():
        if value is not None and option not in options:
            kinds = " or ".join(repr(name) for name, own in _KINDS.items() if option in own.options)
            raise InputError(f"{option} is for kind={kinds}, not {kind!r}.")
    story = story_of(result, alpha=alpha, k=k, control=control)
    parts = {part.contrast: part for part in story.like(story.parts[0])}
    if contrast is not None:
        require_choice("contrast", contrast, tuple(parts))
    findings = parts[contrast] if contrast else max(parts.values(), key=lambda part: len(part.rows))
    subject = Subject(story, findings, **chosen)
    if kind == "hubs":
        require_draws(findings.result, "A picture of hubs")
    panels = len(story.group_sizes) if by_group else 1
    if kind == "groups" and not findings.attrs["group_column"]:
        raise InputError("This result does not describe a pair in each group. Use kind='network'.")
    if ax is not None and np.size(ax) != panels:
        raise InputError(f"ax must be {panels} Axes for kind={kind!r}.")
    is_crowded = kind == "network" and gene is None and len(findings.rows) > networks.CROWD / 2
    columns = math.ceil(panels / (rows := math.ceil(panels / _MOST_COLUMNS)))
    size = _FULL_PAGE if is_crowded else (columns * width, rows * height)
    from matplotlib import pyplot

    with pyplot.rc_context(STYLE if ax is None else {}):
        if ax is None:
            _, ax = pyplot.subplots(
                rows, columns, figsize=size, layout="constrained", sharex=True, sharey=True
            )
        axes, spare = np.split(np.ravel(ax), [panels])
        for own in spare:
            own.remove()
        draw(subject, axes if by_group else axes[0])
    return axes[0].figure
