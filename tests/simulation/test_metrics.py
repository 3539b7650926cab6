import inspect

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import average_precision_score, roc_auc_score

import dask_diffhub as dh
from dask_diffhub.data.study import from_groups
from dask_diffhub.simulation import metrics
from dask_diffhub.simulation.design import Simulated
from dask_diffhub.simulation.outcome import Outcome, findings
from dask_diffhub.simulation.spec import read_spec
from tests.designs import studies


def symmetric(pairs, d=4):
    matrix = np.zeros((d, d))
    matrix[np.triu_indices(d, 1)] = pairs
    return matrix + matrix.T


def test_every_metric_on_a_case_worked_out_by_hand():
    #                   01   02   03   12   13   23
    truth = symmetric([9.0, 1.0, 0.0, 0.0, 0.0, 0.0])
    result = {"delta": symmetric([5, 2, 8, 2.1, 0, np.nan]), "se": symmetric([1, 2, 1, 1, 1, np.nan])}
    outcome = Outcome(findings(Simulated(None, None, truth, target=(2, 0)), result), alpha=0.05, k=1)
    measured = {name: float(metric(outcome)) for name, metric in (metrics.STANDARD | metrics.TARGET).items()}
    expected = {
        "edge_type1": 2 / 3,
        "edge_type2": 1 / 2,
        "coverage_changed": 1 / 2,
        "coverage_unchanged": 1 / 3,
        "length_changed": 3 * 1.959964,
        "length_unchanged": 2 * 1.959964,
        "not_estimable": 1 / 6,
        "any_false_edge": 1,
        "edge_power": 1 / 2,
        "fdr": 1 / 2,
        "fdr_power": 1 / 2,
        "degree_bound": 2,
        "bound_too_high": 1,
        "hub_reject": 1,
        "hub_type1": np.nan,
        "hub_power": 1,
        "global_reject": 1,
        "global_type1": np.nan,
        "auroc": 5 / 8,
        "auprc": (1 / 2 + 2 / 4) / 2,
        "target_estimate": 2,
        "target_error": 1,
        "target_z": 1 / 2,
        "target_covered": 1,
        "target_reject": 0,
    }
    assert measured == pytest.approx(expected, nan_ok=True)


@given(st.integers(0, 999), st.floats(0.01, 0.3))
def test_bare_estimates_get_benjamini_and_hochbergs_and_holms_procedures(seed, alpha):
    z = np.random.default_rng(seed).normal(scale=2.5, size=28)
    found = findings(
        Simulated(None, None, np.zeros((8, 8))), {"delta": symmetric(z, 8), "se": np.ones((8, 8))}
    )
    p = 2 * stats.norm.sf(np.abs(z))
    np.testing.assert_array_equal(found.rejected(alpha, "fdr"), stats.false_discovery_control(p) <= alpha)
    holm = np.maximum.accumulate(np.sort(p) * np.arange(28, 0, -1))[p.argsort().argsort()]
    np.testing.assert_array_equal(found.rejected(alpha, "fwer"), holm <= alpha)


def test_the_efficient_yardstick_has_the_spread_of_the_inverse_sample_covariance():
    spec = {
        "design": "autoregressive",
        "methods": ["efficient"],
        "replicates": 1,
        "grid": {"d": 3, "n": 2000},
    }
    runs = [dh.replay(spec, replicate) for replicate in range(300)]
    plain = [np.linalg.inv(np.cov(run.data.y.T)) - np.linalg.inv(np.cov(run.data.x.T)) for run in runs]
    pairs = np.triu_indices(3, 1)
    for estimates in (plain, [run.result["delta"] for run in runs]):
        np.testing.assert_allclose(np.std(estimates, axis=0)[pairs], runs[0].result["se"][pairs], rtol=0.15)


@pytest.mark.parametrize("method", ["repeated", "split"])
def test_a_replicate_is_what_a_user_would_get_from_infer(method):
    grid = {"d": 8, "n": 600, "m": 5, "size": 0.3, "k": 2, "draws": 200}
    run = dh.replay({"design": "band", "methods": [method], "replicates": 1, "grid": grid}, 0)
    result = dh.infer(run.data.x, run.data.y, method=method, draws=200, seed=run.seed)
    np.testing.assert_allclose(run.result["z"], result["z"], atol=1e-8)
    edges = dh.edges(result)
    true = run.data.delta[edges["node_a"].to_numpy(int), edges["node_b"].to_numpy(int)] != 0
    assert run.metrics["edge_power"] == true.sum() / 5 > 0
    assert run.metrics["degree_bound"] == dh.hub_test(result, k=2).degree_bound
    assert run.metrics["hub_power"] == dh.hub_test(result, k=2).reject


def test_without_draws_only_the_unadjusted_metrics_apply():
    run = dh.replay({"design": "band", "replicates": 1, "grid": {"d": 10, "n": 100, "draws": 0}}, 0)
    assert np.isnan([run.metrics[name] for name in ("any_false_edge", "hub_reject", "degree_bound")]).all()
    assert run.metrics["length_changed"] > 0
    assert np.isfinite([run.metrics["fdr"], run.metrics["fdr_power"]]).all()


def test_an_option_goes_only_to_the_methods_that_take_it():
    grid = {"d": 6, "m": 2, "n": 100, "lam": [0.1, 0.3], "draws": 0}
    spec = {"design": "band", "methods": ["split", "naive"], "replicates": 1, "grid": grid}
    for method, differs in (("split", True), ("naive", False)):
        a, b = (dh.replay(spec, 0, method=method, lam=lam).result["delta"] for lam in grid["lam"])
        assert a.equals(b) != differs


def test_a_gene_that_is_left_out_does_not_shift_the_others():
    def design(rng):
        x, y = rng.normal(size=(2, 300, 5))
        x[:, 0] = 1
        y[:, 3] += y[:, 4]
        return x, y, symmetric([0] * 9 + [-1], 5)

    run = dh.replay({"design": design, "replicates": 1, "grid": {"draws": 200, "alpha": 0.01}}, 0)
    assert run.metrics["not_estimable"] == pytest.approx(0.4)
    assert (run.metrics["edge_power"], run.metrics["edge_type2"], run.metrics["degree_bound"]) == (1, 0, 1)
    assert not run.metrics["any_false_edge"] and not run.metrics["bound_too_high"]


def test_intervals_are_those_of_the_result_where_it_uses_students_t():
    grid = {"d": 5, "m": 2, "n": 120, "size": 0.5, "blocks": 10, "draws": 0}
    run = dh.replay({"design": "band", "replicates": 1, "grid": grid}, 0)
    edges = dh.edges(run.result, alpha=0.05, control="none")
    assert len(edges) and dh.attributes(run.result)["freedom"] < 30
    widths = (edges["upper"] - edges["lower"]) / edges["se"]
    se = run.result["se"].values[np.triu(run.data.delta == 0, 1)]
    assert run.metrics["length_unchanged"] == pytest.approx(widths[0] * se.mean())


def test_the_grid_takes_every_option_of_infer_that_decides_a_result():
    spec = read_spec({"design": "band", "methods": ["repeated", "split"], "replicates": 1})
    of_the_spec = {"x", "y", "family", "method", "seed"}
    of_simulate = set(inspect.signature(dh.simulate).parameters) | {"keep_work"}
    assert set(inspect.signature(dh.infer).parameters) - of_the_spec - of_simulate <= set(spec.grid.values)


def test_each_target_is_scored_against_its_own_truth(in_process):
    grid = {"d": 5, "n": 2000, "draws": 0, "target": ["precision", "correlation"]}
    summary = dh.summarize(dh.simulate({"design": "autoregressive", "replicates": 20, "grid": grid}))
    assert (summary["coverage_changed"] > 0.85).all()
    # Along a chain, every correlation changes, but only the neighbours' direct edges do.
    assert summary["edge_type1"].isna().tolist() == [False, True]


@given(st.integers(0, 999), st.sampled_from([np.asarray, lambda delta: {"delta": delta}]))
def test_a_method_that_gives_only_estimates_is_scored_by_its_ranking(seed, wrap):
    def sparse(x, y):
        return wrap((np.corrcoef(y.T) - np.corrcoef(x.T)).round(1))

    run = dh.replay({"design": "band", "methods": [sparse], "replicates": 1, "grid": {"d": 12}}, seed)
    pairs = np.triu_indices(12, 1)
    changed, sizes = (
        run.data.delta[pairs] != 0,
        np.abs(run.result["delta"] if isinstance(run.result, dict) else run.result),
    )
    assert {name: value for name, value in run.metrics.items() if not np.isnan(value)} == pytest.approx(
        {
            "auroc": roc_auc_score(changed, sizes[pairs]),
            "auprc": average_precision_score(changed, sizes[pairs]),
            "not_estimable": 0,
        }
    )


def test_a_result_without_estimates_is_named():
    spec = {"design": "band", "methods": [lambda x, y: {"Delta": x}], "replicates": 1}
    with pytest.raises(ValueError, match="no 'delta', only 'Delta'"):
        dh.replay(spec, 0)


def test_a_replicates_study_is_the_one_that_infer_would_make():
    x, y = np.random.default_rng(0).normal(size=(2, 12, 3))
    xr.testing.assert_identical(Simulated(x[1:], y, None).study, from_groups(x[1:], y))
    with pytest.raises(dh.InputError, match="missing"):
        _ = Simulated(x, np.where(y > 1, np.nan, y), None).study


@pytest.mark.parametrize("declared", ["c - a", "b - a"])
def test_the_metrics_of_several_contrasts_count_the_pairs_of_all(declared):
    def design(rng):
        truths = {name: symmetric([0.7 * (name == declared), 0, 0, 0, 0, 0]) for name in ("b - a", "c - a")}
        return dh.Simulated.of_study(studies.groups([0, 0, 0.7], d=4), {"correlation": truths})

    grid = {"target": "correlation", "draws": 199, "k": 0}
    run = dh.replay({"design": design, "metrics": ["any_false_node"], "replicates": 1, "grid": grid}, 0)
    assert dh.edges(run.result)[["contrast", "node_a", "node_b"]].values.tolist() == [["c - a", "g0", "g1"]]
    is_right = declared == "c - a"
    for name in ("any_false_edge", "any_false_node", "bound_too_high"):
        assert run.metrics[name] == (not is_right)
    assert run.metrics["edge_power"] == run.metrics["coverage_changed"] == is_right
    assert run.metrics["hub_power"] == run.metrics["global_reject"] == 1
    unadjusted = len(dh.edges(run.result, control="none"))
    assert run.metrics["edge_type1"] == pytest.approx((unadjusted - is_right) / 11)


def test_a_trend_in_data_with_gaps_is_simulated():
    def design(rng):
        age = rng.uniform(0, 0.8, 600)
        table = studies.linked(rng, age, 4).mask(rng.random((600, 4)) < 0.05).assign(age=age)
        return dh.Simulated.of_study(
            dh.read(table, along="age", missing="keep"), symmetric([1, 0, 0, 0, 0, 0])
        )

    run = dh.replay({"design": design, "replicates": 1, "grid": {"target": "correlation", "draws": 199}}, 0)
    assert run.metrics["edge_power"] == run.metrics["auroc"] == 1
