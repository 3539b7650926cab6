"""The entry point."""

from typing import Any

import click

from dask_diffhub import __version__
from dask_diffhub.cli.check import check
from dask_diffhub.cli.report import report
from dask_diffhub.cli.run import run
from dask_diffhub.cli.simulate import simulate
from dask_diffhub.errors import InputError, RunError


class _Refusal(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except InputError as error:
            raise _Refusal(str(error)) from error
        except RunError as error:
            raise click.ClickException(str(error)) from error


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__)
def main() -> None:
    """Find the connections of a gene network that differ between two groups, and the hubs of the change."""


main.add_command(check)
main.add_command(simulate)
main.add_command(report)
main.add_command(run)
