"""The files of a comparison: their names, and writing them."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping

import pandas as pd

from dask_diffhub.errors import InputError
from dask_diffhub.inference.strata import stack
from dask_diffhub.report.findings import Findings
from dask_diffhub.report.folder import COEXPRESSION, STORE, Folder
from dask_diffhub.report.network import graphml
from dask_diffhub.report.page import page
from dask_diffhub.report.story import Story
from dask_diffhub.report.strata import Strata
from dask_diffhub.report.tables import csv_text

_LONGEST_NAME = 48
# Windows keeps all but the last of these for devices.
_RESERVED = re.compile(r"con|prn|aux|nul|(com|lpt)\d|coexpression")


def folder_names(values: Iterable[str]) -> dict[str, str]:
    """For each stratum, a name that is safe in any file system or URL, and distinct where case is ignored.

    The names have no dot, so that none is that of a file beside them.
    """
    plain = {value: re.sub(r"\W+", "_", value).strip("_")[:_LONGEST_NAME] for value in values}
    uses = Counter(name.casefold() for name in plain.values())

    def name(value: str) -> str:
        own = plain[value]
        if own and uses[own.casefold()] == 1 and not _RESERVED.fullmatch(own.casefold()):
            return own
        return f"{own or 'stratum'}-{hashlib.sha256(value.encode()).hexdigest()[:8]}"

    return {value: name(value) for value in plain}


def table_names(draws: int, gene_sets: bool, modules: bool) -> list[str]:
    """The tables that an analysis with these options will have."""
    wanted = {"edges.csv": True, "hubs.csv": draws, "sets.csv": gene_sets, "modules.csv": draws and modules}
    return [name for name in wanted if wanted[name]]


def folder_entries(tables: Mapping[str, Iterable[str]], strata: Iterable[str] | None = None) -> list[str]:
    """All that a folder gets, given the tables of each analysis by the prefix of its files."""
    names = ["report.html", *(prefix + name for prefix in tables for name in tables[prefix])]
    if strata is not None:
        return [*names, "summary.csv", *strata]
    return [*names, *(prefix + name for prefix in tables for name in (STORE, "network.graphml"))]


def claim_for(answer: Story | Strata, folder: Folder, overwrite: bool) -> None:
    """Refuses if the files of results that are known already would cost somebody's work."""
    if isinstance(answer, Story):
        places = [(folder, answer)]
    else:
        places = [(folder.inner(answer.folders[name]), story) for name, story in answer.alone.items()]
        folder.claim(folder_entries(_tables(answer.first), answer.folders.values()), overwrite)
    for place, story in places:
        place.claim(folder_entries(_tables(story)), overwrite, _fingerprints(story))
    # Overwriting removes the stores that are not in their place, which must not be the report's own source.
    wanted = {place.url(name): own for place, story in places for name, own in _fingerprints(story).items()}
    inside = [folder, *map(folder.inner, folder.strata)]
    held = {place.url(name): found for place in inside for name, found in place.results.items()}
    if not held.items() <= wanted.items() and set(held.values()) & set(wanted.values()):
        raise InputError(f"{folder} holds this result together with others. Choose another --out.")


def write_files(answer: Story | Strata, folder: Folder) -> None:
    """Makes the folder this answer's. It must have been claimed."""
    if isinstance(answer, Story):
        _write_story(answer, folder)
        return
    for name, story in answer.alone.items():
        _write_story(story, folder.inner(answer.folders[name]), f"{answer.column} = {name}")
    files = {"summary.csv": csv_text(answer.summary()), "report.html": answer.page()}
    tables: dict[str, dict[str, pd.DataFrame]] = {}
    for stratum, story in answer.adjusted.items():
        for prefix, findings in _by_prefix(story).items():
            for name, table in findings.tables.items():
                tables.setdefault(prefix + name, {})[stratum] = table
    files |= {name: csv_text(stack(parts)) for name, parts in tables.items()}
    folder.keep_only({}, answer.folders.values())
    folder.write(files, by={"column": answer.column, "folders": answer.folders, "skipped": answer.skipped})


def _write_story(story: Story, folder: Folder, stratum: str = "") -> None:
    files, fingerprints = {"report.html": page(story, stratum)}, _fingerprints(story)
    for prefix, findings in _by_prefix(story).items():
        files |= {prefix + name: csv_text(table) for name, table in findings.tables.items()}
        files[f"{prefix}network.graphml"] = graphml(story.like(findings))
    folder.keep_only(fingerprints)
    folder.write(files, analysis=fingerprints[STORE])


def _by_prefix(story: Story) -> dict[str, Findings]:
    """A part of each target, whose tables cover all contrasts."""
    return {COEXPRESSION if story.direct_beside(part) else "": part for part in reversed(story.targets)}


def _tables(story: Story) -> dict[str, list[str]]:
    return {prefix: list(findings.tables) for prefix, findings in _by_prefix(story).items()}


def _fingerprints(story: Story) -> dict[str, str]:
    return {prefix + STORE: part.whole.attrs["fingerprint"] for prefix, part in _by_prefix(story).items()}
