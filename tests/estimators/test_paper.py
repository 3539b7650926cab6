import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dask_diffhub as dh
from dask_diffhub.analysis.infer import infer_in_loop
from dask_diffhub.analysis.plan import Plan
from dask_diffhub.data.study import from_groups
from dask_diffhub.estimators.paper import programs, split
from dask_diffhub.inference.nulls import Multipliers
from dask_diffhub.settings import Settings
from dask_diffhub.simulation import networks
from tests.dense import dantzig as dense_lp

METHODS = ["split", "crossfit", "naive"]


def star(seed, d=8, n_x=161, n_y=120, m=3, density=0.15):
    rng = np.random.default_rng(seed)
    return networks.sample(rng, networks.star(rng, d, density, m), n_x, n_y)


def run(x, y, method, **options):
    return infer_in_loop(from_groups(x, y), Settings(method=method, independent=True, **options))


def dense_clime(rows):
    n, d = rows.shape
    return np.array([dense_lp(rows.T @ rows / n, unit, np.sqrt(np.log(d) / n)) for unit in np.eye(d)])


def centred(rows):
    return (rows - rows.mean(0)) * np.sqrt(len(rows) / (len(rows) - 1))


def dense_half(x, y, other_x, other_y, lam):
    """Δ, its variance, and the scores of X's and of Y's samples, each from its definition."""
    d, s_x, s_y = x.shape[1], x.T @ x / len(x), y.T @ y / len(y)
    pilot = dense_lp(np.kron(s_y, s_x), (s_x - s_y).ravel(), lam).reshape(d, d)
    assert pilot.any()
    v_x, v_y = dense_clime(other_x), dense_clime(other_y)
    delta = pilot - v_y @ (s_y @ pilot @ s_x - (s_x - s_y)) @ v_x.T
    variance, scores = 0, []
    for rows, s, left, right in ((x, s_x, v_y - pilot, v_x), (y, s_y, -v_y, v_x + pilot.T)):
        # The score of (j, k) is a quadratic form in the sample, whose variance is 2 tr(Q S Q S).
        form = np.einsum("ja,kb->jkab", left, right)
        form = form + form.transpose(1, 0, 2, 3)
        form = (form + form.transpose(0, 1, 3, 2)) / 4
        variance += 2 * np.einsum("jkab,jkba->jk", form @ s, form @ s) / len(rows)
        terms = np.einsum("jkab,ia,ib->jki", form, rows, rows)
        scores.append((terms - terms.mean(-1, keepdims=True)) / len(rows))
    return (delta + delta.T) / 2, variance, scores


@given(st.integers(0, 10**6), st.integers(2, 7), st.floats(0.02, 0.5))
def test_the_joint_lp_reaches_the_dense_optimum(seed, d, share):
    data = star(seed, d, m=1)
    s_x, s_y = np.cov(data.x.T), np.cov(data.y.T)
    lam = share * np.abs(s_x - s_y).max()
    pilot = programs.joint_pilot(s_x, s_y, lam)
    dense = dense_lp(np.kron(s_x, s_y), (s_x - s_y).ravel(), lam)
    assert np.abs(pilot).sum() == pytest.approx(np.abs(dense).sum(), rel=1e-5)
    assert np.abs(s_x @ pilot @ s_y - (s_x - s_y)).max() <= lam + 1e-6


@pytest.mark.parametrize(("method", "used"), [("split", [0]), ("crossfit", [0, 1])])
def test_split_and_crossfit_agree_with_a_dense_version(method, used):
    data, upper = star(1), np.triu_indices(8, 1)
    result = run(data.x, data.y, method, seed=3)
    groups = [centred(data.x), centred(data.y)]
    halves = [[rows[split.halve(3, g, len(rows)) == h] for g, rows in enumerate(groups)] for h in (0, 1)]
    lams = [np.sqrt(np.log(8) * (1 / len(x) + 1 / len(y)) / 2) for x, y in halves]
    deltas, variances, scores = zip(
        *(dense_half(*halves[h], *halves[1 - h], lams[h]) for h in used), strict=True
    )
    delta = np.mean(deltas, 0)[upper]
    np.testing.assert_allclose(result["delta"].values[upper], delta, atol=1e-6)
    np.testing.assert_allclose(result["se"].values[upper], np.sqrt(sum(variances))[upper] / len(used), 1e-5)

    terms = [np.concatenate([half[g] for half in scores], -1)[upper] / len(used) for g in (0, 1)]
    n_x, n_y = (t.shape[1] for t in terms)
    draws = np.split(Multipliers.drawn(3, 1000, (n_x, n_y), None).values, [n_x])
    maxima = np.abs(sum(t @ xi for t, xi in zip(terms, draws, strict=True))).max(0)
    np.testing.assert_allclose(np.sort(result["null_statistic"][:, 0])[-500:], np.sort(maxima)[-500:], 1e-4)


@pytest.mark.parametrize("method", ["split", "crossfit"])
def test_the_hub_test_is_algorithm_2(method):
    data = star(2, d=12, n_x=1500, n_y=1500, m=6, density=0.05)
    result = run(data.x, data.y, method)
    cut = np.sort(result["null_statistic"].values[:, 0])[-50]
    degree = (np.abs(result["delta"].values) > cut).sum(1).max()
    assert degree >= 3
    assert [dh.hub_test(result, k).reject for k in (degree - 1, degree)] == [True, False]


def test_naive_agrees_with_a_dense_version():
    data, upper = star(1), np.triu_indices(8, 1)

    def debiased(rows):
        v = dense_clime(rows)
        return v + v.T - v @ rows.T @ rows @ v.T / len(rows)

    delta = debiased(centred(data.y)) - debiased(centred(data.x))
    np.testing.assert_allclose(run(data.x, data.y, "naive")["delta"].values[upper], delta[upper], atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_partial_correlations_near_the_truth(method):
    data = star(4, n_x=8000, n_y=9000)
    table = dh.edges(run(data.x, data.y, method, draws=0), 1, "none")
    for name, theta in zip(("pcor_x", "pcor_y"), data.extras["precisions"], strict=True):
        truth = -theta / np.sqrt(np.outer(np.diag(theta), np.diag(theta)))
        np.testing.assert_allclose(table[name], truth[table["node_a"], table["node_b"]], atol=0.06)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_y", [120, 161])
def test_swapping_the_groups_negates_delta(method, n_y):
    data = star(5, n_y=n_y)
    forward, backward = run(data.x, data.y, method), run(data.y, data.x, method)
    np.testing.assert_array_equal(forward["delta"], -backward["delta"])
    np.testing.assert_array_equal(forward["edge_p_fwer"], backward["edge_p_fwer"])
    np.testing.assert_array_equal(forward["edge_pcor_x"], backward["edge_pcor_y"])


@pytest.mark.parametrize("method", METHODS)
def test_chunked_equals_unchunked(method, monkeypatch):
    data = star(6, d=135, n_x=200, n_y=180, density=0.02)
    chunked = dh.infer(data.x, data.y, method=method, draws=100, workers=2, progress=False)
    monkeypatch.setattr(Plan, "side", 256)
    whole = run(data.x, data.y, method, draws=100)
    for name in ("delta", "se", "p_node"):
        np.testing.assert_allclose(chunked[name], whole[name], rtol=1e-6, atol=1e-9)
    np.testing.assert_allclose(chunked["null_statistic"][:, 0], whole["null_statistic"][:, 0], rtol=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_chosen_edges_and_a_store_change_no_estimate(method, tmp_path):
    data = star(7)
    whole = run(data.x, data.y, method, lam_v="cv")
    chosen = dh.infer(data.x, data.y, method=method, lam_v="cv", edges=[(1, 5)], store=tmp_path / "r.zarr")
    assert float(chosen["z"][1, 5]) == pytest.approx(float(whole["z"][1, 5]))


@pytest.mark.parametrize("method", METHODS)
def test_type_one_errors(method):
    replicates, shares, any_false = 60, [], []
    for seed in range(replicates):
        data = star(seed, d=15, n_x=400, n_y=300)
        result = run(data.x, data.y, method, draws=200, seed=seed)
        unchanged = data.delta[result["edge_a"], result["edge_b"]] == 0
        shares.append(np.mean(result["edge_p_value"].values[unchanged] < 0.05))
        any_false.append((result["edge_p_fwer"].values[unchanged] <= 0.05).any())
    assert 0.03 < np.mean(shares) < 0.07
    assert np.mean(any_false) <= 0.05 + 3 * np.sqrt(0.05 * 0.95 / replicates)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_a_common_unit_only_rescales_delta(method, unit):
    data = star(8)
    plain, scaled = (
        run(data.x * u, data.y * u, method, lam=None if method == "naive" else 0.1 * u**2) for u in (1, unit)
    )
    np.testing.assert_allclose(scaled["delta"] * unit**2, plain["delta"], atol=1e-6)
    np.testing.assert_allclose(scaled["edge_p_fwer"], plain["edge_p_fwer"], atol=0.002)


def test_the_widest_units_allowed_still_solve_the_joint_lp():
    data, units = star(9, d=6), np.geomspace(1, 150, 6)
    parts = [(rows * units).T for rows in (data.x, data.y)]
    variance = programs.common_variance(parts, list("abcdef"), "split")
    s_x, s_y = (programs.moments(part) / variance for part in parts)
    pilot = programs.joint_pilot(s_x, s_y, 0.01)
    assert np.abs(s_x @ pilot @ s_y - (s_x - s_y)).max() <= 0.01 * (1 + 1e-4)
    dense = dense_lp(np.kron(s_x, s_y), (s_x - s_y).ravel(), 0.01)
    assert np.abs(pilot).sum() == pytest.approx(np.abs(dense).sum(), rel=1e-4)


def test_cross_validation_follows_the_data():
    def chosen(m, n):
        data = star(10, n_x=n, n_y=n, m=m)
        return dh.attributes(run(data.x, data.y, "split", lam="cv", lam_v="cv", draws=0))["fit"]["halves"][0]

    small, unchanged, changed = chosen(0, 100), chosen(0, 4000), chosen(4, 4000)
    assert changed["pilot_entries"] >= 8 > unchanged["pilot_entries"]
    assert max(unchanged["lam_v"]) < min(small["lam_v"])


def test_an_infeasible_row_gets_a_larger_lam_v_on_record():
    data = star(11, d=16, n_x=14, n_y=12)
    result = run(data.x, data.y, "naive", lam_v=0.01)
    for raised in dh.attributes(result)["fit"]["raised_lam_v"]:
        assert len(raised) == 16
        assert all(0.01 < value < 1 for value in raised.values())
    assert "lam_v was raised for 16 genes" in result.attrs["notes"][-1]
    assert np.isfinite(result["edge_delta"]).sum() == 120


def test_naive_with_every_sample_twice_keeps_its_standard_errors():
    data = star(12, n_x=300, n_y=300)
    frame = pd.DataFrame(np.vstack([data.x, data.y])).add_prefix("g")
    frame = frame.assign(group=np.repeat(["x", "y"], 300), donor=[f"d{i}" for i in range(600)])
    study = dh.read(pd.concat([frame, frame], ignore_index=True), group="group", annotations=["donor"])
    twice = dh.infer(study, method="naive", blocks="donor", lam_v=0.1)
    np.testing.assert_allclose(twice["se"], run(data.x, data.y, "naive", lam_v=0.1)["se"], rtol=0.02)


@pytest.mark.parametrize(
    ("method", "shape", "options", "message"),
    [
        ("split", {}, {"repeats": 2}, "repeats does not apply"),
        ("naive", {}, {"repeats": 2}, "repeats does not apply"),
        ("naive", {}, {"lam": 0.1}, "lam does not apply"),
        ("crossfit", {}, {"blocks": 2}, "blocks does not apply"),
        ("split", {}, {"lam_v": 1}, "lam_v is 1, which makes V zero"),
        ("split", {"d": 200, "n_y": 10}, {}, "by the formula, for 200 genes and 5 samples"),
        ("split", {"d": 12, "n_x": 12, "n_y": 12}, {"lam": 1e-4}, "lam=0.0001 is too small"),
        ("split", {"d": 501}, {}, "at most 500 genes"),
    ],
)
def test_refusals_name_the_option(method, shape, options, message):
    data = star(13, **shape)
    with pytest.raises(dh.InputError, match=message):
        run(data.x, data.y, method, **options)


@pytest.mark.parametrize("method", METHODS)
def test_wildly_different_units_are_refused_by_gene(method):
    data, units = star(14), np.array([1, 1, 1e-3, 1, 1, 1e3, 1, 1])
    with pytest.raises(dh.InputError, match=r"units given.*\(2\) to .*\(5\)"):
        run(data.x * units, data.y * units, method)


def test_the_joint_lp_stops_at_its_budget():
    data = star(15, d=10)
    s_x, s_y = np.cov(data.x.T), np.cov(data.y.T)
    assert programs.joint_pilot(s_x, s_y, 1e-6, budget=2500) is None
    exact = np.linalg.inv(s_y) - np.linalg.inv(s_x)
    np.testing.assert_allclose(programs.joint_pilot(s_x, s_y, 1e-6), exact, atol=1e-3)


def test_real_data_with_fewer_samples_than_genes(shared):
    study = dh.read(shared / "data/tcga_brca_subtype/data.csv.gz", group="group")
    with pytest.raises(dh.InputError, match="Give a larger lam or lam='cv'"):
        dh.infer(study, method="split")
    result = dh.infer(study, method="split", lam="cv", draws=100)
    assert dh.attributes(result)["not_estimable"] == {}
    assert dh.attributes(result)["fit"]["halves"][0]["raised_lam_v"][1]
