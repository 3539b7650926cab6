import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dask_diffhub.inference.tiles import Tile


@given(
    height=st.sampled_from([1, 7, 32, 40, 64]),
    width=st.integers(1, 70),
    diagonal=st.booleans(),
    most=st.sampled_from([1, 6, 128, 1024, 10**6]),
)
def test_strips_hold_every_pair_once_and_fill_their_rectangles(height, width, diagonal, most):
    rows = range(5, 5 + height)
    tile = Tile(rows, rows if diagonal else range(100, 100 + width))
    pairs = list(zip(*tile.pairs, strict=True))
    assert sorted(pairs) == [(j, k) for j in tile.rows for k in tile.columns if j < k]
    strips = list(tile.strips(most))
    assert [pair for strip in strips for pair in pairs[strip.pairs]] == pairs
    for strip in strips:
        assert 0 < strip.pairs.stop - strip.pairs.start <= most
        if strip.rectangle is not None:
            down, across = strip.rectangle
            assert pairs[strip.pairs] == [(j, k) for k in tile.columns[across] for j in tile.rows[down]]


def test_chosen_pairs_make_no_rectangles():
    tile = Tile(range(32), range(32, 64), np.array([[0, 1], [40, 40]]))
    assert [(strip.pairs, strip.rectangle) for strip in tile.strips(128)] == [(slice(0, 2), None)]
