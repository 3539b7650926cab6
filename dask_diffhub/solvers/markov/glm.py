"""Small, compiled solvers for the two convex losses of the Markov models.

A design has one row for each term and one column for each sample, and its first row is the intercept.
With η = coef · design and a 0/1 response, the losses are

    LOGISTIC   Σ log(1 + exp η) − Σ response η
    KLIEP      Σ exp η over the samples with response 0, which come first, − Σ response η

The second is the KLIEP loss of Kim, Liu and Kolar (2021) once its intercept is profiled out.
"""

import numpy as np

from dask_diffhub.solvers.compiling import compiled

LOGISTIC, KLIEP = 0, 1

_SINGULAR = 1e-11
_NEWTON_STEPS = 40
_SWEEPS = 1000


@compiled
def dot(left: np.ndarray, right: np.ndarray) -> float:
    """The inner product over the length of `left`."""
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@compiled
def combine(coef: np.ndarray, design: np.ndarray) -> np.ndarray:
    total = np.zeros(design.shape[1])
    for term in range(len(coef)):
        factor, row = coef[term], design[term]
        if factor != 0:
            for i in range(len(total)):
                total[i] += factor * row[i]
    return total


@compiled
def project(design: np.ndarray, values: np.ndarray) -> np.ndarray:
    totals = np.empty(len(design))
    for term in range(len(design)):
        totals[term] = dot(values, design[term])
    return totals


@compiled
def gram(design: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """design · diag(weights) · designᵀ, over the first len(weights) samples."""
    matrix = np.empty((len(design), len(design)))
    weighted = np.empty(len(weights))
    for a in range(len(design)):
        row = design[a]
        for i in range(len(weights)):
            weighted[i] = weights[i] * row[i]
        for b in range(a + 1):
            matrix[a, b] = matrix[b, a] = dot(weighted, design[b])
    return matrix


@compiled
def invert(matrix: np.ndarray) -> np.ndarray:
    """The inverse of a positive definite matrix; NaN if it is singular."""
    size = len(matrix)
    inverse = matrix.copy()
    for a in range(size):
        pivot = inverse[a, a]
        if not pivot > _SINGULAR * matrix[a, a]:
            inverse.fill(np.nan)
            break
        inverse[a, a] = 1.0
        for c in range(size):
            inverse[a, c] /= pivot
        for b in range(size):
            if b != a:
                factor, inverse[b, a] = inverse[b, a], 0.0
                for c in range(size):
                    inverse[b, c] -= factor * inverse[a, c]
    return inverse


@compiled
def descend(
    hessian: np.ndarray, linear: np.ndarray, penalty: np.ndarray, coef: np.ndarray, sweeps: int
) -> bool:
    """Moves `coef` towards the minimum of ½ coefᵀ hessian coef − linear · coef + penalty · |coef|.

    Returns whether it got there.
    """
    for _ in range(sweeps):
        moved = size = 0.0
        for a in range(len(coef)):
            curvature = hessian[a, a]
            pull = linear[a] - dot(coef, hessian[a]) + curvature * coef[a]
            excess = abs(pull) - penalty[a]
            new = np.sign(pull) * excess / curvature if excess > 0 else 0.0
            moved = max(moved, curvature * (new - coef[a]) ** 2)
            size = max(size, curvature * new**2)
            coef[a] = new
        if not moved > 1e-14 * size:
            return True
    return False


@compiled
def evaluate(loss: int, eta: np.ndarray, response: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The loss, each sample's residual, and the curvature of those samples that have any."""
    curved = len(eta) if loss == LOGISTIC else len(eta) - int(dot(response, response))
    residual, curvature = response.copy(), np.empty(curved)
    value = -dot(response, eta)
    for i in range(curved):
        if loss == KLIEP:
            mean = curvature[i] = np.exp(eta[i])
            value += mean
        else:
            odds = np.exp(-abs(eta[i]))
            mean = (1.0 if eta[i] > 0 else odds) / (1 + odds)
            curvature[i] = odds / (1 + odds) ** 2
            value += max(eta[i], 0.0) + np.log(1 + odds)
        residual[i] -= mean
    return value, residual, curvature


@compiled
def largest(values: np.ndarray) -> float:
    """The largest absolute value; NaN if there is one."""
    top = 0.0
    for value in values:
        if np.isnan(value):
            return np.nan
        top = max(top, abs(value))
    return top


@compiled
def minimize(
    loss: int, design: np.ndarray, response: np.ndarray, penalty: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """The minimum of loss + penalty · |coef| by proximal Newton; NaN if there is no single, finite one.

    The test is on the step and not on the loss, which also flattens on the way to infinity.
    """
    coef = start.copy()
    value, residual, curvature = evaluate(loss, combine(coef, design), response)
    value += dot(penalty, np.abs(coef))
    for _ in range(_NEWTON_STEPS):
        step = _newton_step(gram(design, curvature), project(design, residual), penalty, coef)
        reach = largest(combine(step, design))
        if reach < 1e-4:
            return coef + step
        length = min(1.0, 10 / reach)
        while reach * length > 1e-9:
            trial = coef + length * step
            new, residual, curvature = evaluate(loss, combine(trial, design), response)
            new += dot(penalty, np.abs(trial))
            if new <= value + 1e-12 * abs(value):
                coef, value = trial, new
                break
            length /= 2
        else:
            break
    coef.fill(np.nan)
    return coef


@compiled
def _newton_step(hessian: np.ndarray, pull: np.ndarray, penalty: np.ndarray, coef: np.ndarray) -> np.ndarray:
    if largest(penalty) == 0:
        return project(invert(hessian), pull)
    goal = coef.copy()
    descend(hessian, pull + project(hessian, coef), penalty, goal, _SWEEPS)
    return goal - coef
