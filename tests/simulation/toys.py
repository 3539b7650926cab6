"""A user's own design, methods and metric, with faults that the parameters ask for."""

import os
import signal
import time
from pathlib import Path

import numpy as np


def shifted(rng, n=8, shift=0.0, log="", pause=0.0):
    time.sleep(pause)
    if log:
        with Path(log).open("a") as file:
            file.write("drawn\n")
    return rng.normal(size=(n, 3)), rng.normal(shift, size=(n, 3)), np.zeros((3, 3))


def stalling(rng, log, after):
    """Hangs once the log holds so many draws."""
    if Path(log).read_text().count("drawn") >= after:
        time.sleep(3600)
    return shifted(rng, log=log, pause=0.02)


def products(x, y, scale=1.0):
    delta = scale * (y.T @ y - x.T @ x) / len(x)
    return {"delta": delta, "se": np.full((3, 3), np.sqrt(2 / len(x)))}


def vandal(x, y):
    x[:] = 0
    print("noise on standard output")
    return products(x, y)


def faulty(x, y, fault="none", above=1.0, unless=""):
    """Fails where the first value exceeds `above`, unless the file `unless` exists."""
    if x[0, 0] > above and not (unless and Path(unless).exists()):
        if fault == "error":
            raise ZeroDivisionError("<b>no luck</b>")
        if fault == "timeout":
            # In compiled code, holding the GIL, where no signal handler or thread could step in.
            sum(range(10**12))
        if fault == "crash once":
            Path(unless).touch()
        if fault.startswith("crash"):
            os.kill(os.getpid(), signal.SIGKILL)
    return products(x, y)


def first(outcome):
    """The first value of X"""
    return outcome.data.x[0, 0]


def spec(**changes):
    plain = {"design": shifted, "methods": [products], "replicates": 6}
    return plain | {"metrics": [first, "edge_type1", "length_unchanged"], "standard_metrics": False} | changes
