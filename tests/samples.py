"""Small simulated groups for tests."""

import numpy as np
import pandas as pd

import dask_diffhub as dh
from dask_diffhub.simulation import networks


def regulated(seed=0, d=12, n_x=150, n_y=110, m=5, r=0.7):
    """In X, gene 0 drives genes 1 … m. In Y all genes are independent."""
    rng = np.random.default_rng(seed)
    data = networks.sample(rng, networks.regulator(rng, d, m, r), n_x, n_y)
    return data.x, data.y


def unchanged(seed=0, d=12, n_x=150, n_y=110):
    rng = np.random.default_rng(seed)
    data = networks.sample(rng, networks.band(rng, d, m=0), n_x, n_y)
    return data.x, data.y


def named(groups):
    """DataFrames with the genes g0, g1, … and the samples x0, x1, … and y0, y1, …"""
    return [
        pd.DataFrame(values, [f"{name}{i}" for i in range(len(values))]).add_prefix("g")
        for name, values in zip("xy", groups, strict=True)
    ]


def upper(matrix):
    matrix = np.asarray(matrix)
    return matrix[np.triu_indices(len(matrix), 1)]


def chain(rng, n, d, r=0.7):
    """Gaussian samples of variance 1, in which each gene correlates at r with the next."""
    return (
        rng.standard_normal((n, d))
        @ np.linalg.cholesky(r ** np.abs(np.subtract.outer(*[np.arange(d)] * 2))).T
    )


def left_out(result):
    return {entry["name"]: entry["reason"] for entry in dh.attributes(result)["left_out"]}
