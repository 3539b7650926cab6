"""Networks with a known change, and splits of real groups on 60 or 300 genes, under the default settings."""

import numpy as np

import dask_diffhub as dh
from benchmarks.error_rates import real
from benchmarks.error_rates.figures import LEAST_COVERAGE, RATES
from benchmarks.error_rates.scenario import Scenario, touching, unchanged
from dask_diffhub.simulation import networks

_GENES_OF_A_SPLIT, _GENES_OF_A_WIDE_SPLIT = 60, 300
_WITH_POWER = (*RATES, *LEAST_COVERAGE, "edge power", "hub power")
_WITH_YARDSTICK = (*_WITH_POWER, "efficient edge", "efficient hub")
_REAL = {
    "brca": ("tcga_brca_subtype", "luminal_a", np.asarray),
    "breast": ("gtex_breast_sex", "male", np.log1p),
    "thyroid": ("thyroid_wide", "tumour", np.asarray),
    "sachs": ("sachs_pma", "pma", np.log1p),
}


def from_model(model, n_x, n_y, df=np.inf, **parameters):
    return lambda rng: networks.sample(rng, model(rng, **parameters), n_x, n_y, df)


def star(n_x, n_y, density=0.05, **parameters):
    return from_model(networks.star, n_x, n_y, density=density, **parameters)


def wild_value(rng):
    """No change, but one value is 10 to 40 standard deviations off."""
    data = from_model(networks.autoregressive, 200, 200, d=10, r_x=0.7, r_y=0.7)(rng)
    data.y[0, 4] += rng.uniform(10, 40)
    return data


_NORMAL = {
    "null": star(400, 400, m=0),
    "dense-unequal": star(150, 600, m=0, density=0.3),
    "small": star(40, 40, m=0),
    "star-8": star(400, 400, m=8),
    "star-8-unequal": star(150, 600, m=8),
    "star-20": star(800, 800, m=20),
    "star-20-faint": star(400, 400, m=20),
    "regulator": from_model(networks.regulator, 200, 200, m=10, r=0.8),
    "boundary": from_model(networks.regulator, 400, 400, m=4, r=0.9),
    "rescaled-30": from_model(networks.rescaled, 274, 156),
    "all-changed": from_model(networks.autoregressive, 200, 200),
    "factor": from_model(networks.factor, 250, 500, d=40, m=8, size=0.5),
    "tiny-unequal": from_model(networks.autoregressive, 10, 200, r_x=0.7, r_y=0.7),
    "wild-value": wild_value,
    "scale-free": from_model(networks.scale_free, 500, 250, d=40, m=8, size=0.4),
    "block": from_model(networks.block, 300, 300, d=40, m=8, size=0.4),
    "random": from_model(networks.random, 600, 300, d=40, density=0.15, sp=0.025),
    "band": from_model(networks.band, 200, 400, d=80, width=2, weight=0.2, m=12, size=0.25),
}
# These take seconds a replicate.
_WIDE = {
    "wide-star": from_model(networks.regulator, 100, 100, d=300, m=10, r=0.8),
    "wide-factor": from_model(networks.factor, 150, 150, d=200, m=8, size=0.6),
    "wide-null": from_model(networks.band, 100, 100, d=300, m=0),
}


def scenarios(folder):
    for name, design in (_NORMAL | _WIDE).items():
        replicates = 200 if name in _WIDE else 500
        yield Scenario(f"models/{name}", "models", design, figures=_WITH_YARDSTICK, replicates=replicates)
    yield Scenario("models/star-8-heavy", "models", star(400, 400, m=8, df=5), figures=_WITH_POWER)
    chain = from_model(networks.autoregressive, 100, 20, r_x=0.8, r_y=0.8)
    yield Scenario("models/small-correlations", "models", chain, targets=("partial_correlation",))
    yield Scenario(
        "models/star-20-split", "models", _NORMAL["star-20"], figures=("hub power",), method="split"
    )
    if folder is None:
        return
    for name, n in (("module", 1000), ("module-small", 200)):
        yield Scenario(f"models/{name}", "models", _module(folder, n), figures=_WITH_YARDSTICK)
    for name in _REAL:
        yield Scenario(f"models/{name}", "models", _split(folder, name))
    for name in ("brca", "breast"):
        yield Scenario(f"models/{name}-rewired", "models", _rewired(_split(folder, name)))
    # Among so many genes the weights are far from even, and the samples are relabelled in parts.
    wide = _split(folder, "thyroid", _GENES_OF_A_WIDE_SPLIT)
    yield Scenario("models/wide-thyroid", "models", wide, replicates=200)
    yield Scenario("models/wide-thyroid-rewired", "models", _rewired(wide), replicates=200)


def _module(folder, n):
    def design(rng):
        correlation = np.corrcoef(real.values(folder, "tcga_brca_subtype", "luminal_a").T)
        return from_model(networks.module, n, n, correlation=correlation)(rng)

    return design


def _split(folder, source, genes=_GENES_OF_A_SPLIT):
    """One real group, cut 30 : 70 at random. Every finding is false."""

    def design(rng):
        name, group, scale = _REAL[source]
        rows = scale(real.values(folder, name, group)[:, :genes])
        return unchanged(*real.split(rng, rows, int(0.3 * len(rows))))

    return design


def _rewired(split):
    """In one part of a split, a quarter of the genes each drive one more gene.

    Whatever the distribution, only the driving genes' entries of the precision matrix change.
    """

    def design(rng):
        data = split(rng)
        scale, d = np.vstack([data.x, data.y]).std(0), data.x.shape[1]
        parts = [data.x / scale, data.y / scale]
        drivers, driven = rng.permutation(d)[: d // 4 * 2].reshape(2, -1)
        rewired = parts[rng.integers(2)]
        rewired[:, driven] += 0.7 * rewired[:, drivers]
        return dh.Simulated(*parts, touching(d, drivers))

    return design
