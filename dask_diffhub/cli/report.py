"""`diffhub report`."""

import click

import dask_diffhub as dh
from dask_diffhub.cli.common import alpha_option, k_option

control_option = click.option(
    "--control",
    type=click.Choice(["fwer", "fdr", "none"]),
    help="What alpha limits in the list of edges: the chance of any false one, their share, or each pair's "
    "chance alone.  [default: fwer; fdr without draws]",
)


@click.command(short_help="Answer at another alpha or k, from a stored result.")
@click.argument("folder", metavar="DIR")
@alpha_option
@k_option
@control_option
@click.option("--out", metavar="DIR", help="Write here instead, and leave DIR as it is.")
@click.option("--overwrite", is_flag=True, help="Replace edited files, or another analysis with its store.")
def report(folder: str, alpha: float, k: int, control: str | None, out: str | None, overwrite: bool) -> None:
    """Print the verdict and write the tables and the report again, with nothing computed anew.

    DIR is the folder of a run, or a store that `infer` wrote.
    """
    comparison = dh.open_comparison(folder)
    out = comparison.folder if out is None else out
    if out is None:
        raise dh.InputError(f"{folder} is a store by itself. Name a folder for its report with --out.")
    dh.write_report(comparison, out, alpha=alpha, k=k, control=control, overwrite=overwrite)
    echo_verdict(dh.verdict(comparison, alpha, k, control), out)


def echo_verdict(verdict: str, folder: str) -> None:
    click.echo(f"{verdict}\n\nThe tables and the report: {folder.rstrip('/')}/report.html")
