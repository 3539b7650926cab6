"""What `diffhub run` does: see that nothing will be lost, analyse, and write."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import click
import xarray as xr

from dask_diffhub.analysis.infer import infer, plan
from dask_diffhub.cli.chosen_edges import chosen_edges
from dask_diffhub.cli.infer_options import infer_arguments, named_annotations
from dask_diffhub.cli.read_options import read_study
from dask_diffhub.cli.reporting import different_analysis, with_place
from dask_diffhub.compute.clusters import connected
from dask_diffhub.compute.zarr_shelf import WORK
from dask_diffhub.data.gene_sets import read_gene_sets
from dask_diffhub.data.study import split_by
from dask_diffhub.errors import InputError, listed
from dask_diffhub.report.findings import Findings, chosen_control
from dask_diffhub.report.folder import STORE, WAY_ON, Folder
from dask_diffhub.report.outputs import output_names, write_outputs
from dask_diffhub.report.strata import Strata, folder_names, summary_names
from dask_diffhub.report.verdict import printable, verdict


@dataclass(frozen=True)
class _Request:
    # The command's, and those of them that go to `infer`.
    values: Mapping[str, Any]
    arguments: dict[str, Any]

    def findings(self, study: xr.Dataset, folder: Folder) -> Findings:
        had_store = folder.has(STORE)
        try:
            result = infer(study, **self.arguments, store=folder.url(STORE))
        except InputError:
            # A model can refuse its options only once the store is begun. Work that was done stays.
            if not had_store and folder.has_result and not _has_work(folder):
                folder.remove_result()
            raise
        return Findings.of(result, self.values["alpha"], self.values["k"], self.values["control"])

    def plan(self, study: xr.Dataset, folder: Folder) -> str:
        return str(plan(study, **self.arguments, store=folder.url(STORE)))


def _has_work(folder: Folder) -> bool:
    """More than its metadata and the samples, which a model stores before it begins."""
    return len(folder.location.entries(f"{STORE}/{WORK}")) > 2


def run_analysis(values: Mapping[str, Any]) -> str:
    """Returns what to print."""
    chosen_control(values["control"], values["draws"])
    folder, by = Folder(values["out"]), values["by"]
    if by is None:
        _require_room(folder, values)
    else:
        folder.require_writable(
            summary_names(values["draws"], values["gene_sets"] is not None), values["overwrite"]
        )
    arguments = infer_arguments(values) | {
        "edges": None if values["edges"] is None else chosen_edges(values["edges"], values["encoding"]),
        "gene_sets": None if values["gene_sets"] is None else read_gene_sets(values["gene_sets"]),
        **{name: values[name] for name in ("overwrite", "keep_work", "workers", "device")},
    }
    study = read_study(values, annotations=named_annotations(values), by=by)
    with connected(values["scheduler"]) as client, folder.not_left_empty():
        request = _Request(values, arguments | {"client": client})
        return _single(request, study, folder) if by is None else _stratified(request, study, folder)


def _require_room(folder: Folder, values: Mapping[str, Any]) -> None:
    """Whether the store is of this very analysis is for `infer` to say, which it does before its work."""
    folder.require_writable(
        output_names(values["draws"], values["gene_sets"] is not None), values["overwrite"]
    )
    if values["overwrite"]:
        return
    if folder.strata:
        raise different_analysis(folder)
    if folder.written and not folder.has(STORE):
        raise InputError(f"{folder} holds {listed(folder.written)} of an earlier analysis. {WAY_ON}")


def _single(request: _Request, study: xr.Dataset, folder: Folder) -> str:
    if request.values["dry_run"]:
        return request.plan(study, folder)
    findings = request.findings(study, folder)
    for name in folder.strata:
        folder.inner(name).clear()
    write_outputs(findings, folder)
    return with_place(verdict(findings), folder)


def _stratified(request: _Request, study: xr.Dataset, folder: Folder) -> str:
    values, parts = request.values, split_by(study, request.values["by"])
    names = folder_names(parts)
    inner = {value: folder.inner(name) for value, name in names.items()}
    others = folder.has_result or set(folder.strata) - set(names.values())
    if not values["overwrite"] and (others or (folder.written and not folder.strata)):
        raise different_analysis(folder)
    for own in inner.values():
        _require_room(own, values)

    if values["dry_run"]:
        plans, skipped = _each(request.plan, parts, inner, values)
        texts = plans | {value: f"Cannot be analysed. {reason}" for value, reason in skipped.items()}
        return printable("\n\n".join(f"{values['by']} = {value}\n{texts[value]}" for value in parts))
    alone, skipped = _each(request.findings, parts, inner, values)
    folder.remove_result()
    for name in set(folder.strata) - {names[value] for value in alone}:
        folder.inner(name).clear()
    strata = Strata(values["by"], alone, names, skipped)
    strata.write(folder)
    return with_place(strata.verdict(), folder)


def _each(
    work: Callable[[xr.Dataset, Folder], Any],
    parts: dict[str, xr.Dataset],
    folders: dict[str, Folder],
    values: Mapping[str, Any],
) -> tuple[dict[str, Any], dict[str, str]]:
    """What `work` gives for each stratum, and why it refused the others."""
    done, skipped = {}, {}
    # Stores that are there come first, so that one of another analysis stops the run before any work.
    begun = [value for value in parts if not values["overwrite"] and folders[value].has(STORE)]
    for number, value in enumerate(dict.fromkeys([*begun, *parts]), 1):
        click.echo(printable(f"{values['by']} = {value} ({number} of {len(parts)})"), err=True)
        try:
            with folders[value].not_left_empty():
                done[value] = work(parts[value], folders[value])
        except InputError as error:
            if value in begun or _was_cut_off(folders[value]):
                raise
            skipped[value] = str(error)
    if not done:
        reasons = {reason: value for value, reason in reversed(skipped.items())}
        why = " ".join(f"For {value}: {reason}" for reason, value in list(reasons.items())[:3])
        raise InputError(f"No value of {values['by']} could be analysed. {why}")
    return {value: done[value] for value in parts if value in done}, skipped


def _was_cut_off(folder: Folder) -> bool:
    """A full disk or a lost cluster is no fault of the stratum's data, and the run can resume."""
    return folder.has_result and not folder.location.attributes(STORE).get("complete")
