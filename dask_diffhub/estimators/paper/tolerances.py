"""The paper's λ and λ′: by formula, as given, or cross-validated on the samples that their LP sees."""

from collections.abc import Callable, Iterable

import numpy as np

from dask_diffhub.errors import InputError, counted, listed
from dask_diffhub.estimators.paper import programs
from dask_diffhub.estimators.paper.programs import by_formula, clime_rows, joint_pilot, moments
from dask_diffhub.settings import Penalty, Settings
from dask_diffhub.solvers.gram import gram_of

_FOLDS = 3
# Noise in the training folds' moments exceeds that in all the samples' by the inverse of this.
_TO_ALL_SAMPLES = np.sqrt(1 - 1 / _FOLDS)
_STEPS = np.arange(12)
# A path ends after this many steps without a better loss, or at a joint LP that outgrows this.
_PATIENCE = 2
_PATH_COEFFICIENTS = 100_000
# One λ′ serves all rows, so this many are enough to choose it.
_TRIAL_ROWS = 64
_LARGEST_TRIED = 0.8
# What the results of the paper's methods record.
TUNING = {
    "cv_folds": _FOLDS,
    "cv_steps": len(_STEPS),
    "cv_patience": _PATIENCE,
    "cv_most_coefficients": _PATH_COEFFICIENTS,
    "cv_rows": _TRIAL_ROWS,
    "cv_largest_lam_v": _LARGEST_TRIED,
    "most_coefficients": programs.MOST_COEFFICIENTS,
    "most_row_entries": programs.MOST_ROW_ENTRIES,
    "raise_lam_v_by": programs.RAISE,
}


def random_parts(seed: int, key: tuple[int, ...], units: np.ndarray, parts: int) -> np.ndarray:
    """A part for each sample, the same for samples of one unit."""
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(2, *key)))
    distinct, unit = np.unique(units, return_inverse=True)
    return rng.permutation(len(distinct))[unit] % parts


def require_usable_lam_v(settings: Settings, d: int, fewest: int) -> None:
    """`fewest` is the least number of samples from which a V is learned."""
    if settings.lam_v != "cv" and (lam_v := float(settings.lam_v or by_formula(d, fewest))) >= 1:
        origin = "" if settings.lam_v else f" by the formula, for {d:,} genes and {fewest} samples"
        raise InputError(f"lam_v is {lam_v:.3g}{origin}, which makes V zero. Give a lam_v below 1, or 'cv'.")


def choose_lam(lam: Penalty, x: np.ndarray, y: np.ndarray, variance: float, seed: int) -> float:
    """In the units of the input, whose variances are `variance` times those of x and y."""
    if lam != "cv":
        return float(lam or by_formula(len(x), x.shape[1], y.shape[1]))
    by_group = [[list(map(moments, fold)) for fold in _folds(group, None, seed)] for group in (x, y)]
    folds = list(zip(*by_group, strict=True))

    def held_out_residual(candidate: float) -> float:
        total = 0.0
        for (s_x, held_x), (s_y, held_y) in folds:
            if (pilot := joint_pilot(s_x, s_y, candidate, _PATH_COEFFICIENTS)) is None:
                return np.inf
            total += np.sum((held_x @ pilot @ held_y - (held_x - held_y)) ** 2)
        return total

    # The path starts where the pilot is zero.
    start = max(np.abs(s_x - s_y).max() for (s_x, _), (s_y, _) in folds)
    return _best(start * 0.8**_STEPS, held_out_residual) * variance


def choose_lam_v(lam_v: Penalty, data: np.ndarray, blocks: np.ndarray | None, seed: int) -> float:
    d, n = data.shape
    if lam_v != "cv":
        return float(lam_v or by_formula(d, n))
    genes = np.linspace(0, d - 1, min(d, _TRIAL_ROWS)).round().astype(int)
    folds = [(gram_of(training), training.shape[1], held) for training, held in _folds(data, blocks, seed)]
    weights = (data[genes] ** 2).mean(1)

    def held_out_loss(candidate: float) -> float:
        """vᵀ S v / 2 − v_j is least at the row of Θ. The weights make each gene's loss free of its unit."""
        total = 0.0
        for gram, size, held in folds:
            rows = clime_rows(gram, genes, d, size, candidate)
            if np.mean(rows.lam_v > candidate) > 0.5:
                return np.inf
            total += weights @ (((rows.v @ held) ** 2).mean(1) / 2 - rows.v[np.arange(len(genes)), genes])
        return total

    return _best(min(_LARGEST_TRIED, 4 * by_formula(d, n)) * 0.7**_STEPS, held_out_loss)


def raised_rows(names: list[str], genes: np.ndarray, used: np.ndarray, lam_v: float) -> dict[str, float]:
    """The genes whose row needed a larger λ′, and that λ′."""
    return {names[gene]: float(value) for gene, value in zip(genes, used, strict=True) if value > lam_v}


def raised_note(raised: Iterable[dict[str, float]]) -> tuple[str, ...]:
    if not (names := list(dict.fromkeys(name for rows in raised for name in rows))):
        return ()
    return (
        f"lam_v was raised for {counted(len(names), 'gene')} ({listed(names)}), whose row of V had no "
        "solution, or no sparse one.",
    )


def _folds(data: np.ndarray, blocks: np.ndarray | None, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The training and the held-out samples of each fold."""
    fold = random_parts(seed, (1,), np.arange(data.shape[1]) if blocks is None else blocks, _FOLDS)
    return [(data[:, fold != number], data[:, fold == number]) for number in range(_FOLDS)]


def _best(path: np.ndarray, loss: Callable[[float], float]) -> float:
    losses: list[float] = []
    for candidate in path:
        losses.append(loss(candidate))
        if np.isinf(losses[-1]) or len(losses) - 1 - np.argmin(losses) >= _PATIENCE:
            break
    return float(path[np.argmin(losses)] * _TO_ALL_SAMPLES)
