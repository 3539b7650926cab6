"""SparKLIE: Δ from the ratio of the groups' densities, with no estimate of either network.

After Kim, Liu and Kolar, "Two-sample inference for high-dimensional Markov networks" (JRSS B, 2021).
Binary data takes their KLIEP loss, which reweights X to resemble Y. With Gaussian statistics those
weights can have infinite variance without any sign of it in the sample, so there the same steps use
the logistic regression of the group on the statistics, which has the same Δ and bounded weights.
"""

from functools import partial

import numpy as np
from threadpoolctl import ThreadpoolController

from dask_diffhub.compute.tasks import Record, Run, Task
from dask_diffhub.errors import InputError, listed
from dask_diffhub.estimators.base import Fit, Problem
from dask_diffhub.estimators.markov.pairs import Batch, estimate_tile, refuse_tuning, writable
from dask_diffhub.inference.tiles import Tile, TileEstimates
from dask_diffhub.solvers.markov.glm import KLIEP, LOGISTIC
from dask_diffhub.solvers.markov.pilot import candidates, make_pilot, refit_support, select_support
from dask_diffhub.solvers.markov.ratio_edges import estimate_edges
from dask_diffhub.solvers.markov.terms import Pilot, effective_size

# An edge costs n m², so all edges of this many features would already take days of CPU time.
MOST_FEATURES = 2_000
LEAST_EFFECTIVE_SIZE = 50
# From this size, and half of X's samples, a refit's scores alone give errors that hold.
AMPLE_EFFECTIVE_SIZE = 150
# A refit on the brink of having no solution gives Δ in the tens, with such an error.
_MOST_ISING_SE = 1.0

REASONS = (
    "the groups' density ratio has no single, finite estimate",
    f"the importance weights amount to fewer than {LEAST_EFFECTIVE_SIZE} effective samples",
    "the pair's refit has no single, finite solution, or one that hangs on a few samples",
)
_NO_PILOT, _FEW_WEIGHTS, _NO_REFIT = 1, 2, 3
_LIBRARIES = ThreadpoolController()


def fit_one_step(problem: Problem, run: Run) -> Fit:
    """SparKLIE+1: one Newton step from the sparse estimate."""
    return _fit(problem, run, select=True, refit=False)


def fit_double_selection(problem: Problem, run: Run) -> Fit:
    """SparKLIE+2: a refit on the statistics that predict the group or the edge's own statistic."""
    return _fit(problem, run, select=True, refit=True)


def fit_naive(problem: Problem, run: Run) -> Fit:
    """A comparator whose intervals do not hold: a refit on the lasso's support and the edge."""
    return _fit(problem, run, select=False, refit=True)


def fit_oracle(problem: Problem, run: Run, delta: np.ndarray) -> Fit:
    """A comparator that refits on the true support and the edge.

    `delta` is the true Δ, with the node terms on its diagonal. The features' names are its row numbers.
    """
    kept = [int(name) for name in problem.names]
    changed = delta[np.ix_(kept, kept)] != 0
    # The features are centred, so a changed edge changes its nodes' terms too.
    a, b = np.nonzero(np.triu(changed | np.diag(changed.any(axis=1))))
    if problem.settings.family == "ising":
        b = np.where(a == b, len(changed), b)
    return _fit(problem, run, select=False, refit=True, support=a * (len(changed) + 1) + b)


def _fit(problem: Problem, run: Run, *, select: bool, refit: bool, support: np.ndarray | None = None) -> Fit:
    _refuse_unsupported(problem)
    binary = problem.settings.family == "ising"
    samples = run.put("samples", _samples(problem, binary))
    [pilot] = run.stage(
        "Estimating the density ratio", [Task("ratio", fit_pilot, (samples, binary, support))]
    )
    record = run.get(pilot)
    selected = [_name(number, problem.names) for number in record["support"][1:]]
    details: dict[str, object] = {"selected_statistics": len(selected)}
    if np.isnan(record["coef"][0]):
        note = f"No pair is estimable: the density ratio has no single, finite fit on {listed(selected)}."
    else:
        size = details["effective_sample_size"] = effective_size(record["weights"])
        note = f"The density ratio rests on {size:,.0f} effective samples of {len(record['weights']):,}."
    return Fit(estimate, lambda tile: (samples, pilot, binary, select, refit), details, (note,), REASONS)


def _refuse_unsupported(problem: Problem) -> None:
    refuse_tuning(problem.settings)
    method, features = problem.settings.method, problem.x.shape[1]
    if problem.blocks is not None:
        raise InputError(f"method={method!r} needs independent samples. For blocks, use the default method.")
    if features > MOST_FEATURES:
        raise InputError(
            f"method={method!r} takes at most {MOST_FEATURES:,} features; got {features:,}. "
            "Use the default method."
        )


def _samples(problem: Problem, binary: bool) -> Record:
    values = np.concatenate([problem.x, problem.y]).T.astype(float)
    # Centring moves only the node terms. Without it, the statistics of rare features are all collinear.
    values -= values.mean(axis=1, keepdims=True)
    scale = values.std(axis=1)
    return {
        "data": np.ascontiguousarray(np.vstack([values / scale[:, None], np.ones(values.shape[1])])),
        "response": np.repeat([0.0, 1.0], [len(problem.x), len(problem.y)]),
        "scale": scale,
    }


def _name(number: int, names: list[str]) -> str:
    a, b = divmod(number, len(names) + 1)
    return names[a] if b in (a, len(names)) else f"{names[a]} × {names[b]}"


def _arguments(samples: Record, binary: bool) -> tuple[int, np.ndarray, np.ndarray]:
    return KLIEP if binary else LOGISTIC, samples["data"], samples["response"]


def fit_pilot(samples: Record, binary: bool, support: np.ndarray | None) -> Record:
    arguments = _arguments(writable(samples), binary)
    if support is None:
        support = select_support(*arguments, candidates(len(samples["scale"]), binary))
    return dict(zip(("support", "coef", "weights"), refit_support(*arguments, support), strict=True))


def estimate(
    tile: Tile, samples: Record, record: Record, binary: bool, select: bool, refit: bool
) -> TileEstimates:
    samples, record = writable(samples), writable(record)
    n_y = int(samples["response"].sum())
    n_x = len(samples["response"]) - n_y
    j, k = tile.pairs
    if np.isnan(record["coef"][0]):
        solve = partial(_withhold, np.full(len(j), _NO_PILOT), n_x + n_y)
    elif effective_size(record["weights"]) < LEAST_EFFECTIVE_SIZE:
        solve = partial(_withhold, np.full(len(j), _FEW_WEIGHTS), n_x + n_y)
    else:
        scale = samples["scale"]
        refitted = record["support"], record["coef"], record["weights"]
        allowed = candidates(len(scale), binary)
        pilot = make_pilot(*_arguments(samples, binary), allowed, refitted)
        # A Gaussian density has −Θ_jk z_j z_k in its exponent.
        units = (1 if binary else -1) / (scale[j] * scale[k])
        solve = partial(_solve, pilot, j.astype(np.int64) * (len(scale) + 1) + k, units, select, refit)
    return estimate_tile(solve, tile, n_x, n_y, None)


def _withhold(reasons: np.ndarray, samples: int, part: slice) -> Batch:
    nothing = np.zeros(len(reasons[part]))
    return Batch(nothing, np.zeros((len(nothing), samples), np.float32), nothing, reasons[part])


def _solve(
    pilot: Pilot, edges: np.ndarray, units: np.ndarray, select: bool, refit: bool, part: slice
) -> Batch:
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
    return Batch(coef * units[part], scores, least_se, reason)
