"""P-values from the bootstrap's draws. All are (1 + count) / (1 + draws)."""

import numpy as np

from dask_diffhub.inference.summaries import BIN_WIDTH


class JointNull:
    """Several statistics calibrated together, at one common marginal level.

    A value's p-value is the share of draws in which any statistic is as far out in its own tail.
    """

    def __init__(self, null: np.ndarray) -> None:
        """`null` is statistics × draws."""
        self._sorted = np.sort(null, axis=1).astype(float)
        self._centre, self._scale = self._sorted.mean(1), self._sorted.std(1) + np.finfo(np.float32).tiny
        self._extremes = np.sort(np.min([self._rank(i, row) for i, row in enumerate(null)], axis=0))

    def p_value(self, statistic: int, values: np.ndarray) -> np.ndarray:
        # One is added since a draw counts itself.
        count = np.searchsorted(self._extremes, 1 + self._rank(statistic, values), side="right")
        return (1 + count) / (1 + len(self._extremes))

    def least(self, statistic: int) -> float:
        """A value that is no larger has the p-value 1."""
        return self._sorted[statistic, 0]

    def smallest_p_value(self, values: np.ndarray) -> np.ndarray:
        """`values` has a row for each statistic."""
        return np.min([self.p_value(i, row) for i, row in enumerate(values)], axis=0)

    def _rank(self, statistic: int, values: np.ndarray) -> np.ndarray:
        """How many draws are as large, plus a fraction that breaks ties between the statistics."""
        draws = self._sorted[statistic]
        score = (values - self._centre[statistic]) / self._scale[statistic]
        return len(draws) - np.searchsorted(draws, values) + (0.5 - np.arctan(score) / 4)


def step_down(
    strength: np.ndarray, weak_maximum: np.ndarray, draw: np.ndarray, start: np.ndarray, end: np.ndarray
) -> np.ndarray:
    """Romano and Wolf's family-wise p-values, for strengths in falling order.

    A pair of strength `start` whose value in a draw is `end` makes that draw count for every strength
    between the two. So does a draw's `weak_maximum`, from 0.
    """
    draws = len(weak_maximum)
    draw = np.concatenate([np.arange(draws), draw])
    start, end = np.concatenate([np.zeros(draws, np.float32), start]), np.concatenate([weak_maximum, end])
    order = np.lexsort((start, draw))
    draw, start, end = draw[order], start[order], end[order]
    # Floats that are not negative sort as their bits do, so one running maximum serves all draws.
    bits = np.maximum.accumulate((draw.astype(np.int64) << 32) | end.view(np.int32))
    reach = (bits & 0xFFFFFFFF).astype(np.int32).view(np.float32)
    opens = np.append(True, (draw[1:] != draw[:-1]) | (start[1:] > reach[:-1]))
    opened = np.searchsorted(np.sort(start[opens]), strength, side="right")
    closed = np.searchsorted(np.sort(reach[np.append(opens[1:], True)]), strength)
    return np.maximum.accumulate((1 + opened - closed) / (1 + draws))


def q_values(by_chance: np.ndarray, contrasts: int) -> np.ndarray:
    """Benjamini and Hochberg's, from how many pairs of its contrast chance would make as strong as each."""
    order = np.argsort(by_chance, kind="stable")
    q = np.empty(len(order))
    q[order] = np.minimum.accumulate((by_chance[order] * contrasts / np.arange(1, len(q) + 1))[::-1])[::-1]
    return np.minimum(q, 1)


def counted_by_chance(strength: np.ndarray, null_counts: np.ndarray, draws: int) -> np.ndarray:
    """How many pairs chance alone would make as strong as each.

    `null_counts` is the histogram of an average draw. The data count as one more draw.
    """
    found = len(strength) - np.searchsorted(np.sort(strength), strength)
    beyond = np.cumsum(null_counts[::-1])[::-1]
    return (draws * np.interp(strength, BIN_WIDTH * np.arange(len(beyond)), beyond) + found) / (draws + 1)
