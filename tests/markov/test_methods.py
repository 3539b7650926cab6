"""The Markov methods as users call them."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from distributed import Client
from hypothesis import given, settings
from hypothesis import strategies as st

import dask_diffhub as dh
from dask_diffhub.analysis.plan import Plan
from dask_diffhub.estimators import pairwise
from dask_diffhub.simulation import ising, networks

every_method = pytest.mark.parametrize("method", ["nodewise", "sparklie1", "sparklie2"])


def chain(seed=0, **design):
    design = {"d": 12, "n_x": 500, "n_y": 400, "change": "edge", "size": 0.6, "coupling": 0.5} | design
    return ising.generate("chain", np.random.default_rng(seed), **design)


def infer(x, y, method="nodewise", **options):
    return dh.infer(x, y, method=method, progress=False, **{"family": "ising", "draws": 200} | options)


def found(result):
    return set(dh.edges(result)[["node_a", "node_b"]].itertuples(index=False, name=None))


def reason(result, a, b):
    return result.attrs["reasons"][result["reason"].loc[a, b].item() - 1]


def assert_same(result, expected):
    for name in ("delta", "se", "p_node"):
        np.testing.assert_allclose(result[name], expected[name], atol=1e-5)


@every_method
def test_a_changed_coupling_is_found_with_its_sign_and_size(method):
    data = chain(n_x=4000, n_y=5000, size=0.3)
    result = infer(data.x, data.y, method)
    assert found(result) == {data.target}
    assert result["delta"].loc[data.target] == pytest.approx(0.3, abs=0.06)


@pytest.mark.parametrize("method", ["sparklie1", "sparklie2"])
def test_gaussian_statistics_give_the_change_of_precision_in_the_users_units(method):
    # 2 Θ_Y − Θ_X is not positive definite, so importance weights would have infinite variance.
    theta, units = np.eye(5), np.array([10, 0.5, 1, 1, 1])
    theta[0, 1] = theta[1, 0] = 0.6
    data = networks.sample(np.random.default_rng(0), (np.eye(5), theta), 5000, 4000)
    result = infer(data.x * units, data.y * units + 3, method, family="gaussian")
    assert found(result) == {(0, 1)}
    assert result["delta"].loc[0, 1] == pytest.approx(0.6 / 5, rel=0.15)


def test_a_hub_is_found():
    data = chain(change="hub", m=6, size=0.4, n_x=1500, n_y=1500)
    assert list(dh.hub_test(infer(data.x, data.y), k=3).hubs) == [data.target[0]]


@pytest.mark.parametrize("method", ["nodewise", "sparklie2"])
@pytest.mark.parametrize(
    "design", [{"change": "none", "n_x": 150, "n_y": 600}, {"change": "fields", "size": 0.5, "m": 3}]
)
def test_unchanged_edges_keep_their_error_rates(method, design):
    groups = (chain(seed, **design) for seed in range(40))
    results = [infer(data.x, data.y, method, independent=True) for data in groups]
    # More than 6 of 40 has a chance of 0.003 at the level 0.05.
    assert sum(bool(found(result)) for result in results) <= 6
    assert 0.85 < np.nanstd([result["z"] for result in results]) < 1.06


@every_method
@settings(max_examples=4)
@given(seed=st.integers(0, 10_000))
def test_the_order_and_the_coding_of_groups_and_features_do_not_matter(method, seed):
    data, rng = chain(seed), np.random.default_rng(seed)
    order, signs = rng.permutation(12), rng.choice([-1, 1], 12)
    result = infer(data.x, data.y, method, independent=True)
    other = infer((data.y * signs)[:, order] > 0, (data.x * signs)[:, order] > 0, method, independent=True)
    expected = -result["z"].to_numpy() * np.outer(signs, signs)
    np.testing.assert_allclose(other["z"], expected[np.ix_(order, order)], atol=1e-3)


@every_method
def test_tiles_batches_and_chosen_edges_do_not_matter(method, monkeypatch):
    data = chain()
    whole = infer(data.x, data.y, method)
    chosen = infer(data.x, data.y, method, edges=[(4, 5), (0, 11)])
    for pair in [(4, 5), (0, 11)]:
        assert chosen["z"].loc[pair] == pytest.approx(whole["z"].loc[pair].item(), abs=1e-5)
    monkeypatch.setattr(Plan, "side", 5)
    monkeypatch.setattr(pairwise, "_BATCH", 3 * 900)
    monkeypatch.setattr(pairwise, "_KEPT", 7 * 900)
    assert_same(infer(data.x, data.y, method), whole)


def test_worker_processes_and_a_store_give_the_same_result(tmp_path):
    data = chain()
    expected = {method: infer(data.x, data.y, method) for method in ("nodewise", "sparklie2")}
    with Client(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as client:
        for method, result in expected.items():
            assert_same(infer(data.x, data.y, method, client=client), result)
            assert_same(infer(data.x, data.y, method, client=client, store=tmp_path / method), result)


def test_blocks_take_back_the_precision_that_repeated_samples_feign():
    data = chain()
    doubled = infer(np.repeat(data.x, 4, axis=0), np.repeat(data.y, 4, axis=0), blocks=4)
    assert np.nanmedian(doubled["se"] / infer(data.x, data.y)["se"]) == pytest.approx(1, abs=0.1)


def test_a_pair_with_an_empty_cell_is_not_estimable():
    data = chain(change="none")
    data.y[data.y[:, 0] > 0, 1] = -1
    result = infer(data.x, data.y)
    assert "never occurs" in reason(result, 0, 1)
    assert (0, 1) not in found(result)
    assert result["estimable"].loc[4, 5]


@pytest.mark.parametrize("method", ["sparklie1", "sparklie2"])
def test_a_density_ratio_without_a_finite_fit_claims_nothing_and_names_the_statistic(method):
    x, y = (pd.DataFrame(values).add_prefix("g") for values in (chain().x, chain().y))
    x["g1"] = x["g0"]
    result = infer(x, y, method)
    assert not result["estimable"].any()
    assert not found(result)
    assert any("g0 × g1" in note for note in result.attrs["notes"])


def test_too_few_effective_weights_claim_nothing():
    data = chain(n_x=48, n_y=45)
    result = infer(data.x, data.y, "sparklie2")
    assert "effective samples" in reason(result, *data.target)
    assert not result["estimable"].any()


@pytest.mark.parametrize(
    ("method", "option", "message"),
    [("nodewise", {"lam": 0.1}, "lam does not apply"), ("sparklie2", {"blocks": 2}, "independent samples")],
)
def test_options_that_a_method_cannot_honour_are_refused(method, option, message):
    with pytest.raises(dh.InputError, match=message):
        infer(chain().x, chain().y, method, **option)


def test_each_pair_of_senators_has_an_estimate_or_a_reason(shared):
    result = dh.infer(dh.read(shared / "data/senate_109/data.csv.gz", group="group"), family="ising")
    upper = np.triu_indices(100, 1)
    estimated, explained = np.isfinite(result["z"].to_numpy()[upper]), result["reason"].to_numpy()[upper] > 0
    assert (estimated != explained).all()
    assert estimated.any()


def test_other_methods_do_not_load_numba():
    code = "import sys, dask_diffhub.analysis.infer, dask_diffhub.simulation.registry; print(*sys.modules)"
    assert "numba" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
