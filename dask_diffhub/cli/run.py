"""`diffhub run`."""

from typing import Any

import click

import dask_diffhub as dh
from dask_diffhub.cli.common import alpha_option, cluster_options, k_option, output_options
from dask_diffhub.cli.infer_options import infer_arguments, infer_options, named_annotations
from dask_diffhub.cli.read_options import read_options, read_study
from dask_diffhub.cli.report import control_option, echo_verdict


@click.command(short_help="Find the changed edges and the hubs between two groups.")
@read_options
@click.option("--by", metavar="COLUMN", help="Compare the groups within each tissue or cell type.")
@infer_options
@click.option(
    "--edges", metavar="FILE", help="Test only the edges of these genes (A,B,C), or a file of genes or pairs."
)
@click.option("--gene-sets", metavar="FILE", help="A GMT file of sets to test as well.")
@alpha_option
@k_option
@control_option
@cluster_options
@click.option(
    "--device",
    type=click.Choice(dh.CHOICES["device"]),
    default="cpu",
    show_default=True,
    help="For the bootstrap.",
)
@output_options
@click.option("--keep-work", is_flag=True, help="Keep the intermediate records in result.zarr.")
@click.option("--dry-run", is_flag=True, help="Only say what time, memory and disk it would take.")
def run(**values: Any) -> None:
    """Find the edges that differ between two groups of samples in DATA, and the hubs of the change.

    DATA is one table, or two with a group in each. Prints the verdict, and writes report.html, edges.csv,
    hubs.csv, network.graphml and result.zarr for the direct edges. The same files for plain correlations, and
    modules.csv, go into the folder coexpression. The same command again resumes an interrupted run.
    """
    passed_on = ("out", "by", "overwrite", "keep_work", "workers", "device")
    options = infer_arguments(values) | {name: values[name] for name in passed_on}
    if values["edges"] is not None:
        options["edges"] = dh.read_edges(values["edges"], values["encoding"])
    if values["gene_sets"] is not None:
        options["gene_sets"] = dh.read_gene_sets(values["gene_sets"], values["encoding"])
    study = read_study(values, annotations=named_annotations(values), by=values["by"])
    with dh.connect(values["scheduler"]) as client:
        if values["dry_run"]:
            click.echo(dh.plan_comparison(study, client=client, **options))
            return
        options |= {name: values[name] for name in ("alpha", "k", "control")}
        comparison = dh.compare(study, client=client, **options)
    echo_verdict(str(comparison), values["out"])
