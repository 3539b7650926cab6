import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dask_diffhub as dh
from dask_diffhub.data.study import from_groups
from tests.samples import chain, left_out, named, upper


def counts(seed=0, n=(300, 300), d=8, mean=3.0, fold=1.0):
    """One latent network in both groups, with Y's genes `fold` times as high."""
    rng = np.random.default_rng(seed)
    return [
        rng.poisson(mean * f * np.exp(0.8 * chain(rng, size, d)))
        for size, f in zip(n, (1, fold), strict=True)
    ]


def infer(*groups, **options):
    return dh.infer(*groups, **{"draws": 0, "transform": "log1p"} | options)


def largest_z(*groups, **options):
    return np.abs(upper(infer(*groups, **options)["z"])).max()


@pytest.mark.parametrize("transform", [None, "log1p", "clr", "rank"])
@pytest.mark.parametrize("fold", [0.1, np.tile([8, 1], 4)], ids=["depth", "expression"])
def test_depth_and_expression_change_no_edge(transform, fold):
    groups = counts(n=(4000, 4000), fold=fold)

    def largest(**options):
        targets = ("precision", "partial_correlation")
        return max(largest_z(*groups, transform=transform, target=target, **options) for target in targets)

    assert largest() < 3.3
    assert largest(equalize_counts=False) > 4


@pytest.mark.parametrize("depths", [[0.05], [0.05, 1.95]], ids=["shallow", "uneven"])
@pytest.mark.parametrize("unit", [1e6, 1.0], ids=["totals", "size factors"])
def test_library_sizes_are_thinned_with_the_counts(depths, unit):
    rng = np.random.default_rng(0)
    depth = np.append(np.ones(500), rng.choice(depths, 500))
    values = rng.poisson(30 * depth[:, None] * np.exp(0.5 * chain(rng, 1000, 8)))
    study = from_groups(*np.split(values, 2)).assign_coords(library_size=("sample", unit * depth))
    assert largest_z(study, transform="logcpm") < 3.3
    assert largest_z(study, transform="logcpm", equalize_counts=False) > 5


def test_averaging_over_thinnings_keeps_their_noise():
    result = infer(*counts(n=(4000, 4000), mean=1, fold=20))
    np.testing.assert_allclose(result["variance_ratio"], 1, atol=0.1)


def test_a_real_change_is_still_found():
    x, y = counts(mean=50, fold=4)
    y[:, 0] = np.random.default_rng(0).permutation(y[:, 0])
    result = infer(x, y, draws=199)
    assert result.attrs["counts_thinned"]
    assert dh.edges(result)[["node_a", "node_b"]].values.tolist()[0] == [0, 1]


def test_groups_that_do_not_differ_are_rarely_thinned():
    thinned = [infer(*counts(seed, (30, 90))).attrs["counts_thinned"] for seed in range(30)]
    assert sum(thinned) <= 4


@settings(max_examples=5)
@given(st.integers(0, 999), st.sampled_from([8, 45]), st.sampled_from(["log1p", "logcpm", "clr"]))
def test_no_order_matters(seed, d, transform):
    x, y = named(counts(seed, (40, 50), d, 10, np.geomspace(0.3, 8, d)))
    plain = infer(x, y, transform=transform)
    turned = infer(y.iloc[::-1, ::-1], x.sample(frac=1, random_state=0), transform=transform)
    assert plain.attrs["counts_thinned"]
    np.testing.assert_allclose(turned["z"].sel(node_a=x.columns, node_b=x.columns), -plain["z"], atol=1e-4)


def test_the_seed_matters_little_after_deep_thinning():
    groups = counts(mean=2, fold=20)
    assert np.corrcoef([upper(infer(*groups, seed=seed)["z"]) for seed in (0, 1)])[0, 1] > 0.95


def test_one_wild_count_does_not_thin_its_gene():
    x, y = counts(n=(1000, 1000), fold=np.array([1] * 7 + [3]))
    y[0, 0] = 10**6
    thinned, plain = (infer(x, y, equalize_counts=on)["variance_ratio"].values[0] for on in (True, False))
    assert thinned == pytest.approx(plain, rel=0.05)


@pytest.mark.parametrize(("low", "high"), [(1, 5), (0, 3), (0, 10)])
def test_answers_on_a_scale_are_taken_as_they_are(low, high):
    rng = np.random.default_rng(0)
    groups = [
        np.round(low + (high - low) * (0.4 * chain(rng, 80, 8) + at)).clip(low, high) for at in (0, 0.5)
    ]
    result = infer(*groups, transform=None)
    assert not result.attrs["counts_thinned"]
    assert left_out(result) == {}


def test_a_gene_that_thinning_would_empty_is_not_expressed():
    x, y = named(counts(mean=500))
    y["g2"] = np.random.default_rng(0).poisson(1.5, len(y))
    assert left_out(infer(x, y)) == {"g2": "not expressed in Y"}
    assert left_out(infer(x, y, equalize_counts=False)) == {}


@pytest.mark.parametrize("floor", [0, -2.5])
def test_a_gene_at_its_floor_in_one_group_is_not_expressed(floor):
    rng = np.random.default_rng(0)
    x, y = named([chain(rng, 80, 8) + 3 for _ in "xy"])
    x["g1"] -= 4
    # Mostly at the floor in both groups, or merely lower in one.
    x["g2"], y["g2"], y["g3"] = x["g2"] - 3.5, y["g2"] - 3.5, y["g3"] + 5
    result = infer(x.clip(0) + floor, y.clip(0) + floor, transform=None)
    assert left_out(result) == {"g1": "not expressed in X"}


def test_the_hub_table_has_the_means_as_given():
    x, y = named(counts(fold=3))
    table = dh.hubs(infer(x, y, draws=20)).set_index("node").loc[x.columns]
    np.testing.assert_allclose(table[["mean_x", "mean_y"]].T, [x.mean(), y.mean()])


def test_logcpm_refuses_logarithms():
    with pytest.raises(dh.InputError, match="as logarithms do"):
        infer(*(np.log1p(group) for group in counts(mean=200)), transform="logcpm")


def test_genes_on_y_are_no_hubs_of_gtex(shared):
    study = dh.read(shared / "data/gtex_breast_sex/data.csv.gz", group="group")
    gone = left_out(infer(study))
    assert {gone[gene] for gene in ("DDX3Y", "EIF1AY", "UTY")} == {"not expressed in female"}
    assert gone["XIST"] == "not expressed in male"
    assert not any(gene.startswith("IG") for gene in gone)
