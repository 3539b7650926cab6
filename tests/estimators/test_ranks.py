import numpy as np
import pytest
from scipy.special import ndtri

import dask_diffhub as dh
from dask_diffhub.estimators.moments.ranks import variance_factor


@pytest.mark.parametrize("samples", [12, 60, 200])
@pytest.mark.parametrize("r", [0, 0.6, -0.95, 0.998])
def test_the_factor_approximates_what_ranking_together_adds_to_the_variance(r, samples):
    a, noise = np.random.default_rng(samples).standard_normal((2, 5000, samples))
    scores = ndtri(np.arange(1, samples + 1) / (samples + 1))
    u, w = (scores[values.argsort(1).argsort(1)] for values in (a, r * a + np.sqrt(1 - r * r) * noise))
    correlation = (u * w).mean() / (u * u).mean()
    influence = u * w - correlation / 2 * (u * u + w * w)
    # The degree of freedom that the mean takes is allowed for elsewhere.
    found = influence.sum(1).var() / (samples * influence.var()) * (samples - 1) / samples
    # It errs most, and on the careful side, in the smallest groups.
    assert 0.9 * found < variance_factor(correlation, samples) < 1.4 * found


@pytest.mark.parametrize("target", ["precision", "partial_correlation", "correlation"])
def test_only_ranks_of_genes_that_nearly_agree_get_wider_intervals(target):
    x, y = np.random.default_rng(0).standard_normal((2, 60, 4))
    for group in (x, y):
        group[:, 1] = group[:, 0] + 0.05 * group[:, 1]
    ranked = dh.infer(x, y, transform="rank", target=target, draws=0)
    scores = (ndtri((group.argsort(0).argsort(0) + 1) / 61) for group in (x, y))
    ratio = (dh.infer(*scores, target=target, draws=0)["z"] / ranked["z"]).values
    assert ratio[0, 1] > 1.2 and ratio[2, 3] == pytest.approx(1, abs=0.05)
