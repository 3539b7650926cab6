import shutil
from functools import partial

import pytest

from dask_diffhub.analysis.plan import Plan
from dask_diffhub.compute.tasks import Tasks
from tests.compute import cases


@pytest.fixture(scope="module")
def small_tiles():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Plan, "side", cases.SIDE)
        yield


@pytest.fixture(scope="module")
def expected(small_tiles):
    return cases.infer()


@pytest.fixture(scope="module")
def _finished(small_tiles, tmp_path_factory):
    path = tmp_path_factory.mktemp("finished") / "result.zarr"
    cases.infer(store=path)
    return path


@pytest.fixture
def finished(_finished, tmp_path):
    """A stored result that the test may spoil."""
    return shutil.copytree(_finished, tmp_path / "result.zarr")


@pytest.fixture
def ran(monkeypatch):
    """The names of the tasks whose functions this process calls."""
    add = Tasks.add
    cases.RAN.clear()

    def add_noted(tasks, name, function, *args, **options):
        return add(tasks, name, partial(cases.noting, name, function), *args, **options)

    monkeypatch.setattr(Tasks, "add", add_noted)
    return cases.RAN
