"""The cells as lines of progress and as Markdown tables."""

from collections import defaultdict

from benchmarks.error_rates import design_figures, figures
from benchmarks.error_rates.figures import RATES
from benchmarks.error_rates.scenario import TARGETS
from benchmarks.tables import markdown

FIGURES = [*(figures.FIGURES | design_figures.METRICS)]
BATTERIES = ("battery", "fresh")
_POWER = ("edge power", "efficient edge", "hub power", "efficient hub")
_COUNTS = ("genes", "edges", "FDR edges")


def line(cell):
    found = ", ".join(f"{name} {text}" for name, text in _row(cell).items() if name in (*FIGURES, "refused"))
    verdict = f"FAILS ({', '.join(cell.failures())})" if cell.failures() else "ok"
    messages = "".join(f"\n    {each[0][:300]}" for each in (cell.first.refusals, cell.first.errors) if each)
    return f"{verdict}  {cell.scenario.name} {cell.target}, {cell.first.size} runs: {found}{messages}"


def tables(cells):
    for heading, own in _grouped(cells, lambda cell: cell.scenario.table).items():
        yield f"## {heading}"
        if heading in BATTERIES:
            yield markdown(list(_worst_rates(own)))
            continue
        rows = [_row(cell) for cell in own]
        others = [figure for figure in FIGURES if figure not in _POWER]
        for wanted in (["runs", "refused", *others], _POWER):
            columns = [figure for figure in wanted if any(figure in row for row in rows)]
            if shown := [row for row in rows if any(figure in row for figure in columns)]:
                yield markdown(shown, ["scenario", "target", *columns])


def _grouped(cells, key):
    groups = defaultdict(list)
    for cell in cells:
        groups[key(cell)].append(cell)
    return groups


def _row(cell):
    first = cell.first
    row = {"scenario": f"`{cell.scenario.name.partition('/')[2]}`", "target": cell.target, "runs": first.size}
    if first.refusals:
        row["refused"] = len(first.refusals)
    for figure, mean in first.means.items() if first.answered else ():
        values = first.values[figure]
        row[figure] = (
            f"{mean:.1f} ({values.min():.0f} to {values.max():.0f})" if figure in _COUNTS else f"{mean:.3f}"
        )
        if cell.second and figure in cell.doubtful:
            row[figure] += f" → {cell.final(figure):.3f}"
        if figure in cell.scenario.goals:
            row[figure] += f", goal {cell.scenario.goals[figure]:.4g}"
    return row


def _worst_rates(cells):
    """For each data set and target, the highest of all rates in all of its cells."""
    for name, own in _grouped(cells, lambda cell: cell.scenario.name.split("/")[1]).items():
        row = {"data": f"`{name}`", "cells": len(own)}
        for target in TARGETS:
            rates = [cell.final(rate) for cell in own if cell.target == target for rate in RATES]
            if rates := [rate for rate in rates if rate is not None]:
                row[target] = f"{max(rates):.3f}"
        coverage = [each for cell in own if (each := cell.final("covers unchanged")) is not None]
        refused, runs = sum(len(cell.first.refusals) for cell in own), sum(cell.first.size for cell in own)
        yield row | {
            "least coverage": f"{min(coverage):.3f}" if coverage else "",
            "runs refused": f"{refused} of {runs:,}",
            "cells run again": sum(cell.second is not None for cell in own),
            "cells failing": sum(bool(cell.failures()) for cell in own),
        }
