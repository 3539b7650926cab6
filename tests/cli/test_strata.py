import re
from functools import wraps
from pathlib import Path

import pandas as pd
import pytest
from distributed import LocalCluster
from hypothesis import given
from hypothesis import strategies as st

import dask_diffhub as dh
from dask_diffhub.comparison.files import folder_names
from tests.report.results import star_table


@pytest.fixture(autouse=True)
def tissues(diffhub):
    """A hub in the first, the same samples twice in the second, and too few samples in the third."""
    same = star_table(n=30, seed=1).head(30)
    parts = {
        "../Liver <b>": star_table(),
        "Lung": pd.concat([same, same[::-1].assign(group="b")]),
        "Rare": star_table(n=4, seed=2),
    }
    pd.concat(part.assign(tissue=name) for name, part in parts.items()).to_csv("data.csv", index=False)


def test_each_stratum_has_a_folder_and_the_summary_is_adjusted(run):
    text = run("--by tissue")
    assert "tested at 2.5%, which is 5% divided by 2" in text
    assert "g0 in ../Liver <b>" in text
    assert "Not analysed: Rare. The group a has 4 samples" in text
    assert {path.name for path in Path("out").iterdir() if path.is_dir()} == {
        "Liver_b",
        "Lung",
        "coexpression",
    }
    summary = pd.read_csv("out/summary.csv", index_col="stratum")
    assert summary["not_analysed"].notna().tolist() == [False, False, True]

    liver = dh.open_result("out/Liver_b/result.zarr")
    strict, edges = dh.edges(liver, 0.025), pd.read_csv("out/edges.csv")
    assert summary["edges_adjusted"].tolist()[:2] == [len(strict), 0]
    assert edges["p_fwer"].tolist() == pytest.approx(2 * strict["p_fwer"])
    assert summary["p_global_adjusted"].iloc[0] == pytest.approx(2 * dh.global_test(liver).p_value)
    modules = dh.modules(dh.open_result("out/Liver_b/coexpression/result.zarr"))
    assert pd.read_csv("out/coexpression/modules.csv")["p_fwer"][0] == pytest.approx(2 * modules["p_fwer"][0])
    assert summary["coexpression_modules_adjusted"].tolist()[:2] == [1, 0]
    assert "tissue = Lung</h1>" in Path("out/Lung/report.html").read_text("utf-8")
    page = Path("out/report.html").read_text("utf-8")
    assert '<a href="Liver_b/report.html">../Liver &lt;b&gt;</a>' in page

    run("--where 'tissue=../Liver <b>' --out alone")
    assert Path("alone/edges.csv").read_text() == Path("out/Liver_b/edges.csv").read_text()


def test_run_and_report_again(run, diffhub, snapshot):
    first, before = run("--by tissue"), snapshot()
    assert run("--by tissue") == first
    assert snapshot() == before
    assert "--draws 4000" in diffhub("report out --alpha 0.005")
    assert diffhub("report out") == first


def test_other_analyses_need_overwrite(run, snapshot):
    run("--by tissue")
    Path("out/Lung/notes.txt").write_text("mine")
    before = snapshot()
    for flags in ("--by tissue --seed 1", "--by tissue --where tissue=Lung", "--independent"):
        assert "different analysis" in run(flags, status=2)
    assert snapshot() == before
    run("--overwrite --independent")
    assert not Path("out/Liver_b").exists()
    assert not Path("out/summary.csv").exists()
    assert [path.name for path in Path("out/Lung").iterdir()] == ["notes.txt"]
    assert "different analysis" in run("--by tissue", status=2)
    run("--by tissue --overwrite")
    assert not Path("out/result.zarr").exists()


def test_nothing_is_written_if_no_stratum_can_be_analysed_or_in_a_dry_run(run):
    assert "No value of tissue could be analysed" in run("--by tissue --lam cv", status=2)
    assert "tissue = Rare\nCannot be analysed" in run("--by tissue --dry-run")
    assert not Path("out").exists()


def test_a_cluster_that_is_lost_between_strata_stops_the_run(diffhub, monkeypatch):
    where = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp://"}
    with LocalCluster(processes=False, n_workers=1, threads_per_worker=1, **where) as cluster:

        @wraps(dh.infer)
        def then_lose_the_cluster(*groups, **options):
            result = dh.infer(*groups, **options)
            cluster.close()
            return result

        monkeypatch.setattr("dask_diffhub.comparison.compare.infer", then_lose_the_cluster)
        flags = f"--group group --by tissue --draws 0 --scheduler {cluster.scheduler_address} --out out"
        assert "scheduler" in diffhub(f"run data.csv {flags}", status=1)
    assert not Path("out/summary.csv").exists()


def test_a_report_does_not_overwrite_the_folder_that_it_comes_from(run, diffhub, snapshot):
    run("--by tissue")
    before = snapshot()
    assert "together with others" in diffhub("report out/Lung --out out --overwrite", status=2)
    assert snapshot() == before


@given(st.sets(st.text(max_size=300) | st.sampled_from(["CD4+", "CD4-", "cd4", "..", "NUL", "edges.csv"])))
def test_folder_names_are_safe_and_distinct(values):
    names = folder_names(values).values()
    assert len({name.casefold() for name in names}) == len(values)
    assert all(re.fullmatch(r"[\w-]+", name) and len(name.encode()) < 255 for name in names)
    assert "NUL" not in names
