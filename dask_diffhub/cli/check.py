"""`diffhub check`."""

from typing import Any

import click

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
def check(out: str, overwrite: bool, scheduler: str | None, **values: Any) -> None:
    """Split each group in DATA at random many times, and count how often a change is found.

    Give the same flags as to `diffhub run`. Writes check.csv, report.html and splits.zarr, from which
    the same command resumes.
    """
    from dask_diffhub.compute.clusters import connect
    from dask_diffhub.simulation.check import check
    from dask_diffhub.simulation.check_report import FILES, write_check
    from dask_diffhub.simulation.folders import claim_folder

    folder = claim_folder(out, FILES, overwrite)
    study = read_study(values, annotations=named_annotations(values))
    options = infer_arguments(values) | {name: values[name] for name in ("splits", "alpha", "k", "workers")}
    with connect(scheduler) as client:
        result = check(study, store=folder.url("splits.zarr"), overwrite=overwrite, client=client, **options)
    click.echo("\n".join(write_check(result, folder)))
