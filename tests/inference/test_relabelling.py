"""Relabelled statistics against their definition, and the compiled kernels against NumPy's."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr, ndtri

import dask_diffhub as dh
from dask_diffhub.analysis import pipeline
from dask_diffhub.analysis.plan import Plan
from dask_diffhub.estimators.default.repeated import _kurtosis
from dask_diffhub.inference import devices, evaluation, nulls, stages, weights
from dask_diffhub.inference.subsets import Subsets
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
    dealt = nulls.Relabellings.drawn(seed, 40, Units(sizes), (-1, 1), False, None, 10).dealt.members
    expected = [dense.correlation_strengths(x, y, column == 1).max() for column in dealt.T]
    np.testing.assert_allclose(result["null_statistic"][:, 0], expected, rtol=1e-3)


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 230), st.integers(16, 50), st.integers(1, 4))
@settings(deadline=None)
def test_subset_sums_equal_the_product(seed, rows, samples, draws, parts):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((rows, samples + parts), np.float32)
    part = np.append(np.arange(parts), rng.integers(parts, size=samples))
    subsets = Subsets(rng.random((len(part), 7)) < 0.4, part, rng.integers(7, size=(parts, draws)))
    np.testing.assert_allclose(
        subsets.summing(np, compiled=True)(values), values @ subsets.members, atol=1e-4
    )


@pytest.mark.parametrize(
    ("correlations", "n", "options"),
    [
        ([0, 0.5], 30, {}),
        ([0, 0.5], 180, {"blocks": 3, "target": "partial_correlation"}),
        ([0, 0.5], 90, {"target": "correlation"}),
        ([0, 0.2, 0.5], 50, {"contrast": "-1,-2,3", "target": "correlation"}),
        ([0, 0.5], 170, {"method": "naive", "blocks": 17}),
    ],
)
def test_the_compiled_kernels_give_numpys_answer(monkeypatch, correlations, n, options):
    study = groups(correlations, n=n, d=20)
    monkeypatch.setattr(nulls, "PARTS_FROM", 0)
    names = study["node"].values
    options = options | {"gene_sets": {"a": names[:8], "b": names[5:]}}
    plain = dh.infer(study, draws=150, **options)
    monkeypatch.setattr(devices, "COMPILED_FROM", 0)
    compiled = dh.infer(study, draws=150, **options)
    for name in ("null_statistic", "node_score", "edge_q_value", "set_p_value"):
        np.testing.assert_allclose(compiled[name], plain[name], atol=2e-3)


def shares_of(pooled_z, coefficient, degree):
    connections = weights.Connections(pooled_z, 0.9 * pooled_z, coefficient)
    return connections.shares(weights.Totals.of(pooled_z, coefficient), degree)


@given(st.integers(0, 999), st.integers(5, 60))
def test_the_weights_share_out_exactly_alpha(seed, d):
    pairs = d * (d - 1) // 2
    pooled_z = abs(np.random.default_rng(seed).standard_t(2, pairs))
    shares, cautious = shares_of(pooled_z, pooled_z / 9 * (pooled_z > 3), d - 1)
    assert (cautious <= shares).all()
    cuts = -ndtri(0.025 / pairs) / weights.weights(shares, pairs)
    # The total comes from a histogram, whose bins move a pair's share by less than 0.6%.
    assert 2 * ndtr(-cuts).sum() == pytest.approx(0.05, rel=0.003)
    assert 2 * ndtr(-cuts.max()) >= 0.0166 / pairs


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


def test_a_sample_of_the_pairs_cuts_the_table_near_its_limit(monkeypatch):
    x, y = regulated(d=150, n_x=100, n_y=100, m=100, r=0.7)
    for module in (evaluation, stages):
        monkeypatch.setattr(module, "MOST_CANDIDATES", 2000)
    monkeypatch.setattr(evaluation, "_LEAST_SURVEYED", 100)
    assert 1500 < dh.infer(x, y, target="correlation", draws=19, workers=1).sizes["edge"] < 2500


def test_centring_the_groups_gives_the_data_no_edge_over_the_draws():
    """The bound is three standard errors of the mean score, and a bias of 1% in z would exceed it."""
    rng, options = np.random.default_rng(0), {"target": "correlation", "draws": 99, "independent": True}
    scores = [dh.infer(*rng.standard_normal((2, 10, 200)), **options)["node_score"].mean() for _ in range(8)]
    assert abs(np.mean(scores)) < 0.14


def test_weights_do_not_follow_the_spread_of_the_typical_pair():
    """Hidden factors widen all pooled z alike, which says nothing about any one pair."""
    pooled_z = abs(1.1 * np.random.default_rng(0).standard_t(8, 5000))
    narrow, wide = (shares_of(z, 0 * z, 100)[0] for z in (pooled_z, 1.7 * pooled_z))
    np.testing.assert_allclose(wide, narrow, rtol=0.05)


@given(st.floats(3.5, 8), st.floats(0.5, 30))
def test_priority_is_about_the_z_of_the_weighted_p_value(z, share):
    assert weights.priority(np, z, weights.bonus(share)) == pytest.approx(-ndtri(ndtr(-z) / share), abs=0.08)
    assert weights.priority(np, 0.5, weights.bonus(share)) <= 0.71


def test_a_hubs_wider_residuals_do_not_pass_for_heavy_tails():
    x, y = np.random.default_rng(0).standard_normal((2, 2000, 3))
    y[:, 1] *= 3
    y[0, 2] = 25
    plain, wider, wild = _kurtosis([x, y])
    assert max(plain, wider) < 1.1 < 10 < wild


def test_the_graph_keeps_no_tiles_pairs(monkeypatch):
    """The graph holds every tile to the end, so their pairs would grow with the square of the genes."""
    tiles, add_survey = [], pipeline.add_survey

    def noted(tasks, own, *rest, **options):
        tiles.extend(own)
        return add_survey(tasks, own, *rest, **options)

    monkeypatch.setattr(pipeline, "add_survey", noted)
    monkeypatch.setattr(Plan, "side", 16)
    dh.infer(*regulated(d=40), draws=20)
    assert len(tiles) == 6
    assert not any({"pairs", "offsets"} & {*vars(tile)} for tile in tiles)


def test_a_sample_of_the_pairs_gives_about_the_same_limit_on_the_table(monkeypatch):
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((2, 100, 220))
    y += rng.standard_normal((100, 1)) * rng.uniform(0, 2, 220)
    for module in (evaluation, stages):
        monkeypatch.setattr(module, "MOST_CANDIDATES", 2000)
    monkeypatch.setattr(Plan, "side", 64)
    result = dh.infer(x, y, target="correlation", draws=20)
    # The sample has about 150 of the listed pairs, so a fifth is over two standard errors.
    assert result.sizes["edge"] == pytest.approx(2000, rel=0.2)
