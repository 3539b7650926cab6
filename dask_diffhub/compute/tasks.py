"""Work as named, pure tasks, so that one piece of code runs in a loop, on threads or on a cluster."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

Record = dict[str, np.ndarray]


@dataclass(frozen=True)
class Ref:
    """Stands for a record in a task's arguments, alone or in a list. The task receives the record."""

    name: str


@dataclass(frozen=True)
class Task:
    """A call that returns a record of numeric arrays, kept under `name`.

    The function must be importable, must leave its arguments unchanged and must give the same
    record every time: a resumed run skips the tasks whose records exist.
    """

    name: str
    function: Callable[..., Record]
    args: tuple[Any, ...]

    def run(self, load: Callable[[str], Record]) -> Record:
        return self.function(*(_resolve(arg, load) for arg in self.args))

    def needs(self) -> list[str]:
        names: list[str] = []
        _resolve(list(self.args), names.append)
        return names


def _resolve(arg: Any, load: Callable[[str], Any]) -> Any:
    if isinstance(arg, Ref):
        return load(arg.name)
    if isinstance(arg, list):
        return [_resolve(item, load) for item in arg]
    return arg


class Run(Protocol):
    """What a stage of work needs from the engine."""

    def put(self, name: str, record: Mapping[str, np.ndarray]) -> Ref:
        """Keeps a record for later tasks."""

    def get(self, ref: Ref) -> Record:
        """Brings a record to the caller. Meant for small ones."""

    def stage(self, label: str, tasks: Sequence[Task]) -> list[Ref]:
        """Runs the tasks that are not done yet, under a progress label in the user's words."""
