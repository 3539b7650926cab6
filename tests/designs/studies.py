"""Made-up studies of several groups, with a variable to follow, with donors and with gaps."""

import numpy as np
import pandas as pd

import dask_diffhub as dh


def linked(rng, r, d=6):
    """Independent genes, but for g0 and g1, which correlate at `r`: one value for each sample."""
    values = rng.standard_normal((len(r), d))
    values[:, 1] = r * values[:, 0] + np.sqrt(1 - r**2) * values[:, 1]
    return pd.DataFrame(values).add_prefix("g")


def groups(correlations, n=150, seed=0, d=6):
    """A group for each of the correlations of g0 and g1, named a, b, c and so on."""
    levels = list("abcdef"[: len(correlations)])
    table = linked(np.random.default_rng(seed), np.repeat(correlations, n), d)
    return dh.read(table.assign(group=np.repeat(levels, n)), group="group", levels=levels)


def donors(counts, paired=False, r=0.6, cells=40, seed=0, d=6, donor_effect=0):
    """In b, g0 and g1 correlate at `r` within donors, and g2 and g3 share the donors' means."""
    rng = np.random.default_rng(seed)
    group = np.repeat(["a", "b"], np.multiply(counts, cells))
    donor = np.repeat([*range(counts[0]), *(np.arange(counts[1]) + (0 if paired else counts[0]))], cells)
    table = linked(rng, np.where(group == "b", r, 0), d)
    table[["g2", "g3"]] += (donor_effect * rng.standard_normal(sum(counts))[donor] * (group == "b"))[:, None]
    return dh.read(table.assign(group=group, donor=[f"d{each}" for each in donor]), group="group")


def pairs(table):
    return list(zip(table["node_a"], table["node_b"], strict=True))
