"""Several groups, crossed columns, a continuous variable, and gaps that are kept."""

import click
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner

from dask_diffhub import InputError, read
from dask_diffhub.cli.read_options import read_options, read_study
from dask_diffhub.data.study import check_study, split_by
from tests.data.tables import (
    GENES,
    SAMPLES,
    counts,
    expression,
    gene_rows,
    labelled,
    left_out,
    notes,
    refusal,
    save,
)

THREE = labelled().assign(group=["mid", "low", "high"] * 4)
CROSSED = expression().assign(genotype=["wt", "ko"] * 6, dose=[10] * 6 + [2] * 6)
AGES = [31.5, np.nan, *range(40, 90, 5)]


def with_gaps():
    table = labelled()
    table.iloc[:2, 1] = table.iloc[3:6, 2] = np.nan
    return table


def test_several_groups_keep_the_order_given_or_a_stated_one():
    assert read(THREE, levels=["low", "mid", "high"]).attrs["levels"] == ["low", "mid", "high"]
    assert read(THREE).attrs["levels"] == ["high", "low", "mid"]
    assert "in the order high, low, mid" in notes(read(THREE))


def test_rare_or_many_values_are_not_taken_unasked():
    assert "b (5), typo (1). Choose" in refusal(labelled().assign(group=["a"] * 6 + ["b"] * 5 + ["typo"]))
    assert "--along age" in refusal(labelled().assign(age=AGES), group="age")


def test_a_file_for_each_of_three_groups(tmp_path):
    tables = {name: expression()[at::3].iloc[:, :: (-1) ** at] for at, name in enumerate("cab")}
    paths = [save(tmp_path, table.to_csv(), f"{name}.csv") for name, table in tables.items()]
    study = read(paths)
    assert study.attrs["levels"] == list("cab")
    np.testing.assert_allclose(study["expression"].sel(sample=SAMPLES), expression())
    assert "each of the 3 tables" in refusal(paths, levels=["a", "b"])


def test_crossed_columns():
    study = read(CROSSED, group=["Genotype", "dose"])
    assert study["node"].values.tolist() == GENES
    assert study.attrs["levels"] == ["ko:2", "ko:10", "wt:2", "wt:10"]
    assert study["group"].values[[0, -1]].tolist() == ["wt:10", "ko:2"]
    chosen = read(CROSSED, group=["genotype", "dose"], levels=["WT:2", "ko:10"]).attrs["crossed"]
    assert chosen == {"genotype": {"WT:2": "wt", "ko:10": "ko"}, "dose": {"WT:2": "2", "ko:10": "10"}}
    assert "no column 'sex'" in refusal(CROSSED, group=["genotype", "sex"])


def test_along_a_column_or_metadata():
    ages = pd.Series(AGES, SAMPLES)
    for study in (
        read(labelled().assign(score=ages), along="score"),
        read(gene_rows(), metadata=ages.fillna(-999), along="score"),
    ):
        assert study.attrs["along"] == read(study).attrs["along"] == "score"
        assert "levels" not in study.attrs
        assert study["node"].values.tolist() == GENES
        np.testing.assert_array_equal(study["score"], ages.dropna())
        assert left_out(study) == {"S01": "no score"}


def test_along_needs_a_range_of_numbers():
    table = labelled().assign(age=[">89", *AGES[1:]])
    assert "has '>89'" in refusal(table, group=None, along="age")
    assert read(table, along="age", where={"age": "!=>89"})["age"].values.tolist() == AGES[2:]
    assert "--group dose" in refusal(CROSSED, group=None, along="dose")
    assert "takes the place of --group" in refusal(CROSSED, along="dose")


def test_along_with_replicates_and_strata():
    table = expression().assign(mouse=list("aabbccddeeff"), day=np.repeat([1, 2, 4] * 2, 2))
    study = read(table.assign(site=list("xy" * 6)), along="day", average_by="mouse", by="site")
    assert split_by(study, "site")["y"]["day"].values.tolist() == [1, 2, 4] * 2


def test_gaps_are_kept_and_sparse_genes_left_out():
    study = read(with_gaps(), missing="keep")
    np.testing.assert_array_equal(study["expression"], with_gaps().drop(columns=["group", "HLA-A"]))
    assert "over 20%" in left_out(study)["HLA-A"]
    assert read(with_gaps(), missing="keep", max_missing=0.25).sizes["node"] == 5
    assert read(with_gaps(), missing="drop-samples", max_missing=0.2)["expression"].shape == (10, 4)


def test_text_and_infinity_become_gaps_with_a_note():
    table = labelled().astype(object)
    table.iloc[0, 1], table.iloc[1, 2] = "<LOD", -np.inf
    study = read(table, missing="keep")
    assert np.argwhere(np.isnan(study["expression"].values)).tolist() == [[0, 0], [1, 1]]
    assert "Took '<LOD', infinity as missing" in notes(study)


def test_genes_are_chosen_and_replicates_averaged_around_gaps():
    table = labelled(counts().astype(float))
    table["TP53"] = [np.nan, 3e4, *[1, 3e4] * 5]
    assert "TP53" in read(table, missing="keep", most_variable=2)["node"]
    assert "TP53" not in read(table, missing="keep", min_detected=1)["node"]
    study = read(table.assign(mouse=list("ababcdcdefef")), missing="keep", average_by="mouse")
    assert study["expression"].sel(sample="a", node="TP53") == 1


@pytest.mark.parametrize(
    ("table", "options", "way_on"),
    [
        (THREE, {}, "--levels X Y"),
        (labelled().assign(age=AGES), {"along": "age"}, "--group"),
        (with_gaps(), {"missing": "keep"}, "--missing drop-genes"),
    ],
)
def test_what_takes_two_complete_groups_refuses_other_designs(table, options, way_on):
    study = read(table, **options)
    xr.testing.assert_identical(check_study(study, any_design=True), study)
    with pytest.raises(InputError, match=way_on):
        check_study(study)


@click.command()
@read_options
def show_levels(**values):
    click.echo(" ".join(read_study(values).attrs["levels"]))


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ("three.csv --levels mid low high --group group", "mid low high"),
        ("--levels mid low high three.csv", "mid low high"),
        ("--levels=mid low three.csv", "mid low"),
        ("three.csv --levels mid --group group", "two or more"),
        ("three.csv --levels", "two or more"),
        ("signs.csv --levels 1 0 -1", "1 0 -1"),
        ("crossed.csv --group genotype,dose", "ko:2 ko:10 wt:2 wt:10"),
    ],
)
def test_flags(tmp_path, monkeypatch, arguments, shown):
    monkeypatch.chdir(tmp_path)
    for name, table in {
        "three": THREE,
        "crossed": CROSSED,
        "signs": THREE.assign(group=[-1, 0, 1] * 4),
    }.items():
        table.to_csv(f"{name}.csv")
    result = CliRunner().invoke(show_levels, arguments.split())
    assert shown in f"{result.output}{result.exception}"
