import warnings

import numpy as np
import pytest
from click.testing import CliRunner

import dask_diffhub as dh
from dask_diffhub.analysis.infer import infer_in_loop
from dask_diffhub.cli.main import main
from dask_diffhub.data.study import from_groups
from dask_diffhub.settings import Settings
from tests.samples import named, unchanged


@pytest.fixture
def untidy():
    x, y = (group.assign(flat=0) for group in named([np.round(300 * np.exp(g / 3)) for g in unchanged()]))
    y.loc["y5", "g3"] = 10**5
    return x, y


def test_python_is_warned_at_the_callers_line(untidy):
    with pytest.warns(dh.InputWarning) as caught:
        dh.infer(*untidy, draws=0)
    for warning, words in zip(caught, ["flat (constant", "raw counts", "g3 in y5"], strict=True):
        assert words in str(warning.message)
        assert warning.filename == __file__


def test_clean_data_replicates_and_the_command_line_are_not_warned(untidy, tmp_path):
    paths = [str(tmp_path / name) for name in ("x.csv", "y.csv")]
    for group, path in zip(untidy, paths, strict=True):
        group.to_csv(path, index_label="sample")
    with warnings.catch_warnings(action="error", category=dh.InputWarning):
        dh.infer(*unchanged(), draws=0)
        infer_in_loop(from_groups(*untidy), Settings(draws=0))
        ran = CliRunner().invoke(main, ["run", *paths, "--draws", "0", "--out", str(tmp_path / "out")])
    assert ran.exit_code == 0, ran.output
    assert ran.output.count("raw counts") == 1
