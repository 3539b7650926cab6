import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import dask_diffhub as dh
from dask_diffhub.cli.main import main
from dask_diffhub.settings import Settings
from dask_diffhub.simulation.check import _rates
from dask_diffhub.simulation.splits import FINDINGS, LEVELS, splitter_for


def table(sizes=(60, 120), copies=1, groups=("a", "b")):
    """The groups differ plainly. Each donor is measured `copies` times."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(sum(sizes), 6))
    values[: sizes[0], 1] += 2 * values[: sizes[0], 0]
    frame = pd.DataFrame(values, columns=[f"g{gene}" for gene in range(6)])
    frame = frame.assign(group=np.repeat(groups, sizes), donor=[f"d{row}" for row in frame.index])
    frame = pd.concat([frame] * copies, ignore_index=True)
    frame.iloc[:, :6] += rng.normal(scale=0.1, size=(len(frame), 6))
    return frame


@pytest.fixture(scope="module")
def twice_measured():
    return dh.read(table(copies=2), group="group")


@given(st.sampled_from(["donor", 4]), st.integers(0, 999))
def test_a_split_keeps_to_one_group_and_keeps_blocks_whole(twice_measured, blocks, seed):
    splitter, _ = splitter_for(twice_measured, Settings(blocks=blocks))
    data = splitter.draw(np.random.default_rng(seed), "b")
    split = data.extras["study"]
    np.testing.assert_array_equal(
        split["expression"], twice_measured["expression"][twice_measured["group"] == "b"]
    )
    units = split["donor"].values if blocks == "donor" else np.arange(240) // 4
    assert (pd.Series(split["group"].values).groupby(units).nunique() == 1).all()
    assert (len(data.x), len(data.y)) == (80, 160)


def test_a_split_is_analysed_with_its_blocks(twice_measured):
    def typical_se(**options):
        splitter, _ = splitter_for(twice_measured, Settings(draws=0, **options))
        return np.nanmedian(splitter.fit(splitter.draw(np.random.default_rng(0), "b"), seed=0)["se"])

    assert typical_se(blocks="donor") > 1.2 * typical_se(independent=True)


def test_the_command_finds_nothing_between_parts_of_groups_that_differ(tmp_path, in_process):
    table(groups=("=1+1", "<i>$b$")).to_csv(tmp_path / "data.csv", index=False)
    arguments = ["check", str(tmp_path / "data.csv"), "--group", "group", "--out", str(tmp_path / "out")]
    arguments += ["--workers", "1", "--splits", "12", "--draws", "200", "--repeats", "1"]
    ran = CliRunner().invoke(main, arguments)
    assert ran.exit_code == 0, ran.output
    assert "=1+1: 12 random splits into 40 and 20 samples" in ran.stdout
    assert "No rate exceeds alpha = 0.05" in ran.stdout
    rates = pd.read_csv(tmp_path / "out/check.csv")
    assert set(rates["group"]) == {"'=1+1", "<i>$b$"} and (rates["done"] == 12).all()
    assert "module" in set(pd.read_csv(tmp_path / "out/coexpression/check.csv")["finding"])
    page = (tmp_path / "out/report.html").read_text()
    assert page.count("<svg") == 3 and "<i>" not in page and "&lt;i&gt;$b$</text>" in page

    study = dh.read(tmp_path / "data.csv", group="group")
    assert len(dh.edges(dh.infer(study, repeats=1, draws=200))) > 0
    resumed = dh.check(study, splits=12, draws=200, repeats=1, store=tmp_path / "out/splits.zarr")
    np.testing.assert_array_equal(resumed["count"].values.ravel(), rates["count"])
    assert len(np.unique(resumed["p_global"])) > 10
    assert resumed["share_below"].sel(level=0.1).mean() == pytest.approx(0.1, abs=0.06)
    refused = CliRunner().invoke(main, [*arguments, "--transform", "rank"])
    assert refused.exit_code == 2 and "transform" in refused.stderr


def test_a_rate_is_too_high_only_beyond_chance():
    dims, counts = ("group", "split"), np.array([[14], [25]])
    names = [*FINDINGS, "edge_type1", "not_estimable", "p_global", *(f"tail_{i}" for i in range(len(LEVELS)))]
    cube = xr.Dataset({name: (dims, np.zeros((2, 200))) for name in names})
    cube["edge"] = dims, (np.arange(200) < counts).astype(float)
    rates = _rates(cube.assign(status=(dims, np.ones((2, 200)))), alpha=0.05)
    assert rates["rate"].sel(finding="edge").values.tolist() == [0.07, 0.125]
    assert rates["too_often"].sel(finding="edge").values.tolist() == [False, True]
    assert rates["too_often"].sum() == 1


def test_a_group_that_is_too_small_is_named_and_left_out():
    splitter, notes = splitter_for(dh.read(table((15, 100)), group="group"), Settings())
    assert splitter.parts == {"b": (13, 87)}
    assert notes == ["a cannot be split: it has 15 samples, and 20 are needed."]


@pytest.mark.parametrize(
    ("sizes", "options", "named"),
    [
        ((15, 15), {}, "20 are needed"),
        ((60, 60), {"blocks": 4}, "15 blocks"),
        ((60, 60), {"draws": 0}, "draws"),
        ((60, 60), {"splits": 0}, "splits"),
        ((60, 60), {"covariates": "age"}, "age"),
    ],
)
def test_what_cannot_be_checked_is_refused(sizes, options, named):
    with pytest.raises(dh.InputError, match=named):
        dh.check(dh.read(table(sizes), group="group"), **options)


def test_plain_correlations_are_checked(in_process):
    study = dh.read(table(), group="group")
    checked = dh.check(study, splits=20, target="correlation", draws=199)
    assert (checked.attrs["target"], checked.attrs["method"]) == ("correlation", "pearson")
    assert (checked["done"] == 20).all() and not checked["too_often"].any()
    assert checked["edge_type1"].mean() == pytest.approx(0.05, abs=0.03)


def test_each_of_several_groups_is_split_gaps_and_all(in_process):
    frame = table((40, 40, 60), groups=("a", "b", "c")).drop(columns="donor")
    frame.iloc[::9, 2] = np.nan
    study = dh.read(frame, group="group", missing="keep")
    checked = dh.check(study, splits=2, target="correlation", contrast="trend", draws=99)
    assert checked["done"].values.tolist() == [2, 2, 2]
    assert checked["part_size"].values.tolist() == [[20, 20], [20, 20], [30, 30]]
    with pytest.raises(dh.InputError, match="--along"):
        dh.check(dh.read(table().assign(age=range(180)), along="age"))
