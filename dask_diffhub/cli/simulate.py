"""`diffhub simulate`."""

import json
from typing import Any

import click

from dask_diffhub.cli.common import cluster_options
from dask_diffhub.errors import InputError, counted


@click.command(short_help="Run a simulation study, or plan a sample size.")
@click.argument("spec", type=click.Path())
@click.option("--out", metavar="DIR", help="The folder for the results.")
@click.option(
    "--overwrite", is_flag=True, help="Discard the cube in it, and replace files of the same names."
)
@cluster_options
@click.option("--dry-run", is_flag=True, help="Only count the replicates, and estimate time and disk.")
@click.option("--summarize", is_flag=True, help="Only report on what is stored, finished or not.")
@click.option("--retry-failed", is_flag=True, help="Run the replicates that failed again.")
@click.option("--replay", metavar="replicate=N,NAME=VALUE,...", help="Only run this replicate, to debug it.")
def simulate(
    spec: str,
    out: str | None,
    scheduler: str | None,
    dry_run: bool,
    summarize: bool,
    replay: str | None,
    **options: Any,
) -> None:
    """Run the study in the TOML file SPEC, and write cube.zarr, summary.csv and report.html.

    The same command resumes a study that was stopped, and extends one whose spec has grown.
    """
    if dry_run + summarize + (replay is not None) > 1:
        raise click.UsageError("Give only one of --dry-run, --summarize and --replay.")
    if replay is not None:
        lines = _replay(spec, replay)
    elif dry_run:
        lines = _forecast(spec, scheduler, options["workers"])
    elif out is None:
        raise click.UsageError("Missing option '--out'.")
    else:
        lines = _run(spec, out, scheduler, summarize, options)
    click.echo("\n".join(lines))


def _run(spec: str, out: str, scheduler: str | None, summarize: bool, options: dict[str, Any]) -> list[str]:
    from dask_diffhub.compute.clusters import connect
    from dask_diffhub.simulation.folders import claim_folder
    from dask_diffhub.simulation.report import FILES, write_report
    from dask_diffhub.simulation.simulate import open_cube, run_study
    from dask_diffhub.simulation.spec import read_spec

    study = read_spec(spec)
    folder = claim_folder(out, FILES, options["overwrite"])
    store = folder.url("cube.zarr")
    if summarize:
        return write_report(open_cube(store), folder, study.power)
    with connect(scheduler) as client:
        cube, _ = run_study(study, store=store, client=client, **options)
    return write_report(cube, folder, study.power)


def _forecast(spec: str, scheduler: str | None, workers: int | None) -> list[str]:
    from dask.utils import format_bytes, format_time

    from dask_diffhub.compute.clusters import connect
    from dask_diffhub.simulation.simulate import forecast
    from dask_diffhub.simulation.spec import read_spec

    study = read_spec(spec)
    with connect(scheduler) as client:
        ahead = forecast(study, client, workers)
    return [
        f"{counted(ahead.replicates, 'replicate')}, with {counted(study.grid.size('fit'), 'fit')} each.",
        f"Time: about {format_time(ahead.seconds)} on {counted(ahead.workers, 'worker')}, measured on a few.",
        f"Disk: about {format_bytes(ahead.bytes)}.",
        *([f"A trial replicate failed: {ahead.failure}"] if ahead.failure else []),
    ]


def _replay(spec: str, text: str) -> list[str]:
    from dask_diffhub.simulation.replicate import replay

    point = {
        name.strip(): _value(value) for name, _, value in (part.partition("=") for part in text.split(","))
    }
    if "replicate" not in point or "spec" in point:
        raise InputError(
            "--replay takes replicate=N and the swept values, as in replicate=3,n=400,method=split."
        )
    return [f"{name} = {value:g}" for name, value in replay(spec, **point).metrics.items()]


def _value(text: str) -> Any:
    try:
        return json.loads(text.replace("inf", "Infinity"))
    except ValueError:
        return text.strip()
