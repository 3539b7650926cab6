"""The package's errors, and the wording that their messages share."""

from collections.abc import Iterable


class InputError(ValueError):
    """Something that the user can fix. The message names the file, row, column or option."""


class RunError(RuntimeError):
    """A fault of the machine, the cluster or the store, and not of the input.

    Work that was stored is kept. Once the fault is mended, the same call goes on where it stopped.
    """


class InputWarning(UserWarning):
    """Something was done to the input, or seems wrong with it, that the user should know of."""


def listed(items: Iterable[object], limit: int = 5) -> str:
    """The first few items and a count of the rest: "a, b, c and 7 more"."""
    names = [str(item) for item in items]
    shown = ", ".join(names[:limit])
    return f"{shown} and {len(names) - limit:,} more" if len(names) > limit else shown


def counted(count: int, noun: str) -> str:
    """A count with its noun: "1 gene", "2,000 genes"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
