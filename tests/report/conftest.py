import pytest

from dask_diffhub.comparison.answer import answer_of
from dask_diffhub.report.page import page
from tests.report.browser import Reader, start


@pytest.fixture(scope="session")
def chromium():
    with start() as browser:
        yield browser


@pytest.fixture
def show(chromium, tmp_path):
    """Opens a result's report. It must log no error, which also shows that it asked for no other file."""

    def opened(result, device="desktop"):
        path = tmp_path / "report.html"
        path.write_text(page(answer_of(result)), "utf-8")
        return Reader(chromium, path, device)

    yield opened
    assert [entry for entry in chromium.get_log("browser") if entry["level"] == "SEVERE"] == []
