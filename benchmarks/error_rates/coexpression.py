"""Changes of plain correlation at the usual sizes: their error rates, and what is found."""

from dataclasses import replace

import numpy as np
from scipy.stats import mode

import dask_diffhub as dh
from benchmarks.error_rates import real
from benchmarks.error_rates.figures import RATES
from benchmarks.error_rates.scenario import Scenario, unknown
from dask_diffhub.simulation import networks

_CORRELATION, _BOTH = ("correlation",), ("precision", "correlation")
_DRAWS = {"draws": 399}
# The genes and the FDR edges that a dense prototype of the method finds, and the share of them to reach.
_PROTOTYPE = {
    "brca-25": (1.7, 0.5),
    "brca-45": (7, 6),
    "brca-90": (23, 58),
    "thyroid-25": (9, 32),
    "thyroid-45": (50, 454),
    "thyroid-90": (131, 2189),
    "leukaemia-lineage": (32, 274),
    "leukaemia-fusion": (6, 12),
    "regulator-30": (25, 32),
    "planted-module": (16, 57),
}
_SHARE = 0.8


def scenarios(folder):
    for name, design in {
        "10-v-10": _chain(10, 10),
        "10-v-100": _chain(10, 100),
        "25-v-25": _chain(25, 25),
        "10-v-10-beside-changes": _chain(10, 10, module=8),
        "25-v-100-beside-changes": _chain(25, 100, module=8),
        "100-v-25-beside-changes": _chain(100, 25, module=8),
        "heavy-30-v-120": _chain(30, 120, df_x=5),
        "heavy-30-v-120-beside-changes": _chain(30, 120, df_x=5, module=8),
    }.items():
        yield Scenario(f"correlation/{name}", "correlation", design, _DRAWS, _CORRELATION)
    yield _findings("regulator-30", _regulator, 100, RATES, {"ranked first": 0.95, "called a hub": 0.95})
    yield _findings("planted-module", _chain(60, 60, d=200, module=20), 100, RATES, {"module found": 0.95})
    if folder is None:
        return
    for n in (25, 45, 90):
        yield _findings(f"brca-{n}", _subsample(folder, _breast_subtypes, n), 200 if n == 25 else 40)
        yield _findings(f"thyroid-{n}", _subsample(folder, _thyroid, n), 40)
    yield _findings("leukaemia-lineage", _leukaemia(folder, "group == 'B'", "group == 'T'"), 3)
    fusions = (f"group == 'B' and fusion == '{fusion}'" for fusion in ("BCR/ABL", "NEG"))
    yield _findings("leukaemia-fusion", _leukaemia(folder, *fusions), 3)
    halves = Scenario("findings/thyroid-halves", "findings", _half_of_thyroid(folder), _DRAWS, _BOTH)
    yield replace(halves, figures=("FDR edges", "same sign"), replicates=3, goals={"same sign": 0.9})


def _findings(name, design, replicates, rates=(), goals=()):
    genes, edges = _PROTOTYPE[name]
    goals = {"global power": 0.95, "genes": _SHARE * genes, "FDR edges": _SHARE * edges, **dict(goals)}
    figures = (*goals, *rates)
    return Scenario(f"findings/{name}", "findings", design, _DRAWS, _CORRELATION, figures, replicates, goals)


def _chain(n_x, n_y, d=40, df_x=np.inf, module=0):
    """AR(0.5), with t tails in X if `df_x` is finite. In Y, `module` random genes correlate at 0.6."""

    def design(rng):
        chain = 0.5 ** np.abs(np.subtract.outer(np.arange(d), np.arange(d)))
        genes = rng.permutation(d)[:module]
        loadings = np.sqrt(0.6) * np.isin(np.arange(d), genes)
        own = np.sqrt(1 - loadings**2)
        planted = np.outer(loadings, loadings) + np.outer(own, own) * chain
        precisions = networks.inverse(chain), networks.inverse(planted)
        x = networks.sample(rng, precisions, n_x, 0, df_x).x
        y = networks.sample(rng, precisions, 0, n_y).y
        return dh.Simulated(x, y, {"correlation": planted - chain}, extras={"module": genes})

    return design


def _regulator(rng):
    """Of 200 independent genes, one comes to drive 30 others with a coefficient of 0.7 in Y."""
    regulator, *driven = rng.permutation(200)[:31]
    residuals = np.eye(200)
    residuals[driven, regulator] = -0.7
    data = networks.sample(rng, (np.eye(200), residuals.T @ residuals), 80, 80)
    return replace(data, extras=data.extras | {"regulator": regulator})


def _breast_subtypes(folder):
    return [real.values(folder, "tcga_brca_subtype", group) for group in ("luminal_a", "basal")]


def _whole_thyroid(folder):
    return [real.values(folder, "thyroid_wide", group) for group in ("normal", "tumour")]


def _thyroid(folder):
    """The first 200 genes, less the five that are most often tied."""
    groups = [rows[:, :200] for rows in _whole_thyroid(folder)]
    tied = np.max([mode(rows).count / len(rows) for rows in groups], axis=0)
    return [rows[:, np.sort(np.argsort(tied, kind="stable")[:195])] for rows in groups]


def _subsample(folder, load, n):
    return lambda rng: unknown(*(rng.permutation(rows)[:n] for rows in load(folder)))


def _leukaemia(folder, *conditions):
    def design(rng):
        groups = (real.table(folder, "all_leukaemia").query(condition) for condition in conditions)
        return unknown(*(real.features(group).to_numpy(float)[:, :300] for group in groups))

    return design


def _half_of_thyroid(folder):
    def design(rng):
        halves = [real.split(rng, rows, len(rows) // 2) for rows in _whole_thyroid(folder)]
        first, second = zip(*halves, strict=True)
        return replace(unknown(*first), extras={"other samples": second})

    return design
