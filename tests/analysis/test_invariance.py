import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dask_diffhub as dh
from dask_diffhub.analysis.plan import Plan
from tests.samples import named, regulated

few = settings(max_examples=6)
shapes = st.sampled_from([(8, 90, 70), (8, 60, 60), (40, 25, 30)])
targets = st.sampled_from(["precision", "partial_correlation", "correlation"])
seeds = st.integers(0, 999)


def infer(x, y, **options):
    return dh.infer(x, y, draws=100, independent=True, **options)


def assert_same_tests(one, other):
    np.testing.assert_allclose(one["null_statistic"], other["null_statistic"], atol=1e-3)
    tables = [
        dh.hubs(r, 0.3).set_index("node").sort_index()[["degree", "degree_bound"]] for r in (one, other)
    ]
    pd.testing.assert_frame_equal(*tables)


@few
@given(seeds, shapes, targets)
def test_swapping_the_groups_negates_delta(seed, shape, target):
    x, y = regulated(seed, *shape)
    forth, back = infer(x, y, target=target), infer(y, x, target=target)
    np.testing.assert_allclose(back["delta"], -forth["delta"], atol=1e-9)
    stem = forth.attrs["group_column"]
    np.testing.assert_allclose(back[f"edge_{stem}_x"], forth[f"edge_{stem}_y"])
    np.testing.assert_allclose(back["variance_ratio"], 1 / forth["variance_ratio"])
    assert_same_tests(forth, back)


@few
@given(seeds, shapes)
def test_reordering_genes_reorders_the_result(seed, shape):
    x, y = named(regulated(seed, *shape))
    plain = infer(x, y)
    shuffled = infer(x.sample(frac=1, axis=1, random_state=seed), y.iloc[:, ::-1])
    np.testing.assert_allclose(shuffled["z"].sel(node_a=x.columns, node_b=x.columns), plain["z"], atol=1e-6)
    assert_same_tests(plain, shuffled)


@few
@given(seeds, shapes)
def test_reordering_named_samples_changes_nothing(seed, shape):
    x, y = named(regulated(seed, *shape))
    plain, shuffled = infer(x, y), infer(x.sample(frac=1, random_state=seed), y.iloc[::-1])
    np.testing.assert_allclose(shuffled["z"], plain["z"], atol=1e-7)
    assert_same_tests(plain, shuffled)


@few
@given(seeds, shapes, st.sampled_from([1e-6, 1.0, 1e12]))
def test_units_and_means_leave_z_alone(seed, shape, factor):
    x, y = regulated(seed, *shape)
    units = factor * np.random.default_rng(seed).lognormal(0, 3, shape[0])
    plain, scaled = infer(x, y), infer((x + 5) * units, y * units)
    np.testing.assert_allclose(scaled["z"], plain["z"], atol=1e-6)
    np.testing.assert_allclose(scaled["delta"] * np.outer(units, units), plain["delta"], atol=1e-6)
    assert_same_tests(plain, scaled)


@few
@given(seeds, shapes, st.sampled_from([3, 7]), st.sampled_from([None, 2]))
def test_chunked_equals_unchunked(seed, shape, side, blocks):
    x, y = regulated(seed, *shape)
    whole = infer(x, y, workers=1, blocks=blocks)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Plan, "side", side * (1 + shape[0] // 20))
        chunked = infer(x, y, workers=3, blocks=blocks)
    np.testing.assert_allclose(chunked["z"], whole["z"], atol=1e-6)
    np.testing.assert_allclose(chunked["edge_p_fwer"], whole["edge_p_fwer"], atol=0.011)
    assert_same_tests(whole, chunked)


@pytest.mark.parametrize(
    ("edges", "count"),
    [([("g0", "g2"), ("g135", "g4"), ("g2", "g0")], 2), (["g0", "g131"], 277), ("g7", 139)],
)
def test_an_edges_z_does_not_depend_on_the_edges_tested(edges, count):
    x, y = named(regulated(0, 140, 60, 50))
    every, some = infer(x, y), infer(x, y, edges=edges)
    tested = some["estimable"].values
    assert tested.sum() == 2 * count == 2 * some.attrs["pairs"]
    np.testing.assert_allclose(some["z"].values[tested], every["z"].values[tested], atol=1e-6)
    assert np.isnan(some["z"].values[~tested]).all()
    assert some["null_statistic"][:, 0].mean() < every["null_statistic"][:, 0].mean() - 0.5


@few
@given(shape=shapes, seed=seeds)
def test_the_float32_data_of_a_large_panel_moves_z_by_rounding_only(shape, seed):
    groups = regulated(seed, *shape)
    exact = infer(*groups)["z"].values
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dask_diffhub.estimators.moments.genes.LARGE_GENES", 0)
        rounded = infer(*groups)["z"].values
    assert 0 < np.nanmax(np.abs(rounded - exact)) < 1e-4
