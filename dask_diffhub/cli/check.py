"""`diffhub check`."""

from typing import Any

import click

import dask_diffhub as dh
from dask_diffhub.cli.common import alpha_option, cluster_options, k_option, output_options
from dask_diffhub.cli.infer_options import infer_arguments, infer_options, named_annotations
from dask_diffhub.cli.read_options import read_options, read_study


@click.command(short_help="Count false findings in random splits of your own groups.")
@read_options
@infer_options
@click.option("--splits", type=int, default=200, show_default=True, help="Random splits of each group.")
@alpha_option
@k_option
@cluster_options
@output_options
def check(scheduler: str | None, **values: Any) -> None:
    """Split each group in DATA at random many times, and count how often a change is found.

    Give the same flags as to `diffhub run`. Writes check.csv, report.html and splits.zarr, from which
    the same command resumes. Where `run` compares plain correlations too, so does this, into the folder
    coexpression.
    """
    study = read_study(values, annotations=named_annotations(values))
    passed_on = ("splits", "alpha", "k", "workers", "out", "overwrite")
    options = infer_arguments(values) | {name: values[name] for name in passed_on}
    with dh.connect(scheduler) as client:
        direct = dh.check(study, client=client, **options)
        click.echo(direct.attrs["verdict"])
        if options["target"] is None and direct.attrs["method"] == dh.CHOICES["method"][0]:
            options |= {"target": "correlation", "repeats": None, "lam": None, "lam_v": None}
            options["out"] = f"{options['out'].rstrip('/')}/coexpression"
            click.echo("\n" + dh.check(study, client=client, **options).attrs["verdict"])
