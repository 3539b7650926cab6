"""Names that extend one another, and ids that a join must not contradict."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dask_diffhub import read
from tests.data.tables import GROUPS, SAMPLES, expression, gene_rows, left_out, metadata, refusal, save

LONGER = [
    "{}A",
    "{}-01A-11R",
    r"D:\runs\{}.raw",
    "/data/S00/{}.mzML",
    "{}.d",
    "{}Aligned.sortedByCoord.out.bam",
    "{}_S01_L001_R1_001.fastq.gz",
    "star/{}/accepted_hits.bam",
    "20240301_QE_{}.wiff",
    "X.home.me.{}.bam",
]


@pytest.mark.parametrize("longer", LONGER)
def test_the_data_may_have_the_longer_names(longer):
    study = read(gene_rows(expression().rename(longer.format)), metadata=metadata().iloc[::-1])
    assert study["group"].values.tolist() == GROUPS


@pytest.mark.parametrize("longer", LONGER)
def test_the_metadata_may_have_the_longer_names(longer):
    study = read(gene_rows(), metadata=metadata().rename(longer.format).iloc[::-1])
    assert study["group"].values.tolist() == GROUPS


@given(st.lists(st.integers(0, 120), min_size=12, max_size=12, unique=True), st.sampled_from(LONGER[:3]))
def test_a_sample_never_takes_the_row_of_a_name_that_begins_like_its_own(numbers, longer):
    names = [f"P{number}" for number in numbers]
    sheet = metadata().set_axis(names).assign(own=names).iloc[2:]
    study = read(gene_rows().set_axis([longer.format(name) for name in names], axis=1), metadata=sheet)
    assert study["own"].values.tolist() == names[2:]


def test_a_name_that_two_rows_extend_is_not_matched():
    sheet = pd.concat([metadata().rename("{}-01".format), metadata().iloc[:1].rename("{}-11".format)])
    assert left_out(read(gene_rows(), metadata=sheet)) == {"S00": "no group"}


def test_a_row_that_has_its_sample_is_not_given_to_a_longer_name_too():
    study = read(gene_rows().assign(S00_failed=range(5)), metadata=metadata())
    assert left_out(study) == {"S00_failed": "no group"}


def test_a_donors_row_does_not_serve_for_another_of_their_samples():
    sheet = pd.DataFrame({"patient": SAMPLES, "sample_id": [f"{s}-01" for s in SAMPLES], "group": GROUPS})
    normals = gene_rows(expression().rename("{}-11A".format))
    assert "No column of the metadata names the samples" in refusal(normals, metadata=sheet)
    by_donor = sheet.drop(columns="sample_id")
    assert read(normals, metadata=by_donor)["group"].values.tolist() == GROUPS


def test_the_closest_id_wins_whatever_its_heading():
    sheet = pd.DataFrame({"case": SAMPLES, "tube": [f"{s}-01" for s in SAMPLES], "group": GROUPS})
    table = gene_rows(expression().rename("{}-01A".format)).rename(columns={"S03-01A": "S03-11A"})
    assert left_out(read(table, metadata=sheet)) == {"S03-11A": "no group"}


def test_a_donor_annotation_does_not_lead_to_the_row_of_another_sample():
    donors = [f"D{number // 2}" for number in range(12)]
    sheet = metadata().assign(donor=donors).iloc[[0, 3, 4, 7]].reset_index()
    study = read(expression().rename("{}.bam".format).assign(donor=donors), metadata=sheet)
    assert study["sample"].values.tolist() == ["S00.bam", "S03.bam", "S04.bam", "S07.bam"]


@pytest.mark.parametrize("longer", ["{}", "{}.bam"])
def test_a_minus_is_not_a_plus(longer):
    table = gene_rows().rename(columns={"S00": "CD4-"}).rename(columns=longer.format)
    study = read(table, metadata=metadata().rename({"S00": "CD4+"}))
    assert left_out(study) == {longer.format("CD4-"): "no group"}


@pytest.mark.parametrize("written", ["TP53 (7157)", "TP53|7157", "ENSG00000141510.4|TP53", "tp53"])
def test_a_listed_gene_is_found_beside_its_id_but_not_under_another_sign(written):
    values = expression().rename(columns={"TP53": written, "NA": "CD4+"})
    study = read(values, metadata=metadata(), genes=["TP53", "MYC", "CD4-"])
    assert study["node"].values.tolist() == [written, "MYC"]
    assert left_out(study) == {"CD4-": "listed but not in the data"}


@pytest.mark.parametrize("heading", ["sample", ""])
def test_the_key_of_a_row_that_samples_share_is_kept(tmp_path, heading):
    wells = pd.concat([expression().rename(f"{{}}_rep{n}".format) + n for n in (1, 2)])
    study = read(wells, metadata=save(tmp_path, metadata().to_csv(index_label=heading)))
    assert study["sample_label"].values.tolist() == SAMPLES * 2
