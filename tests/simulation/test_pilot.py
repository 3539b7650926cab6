import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import dask_diffhub as dh
from dask_diffhub.cli.main import main
from dask_diffhub.simulation.networks import inverse
from dask_diffhub.simulation.pilot import Pilot, shrunk_correlation


def correlated(rng, n, d):
    return rng.normal(size=(n, d)) + 3 * rng.normal(size=(n, 1))


@given(st.integers(0, 999), st.integers(1, 19), st.floats(0.01, 1))
def test_the_planted_hub_is_exact_and_keeps_the_network_positive_definite(seed, m, size):
    rng = np.random.default_rng(seed)
    covariance = shrunk_correlation(correlated(rng, 12, 20))
    pilot = Pilot(inverse(covariance), covariance, [f"g{gene}" for gene in range(20)])
    data = pilot.generate(rng, 10, 10, m=m, size=size, hub="g3")
    theta_x, theta_y = data.extras["precisions"]
    relative = np.abs(data.delta) / np.sqrt(np.outer(np.diag(theta_x), np.diag(theta_x))) * (1 - np.eye(20))
    assert np.count_nonzero(relative) == 2 * m
    np.testing.assert_allclose(relative[3][relative[3] > 0], [size] * m)
    assert np.linalg.eigvalsh(theta_y)[0] > 0
    assert np.linalg.inv(theta_y)[3, 3] <= 1 + 1e-6


def spec(source, grid=None, **data):
    grid = {"n": [3000], "m": 2} | (grid or {})
    return {
        "design": "pilot",
        "methods": ["efficient"],
        "replicates": 1,
        "data": {"source": source} | data,
        "grid": grid,
    }


def test_the_network_is_that_of_group_x_or_of_the_only_group():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        np.vstack([correlated(rng, 100, 4), rng.normal(size=(200, 4))]), columns=list("abcd")
    )
    labelled = frame.assign(kind=["tied"] * 100 + ["free"] * 200)
    for source, data, expected in [
        (labelled, {"group": "kind", "levels": ["tied", "free"]}, 0.9),
        (labelled, {"group": "kind", "levels": ["free", "tied"]}, 0),
        (frame[:100], {}, 0.9),
    ]:
        run = dh.replay(spec(source, **data), 0)
        assert np.corrcoef(run.data.x.T)[0, 1] == pytest.approx(expected, abs=0.1)
        assert 0 < run.metrics["pcor_change"] < 0.5


@pytest.mark.parametrize(
    ("grid", "data", "named"),
    [
        ({"hub": "e"}, {}, "hub"),
        ({"m": 4}, {}, "m must"),
        ({"n": 50}, {}, "sample sizes"),
        ({}, {"grup": 1}, "'group'"),
    ],
)
def test_a_bad_plan_is_refused(grid, data, named):
    frame = pd.DataFrame(correlated(np.random.default_rng(0), 30, 4), columns=list("abcd"))
    with pytest.raises(dh.InputError, match=named):
        dh.simulate(spec(frame, grid, **data))


@given(st.integers(0, 999), st.integers(0, 19), st.floats(0, 0.99))
def test_a_planted_change_of_correlation_is_exact_and_possible(seed, m, size):
    rng = np.random.default_rng(seed)
    covariance = shrunk_correlation(correlated(rng, 12, 20) * rng.choice([-1, 1], 20))
    pilot = Pilot(inverse(covariance), covariance, [f"g{gene}" for gene in range(20)])
    data = pilot.generate(rng, 10, 10, m=m, size=size, target="correlation")
    assert data.extras["planted"].sum() == (2 * m if size else 0)
    np.testing.assert_allclose(np.abs(data.truth("correlation"))[data.extras["planted"]], size, atol=1e-6)
    np.testing.assert_allclose(np.diag(np.linalg.inv(data.extras["precisions"][1])), 1, atol=1e-6)
    assert (m and size) or not data.truth("correlation").any()


def test_one_command_plans_each_finding_from_a_data_file(tmp_path, in_process):
    values = np.random.default_rng(0).normal(size=(300, 5))
    pd.DataFrame(values, columns=list("abcde")).to_csv(tmp_path / "pilot.csv", index=False)
    flags = ["--m=3", "--k=1", "--size=0.4", "--n=30,100,300", "--replicates=25", "--target=correlation"]
    ran = CliRunner().invoke(
        main, ["power", str(tmp_path / "pilot.csv"), *flags, "--out", str(tmp_path / "o")]
    )
    assert ran.exit_code == 0, ran.output
    (plan,) = pd.read_csv(tmp_path / "o/plan.csv").to_dict("records")
    assert "Co-expression, where the hub's correlations change by 0.40" in ran.stdout
    assert f"one given edge among all pairs needs about {plan['n_edge']:.0f} samples" in ran.stdout
    assert plan["n_global"] < plan["n_edge"] > plan["n_named_edge"] and 30 < plan["n"] < 300
    # The textbook's size for a change from 0 to 0.4, by Fisher's z.
    assert plan["n_named_edge"] == pytest.approx(2 * ((1.96 + 0.8416) / np.arctanh(0.4)) ** 2 + 3, rel=0.35)
