"""The look of all Matplotlib figures, and figures for pages."""

import io
import math
from collections.abc import Callable, Mapping
from typing import Any

from markupsafe import Markup

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
INK, GREY = "#1c2530", "#6b7785"
REFERENCE_LINE = {"color": GREY, "linewidth": 0.8, "linestyle": "--"}
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_COLUMNS = 3


def panels(name: str, parts: Mapping[str, Any], draw: Callable[[Any, Any], None]) -> Markup:
    """An inline SVG with one legend, and a titled panel for each part, drawn by `draw(axes, part)`."""
    columns, rows = min(len(parts), _COLUMNS), math.ceil(len(parts) / _COLUMNS)
    # Matplotlib takes longer to import than a small analysis takes to run.
    import matplotlib
    from matplotlib.figure import Figure

    # Names are the user's text, so a $ in one starts no formula. The salt keeps the figures' ids apart.
    inline = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": name, "font.size": 9}
    with matplotlib.rc_context(STYLE | inline):
        figure = Figure(figsize=(1.2 + 3 * columns, 0.5 + 2.3 * rows), layout="constrained")
        every = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
        for axes, (title, part) in zip(every, parts.items(), strict=False):
            draw(axes, part)
            axes.set_title(title)
        for axes in every[len(parts) :]:
            axes.remove()
        if (legend := every[0].get_legend_handles_labels())[0]:
            figure.legend(*legend, loc="outside upper center", ncols=min(len(legend[0]), 1 + columns))
        text = io.StringIO()
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])
