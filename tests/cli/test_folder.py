"""What is in the output folder is never lost without --overwrite."""

import ntpath
import shutil
from pathlib import Path

import pytest

import dask_diffhub as dh
from dask_diffhub.compute.locations import Location
from tests.report import results


def test_the_same_command_again_gives_the_same_files(run, snapshot):
    first, before = run(), snapshot()
    Path("out/edges.csv").unlink()
    assert run() == first
    assert snapshot() == before


def test_a_different_analysis_needs_overwrite_which_leaves_nothing_stale(run, snapshot):
    Path("sets.gmt").write_text("star\t\tg0\tg1\tg2\n")
    assert "within 1 of 1 gene set: star" in run("--gene-sets sets.gmt")
    Path("out/notes.txt").write_text("mine")
    before = snapshot()
    assert "out/sets.csv" in before
    assert "--overwrite" in run(status=2)
    assert "above 0" in run("--overwrite --transform log", status=2)
    assert snapshot() == before
    run("--overwrite")
    assert not Path("out/sets.csv").exists()
    assert Path("out/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["edges.csv", "report.html"])
def test_a_file_of_the_user_is_noticed_before_any_work(run, snapshot, name):
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    assert name in run(status=2)
    assert snapshot() == {f"out/{name}": b"mine"}


def test_an_edited_file_is_kept(run, diffhub):
    run()
    Path("out/hubs.csv").write_text("my notes")
    assert "hubs.csv" in run(status=2)
    assert "hubs.csv" in diffhub("report out", status=2)
    assert Path("out/hubs.csv").read_text() == "my notes"
    diffhub("report out --overwrite")
    assert Path("out/hubs.csv").read_text().startswith("node,")


def test_tables_whose_store_was_deleted_are_kept(run):
    run()
    shutil.rmtree("out/result.zarr")
    assert "different analysis: edges.csv" in run("--seed 1", status=2)


def test_writing_that_was_cut_off_can_be_done_again(run, diffhub, monkeypatch):
    run()
    write = Location.write

    def until_the_disk_is_full(self, contents):
        write(self, dict(list(contents.items())[:1]))
        if len(contents) > 1:
            raise dh.RunError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(Location, "write", until_the_disk_is_full)
        assert diffhub("report out --alpha 0.2", status=1) == "Error: The disk is full.\n"
    assert "g0 is a hub" in diffhub("report out")


def test_report_answers_from_the_store_alone(run, diffhub):
    run()
    shutil.copytree("out/result.zarr", "moved/result.zarr")
    Path("data.csv").unlink()
    text = diffhub("report moved --alpha 0.2 --k 8 --control fdr")
    assert "share of false ones is at most 20%" in text
    assert "No hub was found (a gene with more than 8" in text
    assert "false discovery rate of 0.2" in Path("moved/report.html").read_text("utf-8")


def test_report_of_a_store_by_itself_goes_to_a_folder_of_its_own(run, diffhub, snapshot):
    run()
    before = snapshot()
    results.infer(*results.star(n=50), store="mine.zarr")
    assert "--out" in diffhub("report mine.zarr", status=2)
    assert "different analysis" in diffhub("report mine.zarr --out out", status=2)
    assert "no result.zarr" in diffhub("report absent", status=2)
    diffhub("report mine.zarr --out mine")
    diffhub("report mine.zarr --out mine --k 2")
    assert "different analysis" in diffhub("report out --out mine", status=2)
    assert snapshot() == before


def test_overwriting_with_a_report_leaves_no_other_store_beside_its_tables(run, diffhub):
    run()
    run("--seed 1 --out other")
    diffhub("report out --out other --overwrite")
    assert not list(Path("other").rglob("*.zarr"))
    assert Path("other/edges.csv").read_text() == Path("out/edges.csv").read_text()


def test_report_takes_the_store_by_a_windows_path(run, diffhub, monkeypatch):
    first = run()
    if not Path("out\\result.zarr").exists():
        Path("out\\result.zarr").symlink_to("out/result.zarr")
        monkeypatch.setattr("dask_diffhub.comparison.answer.split", ntpath.split)
    assert diffhub("report 'out\\result.zarr'") == first


def test_python_does_what_the_command_does(run, snapshot):
    printed, files = run("--alpha 0.1"), snapshot()
    study = dh.read("data.csv", group="group")
    comparison = dh.compare(study, alpha=0.1, draws=200, workers=1)
    assert printed.startswith(f"{comparison}\n\n")
    dh.write_report(comparison, "python")
    for name in ("edges.csv", "hubs.csv", "network.graphml"):
        assert Path("python", name).read_bytes() == files[f"out/{name}"]
    assert dh.verdict(dh.open_comparison("out"), alpha=0.1) == str(comparison)
    with pytest.raises(dh.InputError, match="different analysis"):
        dh.write_report(results.unchanged(), "python")


def test_one_target_replaces_both_only_with_overwrite(run, snapshot):
    run("--target precision")
    run()
    before = snapshot()
    assert "different analysis: coexpression" in run("--target precision", status=2)
    with pytest.raises(dh.InputError, match="together with others"):
        dh.write_report(dh.open_result("out/result.zarr"), "out", overwrite=True)
    assert snapshot() == before
    run("--target precision --overwrite")
    assert not Path("out/coexpression").exists()


def test_overwrite_loses_nothing_if_the_second_analysis_is_refused(run, snapshot, monkeypatch):
    run()
    before = snapshot()

    def refuse(self, problem):
        raise dh.InputError("These data do not suit.")

    monkeypatch.setattr("dask_diffhub.estimators.correlation.Pearson.check", refuse)
    assert "do not suit" in run("--seed 1 --overwrite", status=2)
    assert snapshot() == before


def test_the_halves_of_two_runs_make_no_report(run, diffhub):
    run()
    dh.infer(dh.read("data.csv", group="group"), draws=200, seed=1, store="out/result.zarr", overwrite=True)
    assert "parts of two analyses" in diffhub("report out", status=2)
