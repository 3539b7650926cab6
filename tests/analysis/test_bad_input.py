import numpy as np
import pytest

import dask_diffhub as dh
from dask_diffhub.inference.devices import gpu_problem
from tests.samples import named, unchanged, upper


@pytest.fixture
def groups():
    return named(unchanged(n_x=60, n_y=50))


def reasons(result):
    return {entry["name"]: entry["reason"] for entry in dh.attributes(result)["left_out"]}


def test_unusable_genes_are_left_out_by_name_and_change_nothing_else(groups):
    x, y = groups
    clean = dh.infer(x, y, draws=0)
    for group in groups:
        group["flat"], group["rare"] = np.random.default_rng(0).standard_normal((2, len(group)))
        group["mirror"] = 3 - 2 * group["g4"]
        group["total"] = group["g1"] + group["g2"]
    x["flat"] = 7.0
    y["rare"] = [1.0, 2.0] + [0.0] * 48
    result = dh.infer(x, y, draws=0)
    assert reasons(result) == {
        "flat": "constant in X",
        "rare": "constant but for one or two samples in Y",
        "mirror": "a copy of g4",
        "total": "an exact combination of other genes in X",
    }
    np.testing.assert_allclose(result["z"], clean["z"], atol=1e-9)


def test_copies_are_found_among_more_genes_than_samples():
    x, y = unchanged(0, 80, 20, 20)
    for group in (x, y):
        group[:, [30, 70]] = group[:, [5]] * [-1, 4]
    assert reasons(dh.infer(x, y, draws=0)) == {"30": "a copy of 5", "70": "a copy of 5"}


@pytest.mark.parametrize("seed", range(4))
def test_a_gene_that_is_constant_in_some_fold_does_no_harm(seed):
    x, y = unchanged(seed, 12, 24, 20)
    x[3:, 2] = y[4:, 2] = y[:-3, 5] = 0
    assert np.isfinite(upper(dh.infer(x, y, repeats=20, draws=0, independent=True)["z"])).all()


def test_a_gene_named_na_keeps_its_name(groups):
    x, y = (group.rename(columns={"g0": "NA"}) for group in groups)
    assert "NA" in dh.hubs(dh.infer(x, y))["node"].tolist()


def test_near_misses_between_the_groups_names_are_shown(groups):
    x, y = groups
    with pytest.raises(dh.InputError, match=r"HLA-A.*HLA\.A|HLA\.A.*HLA-A"):
        dh.infer(x.rename(columns={"g0": "HLA-A"}), y.rename(columns={"g0": "HLA.A"}))


def test_a_missing_value_is_named(groups):
    groups[1].loc["y7", "g3"] = np.nan
    with pytest.raises(dh.InputError, match=r"y7.*g3|g3.*y7"):
        dh.infer(*groups)


def test_too_few_samples_are_refused_with_the_least_number(groups):
    with pytest.raises(dh.InputError, match=r"Y has 9 samples\. At least 10"):
        dh.infer(groups[0], groups[1][:9])


def test_too_few_usable_genes_are_refused_with_the_reason(groups):
    x, y = (group[["g0", "g1"]].assign(g1=1.5) for group in groups)
    with pytest.raises(dh.InputError, match=r"g1 \(constant in X\)"):
        dh.infer(x, y)


def test_binary_data_is_pointed_to_its_family(groups):
    with pytest.raises(dh.InputError, match="--family ising"):
        dh.infer(*(group > 0 for group in groups))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "nodewise"}, "method .* must be one of repeated"),
        ({"target": "covariance"}, "target must be one of"),
        ({"transform": "sqrt"}, "transform must be one of"),
        ({"transform": "log"}, r"gene g\d+ is -.* in sample x0 .* above 0"),
        ({"draws": -1}, "draws must be a whole number"),
        ({"draws": 10**9}, "draws must be .* to 100,000"),
        ({"seed": 1.5}, "seed must be"),
        ({"repeats": 0}, "repeats must be"),
        ({"lam": 0}, "lam must be"),
        ({"lam_v": "cv"}, "already adapts"),
        ({"components": 11}, "components=11 would leave nothing"),
        ({"covariates": "age"}, "age"),
        ({"edges": ["g1", "g33"]}, "no gene g33. Did you mean g3"),
        ({"edges": [("g1", "g1")]}, "g1 is paired with itself"),
        ({"edges": [("g1", "g2"), "g3"]}, "a list of genes or a list of pairs"),
        ({"edges": []}, "not be empty"),
        ({"gene_sets": {"a": ["TP53", "MDM2"]}}, "like TP53, MDM2; the data, like g0"),
        ({"gene_sets": "absent.gmt"}, "no file absent.gmt"),
        ({"device": "tpu"}, "device must be one of"),
    ],
)
def test_a_bad_option_is_named(groups, options, message):
    with pytest.raises(dh.InputError, match=message):
        dh.infer(*groups, **options)


@pytest.mark.skipif(gpu_problem() is None, reason="this machine has a GPU")
def test_a_gpu_that_is_not_there_is_an_input_error(groups):
    with pytest.raises(dh.InputError, match="device='gpu' cannot be used here"):
        dh.infer(*groups, device="gpu")


def test_bad_arguments_of_the_tests_are_named(groups):
    result = dh.infer(*groups, draws=20)
    for call, message in [
        (lambda: dh.edges(result, alpha=5), "alpha must be"),
        (lambda: dh.edges(result, control="bonferroni"), "control must be"),
        (lambda: dh.hub_test(result, k=-1), "k must be"),
        (lambda: dh.set_test(result), "no gene sets"),
        (lambda: dh.hubs(groups[0]), "Expected a result"),
        (lambda: dh.edges(result.sortby("node", ascending=False)), "reordered"),
        (lambda: dh.hubs(result.isel(node=[0, 1])), "was cut"),
    ]:
        with pytest.raises(dh.InputError, match=message):
            call()


def test_an_option_that_the_model_refuses_costs_no_stored_result(groups, tmp_path):
    store = tmp_path / "result.zarr"
    stored = dh.infer(*groups, draws=0, store=store)
    with pytest.raises(dh.InputError, match="lam"):
        dh.infer(*groups, method="naive", lam=0.1, store=store, overwrite=True)
    assert dh.open_result(store).identical(stored)
