import codecs
import os
import subprocess
import sys
from pathlib import Path

import fsspec
import networkx as nx
import pandas as pd
import pytest
from click.testing import CliRunner

import dask_diffhub as dh
from dask_diffhub.cli.main import main
from tests.report.results import AWKWARD, star_table

FILES = {"coexpression", "edges.csv", "hubs.csv", "network.graphml", "report.html", "result.zarr"}


def visible(folder="out"):
    return {name for name in os.listdir(folder) if not name.startswith(".")}  # noqa: PTH208


def test_writes_the_tables_of_the_stored_result(run):
    assert "g0 is a hub" in run("--alpha 0.1")
    assert visible() == FILES
    result = dh.open_result("out/result.zarr")
    for name, table in (("edges", dh.edges(result, 0.1)), ("hubs", dh.hubs(result, 0.1))):
        pd.testing.assert_frame_equal(pd.read_csv(f"out/{name}.csv"), table, check_dtype=False)
    assert nx.read_graphml("out/network.graphml").degree["g0"] == 6


def test_plain_correlations_get_the_same_files_in_a_folder_of_their_own(run, diffhub):
    text = run()
    assert visible("out/coexpression") == FILES - {"coexpression", "report.html"} | {"modules.csv"}
    result = dh.open_result("out/coexpression/result.zarr")
    pd.testing.assert_frame_equal(pd.read_csv("out/coexpression/edges.csv"), dh.edges(result))
    assert (
        pd.read_csv("out/coexpression/modules.csv")["genes"][0].split("; ") == dh.modules(result)["genes"][0]
    )
    assert diffhub("report out") == text


@pytest.mark.parametrize(
    ("flags", "more"),
    [("--target precision", ()), ("--method naive", ()), ("--target correlation", ["modules.csv"])],
)
def test_a_target_or_a_method_chooses_one_analysis(run, flags, more):
    assert "Direct edges" not in run(flags)
    assert visible() == FILES - {"coexpression"} | set(more)


def test_without_draws_edges_are_listed_by_fdr(run):
    assert "--control fdr" in run("--draws 0 --control fwer", status=2)
    text = run("--draws 0")
    assert "expected share of false ones" in text
    assert "Hubs were not tested" in text
    assert visible() == FILES - {"hubs.csv"}


@pytest.mark.parametrize(
    ("content", "pairs"),
    [
        ("g0\ng1\n", 17),
        ("\ufeffgene\r\ng0\r\n", 9),
        ("g0\tg1\n\ng3\tg2\n", 2),
        ('"node_a","node_b",delta\n"g0","g1",0.5\n', 1),
    ],
)
def test_edges_from_a_file(run, content, pairs):
    Path("chosen.txt").write_text(content, "utf-8")
    run("--edges chosen.txt --draws 0")
    assert dh.open_result("out/result.zarr").attrs["pairs"] == pairs


def test_edges_of_named_genes(run):
    assert "17 chosen pairs" in run("--edges g0,g1")


def test_names_are_no_formulas_in_the_tables_and_exact_in_the_store(run):
    names = [AWKWARD[3], "+1", "-x", "@a", *AWKWARD[:3], "NA"]
    star_table(names, d=8).to_csv("data.csv", index=False)
    run()
    assert dh.open_result("out/result.zarr")["node"].values.tolist() == names
    written = pd.read_csv("out/hubs.csv", keep_default_na=False)["node"]
    assert set(written) == {f"'{name}" for name in names[:4]} | set(names[4:])
    assert "6 chosen pairs" in run("--edges out/edges.csv --out again")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--group sex", "sex"),
        ("--transform log", "above 0"),
        ("--lam cv", "cv"),
        ("--edges g0,g77", "g77"),
        ("--edges data.csv", "one gene"),
        ("--gene-sets absent.gmt", "absent.gmt"),
        ("--out data.csv", "is a file"),
        ("--out data.csv/out", "data.csv/out"),
        ("--out ''", "empty"),
    ],
)
def test_a_refusal_leaves_nothing_behind(run, flags, message):
    assert message in run(flags, status=2)
    assert visible(".") == {"data.csv"}


def test_a_dry_run_writes_nothing(run):
    assert "45 pairs" in run("--dry-run")
    assert visible(".") == {"data.csv"}


def test_output_to_a_url(run, diffhub, tmp_path):
    url = f"memory://{tmp_path.name}/out"
    run(f"--out {url}")
    assert {path.rpartition("/")[2] for path in fsspec.filesystem("memory").ls(url, detail=False)} > FILES
    assert "different analysis" in run(f"--out {url} --seed 1", status=2)
    assert "No hub" in diffhub(f"report {url} --k 8")
    assert visible(".") == {"data.csv"}


def test_two_colons_in_a_folders_name_are_part_of_it(run):
    run("--out a::b")
    assert visible(".") == {"data.csv", "a::b"}
    assert visible("a::b") == FILES


def test_a_password_in_the_url_is_not_repeated(run):
    assert "hunter2" not in run("--out memory://me:hunter2@bucket/out", status=2)


def test_a_small_run_imports_nothing_heavy(diffhub):
    heavy = {"matplotlib", "numba", "distributed", "anndata", "scipy.stats", "scipy.optimize"}
    script = (
        "import sys; from dask_diffhub.cli.main import main; assert 'numpy' not in sys.modules;"
        "main('run data.csv --group group --out out'.split(), standalone_mode=False);"
        f"print({heavy} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert done.stdout.splitlines()[-1] == b"set()"


def test_greek_names_survive_a_windows_console_and_excel(diffhub):
    star_table([f"TNFα{i}" for i in range(10)], levels=("ctrl", "TGFβ")).to_csv("data.csv", index=False)
    done = CliRunner(charset="cp1252").invoke(main, ["run", "data.csv", "--group", "group", "--out", "out"])
    assert done.exit_code == 0
    assert "TGF\\u03b2" in done.stdout
    assert Path("out/hubs.csv").read_bytes().startswith(codecs.BOM_UTF8 + b"node,")
    assert pd.read_csv("out/hubs.csv")["node"][0] == "TNFα0"
    assert dh.read_edges("out/edges.csv")[0][0] == "TNFα0"


def test_from_r_files_to_a_report_in_one_command(diffhub, shared):
    data, groups = (shared / "formats" / f"r_write_table_{name}.txt" for name in ("expression", "group"))
    assert "Luminal A (Y, 65 samples)" in diffhub(f"run '{data}' --metadata '{groups}' --out out")
    assert visible() == FILES


def test_a_file_of_edges_that_is_not_there_is_not_taken_for_a_gene(run):
    assert "There is no file pairs.csv" in run("--edges pairs.csv", 2)


def test_an_empty_file_of_gene_sets(run):
    Path("sets.gmt").touch()
    assert "sets.gmt, line 1" in run("--gene-sets sets.gmt", 2)


def test_one_word_among_ages_does_not_make_them_categories(run):
    table = star_table()
    ages, batches = ([str(row % count) for row in range(1, len(table))] for count in (60, 4))
    table.assign(age=[">89", *ages], batch=["pilot", *batches]).to_csv("data.csv", index=False)
    assert "age holds numbers, but also '>89'" in run("--covariates age", 2)
    assert "adjusted for batch" in run("--covariates batch --draws 0")
