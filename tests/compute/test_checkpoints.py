"""What a task's value may be, and what becomes of it in a store."""

import json
import sys
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy.sparse import csr_array

from dask_diffhub.compute.checkpoints import Checkpoint, Checkpoints
from dask_diffhub.compute.locations import Location
from dask_diffhub.compute.packing import Unpackable, pack, unpack
from dask_diffhub.compute.scheduler import Scheduler
from dask_diffhub.compute.tasks import Tasks


@dataclass(frozen=True)
class Box:
    content: Any


class Pair(NamedTuple):
    first: Any
    second: Any


numeric = arrays.arrays(st.sampled_from(["f8", "f4", "i4", "?"]), arrays.array_shapes(min_dims=0, min_side=0))
leaves = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(),
    st.builds(range, st.integers(0, 9)),
    st.builds(np.float64, st.floats()),
    numeric,
    numeric.map(np.transpose),
    arrays.arrays("f8", (2, 3), elements=st.integers(0, 2)).map(csr_array),
)
values = st.recursive(
    leaves,
    lambda inner: st.one_of(
        st.lists(inner),
        st.tuples(inner),
        st.dictionaries(st.text() | st.integers(), inner),
        st.builds(Box, inner),
        st.builds(Pair, inner, inner),
    ),
    max_leaves=6,
)


def spelled_out(value):
    if isinstance(value, csr_array):
        return "csr", spelled_out(value.toarray())
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.flags.f_contiguous, value.tobytes()
    if isinstance(value, Box):
        return Box, spelled_out(value.content)
    if isinstance(value, list | tuple | dict):
        return type(value), [spelled_out(v) for v in (value.items() if isinstance(value, dict) else value)]
    return type(value), repr(value)


@given(values)
def test_a_value_comes_back_as_it_was(value):
    assert spelled_out(unpack(pack(value, {}), {})) == spelled_out(value)


@pytest.mark.parametrize("name", ["this:s", "builtins:print", "pathlib:Path"])
def test_a_store_cannot_have_code_imported_or_called(name):
    with pytest.raises(Unpackable):
        unpack(json.dumps([[name, "argument"], []]).encode() + b"\n", {})
    assert "this" not in sys.modules


def computed(path, build):
    tasks, location = Tasks(), Location(path)
    end = build(tasks)
    with location.locked():
        return Checkpoints(location, "label", {}).compute(tasks, end.key, Scheduler(workers=1), None)[0]


def test_a_value_that_only_pickle_could_keep_is_made_again(tmp_path):
    calls = []

    def build(tasks):
        odd = tasks.add("odd", lambda: calls.append("odd") or {1, 2}, large=True)
        return tasks.add("sum", lambda numbers: calls.append("sum") or sum(numbers), odd)

    assert computed(tmp_path, build) == computed(tmp_path, build) == 3
    assert calls == ["odd", "sum", "odd"]


def test_large_values_are_read_one_at_a_time(tmp_path, monkeypatch):
    events, load = [], Checkpoint.load
    monkeypatch.setattr(Checkpoint, "load", lambda self: events.append(self.label[-1]) or load(self))

    def total(parts):
        return sum(events.append("used") or part.sum() for part in parts)

    def build(tasks):
        return tasks.add("sum", total, [tasks.add(f"part-{n}", np.ones, n, large=True) for n in (2, 3)])

    assert computed(tmp_path, build) == 5
    assert events == ["part-2", "used", "part-3", "used"]


def test_the_operators_of_delayed_see_the_value_itself(tmp_path):
    def build(tasks):
        return tasks.add("text", str, tasks.add("box", Box, 7, large=True).content)

    assert computed(tmp_path, build) == "7"
