"""Headless Chromium, driven as a reader would."""

import io
import os
import shutil

import pandas as pd
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1300,1000 --force-prefers-reduced-motion"
)
# In pixels. That of paper is the width of the text on an A4 page.
WIDTHS = {"desktop": 1300, "phone": 390, "paper": 680}
DOWNLOAD = ".filters button"


def start():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [*_FLAGS.split(), *["--no-sandbox"] * as_root]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def until(browser, expression):
    return WebDriverWait(browser, 30, 0.05).until(lambda _: browser.execute_script(f"return {expression}"))


def visit(browser, path):
    browser.get(path.as_uri())
    until(browser, "document.body.dataset.ready")


class Reader:
    """Somebody with a page before them. What they save goes into the page's folder."""

    def __init__(self, browser, path, device):
        self.browser, self.folder, self.run = browser, path.parent, browser.execute_script
        self.devtools = devtools = browser.execute_cdp_cmd
        screen = {
            "width": WIDTHS[device],
            "height": 900,
            "deviceScaleFactor": 1,
            "mobile": device == "phone",
        }
        devtools("Emulation.setDeviceMetricsOverride", screen)
        devtools("Emulation.setTouchEmulationEnabled", {"enabled": device == "phone"})
        devtools("Emulation.setEmulatedMedia", {"media": "print" if device == "paper" else "screen"})
        devtools("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(self.folder)})
        visit(browser, path)

    def find(self, selector):
        """The first such element, brought into view."""
        found = self.browser.find_element("css selector", selector)
        self.run("arguments[0].scrollIntoView({block: 'center'})", found)
        return found

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)"
        return [text.replace("−", "-").replace("\xa0", " ") for text in self.run(script, selector)]

    def text(self, selector):
        return " ".join(self.texts(selector))

    def point_at(self, selector):
        return ActionChains(self.browser, duration=0).move_to_element(self.find(selector))

    def click(self, selector):
        self.point_at(selector).click().perform()

    def type(self, selector, text):
        field = self.find(selector)
        self.run("arguments[0].select()", field)
        field.send_keys(text or "\b")

    def choose(self, selector, value):
        Select(self.find(selector)).select_by_value(value)

    def ask(self, alpha, control, k):
        Select(self.find("[name=level]")).select_by_visible_text(f"{alpha:g}")
        self.choose("[name=control]", control)
        self.type("[name=k]", str(k))

    def saved(self, button, name):
        """The content of the file that a button saves."""
        path = self.folder / name
        self.click(button)
        WebDriverWait(self.browser, 30, 0.05).until(lambda _: path.exists() and path.stat().st_size)
        content = path.read_bytes()
        path.unlink()
        return content


def downloaded(reader, table):
    content = reader.saved(f"#{table} {DOWNLOAD}", "modules.csv" if "modules" in table else f"{table}.csv")
    return pd.read_csv(io.BytesIO(content))


def assert_same_table(saved, expected, least_columns):
    columns = saved.columns.intersection(expected.columns)
    assert len(columns) >= least_columns
    pd.testing.assert_frame_equal(saved[columns], expected[columns], check_dtype=False, rtol=2e-4, atol=2e-4)
