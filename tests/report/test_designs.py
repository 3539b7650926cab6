"""Several groups, a variable to follow and few donors, from the command to the page."""

from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib import pyplot

import dask_diffhub as dh
from dask_diffhub.cli.main import main
from tests.designs import studies
from tests.report import results
from tests.report.browser import WIDTHS, assert_same_table, downloaded

QUICK = {"draws": 199, "workers": 1, "progress": False}


def three_groups(n=600):
    """g0 is a hub in c alone."""
    (a, c), (b, _) = results.star(n), results.star(n, seed=1)
    return pd.DataFrame(np.vstack([a, b, c])).add_prefix("g").assign(group=np.repeat(["a", "b", "c"], n))


@cache
def compared():
    return dh.compare(dh.read(three_groups(), group="group"), **QUICK)


def diffhub(line):
    done = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_the_verdict_says_in_which_contrasts_a_gene_is_a_hub():
    text, bound = str(compared()), dh.hubs(compared().direct)["degree_bound"][0]
    assert "1,800 samples in 3 groups (600 of a, 600 of b, 600 of c)" in text
    assert "Changes were found in 1 of 2 contrasts" in text
    assert f"g0 (at least {bound} in c - a)" in text


def test_the_files_hold_all_contrasts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    three_groups().to_csv("data.csv", index=False)
    flags = "--contrast pairs --contrast 1,1,-2 --target correlation --draws 199 --workers 1"
    text = diffhub(f"run data.csv --group group {flags} --out out")
    assert "weights +1 for a, +1 for b, -2 for c" in text
    result = dh.open_result("out/result.zarr")
    edges = dh.edges(result)
    assert set(edges["contrast"]) == {"c - a", "c - b", "a + b - 2 × c"}
    for name, table in (("edges", edges), ("hubs", dh.hubs(result))):
        pd.testing.assert_frame_equal(pd.read_csv(f"out/{name}.csv"), table, check_dtype=False)
    graph = nx.read_graphml("out/network.graphml")
    assert sorted(name for *_, name in graph.edges(data="contrast")) == sorted(edges["contrast"])
    assert set(graph.nodes["g0"]["hub_in"].split("; ")) == set(edges["contrast"])
    assert diffhub("report out") == text


def test_contrasts_within_strata(tmp_path):
    table = three_groups(200).assign(tissue=["Liver", "Lung"] * 300)
    comparison = dh.compare(
        dh.read(table, group="group"), by="tissue", out=tmp_path, target="correlation", **QUICK
    )
    summary = pd.read_csv(tmp_path / "summary.csv", index_col=["stratum", "contrast"])
    liver = dh.edges(comparison.strata["Liver"].coexpression)
    assert summary["edges"]["Liver"].to_dict() == {"b - a": 0, "c - a": len(liver)}
    assert "in Liver (c - a)" in str(comparison)


def test_the_page_shows_each_contrast_and_an_edge_in_every_group(show):
    comparison = compared()
    reader, table = show(comparison), three_groups()
    assert reader.find("#c1-part").is_displayed()
    assert not reader.find("#part").is_displayed()
    edges = dh.edges(dh.contrasts(comparison.coexpression)["c - a"])
    assert_same_table(downloaded(reader, "c1-co-edges"), edges, 13)
    a, b = edges.loc[0, ["node_a", "node_b"]]
    titles = reader.texts("#c1-co-pair .title")
    assert [title[0] for title in titles] == reader.texts("#c1-groups .title") == ["a", "b", "c"]
    in_b = table.query("group == 'b'")
    assert float(titles[1].split("= ")[1]) == pytest.approx(in_b[a].corr(in_b[b]), abs=0.006)
    assert all("ρ = " in title for title in reader.texts("#c1-pair .title"))

    reader.click("#contrasts tbody tr")
    reader.type("#search", "g0")
    assert "It is a hub in c - a (at least" in reader.text("#gene")
    assert reader.texts("#gene h3") == ["g0"]
    medians = [float(text.split(": ")[1]) for text in reader.texts("#gene svg text")[:3]]
    assert medians == pytest.approx(table.groupby("group")["g0"].median(), abs=0.02)


def test_the_columns_of_many_groups_fit_on_paper(show):
    levels = [f"Knockout_{number}:Memantine" for number in range(6)]
    table = results.star_table(n=90).assign(group=levels * 30)
    study = dh.read(table, group="group")
    reader = show(dh.infer(study, contrast="trend", target="correlation", **QUICK), "paper")
    assert len(reader.texts("#edges th")) == 15
    assert reader.run("return document.documentElement.scrollWidth") <= WIDTHS["paper"]


def test_figures_show_every_group():
    pyplot.switch_backend("agg")
    for kind in ("groups", "residuals"):
        assert [ax.get_title()[0] for ax in dh.plot(compared(), kind).axes] == ["a", "b", "c"]
    assert dh.plot(compared().direct, contrast="b - a").axes[0].get_title() == "b against a"
    with pytest.raises(dh.InputError, match="contrast must be one of"):
        dh.plot(compared(), contrast="d - a")
    pyplot.close("all")


def test_a_variable_that_is_followed(show):
    rng = np.random.default_rng(0)
    age = rng.integers(20, 80, 300)
    study = dh.read(studies.linked(rng, (age - 20) / 70).assign(age=age), along="age")
    reader = show(dh.infer(study, target="correlation", **QUICK))
    assert reader.text("h1") == "Changes along age"
    assert "for each unit of age" in reader.text("#edges-section")
    correlations = [float(title.split("= ")[1]) for title in reader.texts("#pair .title")]
    assert len(correlations) == 5
    assert correlations[-1] - correlations[0] > 0.4


def test_few_donors_are_told_what_their_design_allows():
    comparison = dh.compare(studies.donors((6, 6), paired=True), blocks="donor", workers=1)
    assert "No smaller p-value was possible" in str(comparison)
    text = dh.verdict(comparison, alpha=0.01)
    assert "This design allows no family-wise p-value below 0.031" in text
    assert "--draws" not in text
