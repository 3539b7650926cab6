"""The flags that mirror `infer`."""

from collections.abc import Mapping
from typing import Any

import click

import dask_diffhub as dh
from dask_diffhub.cli.common import split_commas, with_options


def _penalty(context: click.Context, parameter: click.Parameter, value: str | None) -> float | str | None:
    return value if value in (None, "cv") else click.FLOAT(value, parameter, context)


def _blocks(context: click.Context, parameter: click.Parameter, value: str | None) -> int | str | None:
    return int(value) if value and value.isdecimal() else value


def _choice(option: str) -> dict[str, Any]:
    return {"type": click.Choice(dh.CHOICES[option])}


_PENALTY: dict[str, Any] = {"metavar": "NUMBER|cv", "callback": _penalty}
_COLUMNS: dict[str, Any] = {"metavar": "COLUMN,...", "multiple": True, "callback": split_commas}
_FLAGS: dict[str, tuple[str, dict[str, Any]]] = {
    "transform": ("Applied to the values first.", _choice("transform")),
    "equalize_counts": (
        "Thin counts to equal noise in both groups, and leave out genes that one group does not express.",
        {"default": True, "show_default": True},
    ),
    "family": ("ising is for binary data.  [default: gaussian]", _choice("family")),
    "method": ("Another estimator than the family's default.", _choice("method")),
    "target": ("What is compared.  [default: precision, and in `run` correlation too]", _choice("target")),
    "contrast": (
        "For three or more groups: reference (each against the first), pairs, trend, or weights in the order "
        "of the levels, as in 1,-1,-1,1. Repeatable.  [default: reference]",
        {"metavar": "KIND|WEIGHTS", "multiple": True},
    ),
    "covariates": ("Annotations to regress out within each group.", _COLUMNS),
    "categorical": ("Covariates that are to enter as categories.", _COLUMNS),
    "continuous": ("Covariates that are to enter as straight lines.", _COLUMNS),
    "components": ("Principal components to regress out.", {"type": int, "default": 0, "metavar": "K"}),
    "blocks": (
        "The annotation that ties dependent samples, or a block length for time series.",
        {"metavar": "COLUMN|LENGTH", "callback": _blocks},
    ),
    "within_blocks": (
        "Take out each block's own means.  [default: for named blocks of 10 or more samples]",
        {"default": None},
    ),
    "independent": ("Take the rows as independent, whatever they look like.", {"is_flag": True}),
    "repeats": ("Random splits into folds.", {"type": int, "metavar": "N"}),
    "lam": ("The tolerance of the pilot's LPs.", _PENALTY),
    "lam_v": ("The tolerance of the LPs for V.", _PENALTY),
    "draws": (
        "Relabellings or bootstrap draws; 0 skips them.",
        {"type": int, "default": 1000, "show_default": True},
    ),
    "seed": ("Decides the splits and the draws.", {"type": int, "default": 0, "show_default": True}),
}
_SWITCHES = ("equalize_counts", "within_blocks")


def _flag(name: str, more: Mapping[str, Any]) -> str:
    word = name.replace("_", "-")
    return f"--{word}/--no-{word}" if name in _SWITCHES else f"--{word}"


# Those that decide the estimates. What is tested, and where, is up to each command.
infer_options = with_options(
    *(click.option(_flag(name, more), name, help=text, **more) for name, (text, more) in _FLAGS.items())
)


def infer_arguments(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: values[name] for name in _FLAGS}


def named_annotations(values: Mapping[str, Any]) -> list[str]:
    """The columns that the flags name, which are therefore not genes."""
    blocks = values["blocks"]
    covariates = [name for kind in ("covariates", "categorical", "continuous") for name in values[kind]]
    named = [*covariates, *([blocks] if isinstance(blocks, str) else [])]
    # The samples' names give this one, so no column need have it.
    return [name for name in named if name != "name_prefix"]
