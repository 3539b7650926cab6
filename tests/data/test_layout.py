import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from dask_diffhub import read
from tests.data.tables import (
    GENES,
    GROUPS,
    SAMPLES,
    assert_clean,
    counts,
    expression,
    gene_rows,
    labelled,
    left_out,
    metadata,
    notes,
    refusal,
    save,
)


@given(st.permutations(range(12)), st.permutations(range(8)))
def test_the_order_of_rows_and_columns_changes_nothing(rows, columns):
    table = labelled().assign(age=range(30, 42)).reset_index()
    study = read(table.iloc[rows, columns], group="group")
    xr.testing.assert_allclose(study.sel(sample=SAMPLES, node=GENES), read(table, group="group"))
    assert study.attrs["levels"] == ["normal", "tumour cell"]


def test_groups_in_a_row_of_a_table_with_genes_in_rows(tmp_path):
    assert_clean(read(save(tmp_path, labelled().T.to_csv()), group="group"))


def test_groups_in_the_sample_names():
    table = gene_rows().set_axis([f"{kind}.RT.{n}" for n in range(6) for kind in ("WT", "KO")], axis=1)
    for source in (table.rename_axis(None), table.T):
        study = read(source, group_pattern=r"^([^.]+)\.", levels=["WT", "KO"])
        assert study["group"].values.tolist() == ["WT", "KO"] * 6
        np.testing.assert_array_equal(study["expression"], expression())


def test_names_that_fit_both_ways_need_the_flag():
    square = pd.DataFrame(np.arange(16.0).reshape(4, 4) ** 2, list("abcd"), list("abcd"))
    groups = pd.Series(list("xxyy"), list("abcd"), name="group")
    assert "--samples-in" in refusal(square, metadata=groups)
    np.testing.assert_array_equal(read(square, metadata=groups, samples_in="columns")["expression"], square.T)


@pytest.mark.parametrize("name", ["age", "Age (years)", "time", "RIN", "batch_id", "sample_number", "Sex"])
def test_a_numeric_annotation_with_a_plain_name_is_not_a_gene(name):
    study = read(labelled().assign(**{name: np.arange(12) % 5}), group="group")
    assert_clean(study)
    assert f"Took {name} as numbers about the samples" in notes(study)
    assert study[name].values.tolist() == list(np.arange(12) % 5)


def test_a_running_number_is_not_a_gene_but_ranks_are():
    assert_clean(read(labelled().assign(tube=range(1012, 1000, -1)), group="group"))
    assert_clean(read(labelled(expression().rank()), group="group"), expression().rank())


def test_genes_with_wordlike_names_stay_genes():
    values = expression().set_axis(["BMI1", "AGER", "RIN1", "MAX", "age-1"], axis=1)
    assert_clean(read(labelled(values), group="group"), values)


def test_the_gene_list_overrides_a_plain_name():
    study = read(labelled().rename(columns={"MYC": "rin"}), group="group", genes=["rin", "TP53"])
    assert study["node"].values.tolist() == ["TP53", "rin"]


def test_an_unknown_numeric_column_is_pointed_out_and_can_be_named():
    table = labelled().assign(packs=np.arange(12) % 4)
    assert "Took packs as 1 gene; name any" in notes(read(table, group="group"))
    assert_clean(read(table, group="group", annotations="packs"))
    assert "no column 'pack'" in refusal(table, annotations="pack")


def test_a_gene_with_unreadable_cells_is_not_mistaken_for_an_annotation():
    table = labelled().astype({"MYC": object})
    table.iloc[:8, -1] = "<LOD"
    assert "gene MYC in sample S00 is '<LOD'" in refusal(table)


@pytest.mark.parametrize(("low", "high"), [("no", "yes"), (False, True), ("absent", "present")])
@pytest.mark.parametrize("turned", [False, True])
def test_two_labels_become_0_and_1_in_every_column(tmp_path, low, high, turned):
    bits = (expression() > 5).assign(MYC=True)
    table = labelled(bits.map(lambda bit: high if bit else low)).assign(site=["north", "south", "east"] * 4)
    for source in (
        (table.T, save(tmp_path, table.T.to_csv())) if turned else (table, save(tmp_path, table.to_csv()))
    ):
        study = read(source, group="group")
        assert_clean(study, bits)
        assert f"{str(high).lower()!r} as 1" in notes(study)


def test_a_third_label_among_two_is_named():
    table = labelled((expression() > 5).map(lambda bit: "yes" if bit else "no"))
    table.loc["S03", "MYC"] = "maybe"
    assert "gene MYC in sample S03 is 'maybe'" in refusal(table)


def test_two_valued_annotations_beside_real_numbers_stay_annotations():
    assert_clean(read(labelled().assign(a=["yes", "no"] * 6, b=["no", "yes"] * 6, c=True), group="group"))


def test_unlabelled_rows_and_columns():
    study = read(pd.DataFrame(expression().to_numpy()).assign(group=GROUPS), group="group")
    assert study["node"].values.tolist() == [0, 1, 2, 3, 4]
    assert not study.attrs["named_samples"]


def test_names_that_look_like_numbers_are_kept_as_written(tmp_path):
    names = ["007", "7", "1.10", "1.1", "1e3", "NA", *SAMPLES[6:]]
    study = read(save(tmp_path, labelled().set_axis(names).to_csv(index_label="sample")), group="group")
    assert study["sample"].values.tolist() == names


@pytest.mark.parametrize("heading", ["sample", "barcode", "tube", ""])
def test_a_few_repeated_sample_names_are_refused(tmp_path, heading):
    path = save(tmp_path, labelled().rename({"S02": "S00"}).to_csv(index_label=heading))
    assert "more than once in a group: S00" in refusal(path)


def test_repeated_names_are_kept_when_told():
    table = labelled().rename({"S02": "S00"})
    for study in (
        read(table, group="group"),
        read(table.reset_index(), group="group", sample_column="sample"),
        read(table.reset_index(), group="group", annotations="sample"),
    ):
        assert study["sample"].values.tolist() == list(table.index)


@pytest.mark.parametrize("per_donor", [2, 4])
def test_a_column_of_donors_stays_an_annotation(per_donor):
    donors = [f"D{row // per_donor}" for row in range(12)]
    study = read(labelled().set_axis(pd.Index(donors, name="donor")).reset_index(), group="group")
    assert not study.attrs["named_samples"]
    assert study["donor"].values.tolist() == donors


def test_repeated_sample_names_in_the_header(tmp_path):
    path = save(tmp_path, gene_rows().rename(columns={"S02": "S00"}).to_csv())
    assert "more than once in a group: S00" in refusal(path, metadata=metadata())


@pytest.mark.parametrize("turned", [False, True])
def test_repeated_gene_names(tmp_path, turned):
    values = counts().rename(columns={"MYC": "TP53"})
    path = save(tmp_path, (gene_rows(values) if turned else values).to_csv())
    assert "more than once: TP53" in refusal(path, metadata=metadata())
    both = counts()["TP53"] + counts()["MYC"]
    for choice, expected in [("sum", both), ("mean", both / 2)]:
        study = read(path, metadata=metadata(), repeated_genes=choice)
        assert_clean(study, counts().drop(columns="MYC").assign(TP53=expected))
    assert left_out(read(path, metadata=metadata(), repeated_genes="drop")) == {"TP53": "repeated name"}


@pytest.mark.parametrize("date", ["1-Mar", "Sep-02", "2-Sep-24", "2024-03-01", "3/1/2024", "45352"])
def test_gene_names_that_became_dates(date):
    table = (
        labelled().rename(columns={"MYC": date}).assign(**{f"G{n}": expression()["NA"] + n for n in range(9)})
    )
    assert f"into dates: {date}" in refusal(table)
    assert left_out(read(table, group="group", date_genes="drop")) == {date: "name turned into a date"}
    assert date in read(table, group="group", date_genes="keep")["node"].values


@pytest.mark.parametrize(("gene", "place"), [("TP53", "the first"), ("MYC", "the one after p44/42")])
def test_a_gene_without_a_name_is_reported(tmp_path, gene, place):
    path = save(tmp_path, gene_rows(counts()).rename({gene: ""}).to_csv())
    assert left_out(read(path, metadata=metadata())) == {place: "no name"}


def test_a_last_column_without_a_name_is_not_taken_for_a_short_header(tmp_path):
    study = read(save(tmp_path, labelled().rename(columns={"MYC": ""}).to_csv()), group="group")
    assert_clean(study, expression().drop(columns="MYC"))
    assert left_out(study) == {"the one after p44/42": "no name"}


def test_a_counters_tallies_are_neither_genes_nor_library():
    study = read(gene_rows(counts().assign(__no_feature=10**6)), metadata=metadata())
    assert_clean(study, counts())
    assert list(left_out(study)) == ["__no_feature"]
    np.testing.assert_array_equal(study["library_size"], counts().sum(axis=1))


def test_missing_values_are_refused_or_dropped_and_listed():
    table = labelled()
    table.loc["S03", "MYC"], table.loc["S04", "NA"] = np.nan, np.inf
    assert "gene MYC in sample S03 is missing; gene NA in sample S04 is infinite" in refusal(table)
    assert set(left_out(read(table, group="group", missing="drop-genes"))) == {"MYC", "NA"}
    assert set(left_out(read(table, group="group", missing="drop-samples"))) == {"S03", "S04"}
    assert read(table, group="group", genes=["TP53", "HLA-A"]).sizes["sample"] == 12


@pytest.mark.parametrize("turned", [False, True])
def test_two_files_are_matched_by_gene_name(tmp_path, turned):
    parts = {"wild": expression().iloc[:5], "mutant": expression().iloc[5:, ::-1]}
    texts = {name: (part.T if turned else part).to_csv(index_label="") for name, part in parts.items()}
    paths = [save(tmp_path, text, f"{name}.csv") for name, text in texts.items()]
    study = read(paths)
    assert study.attrs["levels"] == ["wild", "mutant"]
    assert study["group"].values.tolist() == ["wild"] * 5 + ["mutant"] * 7
    np.testing.assert_allclose(study["expression"], expression())
    assert read(paths, group="kind", levels=["b", "a"])["group"].values[0] == "b"


def test_two_files_with_different_genes():
    x, y = expression().iloc[:6], expression().iloc[6:]
    assert "HLA-A / HLA.A" in refusal([x, y.rename(columns={"HLA-A": "HLA.A"})], missing="drop-genes")
    assert "Only in table 1: MYC" in refusal([x, y.drop(columns="MYC")])
    assert left_out(read([x, y.drop(columns="MYC")], missing="drop-genes")) == {"MYC": "not in every file"}
