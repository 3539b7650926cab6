"""What ranking within a group adds to the variance of a pair's estimate.

Where two genes nearly agree, much of their disagreement in ranks is samples that swap places. A swap touches
two samples of one group, and so adds twice the variance that it would if they were independent, as
relabelling takes them to be. The share of 1 − |r| that is due to swaps therefore counts twice.
"""

import numpy as np


def variance_factor(correlation: np.ndarray, ranked_among: int) -> np.ndarray:
    """From 1 to 2, for the correlation of the two genes' normal scores among so many samples.

    The empirical distributions of two normal genes differ by a Brownian bridge. Over the range of m normal
    scores, that raises 1 − |r| by about sqrt(log m) |r| sqrt(1 − r²) / m.
    """
    size = np.minimum(np.abs(correlation), 1 - 1e-9)
    swaps = np.sqrt(np.log(ranked_among)) / ranked_among * size * np.sqrt((1 + size) / (1 - size))
    return 1 + np.minimum(swaps, 1)
