"""Relabelled statistics against their definition, and the compiled kernels against NumPy's."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr, ndtri

import dask_diffhub as dh
from dask_diffhub.analysis.plan import Plan
from dask_diffhub.inference import evaluation, nulls, stages, weights
from dask_diffhub.inference.subset_tables import subset_sums, table_places
from dask_diffhub.inference.units import Units
from tests import dense
from tests.designs.studies import groups
from tests.samples import chain, regulated


@settings(max_examples=5)
@given(st.integers(0, 999), st.sampled_from([(40, 25), (30, 12)]))
def test_each_draw_is_the_statistic_of_the_relabelled_samples(seed, sizes):
    rng = np.random.default_rng(seed)
    x, y = chain(rng, sizes[0], 5), 3 * chain(rng, sizes[1], 5, 0.3)
    result = dh.infer(x, y, target="correlation", draws=40, seed=seed, independent=True)
    dealt = nulls.Relabellings.drawn(seed, 40, Units(sizes), (-1, 1), False, None, 10).dealt
    expected = [dense.correlation_strengths(x, y, column == 1).max() for column in dealt.T]
    np.testing.assert_allclose(result["null_statistic"][:, 0], expected, rtol=1e-3)


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 130), st.integers(1, 50))
@settings(deadline=None)
def test_subset_sums_equal_the_product(seed, rows, samples, subsets):
    rng = np.random.default_rng(seed)
    values, members = rng.standard_normal((rows, samples), np.float32), rng.random((samples, subsets)) < 0.4
    out = np.empty((rows, subsets), np.float32)
    subset_sums(values, table_places(members), out)
    np.testing.assert_allclose(out, values @ members, atol=1e-4)


@pytest.mark.parametrize(
    ("correlations", "options"),
    [([0, 0.5], {}), ([0, 0.2, 0.5], {"contrast": "-1,-2,3", "target": "correlation"})],
)
def test_the_compiled_kernels_give_numpys_answer(monkeypatch, correlations, options):
    study = groups(correlations, n=30, d=20)
    plain = dh.infer(study, draws=150, **options)
    monkeypatch.setattr(nulls, "COMPILED_FROM", 0)
    np.testing.assert_allclose(
        dh.infer(study, draws=150, **options)["null_statistic"], plain["null_statistic"], atol=2e-3
    )


@given(st.integers(0, 999), st.integers(5, 60))
def test_the_weights_share_out_exactly_alpha(seed, d):
    pairs = d * (d - 1) // 2
    connected = weights.connectedness(np.random.default_rng(seed).standard_t(2, pairs), d - 1)
    cuts = -ndtri(0.025 / pairs) / weights.weights(connected, connected.sum(), pairs)
    assert 2 * ndtr(-cuts).sum() == pytest.approx(0.05)
    assert 2 * ndtr(-cuts.max()) >= 0.0249 / pairs


def test_connected_pairs_get_the_weight_whatever_the_labels():
    rng = np.random.default_rng(0)
    result = dh.infer(chain(rng, 100, 30, 0.6), chain(rng, 100, 30, 0.6), draws=99)
    is_link = (result["edge_b"] - result["edge_a"]).values == 1
    assert np.median(result["edge_weight"][is_link]) > 1.1 > 1 > np.median(result["edge_weight"][~is_link])


def test_the_table_of_edges_is_cut_where_too_many_pairs_change(monkeypatch):
    x, y = regulated(d=40, n_x=200, n_y=200, m=30, r=0.8)
    whole = dh.infer(x, y, target="correlation", draws=99)
    for module in (evaluation, stages):
        monkeypatch.setattr(module, "MOST_CANDIDATES", 100)
    monkeypatch.setattr(Plan, "side", 16)
    cut = dh.infer(x, y, target="correlation", draws=99, workers=1)
    assert 50 < cut.sizes["edge"] <= 100 < len(dh.edges(whole))
    np.testing.assert_allclose(cut["edge_strength"], whole["edge_strength"][: cut.sizes["edge"]], rtol=1e-5)
    assert dh.global_test(cut).p_value == 0.01
    with pytest.raises(dh.InputError, match="reaches beyond this large result's table"):
        dh.edges(cut)


def test_centring_the_groups_gives_the_data_no_edge_over_the_draws():
    """The bound is three standard errors of the mean score, and a bias of 1% in z would exceed it."""
    rng, options = np.random.default_rng(0), {"target": "correlation", "draws": 99, "independent": True}
    scores = [dh.infer(*rng.standard_normal((2, 10, 200)), **options)["node_score"].mean() for _ in range(8)]
    assert abs(np.mean(scores)) < 0.14
