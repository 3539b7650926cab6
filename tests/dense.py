"""The estimators and their draws as docs/methods.md states them: dense, row by row, and slow."""

import numpy as np
from scipy.optimize import linprog
from scipy.stats import norm, trim_mean


def dantzig(matrix, target, tolerance):
    """min |v|₁ s.t. |matrix v − target| ≤ tolerance, or None if that is infeasible."""
    signed = np.hstack([matrix, -matrix])
    bounds = np.concatenate([target + tolerance, tolerance - target])
    found = linprog(np.ones(signed.shape[1]), np.vstack([signed, -signed]), bounds)
    return np.subtract(*np.split(found.x, 2)) if found.status == 0 else None


def moments(rows):
    return rows.T @ rows / len(rows)


def regress(rows, target):
    return np.linalg.lstsq(rows, target, rcond=None)[0]


def common_row(pooled, j):
    n, d = pooled.shape
    others, y = np.delete(pooled, j, 1), pooled[:, j]
    lam = min(1.2, 2 * np.sqrt(d / n)) * np.sqrt(np.log(d) / n)
    beta = dantzig(moments(others), others.T @ y / n, lam)
    if (sigma := np.sqrt(np.mean((y - others @ beta) ** 2))) <= 0.9:
        beta = dantzig(moments(others), others.T @ y / n, lam * sigma)
    support = np.flatnonzero(np.abs(beta) > 1e-9)
    if len(support):
        used = others[:, support]
        fitted = regress(used, y)
        variance = ((y - used @ fitted) ** 2).sum() / (n - len(support) - 1)
        inverse = np.diag(np.linalg.inv(used.T @ used))
        t = fitted / np.sqrt(variance * inverse)
        if d < n / 2:
            beta[support] = np.linalg.solve(used.T @ used + np.diag((2.5 / t) ** 4 / inverse), used.T @ y)
        else:
            clear = support[np.abs(t) > 4]
            beta[clear] += regress(others[:, clear], y - others @ beta)
    if d < n / 2:
        step = regress(others, y - others @ beta)
        left = np.mean((y - others @ (beta + step)) ** 2)
        chance = (d - 1) * left / (n - d)
        beta += step * max(0, 1 - chance / np.mean((others @ step) ** 2))
    return np.insert(-beta, j, 1)


def own_row(row, j, own, other):
    """The common row with one group's departure, from both groups' training samples."""
    (n, d), share = own.shape, len(other) / (len(own) + len(other))
    others, u = np.delete(own, j, 1), own @ row
    gram, gradient = moments(others), others.T @ u / n
    contrast = share * (gradient - np.delete(moments(other) @ row, j))
    sd = np.sqrt(np.maximum((others * u[:, None]).var(0), np.diag(gram) * np.mean(u**2)))
    target = np.median([0 * gradient, gradient, contrast], axis=0)
    sparse = dantzig(gram, target, 1.7 * np.sqrt(np.log(d) * share / n) * sd)
    support = np.abs(sparse) > 1e-9
    departure = np.zeros(d - 1)
    if support.sum() <= n / 4:
        departure[support] = regress(others[:, support], u)

    if d < n / 2:
        inverse = np.linalg.inv(gram)
        own_change, change = (inverse @ (side - gram @ departure) for side in (gradient, contrast))
        left = np.mean((own[:, j] - others @ regress(others, own[:, j])) ** 2)
        t = change / np.sqrt(left * np.diag(inverse) * share / (n - d))
        if (signal := np.mean(t**2) - 1 - np.sqrt(2 / (d - 1))) > 0:
            spread = max(signal, 9)
            changed = signal / spread * norm.pdf(t, scale=np.sqrt(1 + spread))
            chance = changed / (changed + (1 - signal / spread) * norm.pdf(t))
            departure += chance * spread / (1 + spread) * np.median([0 * t, own_change, change], axis=0)

    free = np.flatnonzero((np.delete(row, j) != 0) | (departure != 0) | (d < n / 2))
    if 0 < len(free) < n / 2:
        used, inverse = others[:, free], np.linalg.inv(gram[np.ix_(free, free)])
        sides = [(side - gram @ departure)[free] for side in (gradient, contrast)]
        squares = (u - others @ departure - used @ inverse @ sides[0]) ** 2
        variance = squares.mean()
        if d < n / 2:
            variance = max(variance, np.mean(squares * ((used @ inverse) * used).mean(1)))
        chance = variance * len(free) * share / (n - len(free) - 1) * (1 + 2 * np.sqrt(2 / len(free)))
        gain = min(side @ inverse @ side for side in sides)
        departure[free] += (1 - (chance / max(gain, chance)) ** 2) * inverse @ sides[0]
    return row - np.insert(departure, j, 0)


def units(x, y):
    kurtosis = np.maximum(*(np.mean(g**4, 0) / g.var(0) ** 2 for g in (x, y)))
    noise = np.maximum(kurtosis - 1, 2) * (1 / len(x) + 1 / len(y))
    plain = np.abs(np.log(x.var(0) / y.var(0))) > np.maximum(2 * np.log(1.5), 4 * np.sqrt(noise))
    return [np.where(plain, g.std(0), np.vstack([x, y]).std(0)) for g in (x, y)]


def estimate(x, y, folds):
    """Δ. `folds` is repeats × samples."""
    x, y = ((g - g.mean(0)) * np.sqrt(len(g) / (len(g) - 1)) for g in (x, y))
    scales = units(x, y)
    groups, labels = [x / scales[0], y / scales[1]], np.split(folds, [len(x)], axis=1)
    common, delta = [common_row(np.vstack(groups), j) for j in range(x.shape[1])], 0
    for g, sign in ((0, -1), (1, 1)):
        own, other, n = groups[g], groups[1 - g], len(groups[g])
        rows = np.zeros((n, len(common), len(common)))
        for mine, theirs in zip(labels[g], labels[1 - g], strict=True):
            for fold in set(mine):
                training = own[mine != fold], other[theirs != fold]
                rows[mine == fold] += [own_row(row, j, *training) for j, row in enumerate(common)]
        rows /= len(folds)
        residuals = 0.6 * np.einsum("ijk,ik->ij", rows, own) + 0.4 * own @ rows.mean(0).T
        factor = 1 / residuals.var(0) / scales[g]
        v = rows.mean(0) * factor[:, None] / scales[g]
        delta = delta + sign * (v + v.T - moments((residuals - residuals.mean(0)) * factor))
    return delta


def correlation_strengths(x, y, in_y):
    """The statistic of plain correlation on d × d, if the samples `in_y` of X's and Y's are taken for Y."""
    pooled = np.vstack([(g - trim_mean(g, 0.2)) / g.std(0, ddof=1) for g in (x, y)])
    pooled = (pooled - pooled.mean(0)) / pooled.std(0)
    r, squares = moments(pooled), pooled**2
    influence = pooled[:, :, None] * pooled[:, None] - r / 2 * (squares[:, :, None] + squares[:, None])
    standardized = np.vstack([(g - g.mean(0)) / g.std(0) for g in (x, y)])
    if_normal = 1 + 2 * np.mean((standardized.T @ pooled / len(pooled)) ** 2, 0)
    fisher, variance = [], 0
    for own in (~in_y, in_y):
        values, radii = pooled[own], squares[own].mean(1)
        scale = squares[own].sum(0) / (own.sum() - 1)
        sandwich = influence[own].var(0) / np.outer(scale, scale) / np.maximum(1 - r**2, 1e-9) ** 2
        tails = np.maximum(radii @ squares[own] / squares[own].sum(0) / radii.mean() / if_normal, 1)
        variance = variance + np.maximum(sandwich, np.sqrt(np.outer(tails, tails))) / (own.sum() - 3)
        fisher.append(np.arctanh(np.corrcoef(values.T) * (1 - np.eye(len(r)))))
    return np.abs(2 * np.sinh((fisher[1] - fisher[0]) / 2)) / np.sqrt(variance)


def null_draws(scores, multipliers):
    """Draws × d × d of |z| under the bootstrap, with zeros on the diagonal."""
    draws = np.abs(np.tensordot(multipliers.T, scores / np.linalg.norm(scores, axis=0), 1))
    return draws * (1 - np.eye(scores.shape[1]))
