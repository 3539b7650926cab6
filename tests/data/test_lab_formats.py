"""10x, long tables, .cls, .xls, zip, large GEO series and GMT."""

import csv
import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from dask_diffhub import read
from dask_diffhub.data.gene_sets import read_gene_sets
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
    refusal,
    save,
)

IDS = [f"ENSG{number}" for number in range(5)]
KINDS = ["Gene Expression"] * 3 + ["Antibody Capture"] * 2


@pytest.mark.parametrize(("prefix", "features"), [("", "features.tsv.gz"), ("GSM1_", "genes.tsv")])
def test_a_10x_folder(tmp_path, prefix, features):
    with gzip.open(tmp_path / f"{prefix}matrix.mtx.gz", "wb") as file:
        io.mmwrite(file, sparse.coo_array(gene_rows(counts()).to_numpy()))
    pd.Series(GENES, IDS).to_csv(tmp_path / f"{prefix}{features}", sep="\t", header=False)
    assert "barcodes.tsv" in refusal(tmp_path)
    save(tmp_path, "\n".join(SAMPLES), f"{prefix}barcodes.tsv")
    for source in (tmp_path, tmp_path / f"{prefix}matrix.mtx.gz"):
        assert_clean(read(source, metadata=metadata()), counts())
    assert read(tmp_path, metadata=metadata(), gene_column="gene_id")["node"].values.tolist() == IDS


def test_a_10x_h5_file_with_antibodies(tmp_path):
    h5py = pytest.importorskip("h5py")
    values = sparse.csc_array(gene_rows(counts()).to_numpy())
    texts = {"barcodes": SAMPLES, "features/id": IDS, "features/name": GENES, "features/feature_type": KINDS}
    with h5py.File(tmp_path / "a.h5", "w") as file, h5py.File(tmp_path / "other.h5", "w") as other:
        other["values"] = [1.0]
        for key in ("data", "indices", "indptr", "shape"):
            file[f"matrix/{key}"] = getattr(values, key)
        for key, names in texts.items():
            file[f"matrix/{key}"] = np.array(names, "S")
    assert_clean(read(tmp_path / "a.h5", metadata=metadata()), counts().iloc[:, :3])
    assert_clean(read(tmp_path / "a.h5", metadata=metadata(), layer=KINDS[-1]), counts().iloc[:, 3:])
    assert "only the .h5 files of 10x" in refusal(tmp_path / "other.h5")


def long_form(gene="gene", value="value"):
    return labelled().reset_index().melt(["sample", "group"], var_name=gene, value_name=value)


@pytest.mark.parametrize("headings", [("gene", "logCPM"), ("name", "value"), ("Assay", "NPX")])
def test_a_long_table(tmp_path, headings):
    assert_clean(read(save(tmp_path, long_form(*headings).to_csv())))


def test_a_long_table_with_unknown_headings_or_several_values_asks():
    table = long_form("Stoff", "Menge").assign(Fehler=np.arange(60) % 7 / 9)
    assert "--layer: Menge, Fehler" in refusal(table, annotations="sample")
    assert_clean(read(table, layer="Menge"))
    table = table.drop(columns="Fehler").rename(columns={"sample": "Probe Nr"})
    assert "long form's --sample-column and --gene-column" in refusal(table)
    assert_clean(read(table, sample_column="Probe Nr", gene_column="Stoff"))


def test_a_group_spelled_two_ways_does_not_split_a_sample_of_a_long_table():
    table = long_form()
    table.loc[12, "group"] = "Normal"
    assert_clean(read(table))


def test_absent_and_conflicting_rows_of_a_long_table():
    table = long_form()
    assert_clean(read(pd.concat([table, table[:3]])))
    assert "gene MYC in sample S11 is missing" in refusal(table[:-1])
    twice = pd.concat([table, table[:1].assign(value=0.5)])
    assert "TP53 in sample S00 is 'in several rows" in refusal(twice)
    assert left_out(read(twice, missing="drop-genes")) == {"TP53": "missing values"}


def test_a_wide_table_with_a_column_of_targeted_genes_is_not_long():
    table = labelled().assign(donor=["a", "b", "c"] * 4, gene=["Kras"] * 6 + ["Braf"] * 6).reset_index()
    assert_clean(read(table))


@pytest.mark.parametrize("labels", ["0 1 " * 6, "n t " * 6, "normal tumour " * 6])
def test_cls_labels_follow_the_columns(tmp_path, labels):
    path = save(tmp_path, f"12 2 1\r\n#normal tumour\r\n{labels}\r\n", "a.cls")
    assert read(gene_rows(), metadata=path)["group"].values.tolist() == ["normal", "tumour"] * 6
    numbered = gene_rows().set_axis(
        [f"{kind}_{n}" for n in range(6) for kind in ("normal", "tumour")], axis=1
    )
    assert read(numbered.rename_axis("NAME").reset_index(), metadata=path).sizes["sample"] == 12
    assert "12 samples, but the DataFrame has 11" in refusal(gene_rows().iloc[:, 1:], metadata=path)


def test_cls_numbers_out_of_order_are_ambiguous(tmp_path):
    path = save(tmp_path, "12 2 1\n# a b\n" + "1 0 " * 6, "a.cls")
    assert "Write the names (a, b)" in refusal(gene_rows(), metadata=path)
    path = save(tmp_path, "12 2 1\n# a b\n" + "b a " * 6, "a.cls")
    assert read(gene_rows(), metadata=path)["group"].values.tolist() == ["b", "a"] * 6


def test_a_workbook_of_excel_97(tmp_path):
    book = pytest.importorskip("xlwt").Workbook()
    sheet = book.add_sheet("Data")
    for (row, column), cell in np.ndenumerate(labelled().reset_index().T.reset_index().T.to_numpy()):
        sheet.write(row, column, cell)
    book.save(tmp_path / "a.xls")
    assert_clean(read(tmp_path / "a.xls"))


def test_a_web_page_named_xls(tmp_path):
    assert "is HTML or XML" in refusal(save(tmp_path, labelled().to_html(), "a.xls"))


def test_the_metadata_of_qiime_with_its_header_as_a_comment(tmp_path):
    text = "#SampleID\tgroup\n#q2:types\tcategorical\n#Made in May\n" + metadata().to_csv(
        sep="\t", header=False
    )
    assert_clean(read(gene_rows(), metadata=save(tmp_path, text)))


def test_a_zip_from_the_finder(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.mkdir("study")
        archive.writestr("study/data.csv", labelled().to_csv())
        for hidden in ("__MACOSX/study/._data.csv", "study/.DS_Store"):
            archive.writestr(hidden, b"\0\5\26\7")
    assert_clean(read(tmp_path / "a.zip"))
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("more.csv", "")
    assert "holds study/data.csv, more.csv" in refusal(tmp_path / "a.zip")


def test_a_geo_series_of_12000_samples_with_quotes_in_its_cells(tmp_path):
    names = [f"GSM{1000000 + number}" for number in range(12_000)]
    rows = [
        ["!Series_summary", '"A 5" gap"'],
        ["!Series_sample_id", '"' + " ".join(names) * 2 + '"'],
        ["!Sample_characteristics_ch1", *['"height: 5\'11""'] * 12_000],
        ["!Sample_characteristics_ch1", *['"group: a"', '"group: "b" type"'] * 6000],
        ['"ID_REF"', *names],
        *([f'"p{gene}"', *map(str, np.arange(12_000) % (50 + gene))] for gene in range(3)),
    ]
    study = read(save(tmp_path, "\n".join(map("\t".join, rows))))
    assert study["group"].values.tolist() == ["a", '"b" type'] * 6000
    assert study["expression"].sel(sample=names[-1], node="p2") == 11_999 % 52
    assert set(study["height"].values) == {"5'11\""}


def test_an_empty_or_repeated_set_does_not_spoil_a_gmt(tmp_path):
    text = "µ\t\tA\tB\nempty\tabout\nµ\t\tA\tB\nµ\t\tC\tD\nlast\t\tA\tC\n"
    sets = read_gene_sets(save(tmp_path, text.encode("cp1252"), "a.gmt"), "cp1252")
    assert sets == {"µ": ["A", "B"], "empty": [], "µ (line 4)": ["C", "D"], "last": ["A", "C"]}


def test_an_encoding_applies_to_every_file_that_needs_one(tmp_path):
    values = expression().rename(columns={"MYC": "µ"})
    data = save(tmp_path, values.to_csv().encode("utf-16"))
    genes = save(tmp_path, "µ\r\nTP53".encode("utf-16"), "genes.txt")
    sheet = save(tmp_path, metadata().to_csv(), "samples.csv")
    study = read(data, metadata=sheet, genes=genes, encoding="utf-16")
    assert_clean(study, values[["TP53", "µ"]])
    assert study["group"].values.tolist() == GROUPS


def test_replicates_of_a_long_table_are_refused_then_averaged():
    rows = labelled().reset_index().melt(["sample", "group"], var_name="gene")
    twice = pd.concat([rows.assign(value=rows["value"] + shift) for shift in (-1, 1)], ignore_index=True)
    assert "--average-by sample" in refusal(twice)
    assert_clean(read(twice, average_by="sample"))


@pytest.mark.parametrize(
    "headings", [("sample", "entrez_id", "value"), ("R.FileName", "PG.ProteinGroups", "PG.Quantity")]
)
def test_a_long_table_of_numbered_genes(headings):
    numbered = expression().set_axis(["7157", "3105", "11", "5594", "4609"], axis=1)
    rows = (
        labelled(numbered)
        .reset_index()
        .melt(["sample", "group"])
        .set_axis([headings[0], "group", *headings[1:]], axis=1)
    )
    assert_clean(read(rows), numbered)


def test_several_rows_of_headings_are_named_as_the_cause(tmp_path):
    text = "Panel,group" + ",Cardio" * 5 + "\n" + labelled().to_csv()
    assert "several rows of headings" in refusal(
        save(tmp_path, text), levels=["normal", "tumour cell"], repeated_genes="mean"
    )


@pytest.mark.parametrize(("name", "said"), [("a.wsp", "a.wsp is not text"), ("a.tar.gz", ".tar archives")])
def test_an_unknown_binary_file_gets_no_advice_on_encodings(tmp_path, name, said):
    assert said in refusal(save(tmp_path, bytes(range(256)), name))


def test_numbers_in_a_workbook_leave_no_doubt_about_their_decimal_mark(tmp_path):
    sevenths = (counts() / 7).round(3)
    labelled(sevenths).to_excel(tmp_path / "data.xlsx")
    assert_clean(read(tmp_path / "data.xlsx"), sevenths)


def test_a_header_that_is_a_comment_in_quotation_marks(tmp_path):
    text = gene_rows().rename_axis("#OTU ID").to_csv(sep="\t", quoting=csv.QUOTE_ALL)
    assert_clean(read(save(tmp_path, '"# Constructed from biom file"\n' + text), metadata=metadata()))


def test_an_h5ad_file_whose_x_is_an_empty_data_set(tmp_path):
    anndata, h5py = pytest.importorskip("anndata"), pytest.importorskip("h5py")
    path, values = tmp_path / "data.h5ad", expression().to_numpy()
    anndata.AnnData(obs=metadata(), var=pd.DataFrame(index=GENES), layers={"logs": values}).write_h5ad(path)
    with h5py.File(path, "a") as file:
        file.pop("X", None)
        empty = file.create_dataset("X", data=h5py.Empty("f"))
        empty.attrs.update({"encoding-type": "null", "encoding-version": "0.1.0"})
    assert "--layer can choose logs" in refusal(path)
    assert_clean(read(path, layer="logs"))
