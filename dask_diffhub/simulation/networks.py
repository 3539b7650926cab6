"""Pairs of precision matrices (Θ_X, Θ_Y), and samples from them.

`star` and `random` are the models of Zhou, Tan and Lu, Section 5. Every model takes a generator
first, whether it needs one or not, so that all can be called alike.
"""

import math

import numpy as np
from numpy.random import Generator

from dask_diffhub.simulation.design import Simulated

Precisions = tuple[np.ndarray, np.ndarray]


def sample(rng: Generator, precisions: Precisions, n_x: int, n_y: int, df: float = math.inf) -> Simulated:
    """Normal samples or, with a finite `df`, multivariate t samples with the same covariance."""
    theta_x, theta_y = precisions
    return Simulated(
        _rows(rng, theta_x, n_x, df),
        _rows(rng, theta_y, n_y, df),
        theta_y - theta_x,
        extras={"precisions": precisions},
    )


def _rows(rng: Generator, theta: np.ndarray, n: int, df: float) -> np.ndarray:
    rows = rng.standard_normal((n, len(theta))) @ np.linalg.inv(np.linalg.cholesky(theta))
    return rows if df == math.inf else rows * np.sqrt((df - 2) / rng.chisquare(df, (n, 1)))


def star(rng: Generator, d: int = 60, density: float = 0.15, m: int = 8, size: float = 1.0) -> Precisions:
    """Each pair of Θ_X is −0.5 with probability `density`. Δ is −size from gene 0 to genes 1 … m."""
    return _lifted(np.eye(d) - 0.5 * _random_graph(rng, d, density), -size * _star_graph(d, m))


def random(
    rng: Generator, d: int = 60, density: float = 0.15, sp: float = 0.01, size: float = 1.0
) -> Precisions:
    """Each pair of Θ_X is −0.5 with probability `density`, and each of Δ is −size with probability `sp`."""
    return _lifted(np.eye(d) - 0.5 * _random_graph(rng, d, density), -size * _random_graph(rng, d, sp))


def band(
    rng: Generator, d: int = 60, width: int = 1, weight: float = 0.4, m: int = 8, size: float = 0.25
) -> Precisions:
    """Θ_X is `weight` between genes up to `width` apart. Δ is −`size` on `m` edges of one gene."""
    return _with_star(rng, _band(d, width, weight), m, size)


def scale_free(
    rng: Generator, d: int = 60, weight: float = 0.3, m: int = 8, size: float = 0.25
) -> Precisions:
    """Θ_X is −weight on a tree grown by preferential attachment. Δ is −`size` on `m` edges of one gene."""
    theta, ends = np.eye(d), [0]
    for gene in range(1, d):
        other = ends[rng.integers(len(ends))]
        theta[gene, other] = theta[other, gene] = -weight
        ends += [gene, other] if gene > 1 else [gene]
    return _with_star(rng, theta, m, size)


def block(
    rng: Generator, d: int = 60, width: int = 10, r: float = 0.5, m: int = 8, size: float = 0.25
) -> Precisions:
    """In X, runs of `width` genes are correlated `r`. Δ is −`size` on `m` edges of one gene."""
    runs = np.arange(d) // width
    correlation = r * (runs[:, None] == runs) + (1 - r) * np.eye(d)
    return _with_star(rng, inverse(correlation), m, size)


def factor(
    rng: Generator, d: int = 60, factors: int = 3, r: float = 0.5, m: int = 8, size: float = 0.25
) -> Precisions:
    """In X, hidden factors make up the share `r` of each variance. Δ is −`size` on `m` edges of one gene."""
    loadings = rng.standard_normal((d, factors))
    loadings /= np.linalg.norm(loadings, axis=1, keepdims=True)
    return _with_star(rng, inverse(r * loadings @ loadings.T + (1 - r) * np.eye(d)), m, size)


def regulator(rng: Generator, d: int = 30, m: int = 10, r: float = 0.8) -> Precisions:
    """In X, gene 0 drives genes 1 … m, each correlated `r` with it. In Y all are independent."""
    # Built from the regressions, since a numerical inverse would blur the zeros of Δ.
    residuals = np.eye(d)
    residuals[1 : m + 1, 0] = -r
    residuals[1 : m + 1] /= math.sqrt(1 - r**2)
    return residuals.T @ residuals, np.eye(d)


def module(rng: Generator, correlation: np.ndarray, d: int = 30, m: int = 10) -> Precisions:
    """Θ_X comes from `d` random genes of a correlation matrix. Every pair among the first `m` changes."""
    genes = rng.choice(len(correlation), d, replace=False)
    theta = inverse(0.95 * correlation[np.ix_(genes, genes)] + 0.05 * np.eye(d))
    u = np.sqrt(np.diag(theta)) * (np.arange(d) < m)
    return theta, theta + np.outer(u, u)


def rescaled(rng: Generator, d: int = 60, weight: float = 0.4, m: int = 5, ratio: float = 30.0) -> Precisions:
    """A band of width 1 in which genes 0 … m − 1 are divided by `ratio` in Y."""
    theta = _band(d, 1, weight)
    scale = np.where(np.arange(d) < m, ratio, 1.0)
    return theta, theta * np.outer(scale, scale)


def autoregressive(rng: Generator, d: int = 30, r_x: float = 0.9, r_y: float = 0.5) -> Precisions:
    """Genes j and k are correlated r ** |j − k|, so every edge of the chain changes."""
    return _chain(d, r_x), _chain(d, r_y)


def inverse(covariance: np.ndarray) -> np.ndarray:
    """The inverse, exactly symmetric."""
    theta = np.linalg.inv(covariance)
    return (theta + theta.T) / 2


def _chain(d: int, r: float) -> np.ndarray:
    theta = _band(d, 1, -r)
    theta[range(1, d - 1), range(1, d - 1)] += r**2
    return theta / (1 - r**2)


def _band(d: int, width: int, weight: float) -> np.ndarray:
    distance = np.abs(np.arange(d)[:, None] - np.arange(d))
    return np.where(distance == 0, 1.0, weight * (distance <= width))


def _random_graph(rng: Generator, d: int, probability: float) -> np.ndarray:
    upper = np.triu(rng.random((d, d)) < probability, 1)
    return (upper | upper.T).astype(float)


def _star_graph(d: int, m: int) -> np.ndarray:
    graph = np.zeros((d, d))
    graph[0, 1 : m + 1] = graph[1 : m + 1, 0] = 1
    return graph


def _least_eigenvalue(theta: np.ndarray, delta: np.ndarray) -> float:
    return min(np.linalg.eigvalsh(matrix)[0] for matrix in (theta, theta + delta))


def _lifted(theta: np.ndarray, delta: np.ndarray) -> Precisions:
    """The paper's way to make both matrices positive definite."""
    theta = theta + (0.5 + max(0, -_least_eigenvalue(theta, delta))) * np.eye(len(theta))
    return theta, theta + delta


def _with_star(rng: Generator, theta: np.ndarray, m: int, size: float) -> Precisions:
    """Lifts the diagonals no further than to a least eigenvalue of 0.1, so that Δ stays visible."""
    order = rng.permutation(len(theta))
    delta = -size * _star_graph(len(theta), m)[np.ix_(order, order)]
    theta = theta + max(0, 0.1 - _least_eigenvalue(theta, delta)) * np.eye(len(theta))
    return theta, theta + delta
