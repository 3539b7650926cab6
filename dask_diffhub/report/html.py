"""Fills the pages' templates."""

from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup

from dask_diffhub import __version__
from dask_diffhub.errors import counted, listed


def render(template: str, **content: Any) -> str:
    return _environment().get_template(template).render(version=__version__, **content)


def number(value: Any, digits: int = 3) -> str:
    """A few digits of a float, and all of a count. Anything else is shown as it is."""
    if pd.isna(value):
        return "–"
    if isinstance(value, bool) or not isinstance(value, int | float | np.number):
        return str(value)
    if isinstance(value, float | np.floating) and not 100 <= (size := abs(float(value))) < 1e7:
        text = f"{value:.{digits - 1}e}" if 0 < size < 9.95e-4 else f"{value:#.{digits}g}".rstrip(".")
    else:
        text = f"{value:,.0f}"
    return text.replace("-", "−").replace("inf", "∞")


def _asset(name: str) -> Markup:
    return Markup((files(__package__) / "templates" / name).read_text("utf-8"))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"number": number, "counted": counted, "listed": listed}
    environment.globals["asset"] = _asset
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment
