"""Progress on standard error, shown only once a stage turns out to be long."""

import sys
from typing import Any

from tqdm import tqdm

_QUIET_SECONDS = 1.5


def progress_bar(label: str, total: int, *, done: int = 0, unit: str = "task", show: bool = True) -> Any:
    """A context manager with `update(count)`. A log file gets a line now and then, not a flicker."""
    return tqdm(
        desc=label,
        total=total,
        initial=done,
        unit=unit,
        disable=not show,
        delay=_QUIET_SECONDS,
        mininterval=0.2 if sys.stderr.isatty() else 5,
    )
