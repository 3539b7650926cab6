"""Public docstrings follow NumPy's conventions, and their examples run."""

import doctest

import pytest
from matplotlib import pyplot
from numpydoc.validate import validate

import dask_diffhub as dh

PUBLIC = [name for name in dh.__all__ if callable(getattr(dh, name))]
# The summary starts beside the quotes, and a long description and "See Also" are optional.
WAIVED = {"GL01", "ES01", "SA01"}


@pytest.mark.parametrize("name", PUBLIC)
def test_follows_numpys_conventions(name):
    own = getattr(dh, name)
    waived = WAIVED | ({"EX01"} if isinstance(own, type) else set())
    errors = validate(f"{own.__module__}.{own.__qualname__}")["errors"]
    assert [error for error in errors if error[0] not in waived] == []


@pytest.mark.parametrize("name", PUBLIC)
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    examples = doctest.DocTestParser().get_doctest(getattr(dh, name).__doc__, {}, name, None, 0)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert doctest.DocTestRunner(optionflags=flags).run(examples).failed == 0
