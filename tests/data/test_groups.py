import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dask_diffhub import read
from tests.data.tables import (
    GROUPS,
    SAMPLES,
    assert_clean,
    expression,
    gene_rows,
    labelled,
    left_out,
    metadata,
    notes,
    refusal,
    save,
)


def test_a_group_that_levels_do_not_name_is_listed():
    table = labelled().assign(group=["a", "b", "c"] * 3 + ["a", "b", None])
    study = read(table, group="group", levels=["B", "a"])
    assert study.attrs["levels"] == ["B", "a"]
    assert left_out(study) == {"S11": "no group"} | dict.fromkeys(["S02", "S05", "S08"], "in another group")
    assert "'d' is not a value" in refusal(table, levels=["a", "d"])


def test_numeric_groups():
    table = labelled().assign(group=[10.0, 2.0] * 6)
    assert read(table, group="group").attrs["levels"] == ["2", "10"]
    assert read(table, group="group", levels=(10, 2.0)).attrs["levels"] == ["10", "2"]


@pytest.mark.parametrize("levels", [["0.50", "1.0"], ["null", "wt"], ["None", "drug"]])
def test_labels_can_be_given_as_the_file_has_them(tmp_path, levels):
    path = save(tmp_path, labelled().assign(group=levels * 6).to_csv())
    assert read(path, group="group", levels=levels)["group"].values.tolist() == levels * 6


def test_genotypes_that_differ_only_in_case_stay_apart():
    study = read(labelled().assign(group=["AA", "Aa", "aa"] * 4), group="group", levels=["AA", "aa"])
    assert study["group"].values.tolist() == ["AA", "aa"] * 4


def test_another_annotation_called_group_is_kept():
    study = read(labelled().assign(sex=["f"] * 6 + ["m"] * 6), group="sex", where={"group": "normal"})
    assert study["group"].values.tolist() == ["f"] * 3 + ["m"] * 3
    assert set(study["group_label"].values) == {"normal"}


def test_where():
    table = labelled().assign(tissue=["Liver"] * 4 + ["Lung"] * 4 + ["Skin"] * 4)
    study = read(table, group="group", where={"tissue": ["liver", "Skin"]})
    assert study["sample"].values.tolist() == SAMPLES[:4] + SAMPLES[8:]
    assert "8 of 12 samples" in notes(study)
    assert "Liver (4), Lung (4)" in refusal(table, where={"tissue": "Brain"})


def test_where_with_ranges_and_negation():
    table = labelled().assign(age=[np.nan, *range(35, 90, 5)], site=["a", "b", "c", None] * 3)
    study = read(table, where={"age": [">=40", "< 80"], "site": "!=C"})
    assert study["sample"].values.tolist() == ["S04", "S05", "S08", "S09"]
    assert "age >= 40 and < 80" in notes(study)
    assert "site > 2 needs numbers" in refusal(table, where={"site": ">2"})
    assert "no sample has site = d" in refusal(table, where={"site": "!=d"})
    assert read(labelled().assign(age=[">89"] * 4 + ["50"] * 8), where={"age": ">89"}).sizes["sample"] == 4


def test_technical_replicates_are_averaged():
    wells = pd.concat([(expression() + shift).rename(f"{{}}_rep{shift + 9}".format) for shift in (-9, 2, 7)])
    study = read(wells, metadata=metadata().rename_axis("mouse"), average_by="mouse")
    assert_clean(study)
    assert set(study["replicate_count"].values) == {3}
    np.testing.assert_allclose(study["library_size"], expression().sum(axis=1))
    assert_clean(read(pd.concat([labelled(expression() + shift) for shift in (-1, 1)]), average_by="sample"))


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"group": "kind"}, "--metadata"),
        ({"levels": ["a"]}, "--levels"),
        ({"levels": ["a", "a"]}, "--levels"),
        ({"missing": "guess"}, "--missing"),
        ({"most_variable": 1}, "--most-variable"),
        ({"min_detected": 20}, "--min-detected"),
        ({"group_pattern": "("}, "--group-pattern"),
        ({"group_pattern": "WT"}, "--group-pattern"),
        ({"encoding": "runes"}, "--encoding"),
        ({"layer": "raw"}, "--layer"),
        ({"where": "tissue"}, "where"),
        ({"group": GROUPS}, "metadata"),
    ],
)
def test_a_bad_option_is_named(options, named):
    assert named in refusal(labelled(), **options)


@given(st.permutations(range(12)), st.booleans())
def test_metadata_is_joined_by_name(order, turned):
    table = metadata().reset_index().iloc[order, ::-1].reset_index(drop=True)
    assert_clean(read(gene_rows() if turned else expression(), group="group", metadata=table))


def test_metadata_is_never_joined_by_position():
    assert "never by position" in refusal(
        expression().reset_index(drop=True), metadata=pd.Series(GROUPS), samples_in="rows"
    )
    assert "None of its names is in the metadata" in refusal(
        expression().rename_axis(None), metadata=metadata().rename("x{}".format)
    )


def test_numbered_samples_are_not_joined_to_row_numbers(tmp_path):
    table = pd.DataFrame({"sample": range(11, -1, -1), "group": GROUPS[::-1]})
    data = expression().reset_index(drop=True).rename_axis("sample")
    study = read(data, group="group", metadata=save(tmp_path, table.to_csv()))
    assert study["group"].values.tolist() == GROUPS


def test_a_vector_that_r_wrote(tmp_path):
    text = '"x"\n' + "".join(f'"{name}" "{group}"\n' for name, group in zip(SAMPLES, GROUPS, strict=True))
    for group in ("x", "subtype", None):
        assert_clean(read(expression(), group=group, metadata=save(tmp_path, text)))


def test_names_that_r_changed_are_matched_with_a_note():
    study = read(gene_rows(expression().rename("X1.{}".format)), metadata=metadata().rename("1-{}".format))
    assert study["group"].values.tolist() == GROUPS
    assert "X1.S00 to 1-S00" in notes(study)


def test_a_sample_without_metadata_is_listed():
    assert left_out(read(gene_rows(), metadata=metadata().drop("S04"))) == {"S04": "no group"}


def test_repeated_rows_of_metadata_must_agree():
    again = metadata().iloc[:1]
    assert_clean(read(expression(), group="group", metadata=pd.concat([metadata(), again])))
    other = pd.concat([metadata(), again.assign(group="tumour cell")])
    assert "several rows for S00" in refusal(expression(), metadata=other)


def test_metadata_must_agree_with_the_table():
    assert "about group for S00" in refusal(labelled(), metadata=metadata().assign(group="tumour cell"))


def test_a_gene_can_share_its_name_with_a_column_of_the_metadata():
    status = metadata().rename(columns={"group": "TP53"}).assign(MYC=[0, 1] * 6)
    assert_clean(read(expression(), group="TP53", metadata=status))
    assert_clean(read(gene_rows(), group="TP53", metadata=status))


def test_a_number_that_the_metadata_has_too_is_not_a_gene():
    score = np.linspace(0, 1, 12).round(2)
    assert_clean(read(expression().assign(score=score), metadata=metadata().assign(score=score)))


@pytest.mark.parametrize("step", [1, -1])
def test_sample_to_donor_to_sex_through_the_start_of_the_name(step):
    names = [
        f"GTEX-{donor}-0{tissue}26-SM" for tissue in (1, 2) for donor in ("1A", "1AB", "2", "3", "4", "5")
    ]
    samples = pd.DataFrame({"SAMPID": names, "SMTSD": ["Liver"] * 6 + ["Lung"] * 6})
    donors = pd.DataFrame(
        {"SUBJID": [f"GTEX-{d}" for d in ("5", "4", "3", "2", "1AB", "1A")], "SEX": [1, 2] * 3}
    )
    table = gene_rows().set_axis(names, axis=1)
    study = read(table, group="SEX", metadata=[samples, donors][::step], where={"SMTSD": "Lung"})
    assert study["sample"].values.tolist() == names[6:]
    assert study["group"].values.tolist() == ["2", "1"] * 3


@pytest.mark.parametrize("step", [1, -1])
def test_sample_to_donor_to_sex_through_a_column_even_if_both_are_numbered(step):
    samples = pd.DataFrame({"sample": range(12), "donor": [5, 4, 3, 2, 1, 0] * 2})
    donors = pd.DataFrame({"donor": range(6), "sex": list("fffmmm")})
    data = expression().reset_index(drop=True).rename_axis("sample")
    study = read(data, group="sex", metadata=[samples, donors][::step])
    assert "".join(study["group"].values) == "mmmfff" * 2


def test_text_in_a_row_of_metadata_that_is_not_used_leaves_numbers_numbers(tmp_path):
    header, *rows = metadata().assign(age=range(30, 42)).to_csv().splitlines()
    path = save(tmp_path, "\n".join([header, ",,years", *rows, "S99,normal,[Not Available]"]))
    assert read(expression(), group="group", metadata=path)["age"].values.tolist() == list(range(30, 42))


def test_accents_match_however_they_are_stored():
    values, known = expression().rename({"S00": "Zoe\u0308"}), metadata().rename({"S00": "Zo\u00eb"})
    assert read(values, group="group", metadata=known)["group"].values.tolist() == GROUPS
