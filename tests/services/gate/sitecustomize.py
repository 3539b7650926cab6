"""Python runs this at its start in the processes of a test that takes the fixture `gate`."""

import os
import time
from pathlib import Path

from dask_diffhub.compute.tasks import Task

_run = Task.run


def _run_behind_the_gate(task, load):
    while task.name.startswith("panel-") and not Path(os.environ["OPEN_GATE"]).exists():
        time.sleep(0.02)
    return _run(task, load)


Task.run = _run_behind_the_gate
