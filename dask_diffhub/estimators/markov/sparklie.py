"""SparKLIE: Δ from the ratio of the groups' densities, with no estimate of either network.

After Kim, Liu and Kolar, "Two-sample inference for high-dimensional Markov networks" (JRSS B, 2021).
Binary data takes their KLIEP loss, which reweights the larger group to resemble the smaller. With Gaussian
statistics those weights can have infinite variance without any sign of it in the sample, so there the same
steps use the logistic regression of the group on the statistics, which has the same Δ and bounded weights.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from dask_diffhub.compute.tasks import Tasks
from dask_diffhub.errors import listed
from dask_diffhub.estimators.base import Estimator, Fit, FitSummary, Problem
from dask_diffhub.estimators.citations import KIM_LIU_KOLAR
from dask_diffhub.estimators.markov import writable
from dask_diffhub.estimators.pairwise import PairEstimates, estimate_tile
from dask_diffhub.inference.tiles import Tile, TileEstimates
from dask_diffhub.solvers.markov.glm import KLIEP, LOGISTIC
from dask_diffhub.solvers.markov.pilot import candidates, make_pilot, refit_support, select_support
from dask_diffhub.solvers.markov.ratio_edges import estimate_edges
from dask_diffhub.solvers.markov.terms import Pilot, effective_size
from dask_diffhub.targets import COUPLING, PRECISION

LEAST_EFFECTIVE_SIZE = 50
# From this size, and half of the reweighted samples, a refit's scores alone give errors that hold.
AMPLE_EFFECTIVE_SIZE = 150
# A refit on the brink of having no solution gives Δ in the tens, with such an error.
_MOST_ISING_SE = 1.0

_NO_PILOT, _FEW_WEIGHTS, _NO_REFIT = 1, 2, 3
_LIBRARIES = ThreadpoolController()


class _DensityRatio(Estimator):
    """The variants share the sparse pilot estimate of the ratio, and differ in what they do for each edge."""

    version = 2
    citations = (KIM_LIU_KOLAR,)
    targets = (PRECISION, COUPLING)
    takes_blocks = False
    # An edge costs n d², so all edges of this many genes would already take days of CPU time.
    most_genes = 2_000
    reasons = (
        "the groups' density ratio has no single, finite estimate",
        f"the importance weights amount to fewer than {LEAST_EFFECTIVE_SIZE} effective samples",
        "the pair's refit has no single, finite solution, or one that hangs on a few samples",
    )
    # Whether it selects the statistics that predict the edge's own, and whether it refits for each edge.
    selects: bool
    refits: bool

    @property
    def tuning(self) -> dict[str, Any]:
        return {
            "least_effective_size": LEAST_EFFECTIVE_SIZE,
            "ample_effective_size": AMPLE_EFFECTIVE_SIZE,
            "most_ising_se": _MOST_ISING_SE,
        }

    def known_support(self, problem: Problem) -> np.ndarray | None:
        """The statistics of the pilot, if the lasso is not to choose them."""
        return None

    def fit(self, problem: Problem, tasks: Tasks) -> Fit:
        samples = tasks.share("samples", _Samples.of(problem))
        ratio = tasks.add("ratio", _fit_ratio, samples, self.known_support(problem))
        summary = tasks.add("describe-ratio", partial(_summary, problem.names), ratio)
        return Fit(partial(_estimate, self.selects, self.refits), lambda tile: (samples, ratio), summary)


class OneStep(_DensityRatio):
    """SparKLIE+1: one Newton step from the sparse estimate."""

    name = "sparklie1"
    description = "the one-step SparKLIE estimator of Kim, Liu and Kolar (2021)"
    selects, refits = True, False


class DoubleSelection(_DensityRatio):
    """SparKLIE+2: a refit on the statistics that predict the group or the edge's own statistic."""

    name = "sparklie2"
    description = "the double-selection SparKLIE estimator of Kim, Liu and Kolar (2021)"
    selects, refits = True, True


class KliepNaive(_DensityRatio):
    """A comparator for simulations, whose intervals do not hold."""

    name = "kliep_naive"
    description = "a refit of the density ratio on the lasso's support and the edge"
    selects, refits = False, True


@dataclass(frozen=True)
class KliepOracle(_DensityRatio):
    """A comparator for simulations. The genes' names must be their row numbers in `delta`."""

    # The true Δ, with the node terms on its diagonal.
    delta: np.ndarray

    name = "kliep_oracle"
    description = "a refit of the density ratio on the true support and the edge"
    selects, refits = False, True

    def known_support(self, problem: Problem) -> np.ndarray:
        kept = [int(name) for name in problem.names]
        changed = self.delta[np.ix_(kept, kept)] != 0
        # The genes are centred, so a changed edge changes its nodes' terms too.
        a, b = np.nonzero(np.triu(changed | np.diag(changed.any(axis=1))))
        if problem.settings.binary:
            b = np.where(a == b, len(changed), b)
        return a * (len(changed) + 1) + b


@dataclass(frozen=True)
class _Samples:
    """Both groups together, standardized, in the layout that `solvers.markov.terms` describes."""

    data: np.ndarray
    sizes: tuple[int, ...]
    # Each gene's standard deviation.
    scale: np.ndarray
    binary: bool
    # What turns a coefficient of the log ratio, of the second group's density to the first's, into Δ.
    sign: int

    @classmethod
    def of(cls, problem: Problem) -> "_Samples":
        values = np.concatenate([group.values for group in problem.groups]).T.astype(float)
        # Centring moves only the node terms. Without it, the statistics of rare features are all collinear.
        values -= values.mean(axis=1, keepdims=True)
        scale, binary = values.std(axis=1), problem.settings.binary
        data = np.ascontiguousarray(np.vstack([values / scale[:, None], np.ones(values.shape[1])]))
        # A Gaussian density has −Θ_jk z_j z_k in its exponent.
        return cls(data, problem.sizes, scale, binary, problem.signs[1] * (1 if binary else -1))

    def regression(self) -> tuple[int, np.ndarray, np.ndarray]:
        """The loss, the data and the response, as the solvers take them."""
        return KLIEP if self.binary else LOGISTIC, writable(self.data), np.repeat([0.0, 1.0], self.sizes)

    def candidates(self) -> np.ndarray:
        return candidates(len(self.scale), self.binary)


@dataclass(frozen=True)
class _Ratio:
    """The sparse estimate of the log density ratio. The first of its statistics is the intercept."""

    support: np.ndarray
    coef: np.ndarray
    # Each sample's importance weight.
    weights: np.ndarray

    @property
    def is_finite(self) -> bool:
        return not np.isnan(self.coef[0])

    @property
    def effective_size(self) -> float:
        return effective_size(writable(self.weights))


def _fit_ratio(samples: _Samples, support: np.ndarray | None) -> _Ratio:
    if support is None:
        support = select_support(*samples.regression(), samples.candidates())
    return _Ratio(*refit_support(*samples.regression(), support))


def _summary(names: list[str], ratio: _Ratio) -> FitSummary:
    selected = [_statistic_name(number, names) for number in ratio.support[1:]]
    details: dict[str, object] = {"selected_statistics": len(selected)}
    if ratio.is_finite:
        size = details["effective_sample_size"] = ratio.effective_size
        note = f"The density ratio rests on {size:,.0f} effective samples of {len(ratio.weights):,}."
    else:
        note = f"No pair is estimable: the density ratio has no single, finite fit on {listed(selected)}."
    return FitSummary(details, (note,))


def _statistic_name(number: int, names: list[str]) -> str:
    a, b = divmod(number, len(names) + 1)
    return names[a] if b in (a, len(names)) else f"{names[a]} × {names[b]}"


def _estimate(select: bool, refit: bool, tile: Tile, samples: _Samples, ratio: _Ratio) -> TileEstimates:
    j, k = tile.pairs
    if not ratio.is_finite or ratio.effective_size < LEAST_EFFECTIVE_SIZE:
        reasons = np.full(len(j), _FEW_WEIGHTS if ratio.is_finite else _NO_PILOT)
        solve = partial(_withhold, reasons, sum(samples.sizes))
    else:
        refitted = tuple(map(writable, (ratio.support, ratio.coef, ratio.weights)))
        pilot = make_pilot(*samples.regression(), samples.candidates(), refitted)
        units = samples.sign / (samples.scale[j] * samples.scale[k])
        solve = partial(_solve, pilot, j.astype(np.int64) * len(samples.data) + k, units, select, refit)
    return estimate_tile(solve, tile, samples.sizes, None)


def _withhold(reasons: np.ndarray, samples: int, part: slice) -> PairEstimates:
    nothing = np.zeros(len(reasons[part]))
    return PairEstimates(nothing, np.zeros((len(nothing), samples), np.float32), nothing, reasons[part])


def _solve(
    pilot: Pilot, edges: np.ndarray, units: np.ndarray, select: bool, refit: bool, part: slice
) -> PairEstimates:
    # The products are too small to share out: on a busy machine, two BLAS threads took 25 times as long.
    with _LIBRARIES.limit(limits=1):
        coef, variance, size, scores = estimate_edges(pilot, edges[part], select, refit)
    least_se = np.sqrt(variance) * np.abs(units[part])
    failed = ~np.isfinite(coef + least_se)
    if pilot.loss == KLIEP:
        failed |= least_se > _MOST_ISING_SE
        if refit and effective_size(pilot.weights) >= max(AMPLE_EFFECTIVE_SIZE, len(pilot.weights) / 2):
            least_se[:] = 0
    reason = np.select([failed, size < LEAST_EFFECTIVE_SIZE], [_NO_REFIT, _FEW_WEIGHTS])
    scores[failed] = 0
    scores *= units[part, None].astype(np.float32)
    return PairEstimates(coef * units[part], scores, least_se, reason)
