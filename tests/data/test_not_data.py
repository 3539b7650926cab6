"""Columns, rows and numbers that are not samples, genes or measurements."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dask_diffhub import read
from tests.data.tables import (
    GROUPS,
    assert_clean,
    counts,
    expression,
    gene_rows,
    labelled,
    left_out,
    metadata,
    notes,
    refusal,
)

NAMES = [f"{group}{number}" for number in range(6) for group in ("ctl", "trt")]
PATTERN = {"group_pattern": "ctl|trt"}


def side_by_side(families):
    parts = [values.set_axis([form.format(name) for name in NAMES]) for form, values in families.items()]
    return gene_rows(pd.concat(parts))


def ratings(rows=60, items=8):
    values = np.random.default_rng(0).integers(1, 6, (rows, items))
    return pd.DataFrame(values).add_prefix("item").assign(group=["a", "b"] * (rows // 2))


@pytest.mark.parametrize("options", [PATTERN, {"metadata": metadata().set_axis(NAMES)}])
@pytest.mark.parametrize(
    ("first", "second", "layer"),
    [
        ("{}_count", "{}_fpkm", "count"),
        ("Intensity {}", "Razor + unique peptides {}", "intensity"),
        ("{} Spectral Count", "{} Unique Spectral Count", "Spectral Count"),
        ("{}.Mittel", "{}.Streuung", "Mittel"),
    ],
)
def test_two_measures_of_each_sample_need_the_layer(first, second, layer, options):
    table = side_by_side({second: expression(), first: counts()})
    assert "several columns for each sample" in refusal(table, group=None, **options)
    np.testing.assert_array_equal(read(table, layer=layer, **options)["expression"], counts())


def test_columns_without_a_word_are_the_plain_measure():
    table = side_by_side({"{}": counts(), "{}_TPM": expression()})
    assert "'plain' (as in ctl0), 'TPM' (as in ctl0_TPM)" in refusal(table, group=None, **PATTERN)
    for options in (PATTERN | {"layer": "plain"}, {"metadata": metadata().set_axis(NAMES)}):
        np.testing.assert_array_equal(read(table, **options)["expression"], counts())


def test_a_pattern_may_choose_the_measure():
    table = side_by_side({"Intensity {}": counts(), "LFQ intensity {}": 2 * counts()})
    np.testing.assert_array_equal(read(table, group_pattern="^Intensity (...)")["expression"], counts())
    np.testing.assert_array_equal(read(table, **PATTERN)["expression"], 2 * counts())


@pytest.mark.parametrize("forms", [("{}_liver", "{}_lung"), ("{}_rep1", "{}_rep2"), ("{}_PR", "{}_SD")])
def test_samples_of_a_crossed_design_stay_samples(forms):
    table = side_by_side({forms[0]: counts(), forms[1]: counts() ** 2 % 2999})
    assert read(table, **PATTERN).sizes["sample"] == 24


def test_groups_of_unlike_depth_are_not_measures():
    names = [f"{group}_{number}" for group in ("ctl", "trt") for number in range(6)]
    table = gene_rows(counts().mul([1] * 6 + [50] * 6, axis=0).set_axis(names))
    assert read(table, group_pattern="^(ctl|trt)_").sizes["sample"] == 12


@pytest.mark.parametrize("name", ["ctl_avg", "SEM.ctl", "ctl_vs_trt_log2FC", "ctl (Mittelwert)"])
def test_a_summary_of_a_group_is_not_a_sample(name):
    table = pd.DataFrame(np.random.default_rng(0).normal(8, 2, (40, 12)), columns=NAMES).rename("G{}".format)
    study = read(table.assign(**{name: table.filter(like="ctl").mean(axis=1)}).round(2), **PATTERN)
    assert left_out(study) == {name: "a summary, not a sample"}


@given(st.sets(st.integers(0, 7), min_size=2), st.sampled_from(["sum", "mean"]), st.integers(0, 8))
def test_a_score_of_some_items_is_left_out(items, how, position):
    table = ratings()
    table.insert(position, "anxiety", table.iloc[:, sorted(items)].agg(how, axis=1).round(2))
    assert list(left_out(read(table))) == ["anxiety"]


def test_subscales_and_their_total_are_left_out_unless_listed():
    table = ratings().eval("a = item0 + item2 + item4").eval("b = item1 + item3").eval("both = a + b")
    assert set(left_out(read(table))) == {"a", "b", "both"}
    assert read(table, genes=["a", "b"])["node"].values.tolist() == ["a", "b"]


def test_the_sum_of_many_genes_is_left_out_whatever_its_name():
    values = pd.DataFrame(np.random.default_rng(0).poisson(30, (12, 400))).add_prefix("G")
    assert list(left_out(read(values.assign(Gesamt=values.sum(axis=1), group=GROUPS)))) == ["Gesamt"]


@pytest.mark.parametrize("name", ["X__no_feature", "N_unmapped", "REV__P1", "contam_sp|P1|K1"])
def test_tallies_and_decoys_are_neither_genes_nor_library(name):
    study = read(gene_rows(counts().assign(**{name: 10**6})), metadata=metadata())
    assert_clean(study, counts())
    np.testing.assert_array_equal(study["library_size"], counts().sum(axis=1))


def test_a_group_of_proteins_is_not_a_taxon():
    values = counts().set_axis(["P1", "P1;P2", "P3", "P3;P4", "P5"], axis=1)
    assert_clean(read(gene_rows(values), metadata=metadata()), values)


@pytest.mark.parametrize("heading", ["gene", None])
def test_a_gene_in_a_column_of_genes_is_a_gene(heading):
    values = counts().set_axis(["run", "rin", "per", "time", "age"], axis=1)
    sheet = metadata().assign(rin=7.5, run=np.arange(12) % 2)
    study = read(gene_rows(values).rename_axis(heading), metadata=sheet, annotations="rin")
    assert_clean(study, values)
    assert set(study["rin"].values) == {7.5}


def test_a_turned_table_of_samples_keeps_its_plain_annotations():
    assert_clean(read(labelled().assign(age=np.arange(12) % 5).T.rename_axis(columns=None)))


@pytest.mark.parametrize("code", [9, 99, -1, -99])
def test_a_code_outside_a_rating_scale_is_missing(code):
    table = ratings()
    table.loc[[3, 10], "item2"] = code
    assert f"Took {code} in the DataFrame to mean missing" in refusal(table)
    assert list(left_out(read(table, missing="drop-samples"))) == ["row 4", "row 11"]
    assert read(table, missing_codes="none")["expression"][3, 2] == code


@pytest.mark.parametrize(("values", "code"), [(expression, -666), (expression, 999), (counts, -999)])
def test_a_usual_code_far_from_the_values_is_missing(values, code):
    table = labelled(values())
    table.loc["S03", "MYC"] = code
    assert "gene MYC in sample S03 is missing" in refusal(table)


def test_zeros_among_log_intensities_are_missing():
    table = labelled(expression() + 20)
    table.loc["S03", "MYC"] = 0
    assert "gene MYC in sample S03 is missing" in refusal(table)


def test_any_number_can_be_declared_missing():
    table = labelled(counts())
    table.loc["S03", "MYC"] = 0
    assert read(table).sizes["node"] == 5
    assert left_out(read(table, missing_codes=0, missing="drop-genes")) == {"MYC": "missing values"}
    assert "--missing-codes must be numbers" in refusal(table, missing_codes="n.d.")


def test_a_code_in_a_covariate_is_missing():
    study = read(labelled().assign(age=[-999, *range(40, 62, 2)]), annotations="age")
    assert np.isnan(study["age"]).values.tolist() == [True] + [False] * 11
    assert "Took -999 in age" in notes(study)


@given(st.integers(0, 10**6), st.sampled_from([0.1, 0.5, 1, 3, 20, 90, 900]), st.integers(3, 30))
def test_plain_counts_lose_nothing(seed, mean, genes):
    values = np.random.default_rng(seed).negative_binomial(3, 3 / (3 + mean), (60, genes))
    study = read(pd.DataFrame(values).add_prefix("G").assign(group=["a", "b"] * 30))
    np.testing.assert_array_equal(study["expression"], values)


def numbered_logs():
    names = [f"{group}{number:02}" for group in ("ctl", "trt") for number in range(6)]
    values = np.random.default_rng(0).normal(6, 0.6, (15, 12)).round(2)
    return pd.DataFrame(values, pd.Index([f"G{at}x" for at in range(15)], name="gene"), names)


@pytest.mark.parametrize("statistic", ["mean", "median", "std", "sem"])
def test_a_statistic_of_numbered_samples_is_known_by_its_values(statistic):
    table = numbered_logs().rename(columns={"ctl05": "ctl_again"})
    table["trt Kennwert"] = table.filter(like="trt").agg(statistic, axis=1).round(2)
    table["trt_vs_ctl"] = 0.5
    assert set(left_out(read(table, group_pattern="ctl|trt"))) == {"trt Kennwert", "trt_vs_ctl"}


@pytest.mark.parametrize(
    ("ending", "layer"), [("FPKM", "fpkm"), (" (TPM)", "TPM"), (".1", "decimal"), ("", "decimal")]
)
def test_a_second_measure_whatever_its_headings(ending, layer):
    table = pd.concat([(100 * numbered_logs()).round(), numbered_logs().add_suffix(ending)], axis=1)
    assert "--layer" in refusal(table, group=None, group_pattern="ctl|trt")
    np.testing.assert_array_equal(
        read(table, group_pattern="ctl|trt", layer=layer)["expression"].T, numbered_logs()
    )


@pytest.mark.parametrize(
    ("name", "kept"),
    [("XXX_P12345", False), ("sp|Cont_P12345|X", False), ("Unassigned_NoFeatures", False), ("rev_3", True)],
)
def test_marks_of_decoys_and_tallies(name, kept):
    study = read(numbered_logs().rename({"G0x": name}), group_pattern="ctl|trt")
    assert (name in study["node"]) == kept


def test_copies_are_not_the_mean_of_one_another():
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=list("ABC"))
    assert read(values.assign(D=values["A"], E=values["A"], group=list("ab") * 20)).sizes["node"] == 5


def test_groups_of_proteins_with_gaps_are_not_taxa():
    table = numbered_logs().rename({"G0x": "P1", "G1x": "P1;P2", "G2x": "P1;P3"})
    table.iloc[0, :6] = table.iloc[1:3, 6:] = np.nan
    assert read(table, group_pattern="ctl|trt", missing="keep", max_missing=1).sizes["node"] == 15


def test_half_a_correlation_matrix_is_refused():
    half = numbered_logs().corr().where(np.tri(12, dtype=bool))
    assert "symmetric 12 × 12" in refusal(half, group_pattern="ctl|trt", missing="keep")


def test_scattered_zeros_are_gaps_but_a_gene_that_is_off_has_none():
    scattered, off = numbered_logs().mask(np.eye(15, 12, dtype=bool), 0), numbered_logs()
    off.iloc[:3, :6] = 0
    gaps = [
        read(table, group_pattern="ctl|trt", missing="keep")["expression"].isnull().sum()
        for table in (scattered, off)
    ]
    assert gaps == [12, 0]


def test_zeros_of_intensities_beside_a_column_of_scores():
    table = (numbered_logs().mask(np.eye(15, 12, dtype=bool), 0) * 100).round().add_suffix(" Razor Intensity")
    table.insert(0, "Protein Probability", 0.99)
    assert "12 cells" in refusal(table, group=None, group_pattern="ctl|trt")
