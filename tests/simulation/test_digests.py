import os
import subprocess
import sys

import pytest

from dask_diffhub.compute.digests import definition_digest

# Each defines `f`, whose numbers depend on VALUE in another way.
SOURCES = {
    "constant": "def f(x): return x + VALUE",
    "default": "def f(x, shift=VALUE): return x + shift",
    "closure": "f = (lambda shift: lambda x: x + shift)(VALUE)",
    "one line": "f = [lambda x: x + 1, lambda x: x + 2][VALUE - 1]",
    "global": "shift = VALUE\ndef f(xs): return [x + shift for x in xs]",
    "helper": "def g(x): return f(x - 1) if x else VALUE\ndef f(x): return g(x)",
    "cached helper": "import functools\n@functools.cache\ndef g(): return VALUE\ndef f(x): return g()",
    "array": "import numpy\na = numpy.zeros(9999); a[5000] = VALUE\nfrom functools import partial\n"
    "f = partial(numpy.add, a)",
    "set": "def f(x): return x in {'a', 'b', 'c', 'VALUE'}",
    "object": "class F:\n def __call__(self, x): return x + self.shift\nf = F(); f.shift = VALUE",
    "class": "class F:\n _shift = VALUE\n def g(self, x): return x + self._shift\nf = F().g",
    "dataclass": "import dataclasses\n@dataclasses.dataclass\nclass F:\n shift: int\nf = F(VALUE)",
    "libraries": "from numpy import eye, linalg\nfrom scipy.stats import norm\nfrom pandas import Series\n"
    "s = Series([VALUE], ['a'])\ndef f(): return eye, linalg, norm, s",
    "beside a lock": "import threading\nall = {'lock': threading.Lock(), 'a': VALUE}\ndef f(): return all",
    "module": "import types\nm = types.ModuleType('mine'); m.shift = VALUE\ndef f(): return m.shift",
}


def digest(source, value):
    names = {"__name__": "__main__"}
    exec(source.replace("VALUE", str(value)), names)
    return definition_digest(names["f"])


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_the_digest_follows_what_decides_the_numbers_and_not_the_lines(source):
    assert digest(source, 1) == digest(f"# A comment.\n\n{source}", 1) != digest(source, 2)


def test_the_digest_is_the_same_in_another_process(pytestconfig):
    code = f"from {__name__} import *; print(*(digest(source, 1) for source in SOURCES.values()))"
    options = {"env": os.environ | {"PYTHONHASHSEED": "7"}, "cwd": pytestconfig.rootpath, "text": True}
    printed = subprocess.check_output([sys.executable, "-c", code], **options).split()
    assert dict(zip(SOURCES, printed, strict=True)) == {name: digest(SOURCES[name], 1) for name in SOURCES}


def test_a_global_that_only_shares_an_attributes_name_does_not_count():
    source = "result = VALUE\ndef f(outcome): return outcome.result"
    assert digest(source, 1) == digest(source, 2)
