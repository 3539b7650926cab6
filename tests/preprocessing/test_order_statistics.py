"""The quick ways to ranks and trimmed means, against the plain ones."""

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import trim_mean

from dask_diffhub.groups import robust_centre
from dask_diffhub.preprocessing.resemblance import unit_ranks


def table(seed, rows, digits):
    return np.random.default_rng(seed).standard_normal((rows, 3)).round(digits)


tables = st.builds(table, st.integers(0, 999), st.integers(1, 300), st.sampled_from([-1, 0, 9]))


@given(tables)
def test_ties_share_the_mean_of_their_ranks(values):
    ranks = pd.DataFrame(values).rank()
    expected = ((ranks - ranks.mean()) / ranks.std(ddof=0)).fillna(0)
    np.testing.assert_allclose(unit_ranks(values), expected, atol=1e-12)


@given(tables)
def test_the_robust_centre_leaves_out_a_fifth_at_each_end(values):
    given_values = values.copy()
    np.testing.assert_allclose(robust_centre(values), trim_mean(values, 0.2), atol=1e-12)
    np.testing.assert_array_equal(values, given_values)
