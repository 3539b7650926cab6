"""A gene gets a unit of its own in each group only if its scale differs, or relabelling would be inexact."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dask_diffhub.groups import scales


def centred(groups):
    return [values - values.mean(0) for values in groups]


@given(st.integers(3, 6), st.floats(100, 1e6))
def test_a_few_huge_values_in_one_group_are_no_change_of_scale(count, size):
    x, y = np.random.default_rng(0).exponential(size=(2, 100, 20))
    x[:count] += size
    np.testing.assert_array_equal(*scales(centred([x, y])))


@given(st.sampled_from([(10, 10), (200, 10), (10, 200), (100, 100)]), st.floats(0, 0.5))
def test_other_units_in_one_group_are_taken_out(sizes, share_of_zeros):
    rng = np.random.default_rng(0)
    # Ten samples that are half zeros could not show it.
    zeros = share_of_zeros if min(sizes) > 10 else 0
    x, y = (rng.standard_normal((n, 20)) * (rng.random((n, 20)) >= zeros) for n in sizes)
    groups = centred([x, 1000 * y])
    np.testing.assert_allclose(scales(groups), [values.std(0) for values in groups])
