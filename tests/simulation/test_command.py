import errno
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import pytest
import zarr
from click.testing import CliRunner

from dask_diffhub.cli.main import main
from tests.report import browser

SPEC = """
design = "band"
methods = {"<i>$best$" = "efficient", broken = "beside_the_spec:broken"}
metrics = ["hub_power"]
standard_metrics = false
replicates = 30
power = 0.8

[grid]
d = 10
m = 5
k = 2
n = [50, 200, 800, 3200]
"""


def diffhub(*arguments):
    with dask.config.set(scheduler="synchronous"):
        return CliRunner().invoke(main, ["simulate", *map(str, arguments)])


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spec")
    (folder / "beside_the_spec.py").write_text(
        "def broken(x, y):\n    raise ValueError('<script>no</script>')\n"
    )
    (folder / "study.toml").write_text(SPEC)
    return folder / "study.toml"


@pytest.fixture(scope="module")
def finished(spec):
    ran = diffhub(spec, "--out", spec.parent / "out", "--workers", 1)
    assert ran.exit_code == 0, ran.output
    return ran.stdout, spec.parent / "out"


def test_a_study_writes_its_summary_and_plan_and_counts_its_failures(finished):
    verdict, out = finished
    summary = pd.read_csv(out / "summary.csv")
    assert summary["failed"].tolist() == [0, 30] * 4 and summary["finished"].all()
    planned, unreached = pd.read_csv(out / "plan.csv")["n"]
    powers = summary.dropna().set_index("n")["hub_power"]
    assert powers[powers < 0.8].index.max() < planned <= powers[powers >= 0.8].index.min()
    assert pd.isna(unreached)
    assert f"needs about {planned:.0f} samples" in verdict and "120 done, 120 failed" in verdict


def test_the_report_draws_in_a_browser_and_shows_the_users_text_as_text(finished):
    with browser.start() as chromium:
        chromium.get((finished[1] / "report.html").as_uri())
        assert chromium.execute_script("return document.querySelectorAll('main script, i').length") == 0
        assert "ValueError: <script>no</script>" in chromium.find_element("css selector", "#verdict").text
        curve = chromium.find_element("css selector", "figure svg")
        assert curve.size["width"] > 200 and "<i>$best$" in curve.get_attribute("textContent")
        assert chromium.get_log("browser") == []


def test_an_unfinished_cube_is_summarized_as_such(spec, finished):
    out = finished[1]
    zarr.open_array(out / "cube.zarr/status", mode="r+")[0, 0, 20:] = 0
    assert "UNFINISHED: 10 are pending" in diffhub(spec, "--out", out, "--summarize").stdout
    assert pd.read_csv(out / "summary.csv")["finished"].tolist() == [False] + [True] * 7
    assert "Unfinished simulation" in (out / "report.html").read_text()
    assert "UNFINISHED" not in diffhub(spec, "--out", out, "--workers", 1).stdout


def test_a_dry_run_counts_and_warns_and_writes_nothing(spec, tmp_path):
    ran = diffhub(spec, "--dry-run", "--workers", 1, "--out", tmp_path / "out")
    assert ran.stdout.startswith("120 replicates, with 2 fits each.\nTime: about")
    assert "A trial replicate failed: ValueError" in ran.stdout
    assert not list(tmp_path.iterdir())


def test_a_replay_prints_the_metrics_or_raises(spec):
    assert diffhub(spec, "--replay", "replicate=3,n=3200,method=<i>$best$").stdout == "hub_power = 1\n"
    assert isinstance(diffhub(spec, "--replay", "replicate=3,n=50,method=broken").exception, ValueError)
    assert "give n as one of" in diffhub(spec, "--replay", "replicate=3,method=broken").stderr


def test_other_files_are_not_replaced(spec, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    ran = diffhub(spec, "--out", tmp_path)
    assert ran.exit_code == 2 and "report.html" in ran.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_check_does_not_replace_a_studys_files(finished, pytestconfig):
    data = [str(pytestconfig.rootpath / "examples/data" / name) for name in ("counts.csv", "samples.csv")]
    flags = ["--metadata", data[1], "--group", "condition"]
    ran = CliRunner().invoke(main, ["check", data[0], *flags, "--out", str(finished[1])])
    assert ran.exit_code == 2 and "summary.csv" in ran.stderr


@pytest.mark.parametrize(
    "full_at", [b"zarr_format", b"(\xb5/\xfd", b"<!doctype"], ids=["start", "chunk", "page"]
)
@pytest.mark.parametrize("command", ["simulate", "check"])
def test_a_full_disk_is_one_plain_message(spec, tmp_path, monkeypatch, in_process, command, full_at):
    write, data = Path.write_bytes, tmp_path / "data.csv"
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=list("abc"))
    table.assign(group=["x", "y"] * 30).to_csv(data, index=False)
    given = {"simulate": [spec], "check": [data, "--group", "group", "--splits", 2, "--draws", 99]}[command]

    def until_full(path, content):
        if full_at in content:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", until_full)
    ran = CliRunner().invoke(main, [command, *map(str, given), "--out", str(tmp_path / "out")])
    assert (ran.exit_code, type(ran.exception)) == (1, SystemExit) and "No space left" in ran.stderr
