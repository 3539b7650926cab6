"""The page on a phone and on paper."""

from functools import cache

import pytest

import dask_diffhub as dh
from tests.report import results
from tests.report.browser import WIDTHS, until

LEVELS = [f"Tumour resected after neoadjuvant chemotherapy_{end}" for end in ("responder", "resistant")]
OVERLAPS = """
const boxes = [...document.querySelectorAll(arguments[0])].map((each) => each.getBoundingClientRect());
// A line of text is larger than its letters.
const overlap = (a, b) =>
  a.left + 3 < b.right && b.left + 3 < a.right && a.top + 3 < b.bottom && b.top + 3 < a.bottom;
return [boxes.length, boxes.filter((a) => boxes.some((b) => a !== b && overlap(a, b))).length];
"""


@cache
def long_names():
    table = results.star_table([f"ENSG{number:011}.12" for number in range(10)], LEVELS, n=300)
    return dh.compare(dh.read(table, group="group", levels=LEVELS), draws=200, workers=1, progress=False)


@pytest.mark.parametrize("device", ["phone", "paper"])
def test_nothing_overlaps_or_is_cut_off_and_long_names_stay_whole(show, device):
    reader = show(long_names(), device)
    for picture in ("network", "groups", "co-groups", "pair", "co-module", "heat", "qq"):
        count, overlapping = reader.run(OVERLAPS, f"#{picture} text")
        assert count > 4
        assert overlapping == 0, picture
    assert reader.texts("#groups .title") == LEVELS
    assert reader.run("return document.documentElement.scrollWidth") <= WIDTHS[device]
    if device == "paper":
        edges = "return [...document.querySelectorAll('th')].map((th) => th.getBoundingClientRect().right)"
        assert max(reader.run(edges)) <= WIDTHS[device]


def test_a_finger_on_the_network_scrolls_the_page(show):
    reader = show(results.example(), "phone")
    box = reader.run("return arguments[0].getBoundingClientRect().toJSON()", reader.find("#network"))
    before = reader.run("return scrollY")
    for kind, lift in (("touchStart", 0), ("touchMove", 40), ("touchMove", 120), ("touchEnd", None)):
        points = [] if lift is None else [{"x": box["left"] + 8, "y": box["top"] + 200 - lift}]
        reader.devtools("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert until(reader.browser, f"scrollY > {before} + 50")
