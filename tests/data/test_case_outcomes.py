"""The made-up files whose trouble shows in the analysis. None holds a true change."""

from pathlib import Path

import pytest

import dask_diffhub as dh
from dask_diffhub.preprocessing.annotations import with_complete_samples
from dask_diffhub.settings import Settings

pytestmark = pytest.mark.filterwarnings("ignore::dask_diffhub.InputWarning")
CONDITION = {"group": "condition"}


@pytest.fixture(autouse=True)
def among_the_cases(monkeypatch):
    monkeypatch.chdir(Path(__file__).parent / "cases")


def changed_edges(study, **options):
    return len(dh.edges(dh.infer(study, draws=199, **options)))


@pytest.mark.parametrize(
    ("path", "reading", "options"),
    [
        ("batch_given_as_numbers/expr.csv", CONDITION, {"covariates": "batch"}),
        ("depth_differs_between_groups/counts.csv", CONDITION, {"transform": "logcpm"}),
        ("xena_sorted_by_gene/denseDataOnlyDownload.tsv", {"group_pattern": "-(01|11)$"}, {}),
        (
            "maxquant_zeros_and_decoys/proteinGroups.txt",
            {"group_pattern": "ctl|trt", "missing": "drop-samples"},
            {"transform": "log"},
        ),
    ],
)
def test_no_false_edge(path, reading, options):
    assert changed_edges(dh.read(path, **reading), **options) == 0


def test_copies_are_refused_until_one_of_each_is_kept():
    study = dh.read("duplicated_samples/expr.csv", **CONDITION)
    with pytest.raises(dh.InputError, match="Keep one of each"):
        dh.infer(study)
    assert changed_edges(study.isel(sample=~study["sample"].str.endswith(".1"))) == 0


def test_wells_that_share_a_row_of_metadata_are_not_independent():
    folder = Path("replicates_by_prefix")
    study = dh.read(folder / "reps.csv", metadata=folder / "reps_meta.csv", group="genotype")
    with pytest.raises(dh.InputError, match="--blocks id"):
        dh.infer(study)
    assert changed_edges(study, categorical="id") == 0


def test_logarithms_are_refused_logcpm_and_run_without_it():
    study = dh.read("logcpm_on_logs/lognorm.csv", metadata="logcpm_on_logs/samples.csv", **CONDITION)
    with pytest.raises(dh.InputError, match="give no transform"):
        dh.infer(study, transform="logcpm")
    assert changed_edges(study) == 0


def test_a_null_in_a_covariate_is_refused_until_its_samples_are_dropped():
    with pytest.raises(dh.InputError, match=r"ctl03, trt04, trt09.*--missing drop-samples"):
        dh.infer(dh.read("gct13_minus_666/expr.gct", **CONDITION), covariates="dose")
    study = dh.read("gct13_minus_666/expr.gct", missing="drop-samples", **CONDITION)
    complete = with_complete_samples(study, Settings(covariates=("dose",)))
    assert complete.sizes["sample"] == 21
    assert complete["dose"].min() >= 0
