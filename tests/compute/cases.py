"""A small analysis of several tiles, and what the tests of stores and clusters ask of it."""

import numpy as np
import xarray as xr

import dask_diffhub as dh

SIDE = 8
RAN = []


def noting(name, function, *args):
    RAN.append(name)
    return function(*args)


def groups(genes=20, seed=0):
    x, y = np.random.default_rng(seed).standard_normal((2, 40, genes))
    return x, y


def infer(*data, **options):
    here = {} if "client" in options else {"workers": 1}
    return dh.infer(*(data or groups()), **{"draws": 50, "repeats": 1, "progress": False} | here | options)


def assert_same(result, expected):
    """To the last bit."""
    xr.testing.assert_identical(result.compute(), expected.compute())


def files_of(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


DAMAGES = {
    "lost": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-5]),
    "altered": flip_a_bit,
}
