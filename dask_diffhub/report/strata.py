"""One comparison in each tissue or cell type, and the answer that holds across all of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from dask_diffhub.errors import counted, listed
from dask_diffhub.inference.strata import across_strata, level_in_each
from dask_diffhub.report import advice, wording
from dask_diffhub.report.findings import Findings
from dask_diffhub.report.html import render
from dask_diffhub.report.story import Story
from dask_diffhub.report.verdict import NO_HUB_TEST, Passage, as_text

_MOST_LINES = 20
_MOST_HUBS_IN_A_CELL = 100


class _Row(NamedTuple):
    """One target in one contrast of one stratum."""

    about: dict[str, Any]
    found: dict[str, Any]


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
        level = level_in_each(self.first.main.alpha, len(self.alone))
        return {name: story.at(level) for name, story in self.alone.items()}

    def summary(self) -> pd.DataFrame:
        """A row for each stratum and contrast. With both targets, the correlations' columns have a prefix."""
        rows = []
        for *wide, main in zip(*map(self._rows, self.first.targets), strict=True):
            extra = {f"coexpression_{key}": value for row in wide for key, value in row.found.items()}
            rows.append({**main.about, **main.found, "not_analysed": None, **extra})
        unanalysed = [{"stratum": name, "not_analysed": reason} for name, reason in self.skipped.items()]
        return pd.DataFrame([*rows, *unanalysed], dtype=object)

    def page(self) -> str:
        return render(
            "strata.html",
            strata=self,
            parts=[(target, list(self._rows(target))) for target in self.first.targets],
            attrs=self.first.main.attrs,
            title=wording.heading(self.first),
            conclusions=self._conclusions(),
        )

    def verdict(self) -> str:
        skipped = [f"Not analysed: {name}. {reason}" for name, reason in self.skipped.items()]
        each = [self._line(name) for name in self.alone]
        return as_text(
            [Passage([*self._setting(), *_capped(skipped)]), *self._conclusions(), Passage(_capped(each))]
        )

    def _setting(self) -> Iterator[str]:
        """What all strata share. The rest is in their own reports."""
        first, *others = (story.main.attrs for story in self.alone.values())
        is_plain = len(self.first.contrasts) == 1 and self.first.main.is_difference
        groups = (
            f"{first['y']} (Y) with {first['x']} (X)"
            if is_plain
            else listed(self.first.contrasts, _MOST_LINES)
        )
        yield (
            f"Compared {groups} for {counted(len(self.alone), 'value')} of "
            f"{self.column}{wording.adjustments(first)}."
        )
        yield from (note for note in first["notes"] if all(note in attrs["notes"] for attrs in others))
        entries = {tuple(entry.items()) for attrs in (first, *others) for entry in attrs["left_out"]}
        yield from wording.left_out(
            list(map(dict, sorted(entries))), first["node_noun"], " in one or more of them"
        )

    def _conclusions(self) -> list[Passage]:
        parts, strict = self.first.targets, next(iter(self.adjusted.values())).main
        passages = [
            Passage(list(self._across(target)), target.heading if len(parts) > 1 else "") for target in parts
        ]
        alpha, closing = wording.percent(parts[0].alpha), []
        if len(parts) > 1:
            if any(len(own.rows) for story in self.adjusted.values() for own in story.like(parts[0])):
                closing.append("A change that is not shown to be direct need not be indirect.")
            closing.append(f"Each of these tests has its own {alpha}. No one rate covers them together.")
        if len(self.alone) > 1:
            closing.append(
                f"For this adjusted answer each {self.column} was tested at {wording.percent(strict.alpha)}, "
                f"which is {alpha} divided by {len(self.alone)}. Its folder has it alone at {alpha}: quote "
                "that only if you chose it before seeing the results."
            )
        closing += advice.too_few_draws(strict)
        return [*passages, Passage(closing)] if closing else passages

    def _across(self, first: Findings) -> Iterator[str]:
        several = len(self.first.contrasts) > 1
        each = {
            name + f" ({part.contrast})" * several: part
            for name, story in self.adjusted.items()
            for part in story.like(first)
        }
        if first.modules is not None:
            counts = {name: len(own.changed_modules) for name, own in each.items()}
            rate = wording.error_rate("fwer", first.alpha)
            yield f"Modules that changed ({rate}): {_by_stratum(counts) or 'none was found'}."
        counts = {name: len(own.rows) for name, own in each.items()}
        if total := sum(counts.values()):
            edges = wording.edge_count(total, first, any(own.is_cut_short for own in each.values()))
            yield f"Across all of them, {edges}: {_by_stratum(counts)}."
        else:
            yield f"Across all of them, no single {first.edge_noun} changed detectably."
        hubs = listed(f"{hub} in {name}" for name, own in each.items() for hub in own.hubs["node"])
        meaning = f"more than {counted(first.k, f'changed {first.edge_noun}')}"
        yield f"Hubs ({meaning}): {hubs or 'none was found'}." if first.draws else NO_HUB_TEST

    def _line(self, name: str) -> str:
        attrs, sizes = self.alone[name].main.attrs, self.alone[name].group_sizes
        return (
            f"{name} ({', '.join(f'{size:,} {group}' for group, size in sizes.items())}, "
            f"{counted(attrs['genes'], attrs['node_noun'])}): {_tally(self.adjusted[name])}. "
            f"Alone: {_tally(self.alone[name])}."
        )

    def _rows(self, target: Findings) -> Iterator[_Row]:
        for name, story in self.alone.items():
            for alone, adjusted in zip(story.like(target), self.adjusted[name].like(target), strict=True):
                contrast = {"contrast": alone.contrast} if len(story.contrasts) > 1 else {}
                sizes = {size: alone.attrs[size] for size in ("n_x", "n_y", "genes")}
                about = {"stratum": name, **contrast, "folder": self.folders[name], **sizes}
                yield _Row(about, self._found(alone, adjusted))

    def _found(self, alone: Findings, adjusted: Findings) -> dict[str, Any]:
        p_value = alone.p_global
        row = {
            "edges": len(alone.rows),
            "edges_adjusted": len(adjusted.rows),
            "hubs": _hubs_in_a_cell(alone),
            "hubs_adjusted": _hubs_in_a_cell(adjusted),
            "p_global": p_value,
            "p_global_adjusted": None if p_value is None else across_strata(p_value, len(self.alone)),
        }
        if alone.modules is not None:
            row |= {"modules": len(alone.changed_modules), "modules_adjusted": len(adjusted.changed_modules)}
        return row


def _tally(story: Story) -> str:
    """Summed over the contrasts."""
    counts = []
    for target in story.targets:
        parts = story.like(target)
        if target.modules is not None:
            counts.append(counted(sum(len(part.changed_modules) for part in parts), "module"))
        direct = "direct " if len(story.targets) > 1 and not target.is_coexpression else ""
        edges, hubs = sum(len(part.rows) for part in parts), sum(len(part.hubs) for part in parts)
        counts.append(counted(edges, direct + target.edge_noun) + f" ({counted(hubs, 'hub')})" * bool(hubs))
    return ", ".join(counts)


def _by_stratum(counts: dict[str, int]) -> str:
    return listed(f"{count:,} in {name}" for name, count in counts.items() if count)


def _hubs_in_a_cell(findings: Findings) -> str:
    names = findings.hubs["node"].astype(str).tolist()
    more = len(names) - _MOST_HUBS_IN_A_CELL
    return "; ".join(names[:_MOST_HUBS_IN_A_CELL]) + (f" and {more:,} more" if more > 0 else "")


def _capped(lines: list[str]) -> list[str]:
    more = [f"And {len(lines) - _MOST_LINES:,} more, in summary.csv."]
    return lines if len(lines) <= _MOST_LINES else lines[:_MOST_LINES] + more
