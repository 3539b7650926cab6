"""The DATA argument and the flags that mirror `read`, for every command that takes data."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import dask_diffhub as dh
from dask_diffhub.cli.common import Command, split_commas

if TYPE_CHECKING:
    import xarray as xr


def _group_columns(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> list[str]:
    """A comma before a space is part of a heading, as in "Status, final"."""
    return [name for value in values for name in re.split(r",(?! )", value)]


class _Levels(click.Option):
    """A flag with two or more values. Click has only fixed numbers, so the flag is repeated for each."""

    def add_to_parser(self, parser: Any, ctx: click.Context) -> None:
        super().add_to_parser(parser, ctx)
        parse = parser.parse_args
        parser.parse_args = lambda args: parse(_repeating_levels(args))


def _repeating_levels(arguments: list[str]) -> list[str]:
    """After the first two, the levels end at the next flag, or at a file, which is DATA."""
    repeated, taken = [], None
    for argument in arguments:
        if argument.partition("=")[0] == "--levels":
            taken = int("=" in argument)
            repeated += [argument] * taken
        elif taken is None or re.match(r"--|-h$", argument) or (taken >= 2 and Path(argument).is_file()):
            repeated += ["--levels="] * (taken == 0) + [argument]
            taken = None
        else:
            repeated.append(f"--levels={argument}")
            taken += 1
    return repeated + ["--levels="] * (taken == 0)


def _conditions(
    context: click.Context, parameter: click.Parameter, values: tuple[str, ...]
) -> dict[str, list[str]]:
    conditions: dict[str, list[str]] = {}
    for condition in values:
        # A plain = comes first, so that a label or a column's name may hold < or >.
        parts = re.fullmatch(r"([^=]*[^=!<>])=(.*)|([^=]+?)((?:!=|[<>]).+)", condition, re.DOTALL)
        if not parts:
            raise click.BadParameter(f"{condition!r} is not COLUMN=VALUE, nor a comparison such as age>=40.")
        conditions.setdefault((parts[1] or parts[3]).strip(), []).append(parts[4] or parts[2])
    return conditions


def _choice(*choices: str) -> dict[str, Any]:
    return {"type": click.Choice(choices), "default": choices[0], "show_default": True}


_COLUMN: dict[str, Any] = {"metavar": "COLUMN"}
_COLUMNS: dict[str, Any] = {"metavar": "COLUMN,...", "multiple": True, "callback": split_commas}
_FLAGS: dict[str, tuple[str, dict[str, Any]]] = {
    "group": (
        "The annotation that holds the groups. Several are crossed.",
        _COLUMNS | {"callback": _group_columns},
    ),
    "along": ("In place of --group, a continuous variable such as age.", _COLUMN),
    "levels": (
        "Two or more groups; changes are Y minus X.  [default: all, sorted]",
        {"cls": _Levels, "multiple": True, "metavar": "X Y ..."},
    ),
    "metadata": ("Annotations, joined by sample name. Repeatable.", {"metavar": "FILE", "multiple": True}),
    "group_pattern": ("Find the group in each sample's name, as in '^(WT|KO)'.", {"metavar": "REGEX"}),
    "samples_in": (
        "Where the samples are, if the names do not show it.",
        {"type": click.Choice(["rows", "columns"])},
    ),
    "sample_column": ("The column that names the samples.", _COLUMN),
    "gene_column": ("The column that names the genes.", _COLUMN),
    "annotations": ("Numeric columns that are not genes.", _COLUMNS),
    "where": (
        "Keep these samples; also with !=, <, <=, > or >=. Repeatable.",
        {"metavar": "COLUMN=VALUE", "multiple": True, "callback": _conditions},
    ),
    "sum_by": ("Sum the cells of each donor.", _COLUMNS),
    "average_by": ("Average the technical replicates of each subject.", _COLUMNS),
    "genes": ("Keep the genes in this file, or these: A,B,C.", {"metavar": "FILE"}),
    "most_variable": ("Keep the N most variable genes.", {"type": int, "metavar": "N"}),
    "min_detected": (
        "Keep genes that are not zero in this share of samples.",
        {"type": float, "metavar": "SHARE"},
    ),
    "missing": ("What to do about missing values.", _choice("refuse", "drop-genes", "drop-samples", "keep")),
    "max_missing": (
        "Leave out genes that lack a larger share.  [default: 0.2 with --missing keep]",
        {"type": float, "metavar": "SHARE"},
    ),
    "missing_codes": (
        "Numbers that mean missing, or none.  [default: usual codes far from all other values]",
        _COLUMNS | {"metavar": "NUMBER,..."},
    ),
    "repeated_genes": ("What to do about repeated gene names.", _choice("refuse", "sum", "mean", "drop")),
    "date_genes": ("What to do about gene names turned into dates.", _choice("refuse", "drop", "keep")),
    "layer": ("Which measure: an AnnData layer, or columns such as FPKM.", {"metavar": "NAME"}),
    "sheet": ("The sheet of a workbook.", {"metavar": "NAME"}),
    "metadata_sheet": ("The sheet of a workbook of metadata.", {"metavar": "NAME"}),
    "decimal": ("The decimal mark, if the numbers do not show it.", {"type": click.Choice([".", ","])}),
    "encoding": ("Of every text file.  [default: UTF-8]", {"metavar": "NAME"}),
}
READ_PARAMETERS = ("data", *_FLAGS)


def read_options(command: Command) -> Command:
    """Add DATA (one file, or one for each group) and the flags of `read` to a click command."""
    for name, (text, settings) in reversed(_FLAGS.items()):
        command = click.option(f"--{name.replace('_', '-')}", name, help=text, **settings)(command)
    return click.argument("data", nargs=-1, required=True, type=click.Path())(command)


def read_study(
    values: Mapping[str, Any], *, annotations: Iterable[str] = (), by: str | None = None
) -> "xr.Dataset":
    """The study that a command's parsed values describe. Values other than READ_PARAMETERS are ignored.

    `annotations` are the columns that the command's own flags name, such as --covariates and --blocks.
    """
    options = {name: values[name] for name in _FLAGS}
    options["levels"] = options["levels"] or None
    options["annotations"] = [*options["annotations"], *annotations]
    return dh.read(values["data"], by=by, **options)
