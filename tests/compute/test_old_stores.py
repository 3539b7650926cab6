"""Stores that earlier releases wrote. Never make these again: add one for each new format."""

import shutil
from pathlib import Path

import pytest

import dask_diffhub as dh

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_format_1_opens_whole(tmp_path):
    """The values are those that the run which wrote the store returned."""
    shutil.unpack_archive(FIXTURES / "result_format_1.zip", tmp_path)
    result = dh.open_result(tmp_path)
    assert len(result.data_vars) == 30
    assert result["node"].values.tolist() == [f"gène {number}" for number in range(12)]
    assert result["delta"].sel(node_a="gène 0", node_b="gène 8") == -3.460874934704795
    assert float(abs(result["z"]).sum()) == pytest.approx(173.04798271285694)
    edges = dh.edges(result)
    assert (len(edges), edges["node_b"][0], edges["p_fwer"][0]) == (7, "gène 8", 0.01)
    hubs = dh.hub_test(result)
    assert (hubs.hubs, hubs.degree_bound) == (["gène 0"], 7)
    assert dh.hubs(result)[["mean_x", "mean_y"]].isna().all(axis=None)
    assert dh.set_test(result)["p_fwer"].tolist() == [0.01, 0.54]
    assert dh.global_test(result).p_value == 0.01
    assert dh.attributes(result)["transform"] is None and dh.attributes(result)["fit"]["folds"] == 4
    result.to_netcdf(tmp_path / "result.nc")


def test_format_2_opens_whole(tmp_path):
    shutil.unpack_archive(FIXTURES / "result_format_2.zip", tmp_path)
    result = dh.open_result(tmp_path)
    assert (result.attrs["format_version"], len(result.data_vars)) == (2, 32)
    assert result["delta"].sel(node_a="gène 0", node_b="gène 1") == -1.9883375045986726
    assert dh.edges(result)[["node_a", "node_b", "p_fwer"]].values.tolist() == [["gène 0", "gène 1", 0.01]]
    assert dh.set_test(result)["p_fwer"].tolist() == [0.01]
    assert [entry["name"] for entry in dh.attributes(result)["left_out"]] == ["gène 6"]
    assert "gène 1" in dh.verdict(result)
