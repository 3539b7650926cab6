"""What the page says, and what a reader can do with it."""

import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from selenium.webdriver import Keys

import dask_diffhub as dh
from tests.report import results
from tests.report.browser import DOWNLOAD, assert_same_table, downloaded


@pytest.mark.parametrize(("alpha", "control", "k"), [(0.05, "fwer", 4), (0.1, "fdr", 1), (0.01, "none", 8)])
def test_the_pages_numbers_are_the_tables(show, alpha, control, k):
    comparison = results.both_targets()
    reader = show(comparison)
    reader.ask(alpha, control, k)
    direct = dh.edges(comparison.direct, alpha, control)
    for prefix, result in (("co-", comparison.coexpression), ("", comparison.direct)):
        edges, hubs = dh.edges(result, alpha, control), dh.hubs(result, alpha)
        saved = downloaded(reader, f"{prefix}edges")
        assert_same_table(saved, edges, 13)
        assert_same_table(downloaded(reader, f"{prefix}hubs"), hubs, 8)

        cells = np.reshape(reader.texts(f"#{prefix}edges td"), (min(len(edges), 15), -1))
        shown = pd.DataFrame(cells, columns=reader.texts(f"#{prefix}edges th"))
        for heading, column in {"Δ": "delta", "z": "z", "p": "p_value", "q": "q_value"}.items():
            np.testing.assert_allclose(shown[heading].astype(float), edges[column].head(15), rtol=0.05)
        sentence = reader.texts(f"#{prefix}part [data-says=list]")[0]
        assert sentence.startswith(f"{len(edges)} ")
        assert all(f"{count} {kind}" in sentence for kind, count in edges["change"].value_counts().items())

        drawn = {text.split(":")[0] for text in reader.texts(f"#{prefix}network .listed title")}
        assert drawn == set((edges["node_a"] + " – " + edges["node_b"]).head(100))
        named = dh.hub_test(result, k, alpha).hubs
        assert reader.texts(f"#{prefix}hubs .found td:first-child") == named[:15]
        in_network = set(reader.texts(f"#{prefix}network [data-gene] title"))
        assert set(reader.texts(f"#{prefix}network .hub title")) == set(named) & in_network
        if prefix:
            both = edges.merge(direct, on=["node_a", "node_b"])
            assert (saved["direct"] == "shown").sum() == len(both) > 0
            assert f"{len(edges)} pairs" in reader.texts(".tile .value")

    modules = dh.modules(comparison.coexpression)
    changed = modules["module"][modules["p_fwer"] <= alpha].tolist()
    assert reader.texts("#co-modules .found td:first-child") == changed
    assert_same_table(downloaded(reader, "co-modules"), modules.drop(columns=["genes", "leading_genes"]), 8)
    assert_same_table(downloaded(reader, "sets"), dh.set_test(comparison.direct), 5)
    assert f"{alpha:g}" in reader.text("[data-says=decisions]")
    assert f"exceeded {k}." in reader.text("#methods")
    assert ("Benjamini" in reader.text("#references")) == (control == "fdr")
    assert reader.find(".stale").is_displayed() == (alpha != 0.05)


def test_tables_are_filtered_and_sorted_and_the_methods_copied(show):
    result = results.example()
    reader, edges = show(result), dh.edges(result)
    assert "gene07 is a hub" in reader.text("#verdict")
    assert f"at least {dh.graph_bounds(result)['bound'][0]} changed" in reader.texts("#shape li")[0]
    for descending in (False, True):
        reader.click("#edges th:nth-child(8) button")
        z = [float(text) for text in reader.texts("#edges td:nth-child(8)")]
        assert z == sorted(edges["z"].round(2), reverse=descending)
    reader.choose("#edges select", "weaker")
    assert reader.texts("#edges td:nth-child(3)") == ["weaker"] * (edges["change"] == "weaker").sum()
    reader.choose("#edges select", "")
    reader.type("#edges input", "E11, e02")
    wanted = edges[edges[["node_a", "node_b"]].isin(["gene11", "gene02"]).any(axis=1)]
    assert sorted(downloaded(reader, "edges")["node_a"]) == sorted(wanted["node_a"]) != []

    reader.devtools(
        "Browser.grantPermissions", {"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]}
    )
    reader.click("#copy")
    copied = reader.run("return navigator.clipboard.readText()")
    assert copied.startswith("We compared treated (Y, 300 samples)")
    assert "Romano JP" in copied


def test_a_pair_and_a_module_are_pictured_with_the_tests_numbers(show):
    comparison = results.both_targets()
    reader = show(comparison)
    for prefix, result, stem in (("co-", comparison.coexpression, "r"), ("", comparison.direct, "pcor")):
        edge = dh.edges(result).head(3).iloc[-1]
        reader.click(f"#{prefix}edges tbody tr:nth-child({edge.name + 1})")
        assert reader.text(f"#{prefix}pair text").startswith(f"{edge['node_a']} – {edge['node_b']}")
        estimates = [edge[f"{stem}_{side}"] for side in "xy"]
        titles = reader.texts(f"#{prefix}pair .title")
        assert [title.split("= ")[1] for title in titles] == [f"{value:.2f}" for value in estimates]
        assert f"Δ = {edge['delta']:#.3g} (95% interval {edge['lower']:#.3g}" in reader.text(f"#{prefix}pair")
        script = """return [...document.querySelectorAll(arguments[0])].map((panel) =>
          [...panel.children].map((dot) => [dot.cx.baseVal.value, -dot.cy.baseVal.value]))"""
        drawn = [np.corrcoef(np.transpose(own))[0, 1] for own in reader.run(script, f"#{prefix}pair .points")]
        assert drawn == pytest.approx(estimates, abs=0.005 if prefix else 0.1)

    module = dh.modules(comparison.coexpression).iloc[-1]
    reader.click("#co-modules tbody tr:last-child")
    cells = [float(text.split("= ")[1]) for text in reader.texts("#co-module rect title")]
    in_y = np.reshape(cells, (2, module["size"], -1))[1]
    assert in_y[np.triu_indices(len(in_y), 1)].mean() == pytest.approx(module["r_y"], abs=0.005)
    assert set(reader.texts("#co-groups [data-gene] title")) == set(module["genes"])


def test_search_says_what_was_tested_and_why_a_gene_is_absent(show):
    table = results.star_table().assign(flat=1.0)
    with pytest.warns(dh.InputWarning):
        result = results.infer(dh.read(table, group="group"), edges=[("g0", "g1"), ("g7", "g8")])
    reader = show(result)
    for typed, words in {
        "G1": "1 of its 1 tested pair is in the list",
        "7": "None of its 1 tested pair is in the list",
        "g9": "None of its pairs was tested",
        "lat": "flat was left out: constant",
        "g77": "No gene of that name",
    }.items():
        reader.type("#search", typed)
        assert words in reader.text("#gene")
    assert reader.texts("#hubs td:nth-child(4)").count("not tested") == 6


def test_a_gene_is_shown_with_its_leads_its_expression_and_its_network(show):
    result = results.example()
    reader = show(result)
    reader.type("#search", "ne4")
    assert reader.texts("#gene h3") == ["gene40"]
    everything = dh.edges(result, 1, "none")
    nearest = everything[everything["node_b"] == "gene40"]["node_a"].head(5).tolist()
    assert [text[:6] for text in reader.texts("#gene button")] == nearest
    assert set(reader.texts("#network [data-gene] title")) == {"gene40", *nearest}
    assert [text.split(":")[0] for text in reader.texts("#gene svg text")[:2]] == ["control", "treated"]


def test_a_gene_is_dragged_in_every_panel_and_a_saved_picture_has_no_selection(show):
    reader = show(results.example())
    script = "return [...document.querySelectorAll('.hub circle')].map((dot) => dot.cx.baseVal.value)"
    before = reader.run(script)
    reader.point_at("#network .hub").click_and_hold().move_by_offset(40, 0).release().perform()
    after = reader.run(script)
    assert after[0] == pytest.approx(before[0] + 40, abs=1)
    assert after[1] == after[2] > before[1]

    unselected = reader.saved("#groups + .tools button", "groups.svg")
    reader.click("#network [data-gene]:not(.hub)")
    assert reader.texts("#gene h3")
    assert reader.texts("#groups [opacity='0.15']")
    assert reader.saved("#groups + .tools button", "groups.svg") == unselected
    words = {"".join(own.itertext()) for own in ElementTree.fromstring(unselected).iterfind(".//{*}text")}
    assert words > {"control", "treated", "gene07", "ρ = 0.3", "hub: over 4 changes"}
    picture = imread(io.BytesIO(reader.saved("#network + .tools button:last-child", "network.png")))
    assert picture.shape[1] > 2000
    assert picture.std() > 0.01


def test_the_keyboards_focus_stays_with_the_reader(show):
    reader = show(results.example())
    focus = """const own = document.activeElement, box = own.getBoundingClientRect();
      return [own.id || own.tagName, box.bottom > 0 && box.top < innerHeight]"""
    for selector, expected in {
        "#edges tbody tr:nth-child(5)": "TR",
        "#edges th button": "BUTTON",
        "#hubs .below button": "TR",
        "#gene button": "gene",
        "#gene h4 + button": "pair",
        "#hubs tbody tr": "gene",
    }.items():
        reader.find(selector).send_keys(Keys.ENTER)
        assert reader.run(focus) == [expected, True], selector


def test_markup_in_names_stays_text(show):
    reader = show(results.awkward())
    reader.type("#search", "window.ran = 1</")
    assert reader.texts("#gene h3") == [f"{results.AWKWARD[0]}, a hub"]
    assert set(reader.texts("#hubs td:first-child")) == set(results.AWKWARD)
    assert reader.run("return window.ran") is None
    assert reader.texts("main img, main svg a, h1 b") == []
    ElementTree.fromstring(reader.saved("#network + .tools button", "network.svg"))
    table = reader.saved(f"#hubs {DOWNLOAD}", "hubs.csv").decode()
    assert table.startswith("\ufeffnode,")
    assert "\n'=SUM(A1:A9)," in table


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (results.unchanged, "The strongest leads"),
        (results.binary, "higher in Y"),
        (lambda: results.infer(*(own[:, :2] for own in results.star()), draws=0), "Hubs need random draws"),
    ],
)
def test_other_kinds_of_result(show, result, words):
    reader = show(result())
    assert words in reader.text("main")
    assert len(reader.texts("#pair .points circle")) >= 120


def test_a_result_without_any_estimate(show):
    reader = show(results.unchanged().isel(edge=[]).assign_attrs(not_estimable={"no variance": 45}))
    assert "nothing was tested" in reader.text("#verdict")
    assert reader.texts(".tile .value")[0] == "Only 0%"


def test_twenty_thousand_genes_fit_in_ten_megabytes(show, tmp_path):
    reader = show(results.genome_wide())
    assert (tmp_path / "report.html").stat().st_size < 10e6
    assert "9,000 edges changed" in reader.text("#verdict")
    assert "of the 9,000, the strongest among them" in reader.text("#edges .below")
    reader.type("#search", "019999.1")
    assert reader.texts("#gene h3") == ["ENSG00000019999.12"]
    assert reader.texts("#gene button")
