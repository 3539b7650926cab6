"""Python runs this at its start in the processes of a test that takes the fixture `gate`."""

import os
import time
from functools import wraps
from pathlib import Path

from dask_diffhub.compute.checkpoints import Checkpoints

_resume = Checkpoints._resume


@wraps(_resume)
def _resume_behind_the_gate(checkpoints, name, *args):
    while name == "conclusions" and not Path(os.environ["OPEN_GATE"]).exists():
        time.sleep(0.02)
    return _resume(checkpoints, name, *args)


Checkpoints._resume = _resume_behind_the_gate
