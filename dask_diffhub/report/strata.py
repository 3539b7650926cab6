"""One comparison in each tissue or cell type, and the answer that holds across all of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from dask_diffhub.errors import counted, listed
from dask_diffhub.inference.strata import across_strata, level_in_each
from dask_diffhub.plain_attributes import attributes
from dask_diffhub.report import verdict
from dask_diffhub.report.findings import Story
from dask_diffhub.report.html import render

_MOST_LINES = 20


@dataclass(frozen=True, eq=False)
class Strata:
    column: str
    # Each stratum at the whole of alpha, as if it were the only one.
    alone: dict[str, Story]
    folders: dict[str, str]
    # Why the others could not be analysed.
    skipped: dict[str, str]

    @property
    def first(self) -> Story:
        return next(iter(self.alone.values()))

    @cached_property
    def adjusted(self) -> dict[str, Story]:
        """Each stratum at the level that holds alpha across them all."""
        level = level_in_each(self.first.first.alpha, len(self.alone))
        return {name: story.at(level) for name, story in self.alone.items()}

    def summary(self) -> pd.DataFrame:
        unanalysed = [{"stratum": name, "not_analysed": reason} for name, reason in self.skipped.items()]
        return pd.DataFrame([*map(self._row, self.alone), *unanalysed], dtype=object)

    def page(self) -> str:
        rows, attrs = [self._row(name) for name in self.alone], attributes(self.first.first.result)
        return render("strata.html", strata=self, rows=rows, attrs=attrs, conclusions=self._conclusions())

    def verdict(self) -> str:
        skipped = [f"Not analysed: {name}. {reason}" for name, reason in self.skipped.items()]
        each = [self._line(name) for name in self.alone]
        lines = [*self._setting(), *_capped(skipped), "", *self._conclusions(), "", *_capped(each)]
        return verdict.printable("\n".join(lines))

    def _setting(self) -> Iterator[str]:
        """What all strata share. The rest is in their own reports."""
        first, *others = (attributes(story.first.result) for story in self.alone.values())
        yield (
            f"Compared {first['y']} (Y) with {first['x']} (X) for {counted(len(self.alone), 'value')} of "
            f"{self.column}{verdict.adjustments(first)}."
        )
        yield from (note for note in first["notes"] if all(note in attrs["notes"] for attrs in others))
        entries = {tuple(entry.items()) for attrs in (first, *others) for entry in attrs["left_out"]}
        yield from verdict.left_out([dict(entry) for entry in sorted(entries)], " in one or more of them")

    def _conclusions(self) -> list[str]:
        adjusted = {name: story.first for name, story in self.adjusted.items()}
        first, strict = self.first.first, next(iter(adjusted.values()))
        found = {name: len(own.edges) for name, own in adjusted.items() if len(own.edges)}
        where = listed(f"{count:,} in {name}" for name, count in found.items())
        hubs = [f"{hub} in {name}" for name, own in adjusted.items() for hub in own.hubs["node"]]
        lines = [
            f"Across all of them, {verdict.edge_count(sum(found.values()), first)}: {where}."
            if found
            else "Across all of them, no single edge changed detectably.",
            f"Hubs (more than {counted(first.k, 'changed edge')}): {listed(hubs) or 'none was found'}."
            if first.draws
            else verdict.NO_HUB_TEST,
        ]
        if len(self.alone) > 1:
            lines.append(
                f"For this adjusted answer each was tested at {verdict.percent(strict.alpha)}, which is "
                f"{verdict.percent(first.alpha)} divided by {len(self.alone)}. Its folder has it alone at "
                f"{verdict.percent(first.alpha)}: quote that only if you chose it before seeing the results."
            )
        return [*lines, *verdict.draws_note(strict)]

    def _line(self, name: str) -> str:
        alone, adjusted = self.alone[name].first, self.adjusted[name].first
        attrs = attributes(alone.result)
        hubs = f"; hub {verdict.named_hubs(adjusted.hubs)}" if len(adjusted.hubs) else ""
        return (
            f"{name} ({attrs['n_y']:,} {attrs['y']}, {attrs['n_x']:,} {attrs['x']}, "
            f"{counted(attrs['genes'], 'gene')}): {counted(len(adjusted.edges), 'edge')}{hubs}. "
            f"Alone: {counted(len(alone.edges), 'edge')}"
            + (f", {counted(len(alone.hubs), 'hub')}." if alone.draws else ".")
        )

    def _row(self, name: str) -> dict[str, Any]:
        alone, adjusted = self.alone[name].first, self.adjusted[name].first
        p_value = alone.p_global
        return {
            "stratum": name,
            "folder": self.folders[name],
            **{size: alone.result.attrs[size] for size in ("n_x", "n_y", "genes")},
            "edges": len(alone.edges),
            "edges_adjusted": len(adjusted.edges),
            "hubs": "; ".join(map(str, alone.hubs["node"])),
            "hubs_adjusted": "; ".join(map(str, adjusted.hubs["node"])),
            "p_global": p_value,
            "p_global_adjusted": None if p_value is None else across_strata(p_value, len(self.alone)),
            "not_analysed": None,
        }


def _capped(lines: list[str]) -> list[str]:
    more = [f"And {len(lines) - _MOST_LINES:,} more, in summary.csv."]
    return lines if len(lines) <= _MOST_LINES else lines[:_MOST_LINES] + more
