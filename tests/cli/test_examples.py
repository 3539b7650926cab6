import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import dask_diffhub as dh
from tests.report import results


def test_the_example_data_is_what_its_generator_makes(tmp_path):
    runpy.run_path(results.EXAMPLES / "make_example.py")["write"](tmp_path)
    for made in tmp_path.iterdir():
        assert made.read_text() == (results.EXAMPLES / "data" / made.name).read_text()


def test_the_example_finds_its_hub_and_only_planted_edges():
    planted = runpy.run_path(results.EXAMPLES / "make_example.py")["CHANGES"]
    result = results.example()
    found = {frozenset(pair) for pair in dh.edges(result)[["node_a", "node_b"]].to_numpy()}
    assert found <= set(map(frozenset, planted))
    assert dh.hub_test(result, alpha=0.01).hubs == ["gene07"]


def test_the_gtex_script_on_files_laid_out_like_the_portal(diffhub, monkeypatch, capsys):
    donors = [f"GTEX-{number:04X}" for number in range(60)]
    samples = [f"{donor}-0526-SM-5EGHJ" for donor in donors]
    counts = np.random.default_rng(0).poisson(500, (12, 60))
    counts[[2, 5, 9], ::2] //= 2
    table = pd.DataFrame(counts, pd.Index([f"ENSG{i:011}.1" for i in range(12)], name="Name"), samples)
    table.insert(0, "Description", [f"G{i}" for i in range(12)])
    Path("reads.gct").write_text("#1.2\n12\t60\n" + table.to_csv(sep="\t"))
    pd.DataFrame({"SAMPID": samples, "SMTSD": "Muscle - Skeletal"}).to_csv(
        "samples.txt", sep="\t", index=False
    )
    pd.DataFrame({"SUBJID": donors, "SEX": [1, 2] * 30}).to_csv("subjects.txt", sep="\t", index=False)
    flags = ["--out", "out", "--panel", "3", "--tissue", "Muscle - Skeletal"]
    monkeypatch.setattr(sys, "argv", ["gtex_sex.py", "reads.gct", "samples.txt", "subjects.txt", *flags])
    runpy.run_path(results.EXAMPLES / "gtex_sex.py", run_name="__main__")
    assert "female (Y, 30 samples) with male" in capsys.readouterr().out
    for way, thinned in {"counts_as_they_are": False, "equal_counting_noise": True}.items():
        assert set(pd.read_csv(f"out/Muscle_Skeletal/{way}/hubs.csv")["node"]) == {"G2", "G5", "G9"}
        assert dh.open_result(f"out/Muscle_Skeletal/{way}/result.zarr").attrs["counts_thinned"] == thinned
