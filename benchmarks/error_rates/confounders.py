"""For each option of `infer`, data in which no edge changed, but seems to without the option."""

from dataclasses import replace

import numpy as np
from scipy.signal import lfilter

from benchmarks.error_rates.scenario import Scenario, unchanged
from dask_diffhub.simulation import networks

GENES = 20
_TRAITS = [f"trait {number}" for number in range(4)]


def normal_groups(rng, n):
    """Two groups of n samples from one band."""
    data = networks.sample(rng, networks.band(rng, d=GENES, m=0), n, n)
    return data.x, data.y


def covariates(rng):
    """Age and batch each act on four genes, in Y only."""
    x, y = normal_groups(rng, 200)
    age, batch = rng.standard_normal(400), rng.choice(["a", "b", "c"], 400)
    y[:, :8:2] += 1.5 * age[200:, None]
    y[:, 10:18:2] += 3 * (batch[200:, None] == "a")
    return unchanged(x, y, age=age, batch=batch)


def components(rng):
    """A hidden factor acts on all of otherwise independent genes, in Y only."""
    x, y = rng.standard_normal((2, 800, GENES))
    loadings = rng.uniform(0.6, 1, GENES) * rng.choice([-1, 1], GENES)
    return unchanged(x, y + rng.standard_normal((800, 1)) * loadings)


def _repeated(rng, donors, times):
    noise = normal_groups(rng, donors * times)
    x, y = (np.repeat(g, times, 0) + 0.5 * e for g, e in zip(normal_groups(rng, donors), noise, strict=True))
    return unchanged(x, y, donor=np.repeat(np.arange(2 * donors), times))


def donors(rng):
    """100 donors a group, each measured twice."""
    return _repeated(rng, 100, 2)


def few_donors(rng):
    """10 donors a group, the least that is allowed, with 20 samples each."""
    return _repeated(rng, 10, 20)


def donor_covariates(rng):
    """14 donors a group with 10 samples each, and four covariates that each donor fixes."""
    data = _repeated(rng, 14, 10)
    traits = {name: np.repeat(rng.standard_normal(28), 10) for name in _TRAITS}
    return replace(data, annotations=data.annotations | traits)


def pairs(rng):
    """Each of 60 donors gives two samples to both groups."""
    donor = np.repeat(np.arange(60), 2)
    shared = normal_groups(rng, 60)[0][donor]
    own = zip(normal_groups(rng, 60), normal_groups(rng, 120), strict=True)
    x, y = (shared + state[donor] + 0.3 * noise for state, noise in own)
    return unchanged(x, y, donor=np.tile(donor, 2))


def time_series(rng):
    """Autocorrelation 0.8, in the blocks of 40 that the refusal suggests."""
    x, y = (lfilter([1], [1, -0.8], group, axis=0)[50:] for group in normal_groups(rng, 650))
    return unchanged(x, y)


def partial_correlation(rng):
    """Every gene has another scale in Y."""
    x, y = normal_groups(rng, 200)
    return unchanged(x, y * rng.lognormal(0, 1, GENES))


def log(rng):
    """Log-normal values with other means in Y."""
    x, y = normal_groups(rng, 400)
    return unchanged(np.exp(x / 3), np.exp(y / 3 + rng.normal(0, 1, GENES)))


def log1p(rng):
    """Counts, sequenced three times as deep in Y."""
    x, y = normal_groups(rng, 400)
    return unchanged(*(rng.poisson(m * np.exp(g / 3)) for g, m in ((x, 1e3), (y, 3e3))))


def logcpm(rng):
    """Counts whose library sizes vary in Y only."""
    depth = np.append(np.ones(400), rng.lognormal(0, 0.7, 400))
    counts = rng.poisson(2e3 * depth[:, None] * np.exp(np.vstack(normal_groups(rng, 400)) / 3))
    return unchanged(*np.split(counts, 2), library_size=1e7 * depth)


def rank(rng):
    """Y was measured on a scale that saturates."""
    x, y = normal_groups(rng, 200)
    return unchanged(x, np.tanh(y / 2))


# In a grid a list is swept, so a list of covariates stands inside another.
_OPTIONS = {
    covariates: {"covariates": [["age", "batch"]]},
    components: {"components": 1},
    donors: {"blocks": "donor"},
    few_donors: {"blocks": "donor"},
    donor_covariates: {"blocks": "donor", "covariates": [_TRAITS]},
    pairs: {"blocks": "donor"},
    time_series: {"blocks": 40},
    partial_correlation: {},
    log: {"transform": "log"},
    log1p: {"transform": "log1p"},
    logcpm: {"transform": "logcpm"},
    rank: {"transform": "rank"},
}


def scenarios():
    """Each with its option, and then without it or any default guard, to show that the data do mislead."""
    for design, options in _OPTIONS.items():
        name = design.__name__.replace("_", "-")
        direct = "partial_correlation" if design is partial_correlation else "precision"
        yield Scenario(f"options/{name}", "options", design, options, (direct, "correlation"))
        unguarded, figures = {"independent": True, "equalize_counts": False}, ("false edge", "false global")
        yield Scenario(f"without/{name}", "without", design, unguarded, figures=figures, replicates=100)
