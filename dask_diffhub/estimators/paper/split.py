"""The estimator of Zhou, Tan and Lu: V from one half of the samples, and the rest from the other.

`split` does this once. `crossfit` does it both ways round and averages. Equation numbers are the paper's.
"""

from functools import partial
from typing import Any

import numpy as np

from dask_diffhub.compute.tasks import Record, Run, Task
from dask_diffhub.errors import InputError
from dask_diffhub.estimators.base import Fit, Problem
from dask_diffhub.estimators.default.residuals import GROUPS
from dask_diffhub.estimators.paper import tolerances
from dask_diffhub.estimators.paper.programs import clime_rows, common_variance, joint_pilot, moments
from dask_diffhub.inference.tiles import Strip, Tile, TileEstimates
from dask_diffhub.settings import Settings
from dask_diffhub.solvers.gram import DenseGram

# The joint LP has d² variables and as many constraints, and is solved by one task.
MOST_GENES = 500


def fit_split(problem: Problem, run: Run) -> Fit:
    return _fit(problem, run, halves=(0,))


def fit_crossfit(problem: Problem, run: Run) -> Fit:
    return _fit(problem, run, halves=(0, 1))


def halve(seed: int, group: int, n: int) -> np.ndarray:
    """The half, 0 or 1, of each sample of a group."""
    return tolerances.random_parts(seed, (0, group), np.arange(n), 2)


def _fit(problem: Problem, run: Run, halves: tuple[int, ...]) -> Fit:
    _require_supported(problem)
    settings = problem.settings
    parts: Record = {}
    for number, (name, group) in enumerate(zip(GROUPS, (problem.x, problem.y), strict=True)):
        assigned = halve(settings.seed, number, len(group))
        parts |= {f"{name}{half}": np.ascontiguousarray(group[assigned == half].T) for half in (0, 1)}
    variance = common_variance(list(parts.values()), problem.names, settings.method)
    data = run.put("samples", {name: part / np.sqrt(variance) for name, part in parts.items()})

    tasks = [Task(f"pilot-{half}", _pilot, (data, half, settings, variance)) for half in halves]
    pilots = run.stage("Solving the joint LP", tasks)
    described = [_describe_pilot(run.get(ref), settings.method) for ref in pilots]
    tasks = [Task(f"half-{half}", _debias, (data, half, pilots[half], settings)) for half in halves]
    debiased = run.stage("Debiasing", tasks)
    for description, ref in zip(described, debiased, strict=True):
        description |= _describe_rows(run.get(ref), problem.names)
    n_x, n_y = (sum(parts[f"{name}{half}"].shape[1] for half in halves) for name in GROUPS)
    return Fit(
        partial(_estimate, variance, (n_x, n_y)),
        lambda tile: (debiased,),
        details={"halves": described},
        notes=tolerances.raised_note(rows for half in described for rows in half["raised_lam_v"]),
        studentized=False,
        scored=(n_x, n_y),
    )


def _require_supported(problem: Problem) -> None:
    method, d = problem.settings.method, len(problem.names)
    if d > MOST_GENES:
        raise InputError(
            f"method={method!r} solves one LP for all pairs, and takes at most {MOST_GENES} genes; here are "
            f"{d:,}. Use the default method, or choose genes with --most-variable or --genes."
        )
    if problem.blocks is not None:
        raise InputError(
            f"blocks does not apply to method={method!r}, whose variance formula is for independent "
            "samples. Use the default method."
        )
    tolerances.require_usable(problem.settings, d, min(len(problem.x), len(problem.y)) // 2)


def _pilot(data: Record, half: int, settings: Settings, variance: float) -> Record:
    x, y = (data[f"{name}{half}"] for name in GROUPS)
    lam = tolerances.choose_lam(settings.lam, x, y, variance, settings.seed)
    s_x, s_y = moments(x), moments(y)
    pilot = joint_pilot(s_x, s_y, lam / variance)
    record = {"lam": np.array([lam]), "zero_from": np.array([np.abs(s_x - s_y).max() * variance])}
    return record if pilot is None else record | {"pilot": pilot}


def _describe_pilot(record: Record, method: str) -> dict[str, Any]:
    lam = float(record["lam"][0])
    if "pilot" not in record:
        raise InputError(
            f"lam={lam:.3g} is too small for this data: the joint LP of method={method!r} has no solution, "
            "or none sparse enough to find quickly. lam is in the units of the covariances, which "
            f"differ by up to {record['zero_from'][0]:.3g}. Give a larger lam or lam='cv', or use the "
            "default method."
        )
    return {"lam": lam, "pilot_entries": int(np.count_nonzero(record["pilot"]))}


def _describe_rows(record: Record, names: list[str]) -> dict[str, Any]:
    lam_v = [float(record[f"lam_v_{name}"][0]) for name in GROUPS]
    raised = [
        tolerances.raised_rows(names, np.arange(len(names)), record[f"used_{name}"], chosen)
        for name, chosen in zip(GROUPS, lam_v, strict=True)
    ]
    return {"lam_v": lam_v, "raised_lam_v": raised}


def _debias(data: Record, half: int, found: Record, settings: Settings) -> Record:
    """(3.1) on one half, with V from the other, and each group's factors of the scores (3.8)."""
    record: Record = {}
    v, s = {}, {}
    for name in GROUPS:
        other = data[f"{name}{1 - half}"]
        d, n = other.shape
        lam_v = tolerances.choose_lam_v(settings.lam_v, other, None, settings.seed)
        rows = clime_rows(DenseGram(moments(other)), np.arange(d), d, n, lam_v)
        v[name], s[name] = rows.v.toarray(), moments(data[f"{name}{half}"])
        record |= {f"lam_v_{name}": np.array([lam_v]), f"used_{name}": rows.lam_v}
        record[f"pcor_{name}"] = _partial_correlations(v[name], s[name])
    pilot = found["pilot"]
    delta = pilot - v["x"] @ (s["x"] @ pilot @ s["y"] - (s["x"] - s["y"])) @ v["y"].T
    record["delta"] = (delta + delta.T) / 2
    factors = {"x": (v["y"] - pilot.T, v["x"]), "y": (v["y"], -(v["x"] + pilot))}
    for name, (left, right) in factors.items():
        samples = data[f"{name}{half}"]
        terms = _score_terms(left @ samples, right @ samples)
        record |= {f"{key}_{name}": values for key, values in terms.items()}
    return record


def _partial_correlations(v: np.ndarray, s: np.ndarray) -> np.ndarray:
    """From V + Vᵀ − V S Vᵀ. CLIME shrinks its rows, so each is scaled to make (V S Vᵀ)_jj = v_jj."""
    product = v @ s @ v.T
    scale = 1 / np.sqrt(np.diag(product))
    v = v * np.outer(scale, 1 / np.maximum(np.abs(np.diag(v)) * scale, np.finfo(np.float32).tiny))
    return np.clip(product * np.outer(scale, scale) - v - v.T, -1, 1)


def _score_terms(u: np.ndarray, w: np.ndarray) -> Record:
    """For one group's mean over samples of (u_j w_k + u_k w_j) / 2: its variance (4.5) and its sandwich."""
    n, uu, ww = u.shape[1], moments(u), moments(w)
    uw = u @ w.T / n
    mean = (uw + uw.T) / 2
    normal = np.outer(np.diag(uu), np.diag(ww)) + uw**2 + uu * ww + np.outer(np.diag(uw), np.diag(uw))
    squares = u**2 @ (w**2).T / n + moments(u * w)
    return {
        "u": (u / (2 * n)).astype(np.float32),
        "w": w.astype(np.float32),
        "mean": (mean / n).astype(np.float32),
        "variance": (normal + normal.T) / (4 * n),
        "sandwich": np.maximum((squares + squares.T) / 4 - mean**2, 0) / n,
    }


def _estimate(variance: float, sizes: tuple[int, int], tile: Tile, halves: list[Record]) -> TileEstimates:
    def total(*keys: str) -> np.ndarray:
        return np.sum([half[key][tile.pairs] for half in halves for key in keys], axis=0)

    unit = 1 / (variance * len(halves))
    return TileEstimates(
        delta=total("delta") * unit,
        se=np.sqrt(total("variance_x", "variance_y")) * unit,
        scores=_Scores(tile, halves, sizes, unit),
        score_norm=np.sqrt(total("sandwich_x", "sandwich_y")) * unit,
        extras={name: total(name) / len(halves) for name in ("pcor_x", "pcor_y")},
    )


class _Scores:
    """The terms of (3.8), half by half within each group: the multipliers are alike, so order is free."""

    def __init__(self, tile: Tile, halves: list[Record], sizes: tuple[int, int], unit: float) -> None:
        self._xp = xp = tile.xp
        self._pairs, self._samples = xp.asarray(np.stack(tile.pairs)), sum(sizes)
        self._parts: list[tuple[Any, ...]] = []
        for name, start in zip(GROUPS, (0, sizes[0]), strict=True):
            for half in halves:
                u, w, mean = (half[f"{key}_{name}"] for key in ("u", "w", "mean"))
                arrays = [xp.asarray(a) for a in (u * unit, w, mean[tile.pairs][:, None] * unit)]
                self._parts.append((slice(start, start + u.shape[1]), *arrays))
                start += u.shape[1]

    def __call__(self, strip: Strip) -> Any:
        xp, j, k = self._xp, self._pairs[0, strip.pairs], self._pairs[1, strip.pairs]
        scores = xp.zeros((j.shape[0], self._samples), dtype=xp.float32)
        for samples, u, w, mean in self._parts:
            terms = xp.take(u, j, axis=0) * xp.take(w, k, axis=0)
            terms += xp.take(u, k, axis=0) * xp.take(w, j, axis=0)
            scores[:, samples] = terms - mean[strip.pairs, :]
        return scores
