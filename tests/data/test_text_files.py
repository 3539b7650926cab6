import csv
import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dask_diffhub import read
from tests.data.tables import (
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

CLEAN = labelled().to_csv(lineterminator="\n")
HEADER, *ROWS = CLEAN.splitlines()
QUOTED = {"quoting": csv.QUOTE_NONNUMERIC}
SAVED_AS = {
    "tabs": labelled().to_csv(sep="\t"),
    "pipes": labelled().to_csv(sep="|"),
    "write.csv": labelled().to_csv(index_label="", **QUOTED),
    "write.csv2": labelled().to_csv(index_label="", sep=";", decimal=","),
    "write.table": labelled().to_csv(index_label=False, sep=" ", **QUOTED),
    "write.table with tabs": labelled().to_csv(index_label=False, sep="\t"),
    "spaces and decimal commas": labelled().to_csv(sep=" ", decimal=","),
    "quoted decimal commas": labelled().to_csv(decimal=","),
    "pandas row numbers": labelled().reset_index().set_axis(range(0, 36, 3)).to_csv(),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": "Liver study, second batch\nExported,2024-03-01,,,,,\n\n" + CLEAN,
    "comments": "# made by a script, v2\n" + CLEAN + "# end\n",
    "commented header": "#" + CLEAN,
    "empty rows": "\n,,,,,,\n" + CLEAN.replace("\nS05", "\n,,,,,,\n\nS05") + ",,,,,,\n",
    "stray spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "repeated header": "\n".join([HEADER, *ROWS[:6], HEADER, *ROWS[6:]]),
    "units": "\n".join([HEADER, ",,mg,mg,mg,mg,mg", *ROWS]),
    "spanning title": "About,,Values,,,,More\n" + CLEAN,
    "footer": CLEAN + "\nSource: our lab\n",
    "total": CLEAN + "Total,,1,2,3,4,5\n",
    "letter case": CLEAN.replace("S00,normal", "S00,Normal").replace("S03,tumour", "S03,TUMOUR"),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_clean_study(tmp_path, way):
    assert_clean(read(save(tmp_path, SAVED_AS[way]), group="group"))


@pytest.mark.parametrize("ending", ["gz", "bz2", "xz", "zip"])
def test_compressed_files(tmp_path, ending):
    labelled().to_csv(tmp_path / f"data.csv.{ending}")
    assert_clean(read(tmp_path / f"data.csv.{ending}", group="group"))


@given(
    names=st.lists(
        st.text("aZ7é基 ,;\"'=+-_/<>", min_size=1, max_size=6), min_size=5, max_size=5, unique=True
    ),
    separator=st.sampled_from(",;\t"),
    turned=st.booleans(),
)
def test_gene_names_come_back_exactly(tmp_path_factory, names, separator, turned):
    values = expression().set_axis([f"{name}g".strip() + str(at) for at, name in enumerate(names)], axis=1)
    text = (gene_rows(values) if turned else values).to_csv(sep=separator)
    path = save(tmp_path_factory.mktemp("names"), text)
    assert_clean(read(path, group="group", metadata=metadata()), values)


@pytest.mark.parametrize(("grouping", "decimal"), [(",", "."), (".", ",")])
@pytest.mark.parametrize("separator", ",;\t")
def test_grouped_digits_are_ambiguous_until_the_decimal_mark_is_given(tmp_path, grouping, decimal, separator):
    table = labelled(counts().map(lambda count: f"{count:,}".replace(",", grouping)))
    path = save(tmp_path, table.to_csv(sep=separator))
    assert "--decimal" in refusal(path)
    assert_clean(read(path, group="group", decimal=decimal), counts())


def test_three_decimals_beside_a_column_of_whole_numbers_are_decimals(tmp_path):
    values = (expression().abs() + 1).round(3)
    text = labelled(values).assign(age=range(40, 52)).to_csv(sep=";", float_format="%.3f")
    assert_clean(read(save(tmp_path, text), group="group"), values)


def test_a_number_with_the_other_decimal_mark_is_named(tmp_path):
    table = labelled().astype(str).replace(r"\.", ",", regex=True).assign(MYC=expression()["MYC"])
    assert "gene MYC in sample S00 is '3.9287'" in refusal(save(tmp_path, table.to_csv(sep=";")))


def test_text_far_down_a_column_of_decimal_commas_spoils_only_its_own_cell(tmp_path):
    values = pd.DataFrame(np.full((3000, 600), 1.234)).add_prefix("G").astype(object)
    values.iloc[0], values.iloc[-1, 3] = 0.5, "n.d."
    text = values.assign(group=["a", "b"] * 1500).to_csv(sep=";", index=False).replace(".234", ",234")
    study = read(save(tmp_path, text.replace("0.5", "0,5")), group="group", missing="drop-samples")
    assert left_out(study) == {"row 3000": "missing values"}
    assert (study["expression"][1:] == 1.234).all()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_asked_for_and_then_read(tmp_path, encoding):
    values = expression().rename(columns={"MYC": "µ-opioid"})
    path = save(tmp_path, labelled(values).to_csv().encode(encoding))
    assert "--encoding" in refusal(path)
    assert_clean(read(path, group="group", encoding=encoding), values)


@pytest.mark.parametrize("rows_before", [3, 300])
@pytest.mark.parametrize("extra", [",7", ",7,8,9"])
def test_a_row_with_too_many_cells_is_refused(tmp_path, rows_before, extra):
    rows = [f"R{row},{'ab'[row % 2]},1.5,2.5" for row in range(rows_before + 5)]
    rows[rows_before] += extra
    message = refusal(save(tmp_path, "\n".join(["sample,group,A,B", *rows])))
    assert "more cells than the header" in message
    assert f"R{rows_before}" in message or f"line {rows_before + 2}" in message


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("data.csv", "", "is empty"),
        ("data.csv", HEADER, "no rows"),
        ("data.csv", "A\nB\nC\n", "one column"),
        ("data.csv", "1.5,2.5\n3.5,4.5\n", "Add a header"),
        ("data.csv", CLEAN.replace("S03", '"S03'), "quotation mark"),
        ("data.csv", CLEAN.replace("S03", '"S03').replace("S05", 'S05"'), "quotation mark"),
        ("data.csv", CLEAN.replace("sample,", "").replace("MYC", "MYC,"), "one cell too far left"),
        ("data.csv", CLEAN.replace(",MYC", ""), "A heading may be missing"),
        ("data.csv", CLEAN + "S12,normal,NA,NA,NA,NA,NA\n", "sample S12 is missing"),
        ("data.csv", CLEAN[:-20], "sample S11 is missing"),
        ("data.csv.gz", gzip.compress(CLEAN.encode())[:-30], "damaged or incomplete"),
        ("data.xlsx", b"PK\3\4" + CLEAN.encode(), "damaged or incomplete"),
        ("data.rds", "x", "Save it as CSV"),
    ],
    ids=range(13),
)
def test_an_unusable_file_is_named_with_the_cause(tmp_path, name, content, cause):
    message = refusal(save(tmp_path, content, name))
    assert name in message
    assert cause in message


def test_a_path_that_is_not_a_file(tmp_path):
    assert "There is no file" in refusal(tmp_path / "absent.csv")
    assert "is a folder" in refusal(tmp_path)


def test_skipped_lines_are_noted(tmp_path):
    study = read(save(tmp_path, "Liver study\n" + CLEAN + "Source: our lab\n"), group="group")
    assert "Skipped 1 line above the header" in notes(study)
    assert "Source: our lab" in notes(study)


def test_a_small_csv_imports_no_library_that_xarray_does_not(tmp_path):
    script = """
import sys, xarray
def libraries():
    return {".".join(name.split(".")[: 1 + name.startswith("scipy")]) for name in sys.modules}
xarray.Dataset(coords={"a": ["b"]})
before = libraries() | sys.stdlib_module_names | {"dask_diffhub"}
import dask_diffhub
dask_diffhub.read(sys.argv[1], group="group")
print(sorted(libraries() - before))
"""
    command = [sys.executable, "-c", script, save(tmp_path, CLEAN)]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip() == "[]"
