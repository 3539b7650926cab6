import re

import dask
import numpy as np
import pytest

import dask_diffhub as dh
from tests.report import browser


def honest(x, y):
    return {"delta": np.corrcoef(y.T) - np.corrcoef(x.T), "se": np.full((4, 4), np.sqrt(2 / len(x)))}


def bold(x, y):
    return honest(x, y) | {"se": honest(x, y)["se"] / 3}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    spec = {"design": "band", "methods": [honest, bold], "replicates": 40, "standard_metrics": False}
    spec["metrics"] = ["any_false_edge", "hub_power", "not_estimable"]
    spec["grid"] = {"d": 4, "weight": 0, "n": [50, 100, 200], "m": [0, 1, 3], "k": 2}
    out = tmp_path_factory.mktemp("out")
    with dask.config.set(scheduler="synchronous"):
        return dh.simulate(spec, out=out).attrs["verdict"], (out / "report.html").read_text()


def test_it_leads_with_the_method_that_exceeds_alpha(written):
    verdict, page = written
    assert verdict.startswith("bold exceeds α = 0.05:\n- Chance of listing any unchanged edge")
    assert "It is off in 9 of 9 settings" in verdict and "No error rate of honest exceeds" in verdict
    assert re.search(r'id="verdict" class="alarm">\s*<p>bold exceeds', page)


def test_it_defines_the_parameters_in_use(written):
    defined = dict(re.findall(r"<dt><code>(\w+)</code> = .*?</dt><dd>(.+?)</dd>", written[1]))
    assert set(defined) == {"d", "width", "weight", "m", "size", "n", "df", "k", "alpha", "method"}
    assert defined["n"] == "Samples in each group."


def test_it_has_no_empty_panels(written):
    figures = dict(re.findall(r"<code>(\w+)</code>\)</figcaption>(.*?)</figure>", written[1], re.DOTALL))
    panels = {name: re.findall(r">m = (\d)</text>", svg) for name, svg in figures.items()}
    assert panels.pop("seconds") and panels == {"any_false_edge": ["0", "1", "3"], "hub_power": ["3"]}


def test_a_page_with_all_metrics_fits_on_paper(tmp_path):
    spec = {"design": "band", "replicates": 2, "grid": {"d": 6, "n": 40, "m": [0, 3], "draws": 99}}
    with dask.config.set(scheduler="synchronous"):
        dh.simulate(spec, out=tmp_path)
    with browser.start() as chromium:
        chromium.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
        chromium.set_window_size(browser.WIDTHS["paper"], 900)
        chromium.get((tmp_path / "report.html").as_uri())
        assert (
            chromium.execute_script("return document.documentElement.scrollWidth") <= browser.WIDTHS["paper"]
        )
