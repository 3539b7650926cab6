"""How much more an estimate varies by chance than the differences between its blocks show.

It is a few percent, which hardly moves the test of one pair. But it moves all pairs the same way, so a sum
over thousands of them, as in the global test, would take it for a change.
"""

from collections.abc import Sequence

import numpy as np

from dask_diffhub.preprocessing.blocks import effective_blocks
from dask_diffhub.preprocessing.screening import sums_of_squares
from dask_diffhub.preprocessing.series import neighbour_correlations


def lost_to_centring(blocks: Sequence[np.ndarray]) -> float:
    """The factor on the variance, from each group's blocks.

    Centring a group takes up to one block's worth of variation out of the data that are relabelled. A
    relabelled group makes up for its own mean, but not for what has cancelled within its blocks.
    """
    fewest = min(map(effective_blocks, blocks))
    return fewest / (fewest - 1)


def lost_between_runs(series: np.ndarray, length: int) -> float:
    """The factor for a centred time series, samples × genes, that is cut into runs of this length.

    The end of one run still resembles the start of the next. By Bartlett's formula, the products of two
    genes correlate at a lag as the product of the genes' own autocorrelations, and a run holds only the share
    1 − lag / length of the rows that are so far apart. The most persistent quarter of the genes decides.
    """
    unit = series / np.sqrt(sums_of_squares(series))
    persistence = np.abs(neighbour_correlations(unit))
    unit = unit[:, persistence >= np.quantile(persistence, 0.75)]
    lags = np.arange(1, length + 1)
    of_products = np.array([np.vdot(unit[lag:], unit[:-lag]) / unit.shape[1] for lag in lags]) ** 2
    return float((1 + 2 * of_products.sum()) / (1 + 2 * of_products @ (1 - lags / length)))
