"""Made-up files in the layouts of common programs. Each refusal is followed to the right answer."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from dask_diffhub import InputError, read
from tests.data.tables import left_out, notes

PATTERN = {"group_pattern": "(ctl|trt)"}
SHEET = {"metadata": "samples.csv", "group": "condition"}
READ = {
    "depmap_symbol_entrez/expr.csv": (
        {"metadata": "Model.csv", "group": "OncotreeLineage", "genes": "GEN1,GEN2,GEN3,GEN4"},
        (4, "ACH-900000", "GEN1 (7000)", 9.22),
    ),
    "diann_paths/report.pg_matrix.tsv": (SHEET, (8, r"D:\runs\ctl01.raw", "Z00000", 10097)),
    "group_mean_columns/genes.csv": (PATTERN, (8, "ctl01", "GEN1", 9.22)),
    "gsea_cls/expr.gct": ({"metadata": "classes.cls", "group": "class"}, (8, "A0", "GEN1", 9.22)),
    "hash_in_metadata_segfault/counts.csv": (SHEET, (8, "ctl01", "GEN1", 361)),
    "maxquant_columns_as_samples/proteinGroups.txt": (
        PATTERN,
        (6, "LFQ intensity ctl01", "Z00001", 893110000),
    ),
    "maxquant_with_sample_sheet/proteinGroups.txt": (SHEET, (6, "ctl01", "Z00001", 893110000)),
    "metaphlan_nested_ranks/merged_abundance_table.txt": (
        PATTERN,
        (6, "ctl01", "k__Bact|g__Gen0|s__Gen0_sp0", 33.70854),
    ),
    "olink_long/npx.csv": (SHEET, (8, "ctl01", "GEN1", 9.22)),
    "qiime_hash_segfault/feature-table.tsv": (
        {"metadata": "sample-metadata.tsv", "group": "site"},
        (8, "ctl01", "41e3000000000abcdef0123456789abc", 164),
    ),
    "tcga_normals_joined_to_tumour_row/expr.tsv": (
        {"metadata": "data_clinical_sample.txt", "group": "GRADE", "where": {"SAMPLE_TYPE": "Primary"}},
        (8, "TCGA-ZZ-9000-01A-11R-Z999-07", "GEN1", 9.22),
    ),
    "tcga_vial_letter_in_matrix/expr.tsv": (SHEET, (8, "TCGA-ZZ-9000-01A", "GEN1", 9.22)),
    "text_named_xls/gene_count.xls": (PATTERN, (8, "ctl01", "ENSZZG00000", 361)),
}


@pytest.fixture
def case(monkeypatch):
    def read_case(path, **options):
        monkeypatch.chdir(Path(__file__).parent / "cases" / Path(path).parent)
        return read(Path(path).name, **options)

    return read_case


@pytest.mark.parametrize("path", READ)
def test_twelve_samples_a_group_and_the_right_value(case, path):
    options, (genes, sample, gene, value) = READ[path]
    study = case(path, **options)
    assert list(Counter(study["group"].values).values()) == [12, 12]
    assert study.sizes["node"] == genes
    assert study["expression"].sel(sample=sample, node=gene) == value
    assert sample in notes(study) or "TCGA" in sample


def test_the_library_of_nested_taxa_counts_one_rank(case):
    path = "metaphlan_nested_ranks/merged_abundance_table.txt"
    np.testing.assert_allclose(case(path, **PATTERN)["library_size"], 100, rtol=1e-5)
    genera = ["k__Bact|g__Gen0", "k__Bact|g__Gen1"]
    study = case(path, genes=genera, **PATTERN)
    assert study["node"].values.tolist() == genera
    np.testing.assert_allclose(study["library_size"], 100, rtol=1e-5)


def test_zeros_of_intensities_are_missing_and_decoys_are_left_out(case):
    path, options = (
        "maxquant_zeros_and_decoys/proteinGroups.txt",
        {"group_pattern": "LFQ intensity (ctl|trt)"},
    )
    with pytest.raises(
        InputError, match=r"42 cells .* --missing drop-samples .* Took 0 .*--missing-codes none"
    ):
        case(path, **options)
    study = case(path, missing="drop-samples", **options)
    assert study.sizes["node"] == 6
    assert study["expression"].min() > 0
    assert left_out(study)["REV__Z90002"] == left_out(study)["CON__Z90001"] == "a decoy or contaminant"
    assert (case(path, missing_codes="none", **options)["expression"] == 0).sum() == 42


def test_the_null_of_gct_is_missing(case):
    study = case("gct13_minus_666/expr.gct", group="condition")
    assert study["sample"].values[np.isnan(study["dose"])].tolist() == ["ctl03", "trt04", "trt09"]


def test_a_survey_keeps_its_items_alone(case):
    study = case("survey_education_and_subscale/survey.csv", group="gender")
    assert study["node"].values.tolist() == [f"item{number}" for number in range(1, 9)]
    assert left_out(study) == {"scale_total": "the sum or mean of other genes"}


@pytest.mark.parametrize("samples_in", [None, "rows"])
def test_correlation_matrices_are_refused(samples_in):
    folder = Path(__file__).parent / "cases/correlation_matrices_as_data"
    with pytest.raises(InputError, match=r"ctl\.csv is a symmetric 14 × 14 matrix"):
        read([folder / "ctl.csv", folder / "trt.csv"], samples_in=samples_in)


def test_spss_is_refused_by_name(case):
    with pytest.raises(InputError, match=r"\.sav files are not read\. Save it as CSV"):
        case("spss_sav/survey.sav", group="arm")
