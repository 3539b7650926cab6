"""The options of `read`, checked before any file is opened."""

import codecs
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral, Real
from typing import Any

from dask_diffhub.data.cells import label
from dask_diffhub.errors import InputError, listed

_CHOICES = {
    "samples_in": (None, "rows", "columns"),
    "missing": ("refuse", "drop-genes", "drop-samples", "keep"),
    "repeated_genes": ("refuse", "sum", "mean", "drop"),
    "date_genes": ("refuse", "drop", "keep"),
    "decimal": (None, ".", ","),
}


@dataclass(frozen=True)
class ReadOptions:
    """See `read` for what each means."""

    group: str | None = None
    crossed: tuple[str, ...] = ()  # all the columns of the groups, if there are several
    along: str | None = None
    levels: tuple[str, ...] | None = None
    group_pattern: str | None = None
    samples_in: str | None = None
    sample_column: str | None = None
    gene_column: str | None = None
    annotations: tuple[str, ...] = ()
    where: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    by: str | None = None
    sum_by: tuple[str, ...] = ()
    average_by: tuple[str, ...] = ()
    # One or more columns of names, as a gene list may give both symbols and ids.
    genes: tuple[tuple[str, ...], ...] = ()
    most_variable: int | None = None
    min_detected: float | None = None
    missing: str = "refuse"
    max_missing: float | None = None
    missing_codes: tuple[float, ...] | None = None
    repeated_genes: str = "refuse"
    date_genes: str = "refuse"
    layer: str | None = None
    sheet: str | None = None
    decimal: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                allowed = listed(repr(choice) for choice in choices if choice)
                flag = name.replace("_", "-")
                raise InputError(f"--{flag} must be one of {allowed}, not {getattr(self, name)!r}.")
        if self.levels is not None and not 2 <= len(self.levels) == len(set(self.levels) - {""}):
            raise InputError(f"--levels needs two or more different group labels, not {self.levels}.")
        if self.along and (self.group or self.levels or self.group_pattern):
            raise InputError("--along takes the place of --group, --levels and --group-pattern.")
        if self.along is not None and not isinstance(self.along, str):
            raise InputError("along must be the name of a column. Pass the values themselves as metadata.")
        if self.crossed and self.group_pattern:
            raise InputError("--group-pattern searches one --group column, not several.")
        if self.sum_by and self.average_by:
            raise InputError("Give --sum-by or --average-by, not both.")
        count = self.most_variable
        if count is not None and not (isinstance(count, Integral) and count >= 2):
            raise InputError(f"--most-variable must be a whole number of at least 2, not {count!r}.")
        for flag, share in (("--min-detected", self.min_detected), ("--max-missing", self.max_missing)):
            if share is not None and not (isinstance(share, Real) and 0 <= share <= 1):
                raise InputError(f"{flag} must be a share between 0 and 1, not {share!r}.")
        try:
            re.compile(self.group_pattern or "")
            codecs.lookup(self.encoding or "utf-8")
        except re.error as error:
            raise InputError(f"--group-pattern is not a regular expression: {error}.") from None
        except LookupError:
            raise InputError(f"--encoding: {self.encoding!r} is not a known encoding.") from None

    @property
    def compared(self) -> str | None:
        """The column that the user named for the groups or for the trend."""
        return self.along or self.group

    @property
    def named_columns(self) -> list[str]:
        """Every column that an option says is an annotation of the samples."""
        named = [self.compared, *self.crossed, self.by, *self.annotations, *self.where, *self.pooled_by]
        return [name for name in named if name]

    @property
    def pooled_by(self) -> tuple[str, ...]:
        return self.sum_by or self.average_by

    @property
    def pooling_flag(self) -> str:
        return "--average-by" if self.average_by else "--sum-by"

    @cached_property
    def listed_genes(self) -> set[str]:
        return {name for names in self.genes for name in names}


def as_group_columns(group: Any) -> tuple[str, ...]:
    """The value of `group` as the names of one or more columns."""
    names = () if group is None else group if isinstance(group, list | tuple) else (group,)
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise InputError(
            "group must be the name of a column, or several names. Pass the labels themselves as metadata."
        )
    return tuple(names)


def as_codes(value: Any) -> tuple[float, ...] | None:
    """The value of `missing_codes` as numbers, or None if they are to be found."""
    try:
        return tuple(float(code) for code in as_labels(value) if code != "none") if as_labels(value) else None
    except ValueError:
        raise InputError(f"--missing-codes must be numbers or 'none', not {value!r}.") from None


def as_labels(value: Any) -> tuple[str, ...]:
    """None, one value or several, as a tuple of labels."""
    if value is None:
        return ()
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(map(label, value if several else [value]))
