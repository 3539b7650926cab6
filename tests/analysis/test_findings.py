"""What the public functions say about data with a known answer."""

import numpy as np
import pytest

import dask_diffhub as dh
from tests.samples import named, regulated, unchanged, upper


@pytest.fixture(scope="module")
def result():
    return dh.infer(*named(regulated(n_x=900, n_y=700, m=6)))


def test_the_planted_edges_and_hub_are_found(result):
    edges = dh.edges(result)
    assert set(edges["node_a"] + edges["node_b"]) == {f"g0g{gene}" for gene in range(1, 7)}
    truth = 0.7 / (1 - 0.7**2)
    assert ((edges["lower_simultaneous"] < truth) & (truth < edges["upper_simultaneous"])).all()
    assert ((edges["lower_simultaneous"] < edges["lower"]) & (edges["lower"] < edges["delta"])).all()
    assert (edges["change"] == "weaker").all()
    assert (edges["pcor_x"] > 0.25).all()
    test = dh.hub_test(result, k=4)
    assert (test.reject, test.hubs, test.degree_bound) == (True, ["g0"], 6)
    assert not dh.hub_test(result, k=6).reject
    assert dh.hubs(result).iloc[0][["node", "degree", "degree_bound"]].tolist() == ["g0", 6, 6]


def test_a_strong_finding_has_the_least_p_value_that_the_draws_allow(result):
    least = dh.edges(result)["p_fwer"].min(), dh.hub_test(result, 1).p_value, dh.global_test(result).p_value
    assert least == (1 / 1001,) * 3


def test_the_result_is_symmetric_and_describes_itself(result):
    for name in ("delta", "se", "z", "p_value", "estimable"):
        np.testing.assert_array_equal(result[name], result[name].values.T)
    assert [result.attrs[key] for key in ("x", "y", "n_x", "n_y", "seed")] == ["X", "Y", 900, 700, 0]
    assert all(variable.attrs["long_name"] for variable in result.data_vars.values())


def test_a_reversed_edge_is_called_so():
    x, y = unchanged(n_x=500, n_y=500)
    y[:, 0] *= -1
    assert dh.edges(dh.infer(x, y))[["node_a", "node_b", "change"]].values.tolist() == [[0, 1, "reversed"]]


def test_without_draws_only_what_needs_none_is_answered():
    result = dh.infer(*regulated(n_x=900, n_y=700), draws=0)
    assert len(dh.edges(result, control="fdr")) >= 5
    for test in (dh.edges, dh.hubs, dh.hub_test, dh.global_test):
        with pytest.raises(dh.InputError, match="draws=0"):
            test(result)


@pytest.mark.parametrize(("d", "n"), [(2, 200), (3, 10), (120, 10)])
def test_extreme_shapes_give_a_whole_result(d, n):
    result = dh.infer(*unchanged(0, d, n, n))
    assert np.isfinite(upper(result["z"])).all()
    assert dh.edges(result).empty
    assert len(dh.hubs(result)) == d


def test_the_table_of_a_large_result_says_where_it_ends():
    result = dh.infer(*unchanged(0, 500, 15, 15), draws=0)
    assert len(dh.edges(result, 0.05, "none")) == (upper(result["p_value"]) <= 0.05).sum()
    with pytest.raises(dh.InputError, match=r"ends at p = 0\.8"):
        dh.edges(result, 0.9, "none")


def test_the_breast_data_shows_changes_among_sex_chromosome_genes(shared):
    study = dh.read(shared / "data/gtex_breast_sex/data.csv.gz", group="group", levels=("male", "female"))
    edges = dh.edges(dh.infer(study, transform="log1p", equalize_counts=False))
    assert 3 <= len(edges) <= 20
    assert not edges.head(5)[["node_a", "node_b"]].stack().str.startswith("IG").any()
