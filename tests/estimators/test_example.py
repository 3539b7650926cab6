import runpy
from pathlib import Path

import pandas as pd

import dask_diffhub as dh

EXAMPLE = Path(__file__).parents[2] / "examples" / "own_estimator.py"


def test_an_estimator_in_one_file_gets_the_store_the_tests_the_report_and_simulate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    summary = runpy.run_path(EXAMPLE, run_name="__main__")["summary"].set_index("method")
    assert dh.hub_test(dh.open_result("own_estimator/result.zarr"), k=4).hubs == [0]
    edges = pd.read_csv("own_estimator/edges.csv")
    assert sorted(zip(edges["node_a"], edges["node_b"], strict=True)) == [(0, gene) for gene in range(1, 7)]
    assert "inverse_covariance" in Path("own_estimator/report.html").read_text("utf-8")
    own = summary.loc["inverse_covariance"]
    assert own["done"] == 10
    # Three standard errors of a share of 5% among 600 independent tests are 2.7%.
    assert 0.02 < own["edge_type1"] < 0.08
