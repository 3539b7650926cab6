"""Among many independent genes, a few percent too little variance makes the global test reject."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import dask_diffhub as dh
from dask_diffhub.preprocessing.block_variance import lost_between_runs

GENES = 150


def close_pairs(rng):
    return 2 * rng.standard_normal((20, GENES)) + rng.standard_normal((2, 20, GENES)), "donor"


def time_series(rng):
    return lfilter([1], [1, -0.8], rng.standard_normal((2, 450, GENES)), axis=1)[:, 50:], 40


@pytest.mark.parametrize("design", [close_pairs, time_series])
def test_dependent_samples_of_many_genes_pass_the_global_test(design):
    rejected = 0
    for seed in range(8):
        groups, blocks = design(np.random.default_rng(seed))
        n = groups.shape[1]
        table = pd.DataFrame(np.vstack(groups)).add_prefix("g").assign(group=np.repeat(["a", "b"], n))
        if blocks == "donor":
            table["donor"] = [f"d{donor}" for donor in range(n)] * 2
        result = dh.infer(dh.read(table, group="group"), target="correlation", blocks=blocks, draws=99)
        rejected += dh.global_test(result).p_value <= 0.05
    assert rejected <= 2


@pytest.mark.parametrize(("autocorrelation", "length"), [(0, 10), (0.5, 16), (0.8, 20), (-0.8, 20)])
def test_the_variance_lost_between_runs_is_that_of_the_products_long_sums(autocorrelation, length):
    rows = 100 * length
    series = lfilter([1], [1, -autocorrelation], np.random.default_rng(0).normal(size=(rows, 400)), axis=0)
    series -= series.mean(0)
    in_runs = np.mean([np.triu(run.T @ run, 1) ** 2 for run in np.split(series, 100)]) * 100
    in_all = np.mean(np.triu(series.T @ series, 1) ** 2)
    assert lost_between_runs(series, length) == pytest.approx(in_all / in_runs, abs=0.02)
