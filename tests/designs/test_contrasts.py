import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

import dask_diffhub as dh
from tests.designs.studies import groups, linked, pairs

TARGETS = ["precision", "partial_correlation", "correlation"]


def infer(study, **options):
    return dh.infer(study, **{"draws": 199, "workers": 1} | options)


@pytest.mark.parametrize("target", TARGETS)
def test_each_group_is_tested_against_the_first_in_one_family(target):
    study = groups([0, 0, 0.7])
    result = infer(study, target=target)
    assert result["delta"].dims == ("contrast", "node_a", "node_b")
    assert dh.edges(result)[["contrast", "node_a", "node_b"]].values.tolist() == [["c - a", "g0", "g1"]]
    assert dh.hubs(result)["contrast"][0] == "c - a" and len(dh.hubs(result)) == 12
    assert sorted(dh.hub_test(result, k=0).hubs) == ["g0", "g1"]

    alone = infer(dh.read(study, levels=("a", "c")), target=target)
    among = dh.contrasts(result)["c - a"]
    np.testing.assert_allclose(among["z"], alone["z"], atol=1e-9)
    np.testing.assert_allclose(among["edge_p_fwer"], np.minimum(2 * alone["edge_p_fwer"], 1))
    assert dh.global_test(result).p_value == 2 * dh.global_test(alone).p_value
    assert dh.edges(among)["lower_simultaneous"][0] < dh.edges(alone)["lower_simultaneous"][0]


def test_all_pairs_and_the_pooled_false_discovery_rate():
    table = dh.edges(infer(groups([0, 0.4, 0.8]), contrast="pairs", draws=0), 1, "none")
    assert set(table["contrast"]) == {"b - a", "c - a", "c - b"}
    np.testing.assert_allclose(table["q_value"], false_discovery_control(table["p_value"]))


@pytest.mark.parametrize("target", TARGETS[1:])
def test_weights_find_an_interaction_and_not_two_main_effects(target):
    additive = infer(groups([-0.6, 0, 0, 0.6], n=400), contrast="1,-1,-1,1", target=target)
    assert dh.edges(additive).empty
    weights = {"a": 1, "b": -1, "c": -1, "d": 1}
    found = dh.edges(infer(groups([0, 0, 0, 0.7], n=400), contrast=weights, target=target))
    assert pairs(found) == [("g0", "g1")] and found["lower"][0] < 0.7 < found["upper"][0]
    stem = "r" if target == "correlation" else "pcor"
    in_groups = found[[f"{stem}_in_{level}" for level in weights]].iloc[0]
    assert in_groups @ list(weights.values()) == pytest.approx(found["delta"][0])


@settings(max_examples=5)
@given(st.integers(0, 99), st.floats(0.1, 10), st.sampled_from(TARGETS))
def test_the_size_and_sign_of_the_weights_scale_delta_alone(seed, factor, target):
    study, weights = groups([0, 0.3, 0.6], n=40, seed=seed), {"a": -1, "b": -2, "c": 3}
    plain = infer(study, contrast=weights, target=target)
    scaled = infer(study, contrast={level: -factor * w for level, w in weights.items()}, target=target)
    np.testing.assert_allclose(scaled["delta"], -factor * plain["delta"], atol=1e-9)
    np.testing.assert_allclose(scaled["edge_p_fwer"], plain["edge_p_fwer"], atol=0.011)


def test_a_trend_is_the_change_from_one_level_to_the_next():
    result = infer(groups([0, 0.2, 0.4, 0.6], n=500), contrast="trend", target="correlation")
    assert result["delta"].sel(node_a="g0", node_b="g1") == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"contrast": {"a": -1, "b": 2}}, "must sum to 0"),
        ({"contrast": {"a": -1, "z": 1}}, "z is not among the levels"),
        ({"contrast": "-1,1"}, "one weight for each of a, b, c"),
        ({"contrast": "all"}, "contrast must be reference"),
        ({"contrast": "1,-2,1", "method": "naive"}, "method='naive' compares one group with another"),
    ],
)
def test_contrasts_that_make_no_sense_are_refused(options, message):
    with pytest.raises(dh.InputError, match=message):
        infer(groups([0, 0, 0], n=20), **options)


def test_several_contrasts_are_stored_resumed_and_saved(tmp_path):
    study, store = groups([0, 0.3, 0.7], n=60), tmp_path / "result.zarr"
    options = {"contrast": ["reference", "1,-2,1"], "target": "correlation"}
    in_memory = infer(study, **options)
    stored = infer(study, store=store, **options)
    xr.testing.assert_allclose(stored, in_memory)
    assert stored.attrs == in_memory.attrs
    xr.testing.assert_identical(infer(study, store=store, **options), stored)
    with pytest.raises(dh.InputError, match="holds a different analysis"):
        infer(study, store=store)
    dh.save_result(in_memory, store, overwrite=True)
    xr.testing.assert_identical(dh.open_result(store), in_memory)
    in_memory.to_netcdf(tmp_path / "result.nc")
    pd.testing.assert_frame_equal(dh.edges(xr.load_dataset(tmp_path / "result.nc")), dh.edges(in_memory))
    assert "r_in_b" not in dh.edges(dh.contrasts(in_memory)["b - a"])
    assert infer(study, store=store, overwrite=True).sizes["contrast"] == 2
    with pytest.raises(dh.InputError, match=r"dh\.contrasts"):
        dh.edges(in_memory.sel(contrast="b - a"))


def aged(slope, n=600):
    """g0 and g1 correlate more with age. g2 and g3 always do, but their means and scales follow age."""
    rng = np.random.default_rng(0)
    age = rng.uniform(20, 80, n)
    table = linked(rng, slope * (age - 50))
    table["g3"] += table["g2"]
    table[["g2", "g3"]] = table[["g2", "g3"]].mul(np.exp(age / 40), axis=0).add((age - 30) ** 2 / 90, axis=0)
    return table.assign(age=age, group=rng.choice(["f", "m"], n))


@pytest.mark.parametrize("target", TARGETS)
def test_along_finds_the_slope_and_ignores_means_and_scales(target):
    found = dh.edges(infer(dh.read(aged(0.015), along="age"), target=target, covariates="group"))
    assert pairs(found) == [("g0", "g1")]
    if target != "precision":
        assert found["lower"][0] < 0.015 < found["upper"][0]


def test_along_is_per_unit_of_the_variable():
    table = aged(0.015, n=120)
    years, months = (infer(dh.read(table.assign(age=table["age"] * f), along="age")) for f in (1, 12))
    np.testing.assert_allclose(years["delta"], 12 * months["delta"], atol=1e-9)
    with pytest.raises(dh.InputError, match="contrast compares groups"):
        infer(dh.read(table, along="age"), contrast="pairs")


def test_a_covariate_called_group_is_the_tables_column_and_not_the_groups_that_are_compared():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(90, 4))).add_prefix("g").assign(dose=["low", "high"] * 45)
    site = rng.choice(["a", "b", "c"], 90)
    named_group, named_site = (
        dh.infer(dh.read(table.assign(**{name: site}), group="dose"), covariates=name, draws=0)
        for name in ("group", "site")
    )
    np.testing.assert_allclose(named_group["z"], named_site["z"])
