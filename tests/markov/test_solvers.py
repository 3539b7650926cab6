"""The compiled solvers against plain, dense versions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog, minimize
from scipy.special import expit, logsumexp, softmax

from dask_diffhub.simulation.ising import generate
from dask_diffhub.solvers.markov import glm, nodewise
from dask_diffhub.solvers.markov.inverse_rows import row_support
from dask_diffhub.solvers.markov.pilot import candidates, make_pilot, refit_support, select_support
from dask_diffhub.solvers.markov.ratio_edges import estimate_edges
from dask_diffhub.solvers.markov.terms import statistics

seeds = st.integers(0, 10_000)


def stacked(seed, **design):
    drawn = generate("chain", np.random.default_rng(seed), **design)
    values = np.concatenate([drawn.x, drawn.y]).T
    data = np.ascontiguousarray(np.vstack([values, np.ones(values.shape[1])]))
    return data, np.repeat([0.0, 1.0], [len(drawn.x), len(drawn.y)])


def pilot_of(data, response):
    allowed = candidates(len(data) - 1, binary=True)
    selected = select_support(glm.KLIEP, data, response, allowed)
    refitted = refit_support(glm.KLIEP, data, response, selected)
    return make_pilot(glm.KLIEP, data, response, allowed, refitted), np.flatnonzero(allowed)


@given(seeds, st.sampled_from([glm.LOGISTIC, glm.KLIEP]), st.sampled_from([0.0, 4.0]))
def test_minimize_meets_the_optimality_conditions(seed, loss, level):
    rng = np.random.default_rng(seed)
    response = np.repeat([0.0, 1.0], [120, 80])
    design = np.vstack([np.ones(200), rng.standard_normal((6, 200)) + 0.3 * response])
    penalty = np.r_[0, np.full(6, level)]
    coef = glm.minimize(loss, design, response, penalty, np.zeros(7))
    mean = expit(coef @ design) if loss == glm.LOGISTIC else np.exp(coef @ design) * (1 - response)
    pull = design @ (response - mean)
    np.testing.assert_allclose(pull[coef != 0], (penalty * np.sign(coef))[coef != 0], atol=1e-4)
    assert (np.abs(pull) <= penalty + 1e-4).all()


def test_a_kliep_refit_fails_exactly_where_a_linear_program_finds_no_solution():
    rng = np.random.default_rng(0)
    response, outcomes = np.repeat([0.0, 1.0], [40, 25]), []
    for _ in range(150):
        z = np.where(rng.random((3, 65)) < 0.25, 1.0, -1.0)
        design = np.vstack([np.ones(65), z, z[0] * z[1], z[1] * z[2]])
        x, goal = design[:, :40], design[:, 40:].mean(axis=1)
        # Weights v + t with v ≥ 0: the largest t is positive if Y's means lie inside X's hull.
        best = linprog(np.r_[np.zeros(40), -1], A_eq=np.c_[x, x.sum(axis=1)], b_eq=goal)
        exists = best.success and -best.fun > 1e-9 and np.linalg.matrix_rank(x) == len(x)
        coef = glm.minimize(glm.KLIEP, design, response, np.zeros(6), np.zeros(6))
        assert np.isfinite(coef).all() == exists
        outcomes.append(exists)
    assert 20 < sum(outcomes) < 130


@pytest.mark.parametrize("d", [10, 52])
def test_the_working_set_finds_the_support_of_the_dense_row(d):
    pilot, numbers = pilot_of(*stacked(1, d=d, coupling=0.7))
    psi = statistics(pilot.data, numbers, len(pilot.weights))
    hessian = np.cov(psi, aweights=pilot.weights, bias=True)
    level = np.sqrt(2 * np.log(len(numbers)) * (pilot.weights @ pilot.weights))
    for place in (0, 7, len(numbers) - 3):
        unit = np.eye(len(numbers))[place]
        penalty, row = level * np.sqrt(np.diag(hessian)) * (1 - unit), unit / hessian[place, place]
        for _ in range(40):
            glm.descend(hessian, unit, np.sqrt(row @ hessian @ row) * penalty, row, 20)
        assert set(row_support(pilot, numbers[place])) == set(numbers[row != 0])


def test_a_refit_has_the_estimate_and_the_variance_of_the_kliep_formulas():
    data, response = stacked(2, d=8, change="flip", m=1, size=0.3, coupling=0.5, n_x=500, n_y=300)
    pilot, _ = pilot_of(data, response)
    edge = 3 * len(data) + 5
    assert len(pilot.support) > 1
    psi = statistics(data, np.r_[edge, pilot.support[1:]], 800)
    x, y = psi[:, :500], psi[:, 500:]
    best = minimize(lambda delta: logsumexp(delta @ x) - delta @ y.mean(axis=1), np.zeros(len(x)), tol=1e-9).x
    weights = softmax(best @ x)
    row = np.linalg.inv(np.cov(x, aweights=weights, bias=True))[0]
    variance = np.sum((weights * (row @ x - row @ x @ weights)) ** 2) + np.var(row @ y) / 300

    estimate, _, size, scores = estimate_edges(pilot, np.array([edge]), False, True)
    assert estimate[0] == pytest.approx(best[0], abs=1e-5)
    assert np.sum(scores**2) == pytest.approx(variance, rel=1e-4)
    assert size[0] == pytest.approx(1 / (weights @ weights), rel=1e-4)


@given(st.lists(st.integers(0, 30), min_size=4, max_size=4).filter(lambda n: n[0] + n[1] and n[2] + n[3]))
def test_firths_fit_adds_half_a_sample_to_each_cell_of_a_table(counts):
    spins = np.repeat(np.array([[1, -1, 1, -1], [1, 1, -1, -1]], np.int8), counts, axis=1)
    coef, _, _ = nodewise.refit(spins, 0, np.array([1]))
    assert 2 * coef[0] == pytest.approx(np.log(np.add(counts, 0.5)) @ [1, -1, -1, 1], abs=1e-3)
    assert nodewise.rarest_cell(spins, np.array([[0], [1]])) == min(counts)


def test_the_lasso_finds_a_strong_neighbour_and_few_others():
    drawn = generate("chain", np.random.default_rng(3), change="flip", m=1, size=0.8, coupling=0.0)
    found = nodewise.select_neighbours(drawn.x.T.astype(np.int8, "C"), np.arange(25))
    assert 1 in found[0]
    assert 0 in found[1]
    assert sum(map(len, found)) < 25
