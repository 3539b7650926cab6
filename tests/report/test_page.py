import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

import dask_diffhub as dh
from dask_diffhub.comparison.answer import answer_of
from dask_diffhub.report.page import page
from dask_diffhub.report.residuals import partial_residuals
from tests.report import results
from tests.report.browser import start, until, visit


@pytest.fixture(scope="module")
def chromium():
    with start() as browser:
        yield browser


@pytest.fixture
def show(chromium, tmp_path):
    """Opens a result's report. It must log no error, which also shows that it asked for no other file."""

    def opened(result):
        path = tmp_path / "report.html"
        path.write_text(page(answer_of(result)), "utf-8")
        visit(chromium, path)
        return chromium

    yield opened
    assert [entry for entry in chromium.get_log("browser") if entry["level"] == "SEVERE"] == []


def find(browser, selector):
    return browser.find_element("css selector", selector)


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)"
    return browser.execute_script(script, selector)


def pointing_at(browser, element):
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
    return ActionChains(browser).move_to_element(element).pause(0.2).move_by_offset(1, 0).pause(0.2)


def test_a_reader_explores_the_example(show):
    result = results.example()
    browser, edges = show(result), dh.edges(result)
    assert "gene07 is a hub" in find(browser, "#verdict").text
    assert texts(browser, "#hubs tr.hub td:first-child") == ["gene07"]
    assert len(texts(browser, "#edges tbody tr:not(.unlisted)")) == len(edges)
    assert f"at least {dh.graph_bounds(result)['bound'][0]} changed" in texts(browser, "#shape li")[0]
    assert len(texts(browser, "#sets tbody tr")) == 4
    assert find(browser, "#heat .hm image").size["width"] > 200
    assert len(texts(browser, "#qq .point")) > 300

    pointing_at(browser, find(browser, "#network .trace:last-child .point:last-of-type")).click().perform()
    until(browser, "document.querySelector('#gene h3')?.textContent === 'gene07, a hub'")
    find(browser, "#search").send_keys("GENE40")
    assert texts(browser, "#gene h3") == ["gene40"]
    find(browser, "#search").send_keys("x")
    assert "No gene of that name" in find(browser, "#gene").text

    handles = browser.find_elements("css selector", "#network .trace:nth-last-child(2) .point")
    pointing_at(browser, handles[len(handles) * 2 // 5 + 1]).click().perform()
    second = f"{edges['node_a'][1]} – {edges['node_b'][1]}"
    until(browser, f"document.getElementById('pair').textContent.startsWith('{second}')")

    last = len(edges) - 1
    pointing_at(browser, find(browser, f"#edges tr[data-edge='{last}']")).click().perform()
    assert find(browser, "#pair").text.startswith(f"{edges['node_a'][last]} – {edges['node_b'][last]}")
    pair = result.indexes["node"].get_indexer(edges.loc[last, ["node_a", "node_b"]])
    (expected,) = partial_residuals(result, pair[None])
    drawn = browser.execute_script("return document.getElementById('residuals').data[2].y")
    assert drawn == pytest.approx(expected.groups[1][1], abs=1e-3)


def test_both_targets_share_a_page_and_are_explored_apart(show):
    comparison = results.both_targets()
    browser, modules = show(comparison), dh.modules(comparison.coexpression)
    assert texts(browser, "hgroup h2") == ["Co-expression", "Direct edges"]
    assert texts(browser, "#co-modules td:first-child") == modules["module"].tolist()
    last = modules.iloc[-1]
    pointing_at(browser, find(browser, "#co-modules tbody tr:last-child")).click().perform()
    until(browser, f"document.getElementById('co-module-name').textContent.startsWith('{last['module']}:')")
    drawn = np.array(browser.execute_script("return document.getElementById('co-module').data[1].z"))
    assert drawn[np.triu_indices(last["size"], 1)].mean() == pytest.approx(last["r_y"], abs=0.005)

    for prefix, result, stem in (("co-", comparison.coexpression, "r"), ("", comparison.direct, "pcor")):
        edge = dh.edges(result).iloc[0]
        titles = [text.replace("−", "-") for text in texts(browser, f"#{prefix}residuals .annotation-text")]
        assert [title.split("= ")[1] for title in titles] == [
            f"{edge[f'{stem}_{side}']:.2f}" for side in "xy"
        ]
        assert f"Δ = {edge['delta']:.3g} " in find(browser, f"#{prefix}tested").text.replace("−", "-")
    panel = browser.execute_script("return document.getElementById('co-residuals').data[2]")
    r_y = dh.edges(comparison.coexpression)["r_y"][0]
    assert np.corrcoef(panel["x"], panel["y"])[0, 1] == pytest.approx(r_y, abs=0.005)

    find(browser, "#co-search").send_keys("g39")
    assert (len(texts(browser, "#co-gene h3")), texts(browser, "#gene h3")) == (1, [])


def test_search_says_what_was_tested_and_why_a_gene_is_absent(show):
    table = results.star_table().assign(flat=1.0)
    with pytest.warns(dh.InputWarning):
        result = results.infer(dh.read(table, group="group"), edges=[("g0", "g1"), ("g7", "g8")])
    browser = show(result)
    for gene, words in {
        "g1": "1 of its 1 tested pair is in the list",
        "g7": "None of its 1 tested pair is in the list",
        "g9": "None of its pairs was tested",
        "flat": "It was left out: constant",
    }.items():
        browser.execute_script("parts[0].search(arguments[0])", gene)
        assert words in find(browser, "#gene").text


def test_tables_sort_and_the_network_pans_and_zooms(show):
    browser = show(results.example())
    for descending in (False, True):
        pointing_at(browser, find(browser, "#edges th:nth-child(8) button")).click().perform()
        z = [float(text.replace("−", "-")) for text in texts(browser, "#edges td:nth-child(8)")]
        assert z == sorted(z, reverse=descending)

    network, view = find(browser, "#network"), "document.getElementById('network').layout.xaxis.range"
    left, right = until(browser, view)
    pointing_at(browser, network).click_and_hold().move_by_offset(50, 0).release().perform()
    until(browser, f"{view}[0] < {left} - 0.1")
    ActionChains(browser).key_down(Keys.CONTROL).perform()
    ActionChains(browser).scroll_from_origin(ScrollOrigin.from_element(network), 0, -100).perform()
    ActionChains(browser).key_up(Keys.CONTROL).perform()
    until(browser, f"{view}[1] - {view}[0] < {0.99 * (right - left)}")
    assert len(texts(browser, "#network .modebar-btn")) == 4


def test_markup_in_names_stays_text(show):
    browser = show(results.awkward())
    find(browser, "#search").send_keys("window.ran = 1</")
    assert texts(browser, "#gene h3") == [f"{results.AWKWARD[0]}, a hub"]
    assert set(texts(browser, "#hubs td:first-child")) == set(results.AWKWARD)
    assert {name[:17] for name in results.AWKWARD} == {text[:17] for text in texts(browser, "#heat .ytick")}
    assert browser.execute_script("return window.ran") is None
    assert texts(browser, "main img, main svg a, h1 b") == []


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (results.unchanged, "The strongest leads"),
        (results.binary, "higher in Y"),
        (
            lambda: results.infer(*(group[:, :2] for group in results.star()), draws=0),
            "Hubs need random draws",
        ),
    ],
)
def test_other_kinds_of_result(show, result, words):
    browser = show(result())
    assert words in find(browser, "main").text
    assert len(texts(browser, "#residuals .point")) >= 120


def test_a_result_without_any_estimate(show):
    result = results.unchanged().isel(edge=[]).assign_attrs(not_estimable={"no variance": 45})
    assert "nothing was tested" in find(show(result), "#verdict").text


def test_twenty_thousand_genes_fit_in_ten_megabytes(show, tmp_path):
    direct = results.genome_wide()
    modules = {"module": [f"M{number}" for number in range(1, 401)]}
    coexpression = (
        direct.rename(edge_pcor_x="edge_r_x", edge_pcor_y="edge_r_y")
        .assign_attrs(target="correlation", group_column="r")
        .assign_coords(modules)
        .assign(node_module=("node", np.arange(20_000) % 401))
        .assign(
            {
                f"module_{name}": ("module", np.ones(400, int))
                for name in ("p_value", "p_fwer", "best_set", "shared_genes")
            }
        )
    )
    browser = show(dh.Comparison(direct, coexpression))
    assert (tmp_path / "report.html").stat().st_size < 10e6
    assert "3,000 edges changed" in find(browser, "#verdict").text
    assert 10 < sum(map(bool, texts(browser, "#network .textpoint"))) <= 40
    assert browser.execute_script("parts[1].search('ENSG00000019999'); return parts[1].chosen.gene") == 19_999


def test_a_reader_who_asks_for_less_motion_gets_no_gliding(show):
    browser = show(results.example())
    jump = (
        "scrollTo(0, 0); parts[0].chooseEdge(1);"
        + "return document.getElementById('close-up').getBoundingClientRect().top < innerHeight"
    )
    assert browser.execute_script(jump)


OVERLAPS = """
const boxes = [...document.querySelectorAll(arguments[0])].filter((each) => each.textContent)
  .map((each) => each.getBoundingClientRect());
// A line of text is taller than its letters.
const overlap = (a, b) =>
  a.left < b.right && b.left < a.right && a.top + 3 < b.bottom && b.top + 3 < a.bottom;
return [boxes.length, boxes.filter((a) => boxes.some((b) => a !== b && overlap(a, b))).length];
"""


def test_labels_do_not_overlap_on_a_phone(show, chromium):
    phone = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True}
    chromium.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        browser = show(results.genome_wide(genes=50, candidates=1000, changed=25))
        for labels in ("#heat .ytick text", "#network .textpoint text", "#residuals :is(.xtitle, .x2title)"):
            count, overlapping = browser.execute_script(OVERLAPS, labels)
            assert count >= 2
            assert overlapping == 0, labels
        assert browser.execute_script("return document.documentElement.scrollWidth") == 390
    finally:
        chromium.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
