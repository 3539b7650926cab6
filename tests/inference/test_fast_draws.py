"""The two kinds of draws that need less arithmetic than a product: in parts, and by transforms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtri

from dask_diffhub.inference.hadamard import Transforms
from dask_diffhub.inference.hadamard_kernel import sizes_of_draws
from dask_diffhub.inference.nulls import Relabellings
from dask_diffhub.inference.subset_tables import lookups, subset_sizes
from dask_diffhub.inference.tallies import Tally
from dask_diffhub.inference.tiles import Strip, Tile
from dask_diffhub.inference.units import Units


def in_parts(seed, draws, units):
    return Relabellings.drawn(seed, draws, units, (-1, 1), True, None, pairs=10**6)


def recorded(kernel, pairs, draws):
    """All that a kernel records above a floor of zero, once its other tallies are seen to agree."""
    tally = Tally(Tile(range(1), range(1, 1 + pairs), compiled=True), 0, draws)
    mean_squares, values = tally.add(Strip(slice(0, pairs)), kernel), np.zeros((pairs, draws))
    values[tally.large[:2]] = tally.large[2]
    np.testing.assert_allclose(mean_squares, (values**2).mean(1), rtol=1e-4)
    np.testing.assert_allclose(tally.sums[1], np.maximum(values - 1, 0), atol=1e-4)
    return values


@given(st.integers(0, 999), st.integers(1, 40), st.integers(2, 600), st.integers(16, 600))
@settings(deadline=None)
def test_the_transforms_equal_the_product_with_their_matrix(seed, rows, samples, draws):
    rng = np.random.default_rng(seed)
    transforms = Transforms.drawn(rng, samples, draws)
    scores, scale = rng.standard_normal((rows, samples), np.float32), rng.random(rows, np.float32)
    expected = abs(scores @ transforms.matrix()) * scale[:, None]
    found = recorded(sizes_of_draws(transforms, scores, scale), *expected.shape)
    np.testing.assert_allclose(found, expected, atol=1e-3)


@given(st.integers(0, 999), st.integers(1, 40), st.integers(16, 100))
@settings(deadline=None)
def test_the_sizes_of_subset_sums_equal_those_of_the_product(seed, rows, draws):
    rng = np.random.default_rng(seed)
    chosen = in_parts(seed, draws, Units((70, 60))).chosen
    values, scale = rng.standard_normal((rows, 130), np.float32), rng.random(rows, np.float32)
    found = recorded(subset_sizes(lookups(chosen), values, scale), rows, draws)
    np.testing.assert_allclose(found, abs(values @ chosen.members) * scale[:, None], atol=1e-4)


@pytest.mark.parametrize("samples", [10, 300])
def test_the_transforms_give_the_cut_of_independent_normal_multipliers(samples):
    """Even where each statistic rests on one sample, for which mere signs would be far off."""
    cut = -ndtri((1 - 0.95 ** (1 / samples)) / 2)
    matrices = (Transforms.drawn(np.random.default_rng(seed), samples, 1024).matrix() for seed in range(20))
    level = np.mean([abs(matrix).max(0) > cut for matrix in matrices])
    assert level == pytest.approx(0.05, abs=0.008)


@given(st.integers(0, 999), st.integers(6, 200), st.integers(100, 200), st.integers(0, 60))
@settings(deadline=None)
def test_parts_keep_the_groups_sizes_and_the_pairs_apart(seed, alone_x, alone_y, pairs):
    blocks = np.r_[:pairs, pairs : pairs + alone_x, :pairs, pairs + alone_x : pairs + alone_x + alone_y]
    units = Units((pairs + alone_x, pairs + alone_y), blocks)
    dealt = in_parts(seed, 100, units).dealt
    assert len(dealt.picks) > 1
    assert (dealt.members.sum(0) == pairs + alone_y).all()
    for block in range(pairs):
        assert (dealt.members[units.block == block].sum(0) == 1).all()


def test_the_data_rank_evenly_among_draws_in_parts():
    """A sum of very skewed values is far from normal, so only an exact test can pass this."""
    rng, units, ranks = np.random.default_rng(0), Units((30, 130)), []
    for seed in range(1500):
        values = rng.lognormal(0, 2, 160)
        drawn = values @ in_parts(seed, 79, units).dealt.members
        ranks.append(np.sum(drawn >= values[30:].sum()))
    counts = np.bincount(np.array(ranks) // 4, minlength=20)
    # Each twentieth of the ranks has 75 ± 8.4 runs, and these limits are 3.5 standard deviations.
    assert 45 < counts.min() <= counts.max() < 105
