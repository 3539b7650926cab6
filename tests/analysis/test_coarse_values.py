"""Correlations of values that have only a few levels."""

import numpy as np

import dask_diffhub as dh


def test_one_vote_in_a_small_group_is_within_the_error():
    """Two voters disagree in 1 of 20 votes, and in 16 of 80. Fisher's exact test gives p = 0.18."""
    x, y = (np.tile(np.arange(n)[:, None] % 2, 2).astype(float) for n in (20, 80))
    x[:1, 1], y[:16, 1] = 1 - x[:1, 1], 1 - y[:16, 1]
    result = dh.infer(x, y, target="correlation", family="gaussian", draws=0, independent=True)
    assert 0.05 < result["p_value"].values[0, 1] < 0.4
