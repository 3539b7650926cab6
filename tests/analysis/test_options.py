"""Covariates, blocks, transforms and gene sets. Their error rates are in test_error_rates.py."""

import numpy as np
import pytest
from scipy.signal import lfilter

import dask_diffhub as dh
from dask_diffhub.data.study import from_groups
from tests.samples import chain, named, regulated, unchanged, upper


def z(*groups, **options):
    return dh.infer(*groups, draws=0, **options)["z"].values


def test_covariates_take_out_any_effect_that_they_have_in_either_group():
    rng = np.random.default_rng(0)
    plain = [
        g.assign(age=rng.random(len(g)), batch=rng.choice(["a", "b", "c"], len(g)))
        for g in named(regulated())
    ]
    confounded = [group.copy() for group in plain]
    for group in confounded:
        group.iloc[:, :12] += np.outer(group["age"], rng.normal(0, 9, 12)) + np.outer(
            group["batch"] == "b", rng.random(12)
        )
    np.testing.assert_allclose(*(z(*g, covariates=["age", "batch"]) for g in (plain, confounded)), atol=1e-6)


def test_a_missing_covariate_is_named_with_its_sample():
    x, y = (group.assign(age=np.linspace(20, 70, len(group))) for group in named(unchanged()))
    y.loc["y3", "age"] = np.nan
    with pytest.raises(dh.InputError, match="age is missing for the samples y3"):
        dh.infer(x, y, covariates="age")


def test_the_partial_correlation_is_estimated_whatever_the_scales():
    x, y = regulated(n_x=3000, n_y=3000, m=1, r=0.6)
    result = dh.infer(x, y * np.geomspace(0.01, 100, 12), target="partial_correlation")
    assert result["delta"][0, 1] == pytest.approx(-0.6, abs=0.06)
    assert result["se"][0, 1] == pytest.approx(np.sqrt((1 + 0.64**2) / 3000), rel=0.15)
    np.testing.assert_allclose(result["z"], z(x, y, target="partial_correlation"), atol=1e-5)


def test_transforms_do_what_they_say():
    x, y = regulated()
    np.testing.assert_allclose(z(np.exp(x), np.exp(y), transform="log"), z(x, y), atol=1e-6)
    np.testing.assert_allclose(z(np.expm1(x + 9), np.expm1(y + 9), transform="log1p"), z(x, y), atol=1e-6)
    np.testing.assert_allclose(z(x**3, np.exp(y), transform="rank"), z(x, y, transform="rank"), atol=1e-9)
    depth = np.geomspace(1, 50, len(x))[:, None]
    deep, shallow = (z(np.exp(x) * scale, np.exp(y), transform="logcpm") for scale in (depth, 1))
    np.testing.assert_allclose(deep, shallow, atol=1e-5)


def test_raw_counts_get_a_note_that_names_a_transform():
    counts = [np.round(300 * np.exp(group)) for group in unchanged()]
    assert any("logcpm" in note for note in dh.infer(*counts, draws=0).attrs["notes"])
    assert not any("raw counts" in note for note in dh.infer(*counts, transform="log1p").attrs["notes"])


def test_samples_of_one_donor_are_refused_until_that_is_dealt_with():
    study = from_groups(*unchanged(n_x=60, n_y=60))

    def with_donors(donors, **options):
        return z(study.assign_coords(Patient_ID=("sample", np.array(donors, object))), **options)

    thrice = [f"P{row // 3}" for row in range(120)]
    with pytest.raises(dh.InputError, match=r"of X share their Patient_ID: P0, P1.*--blocks Patient_ID"):
        with_donors(thrice)
    plain = z(study)
    assert np.isfinite(upper(with_donors(thrice, blocks="Patient_ID"))).all()
    assert np.isfinite(upper(with_donors(thrice, covariates="Patient_ID"))).all()
    np.testing.assert_array_equal(with_donors(thrice, independent=True), plain)
    paired, one_each = [f"P{row % 60}" for row in range(120)], ["A"] * 60 + ["B"] * 60
    for donors in (paired, one_each, [None] * 118 + ["A", "B"]):
        np.testing.assert_array_equal(with_donors(donors), plain)


def test_a_time_series_is_refused_until_blocks_or_the_override_are_given():
    x, y = (lfilter([1], [1, -0.8], group, axis=0) for group in unchanged(n_x=600, n_y=600))
    with pytest.raises(dh.InputError, match=r"time series.*--blocks \d+.*--independent"):
        dh.infer(x, y)
    assert np.std(upper(z(x, y, blocks=40))) < 1.25 < np.std(upper(z(x, y, independent=True)))


def test_the_fmri_data_is_refused_as_a_time_series(shared):
    with pytest.raises(dh.InputError, match=r"time series.*blocks"):
        dh.infer(dh.read(shared / "data/fmri_ms_control/data.csv.gz", group="group"))


def test_repeated_sample_names_are_refused_until_they_are_blocks():
    x, y = named(unchanged())
    x = x.rename(index={"x9": "x1"})
    with pytest.raises(dh.InputError, match=r"repeated in X: x1.*--blocks.*--independent"):
        dh.infer(x, y)
    assert dh.infer(x, y, blocks="sample", draws=0).attrs["freedom"] > 200


@pytest.mark.parametrize(
    ("donors", "message"),
    [(np.arange(120) % 9, "9 blocks in X. At least 10"), (np.minimum(np.arange(120), 11), "so uneven")],
)
def test_too_few_blocks_are_refused_with_the_least_number(donors, message):
    groups = [group.assign(donor=donors) for group in named(unchanged(n_x=120, n_y=120))]
    with pytest.raises(dh.InputError, match=message):
        dh.infer(*groups, blocks="donor", within_blocks=False)


def test_pairing_makes_intervals_shorter():
    (shared, _), noise = unchanged(0, n_x=200), unchanged(1, n_x=200, n_y=200)
    groups = [g.assign(pair=range(200)) for g in named([shared + 0.3 * part for part in noise])]
    paired = dh.infer(*groups, blocks="pair", draws=0)
    unpaired = dh.infer(*(group.drop(columns="pair") for group in groups), draws=0)
    assert np.mean(upper(paired["se"] / unpaired["se"])) < 0.6


def test_gene_sets_come_from_a_gmt_file_as_people_save_it(tmp_path):
    path = tmp_path / "sets.gmt"
    path.write_bytes("\ufeffquiet\t\tg7\tg8 \tg9\t\r\n\r\nchanged\tabout\tg0\tg1\tg2\tTP53\r\n".encode())
    groups = named(regulated(n_x=500, n_y=500))
    table = dh.set_test(dh.infer(*groups, gene_sets=path))
    assert table[["gene_set", "genes", "pairs"]].values.tolist() == [["changed", 3, 3], ["quiet", 3, 3]]
    assert table["p_fwer"][0] < 0.01 < table["p_fwer"][1]
    path.write_text("one,about,g0,g1\n")
    with pytest.raises(dh.InputError, match=r"line 1: .* tabs"):
        dh.infer(*groups, gene_sets=path)


def test_covariates_that_a_donor_fixes_use_up_blocks():
    donors, rng = np.repeat(np.arange(11), 10), np.random.default_rng(0)
    traits = {
        "donor": donors,
        "age": rng.random(11)[donors],
        "mass": rng.random(11)[donors],
        "hour": rng.random(110),
    }
    groups = [group.assign(**traits) for group in named(unchanged(n_x=110, n_y=110))]
    with pytest.raises(dh.InputError, match="11 blocks in X, of which covariates take 2"):
        dh.infer(*groups, blocks="donor", covariates=["age", "mass", "hour"], within_blocks=False)


def test_row_numbers_are_not_taken_for_blocks():
    study = from_groups(*unchanged())
    with pytest.raises(dh.InputError, match="needs sample names"):
        dh.infer(study, blocks="sample")


def test_a_time_series_in_a_third_of_the_genes_is_refused():
    x, y = unchanged(n_x=200, n_y=200)
    x[:, :4] = lfilter([1], [1, -0.9], x[:, :4], axis=0)
    with pytest.raises(dh.InputError, match="rows of X look like a time series"):
        dh.infer(x, y)


@pytest.mark.parametrize(("wild", "covariates"), [(40, None), (1e4, None), (1e4, "age")])
def test_a_wild_value_is_capped_and_named(wild, covariates):
    x, y = named(unchanged())
    if covariates:
        x, y = (group.assign(age=np.linspace(20, 70, len(group))) for group in (x, y))
    y.loc["y5", "g3"] = max(x["g3"].max(), y["g3"].max())
    capped = z(x, y, covariates=covariates)
    y.loc["y5", "g3"] = wild
    result = dh.infer(x, y, draws=0, covariates=covariates)
    np.testing.assert_allclose(result["z"], capped, atol=0.15)
    assert any("1 wild value" in note and "g3 in y5" in note for note in result.attrs["notes"])


def test_the_larger_group_is_ranked_as_coarsely_as_the_smaller():
    rng = np.random.default_rng(0)
    delta = [
        dh.infer(chain(rng, 600, 10, 0.97), chain(rng, 20, 10, 0.97), transform="rank", **options)["delta"]
        for options in [{"target": "correlation", "draws": 0, "independent": True}] * 40
    ]
    # Ranks among 20 alone lower these correlations by about 0.025 more than ranks among 600.
    assert abs(np.mean([np.diag(each, 1) for each in delta])) < 0.01
