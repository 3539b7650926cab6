"""Real data sets, and random splits of one group in which it is known which pairs changed."""

from functools import cache

import numpy as np
import pandas as pd

import dask_diffhub as dh
from benchmarks.error_rates.scenario import TARGETS, touching

# The numeric columns of the data sets that are not features.
_ANNOTATIONS = ["age", "time", "library_size"]
_SHARE_COPIED = 0.7


@cache
def table(folder, name):
    """FOLDER/NAME/data.csv.gz, without the features that often lack values and the rows that then do."""
    whole = pd.read_csv(folder / name / "data.csv.gz", index_col=0)
    values = features(whole)
    whole = whole.drop(columns=values.columns[(values.isna().mean() > 0.01) | values.T.duplicated()])
    return whole.dropna(subset=features(whole).columns)


def features(samples):
    return samples.select_dtypes("number").drop(columns=_ANNOTATIONS, errors="ignore")


def samples(folder, name, group, column="group"):
    whole = table(folder, name)
    return whole[whole[column] == group]


@cache
def values(folder, name, group, column="group"):
    return features(samples(folder, name, group, column)).to_numpy(float)


def are_counts(rows):
    return rows.min() >= 0 and np.array_equal(rows, rows.round())


def split(rng, rows, n_x, n_y=None):
    """Two parts of the rows, drawn at random. The second has all the others by default."""
    order = rng.permutation(len(rows))
    return rows[order[:n_x]], rows[order[n_x:][:n_y]]


def rewired(rng, rows, n_x, n_y, transform=None):
    """A split in which one gene, the driver, gains influence over another in one part.

    The pairs that count as unchanged are exactly so, whatever the distribution of the rows. Permuting
    a gene would not do: that changes the partial correlations among all of its neighbours.
    """
    parts = split(rng, rows, n_x, n_y)
    d, part = rows.shape[1], rng.integers(2)
    # A gene that is mostly one value may be left out of the analysis, and the truth below needs these in.
    distinct = (np.diff(np.sort(rows, axis=0), axis=0) > 0).sum(0) + rng.random(d)
    if are_counts(rows) and rows.max() == 1:
        distinct = rows.std(0)
    driver, driven = rng.permutation(np.argsort(-distinct)[: max(d // 2, 2)])[:2]
    if transform == "rank" or are_counts(rows):
        _copy_in_part(rng, rows[:, driver], parts, part, driver, driven)
        precision = np.zeros((d, d))
        precision[driver, driven] = precision[driven, driver] = np.nan
    else:
        _add_in_part(rows, parts[part], driver, driven, transform)
        precision = touching(d, driver)
    truths = precision, touching(d, driver), touching(d, driven)
    return dh.Simulated(*parts, dict(zip(TARGETS, truths, strict=True)))


def _add_in_part(rows, part, driver, driven, transform):
    """Adds a multiple of the driver to the driven gene, on the scale that is analysed.

    That changes only the driver's row of the precision matrix, and only the driven gene's correlations.
    """
    forth, back = {None: (np.asarray, np.asarray), "log1p": (np.log1p, np.expm1)}[transform]
    scale = forth(rows[:, [driver, driven]]).std(0)
    part[:, driven] = back(forth(part[:, driven]) + 0.7 * scale[1] / scale[0] * forth(part[:, driver]))


def _copy_in_part(rng, marginal, parts, part, driver, driven):
    """Replaces the driven gene by random values of the driver; in one part, mostly by the sample's own.

    A sum would change the means of counts, and is not linear in ranks. Here each gene has the same
    distribution in both parts, and the driven gene's regression on the others is linear in the driver
    alone, after any transform of single genes.
    """
    for number, rows in enumerate(parts):
        copied = rng.random(len(rows)) < (_SHARE_COPIED if number == part else 0)
        rows[:, driven] = np.where(copied, rows[:, driver], rng.choice(marginal, len(rows)))
