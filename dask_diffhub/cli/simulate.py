"""`diffhub simulate`."""

import json
from typing import Any

import click

import dask_diffhub as dh
from dask_diffhub.cli.common import cluster_options


@click.command(short_help="Run a simulation study.")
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
        click.echo(_replay(spec, replay))
    elif dry_run:
        with dh.connect(scheduler) as client:
            click.echo(dh.plan_simulation(spec, client=client, workers=options["workers"]))
    elif out is None:
        raise click.UsageError("Missing option '--out'.")
    elif summarize:
        click.echo(dh.report_simulation(spec, out, overwrite=options["overwrite"]))
    else:
        with dh.connect(scheduler) as client:
            click.echo(dh.simulate(spec, out=out, client=client, **options).attrs["verdict"])


def _replay(spec: str, text: str) -> str:
    point = {
        name.strip(): _value(value) for name, _, value in (part.partition("=") for part in text.split(","))
    }
    if "replicate" not in point or "spec" in point:
        raise dh.InputError(
            "--replay takes replicate=N and the swept values, as in replicate=3,n=400,method=split."
        )
    return "\n".join(f"{name} = {value:g}" for name, value in dh.replay(spec, **point).metrics.items())


def _value(text: str) -> Any:
    try:
        return json.loads(text.replace("inf", "Infinity"))
    except ValueError:
        return text.strip()
