"""Several groups, a continuous variable, few donors and missing values.

Each has a null, a real split, and a change beside which the other pairs must stay quiet. That change is
always of the correlation between genes 0 and 1.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

import dask_diffhub as dh
from benchmarks.error_rates import real
from benchmarks.error_rates.design_figures import METRICS
from benchmarks.error_rates.scenario import Scenario, touching
from dask_diffhub.data.study import check_study

GENES = 12
_RATES = ("false edge", "FDR", "bound too high", "false global")
_POWER, _COMPARED = (*_RATES, "planted edge"), (*_RATES, "planted edge", "comparator", "lead")
_INTERACTION = {"contrast": "1,-1,-1,1"}
_DONORS = {"blocks": "donor"}


def _case(name, design, options=(), figures=_RATES, goals=()):
    options, targets = {"draws": 199, **dict(options)}, ("precision", "correlation")
    return Scenario(
        f"designs/{name}", "designs", design, options, targets, figures, 200, dict(goals), METRICS
    )


def scenarios(folder):
    yield _case("three-groups", _groups([0.3] * 3, [60, 20, 40]))
    yield _case("three-groups-one-differs", _groups([0, 0, 0.7], [50] * 3, ["c - a"]), (), _POWER)
    all_pairs = _groups([0, 0, 0.7], [50] * 3, ["c - a", "c - b"])
    yield _case("all-pairs-one-differs", all_pairs, {"contrast": "pairs"}, _POWER)
    yield _case("interaction-of-main-effects", _groups([-0.5, 0, 0, 0.5], [30, 60, 45, 30], []), _INTERACTION)
    yield _case("interaction", _groups([0, 0, 0, 0.7], [100] * 4), _INTERACTION, _POWER)
    yield _case("along-means-and-scales", _along(0))
    yield _case("along", _along(0.22), (), _COMPARED, {"lead": 0})
    yield _case("4-donors-against-4", _donors(4, paired=False), _DONORS)
    yield _case("6-paired-donors", _donors(6, paired=True), _DONORS)
    yield _case("8-paired-donors-differ", _donors(8, True, 0.6), _DONORS, _POWER, {"planted edge": 0.9})
    for name, gaps in _GAPS.items():
        yield _case(f"gaps-{name}", _with_gaps(gaps, 0.4))
        yield _case(f"gaps-{name}-beside-a-change", _with_gaps(gaps, 0.4, change=-0.8), (), _POWER)
    yield _case("gaps-5%", _with_gaps(_at_random(0.05, 0.05), 0, 0.45), (), _COMPARED, {"lead": 0})
    if folder is not None:
        yield from _real(folder)


def _real(folder):
    def rows(rng, name, group):
        values = real.values(folder, name, group)
        varying = np.flatnonzero((values != np.median(values, axis=0)).mean(0) > 0.8)
        return rng.permutation(values[:, rng.permutation(varying)[:GENES]])

    def split(name, group, sizes):
        return lambda rng: _known(_study(rows(rng, name, group)[: sum(sizes)], _labels(sizes)), False)

    def along(rng):
        values = rows(rng, "thyroid_wide", "tumour")[:150]
        return _known(_study(values, age=rng.lognormal(0, 0.5, 150)), False)

    def mice(rng):
        table = real.samples(folder, "mouse_cortex", "context_shock")
        chosen = rng.permutation(table["mouse"].unique())[:8]
        table = table[table["mouse"].isin(chosen)]
        values = real.features(table).sample(GENES, axis=1, random_state=rng).to_numpy(float)
        groups = np.where(table["mouse"].isin(chosen[:4]), "a", "b")
        return _known(_study(values, groups, donor=table["mouse"].to_numpy(object)), False)

    def censored(rng):
        values = rows(rng, "thyroid_wide", "tumour")[:200]
        values = (values - values.mean(0)) / values.std(0)
        return _known(
            _study(np.vstack(_below_a_limit(rng, *np.split(values, 2))), _labels([100, 100])), False
        )

    yield _case("three-groups-real", split("tcga_brca_subtype", "luminal_a", [80, 20, 40]))
    yield _case("interaction-real", split("thyroid_wide", "tumour", [20, 40, 25, 60]), _INTERACTION)
    yield _case("along-real", along)
    yield _case("4-mice-against-4-real", mice, _DONORS)
    yield _case("gaps-below-a-limit-real", censored)


def _chain(rng, r):
    """A sample for each of `r`: genes 1 and up are AR(0.6), and gene 0 correlates with gene 1 at r."""
    values = rng.standard_normal((len(r), GENES))
    for gene in range(2, GENES):
        values[:, gene] = 0.6 * values[:, gene - 1] + 0.8 * values[:, gene]
    values[:, 0] = r * values[:, 1] + np.sqrt(1 - r**2) * values[:, 0]
    return values


def _labels(sizes):
    return np.repeat(list("abcdef"[: len(sizes)]), sizes)


def _study(values, groups=None, **annotations):
    """Without groups it follows age."""
    columns = annotations | ({} if groups is None else {"group": groups.astype(object)})
    coords = {name: ("sample", column) for name, column in columns.items()}
    attrs = {"missing": "keep"} | ({"along": "age"} if groups is None else {})
    return check_study(
        xr.Dataset({"expression": (("sample", "node"), values)}, coords, attrs), any_design=True
    )


def _known(study, differs, **extras):
    """Of the direct edges only that of genes 0 and 1 can differ, but any correlation of gene 0 can."""
    direct = np.zeros((GENES, GENES))
    direct[0, 1] = direct[1, 0] = np.nan if differs else 0
    truth = {"precision": direct, "correlation": touching(GENES, [0] if differs else [])}
    values = study["expression"].values
    return dh.Simulated(values, values[:0], truth, extras={"study": study, **extras})


def _groups(correlations, sizes, contrasts=None):
    """The genes have other means in each group. `contrasts` are those that are not 0, if not all."""

    def design(rng):
        means = np.repeat(rng.standard_normal((len(sizes), GENES)), sizes, axis=0)
        study = _study(_chain(rng, np.repeat(correlations, sizes)) + means, _labels(sizes))
        return _known(study, np.ptp(correlations) > 0 and contrasts != [], contrasts=contrasts)

    return design


def _along(slope, n=240):
    """Age is normal. The comparator is a split at its median, of data whose means and scales stay."""

    def design(rng):
        age = rng.standard_normal(n)
        plain = _chain(rng, np.clip(slope * age, -0.9, 0.9))
        effects = np.outer(age, rng.normal(0, 1, GENES)) + np.outer(age**2, rng.normal(0, 0.2, GENES))
        values = plain * np.exp(np.outer(age, rng.normal(0, 0.2, GENES))) + effects
        halves = _study(plain, np.where(age > np.median(age), "b", "a")) if slope else None
        return _known(_study(values, age=age), slope != 0, comparator=halves, **{"share to reach": 1})

    return design


def _donors(count, paired, change=0, cells=60):
    """Each donor has its own means, scales and correlation of genes 0 and 1, in each of its groups."""

    def design(rng):
        unit = np.repeat(np.arange(2 * count), cells)
        donor = unit % count if paired else unit
        donors, in_y = 2 * count, unit >= count
        r = change * in_y + rng.normal(0, 0.07, donors)[donor] + rng.normal(0, 0.04, donors)[unit]
        values = _chain(rng, r) * rng.lognormal(0, 0.15, (donors, GENES))[donor]
        values += rng.standard_normal((donors, GENES))[donor]
        # A donor's means go together in the second group alone.
        values += (rng.normal(0, 2, donors)[unit] * in_y)[:, None]
        names = pd.Series(donor).map("d{}".format).to_numpy(object)
        return _known(_study(values, _labels([count * cells] * 2), donor=names), change != 0)

    return design


def _at_random(share_x, share_y):
    def gaps(rng, x, y):
        return [np.where(rng.random(v.shape) < share, np.nan, v) for v, share in ((x, share_x), (y, share_y))]

    return gaps


def _below_a_limit(rng, x, y):
    """Half of the genes are lower by one standard deviation in Y, where they then lack 31% against 7%."""
    return [np.where(values < -1.5, np.nan, values) for values in (x, y - (rng.random(GENES) < 0.5))]


_GAPS = {
    "10%": _at_random(0.1, 0.1),
    "2%-against-25%": _at_random(0.02, 0.25),
    "below-a-limit": _below_a_limit,
}


def _with_gaps(gaps, r, change=0, n=150):
    """The comparator is the complete data."""

    def design(rng):
        values, groups = _chain(rng, np.repeat([r, r + change], n)), _labels([n, n])
        data = _known(_study(np.vstack(gaps(rng, *np.split(values, 2))), groups), change != 0)
        return replace(
            data, extras=data.extras | {"comparator": _study(values, groups), "share to reach": 0.8}
        )

    return design
