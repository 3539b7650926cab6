"""`diffhub power`."""

from typing import Any

import click

import dask_diffhub as dh
from dask_diffhub.cli.common import alpha_option, cluster_options, k_option, output_options, split_commas
from dask_diffhub.cli.read_options import READ_PARAMETERS, read_options


def _sizes(context: click.Context, parameter: click.Parameter, value: str) -> list[int]:
    return [click.INT(size, parameter, context) for size in split_commas(context, parameter, (value,))]


@click.command(
    short_help="Say how many samples a group it takes, from pilot data.",
    context_settings={"show_default": True},
)
@read_options
@click.option("--transform", type=click.Choice(dh.CHOICES["transform"]), help="Applied to the values first.")
@click.option(
    "--covariates", metavar="COLUMN,...", multiple=True, callback=split_commas, help="To regress out."
)
@click.option("--components", type=int, default=0, metavar="K", help="Principal components to regress out.")
@click.option(
    "--n",
    default="20,40,80,160,320,640,1280",
    metavar="N,...",
    callback=_sizes,
    help="The sizes of a group to try.",
)
@click.option("--m", default=8, help="How many of the hub's edges change.")
@click.option(
    "--size",
    default=0.35,
    help="The change in each one's correlation, or the most in its partial correlation.",
)
@click.option("--hub", metavar="GENE", help="The gene whose edges change.  [default: one at random]")
@click.option("--power", default=0.8, help="The chance of a finding that is wanted.")
@click.option(
    "--target", type=click.Choice(dh.CHOICES["target"]), help="[default: precision and correlation]"
)
@click.option("--replicates", default=50, help="Simulated studies of each size.")
@click.option("--seed", default=0, help="Decides the simulated data.")
@alpha_option
@k_option
@cluster_options
@output_options
def power(scheduler: str | None, **values: Any) -> None:
    """Plant a hub in the network of the pilot data in DATA, and find the samples a group that it takes.

    The network is that of the first group, or of all samples without --group. Prints the sizes for the hub,
    for one edge and for the global test, by direct edges and by co-expression. Writes plan.csv, summary.csv,
    report.html and cube.zarr. The same command resumes, and takes more sizes or replicates.
    """
    given = (*READ_PARAMETERS, "transform", "covariates", "components")
    data = {name: values[name] for name in given if values[name] not in (None, (), [], {})}
    files = data.pop("data")
    data["source"] = list(files) if len(files) > 1 else files[0]
    grid = {name: values[name] for name in ("n", "m", "size", "hub", "k", "alpha")}
    grid["target"] = [values["target"]] if values["target"] else ["precision", "correlation"]
    spec = {"design": "pilot", "data": data, "grid": grid}
    spec |= {name: values[name] for name in ("power", "replicates", "seed")}
    options = {name: values[name] for name in ("out", "overwrite", "workers")}
    with dh.connect(scheduler) as client:
        click.echo(dh.simulate(spec, client=client, **options).attrs["verdict"])
