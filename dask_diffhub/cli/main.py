"""The entry point."""

import atexit
import gc
import io
import sys
import warnings
from typing import Any

import click

import dask_diffhub as dh
from dask_diffhub.cli.check import check
from dask_diffhub.cli.power import power
from dask_diffhub.cli.report import report
from dask_diffhub.cli.run import run
from dask_diffhub.cli.simulate import simulate


class _Refusal(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            # The verdict says what these would.
            with warnings.catch_warnings(action="ignore", category=dh.InputWarning):
                return super().invoke(context)
        except dh.InputError as error:
            raise _Refusal(str(error)) from error
        except dh.RunError as error:
            raise click.ClickException(str(error)) from error


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(dh.__version__)
def main() -> None:
    """Find the connections of a gene network that differ between two groups, and the hubs of the change."""
    # The libraries make some hundred thousand objects that live to the end. Searching them for cycles again
    # and again, and once more on leaving, would take a fifth of a small run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output on Windows has an encoding without Greek letters, which names may hold.
        sys.stdout.reconfigure(errors="backslashreplace")


main.add_command(check)
main.add_command(simulate)
main.add_command(power)
main.add_command(report)
main.add_command(run)
