import highspy
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import dask_diffhub as dh
from dask_diffhub.solvers import highs
from dask_diffhub.solvers.gram import DenseGram, SampleGram
from dask_diffhub.solvers.lp import dantzig
from tests import dense
from tests.samples import unchanged


def factor_data(seed, n, d, noise):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((n, 3)) @ rng.standard_normal((3, d)) + noise * rng.standard_normal((n, d))


@given(
    seed=st.integers(0, 999),
    n=st.sampled_from([6, 12, 80]),
    noise=st.sampled_from([0.02, 1.0]),
    lam=st.sampled_from([0.02, 0.15, 0.4]),
)
@example(seed=174, n=6, noise=0.02, lam=0.02)
def test_optima_and_infeasibility_equal_the_dense_lps(seed, n, noise, lam):
    correlation = np.corrcoef(factor_data(seed, n, 14, noise).T)
    found = dantzig(DenseGram(correlation), np.eye(14), lam)
    for unit, row, solved in zip(np.eye(14), found.rows.toarray(), found.solved, strict=True):
        expected = dense.dantzig(correlation, unit, lam)
        assert solved == (expected is not None)
        if solved:
            assert np.abs(correlation @ row - unit).max() <= lam + 1e-6
            assert np.abs(row).sum() == pytest.approx(np.abs(expected).sum(), rel=1e-5)
        else:
            assert not row.any()


@given(st.integers(0, 999), st.sampled_from([12, 80]))
def test_a_rescaled_problem_gets_its_own_optimum_or_keeps_the_first(seed, n):
    correlation = np.corrcoef(factor_data(seed, n, 14, 1.0).T)
    factors = np.random.default_rng(seed).choice([0.1, 0.6, 1], 14)
    found = dantzig(DenseGram(correlation), np.eye(14), 0.3, rescaling=lambda numbers, _: factors[numbers])
    for unit, row, factor in zip(np.eye(14), found.rows.toarray(), factors, strict=True):
        first, second = (dense.dantzig(correlation, unit, 0.3 * own) for own in (1, factor))
        expected = 0 if first is None else first if second is None else second
        assert np.abs(row).sum() == pytest.approx(np.abs(expected).sum(), rel=1e-5)


def test_one_infeasible_problem_leaves_the_others_of_its_batch_solved():
    data = unchanged(d=70)[0]
    data[:, 69] = data[:, 3]
    found = dantzig(DenseGram(np.corrcoef(data.T)), np.eye(70), 0.3)
    assert np.flatnonzero(~found.solved).tolist() == [3, 69]


def test_the_matrix_need_not_be_formed():
    genes = np.ascontiguousarray(factor_data(0, 40, 90, 1.0).T)
    formed, implicit = DenseGram(genes @ genes.T / 40), SampleGram(genes, np.full(40, 1 / 40))
    rows = [dantzig(gram, np.eye(90), 0.45).rows.toarray() for gram in (formed, implicit)]
    assert np.count_nonzero(rows[0]) > 200
    np.testing.assert_allclose(*rows, atol=1e-7)


def test_a_problem_past_its_limit_is_given_up():
    gram = DenseGram(np.corrcoef(factor_data(0, 200, 20, 1.0).T))
    sizes = np.diff(dantzig(gram, np.eye(20), 0.1).rows.indptr)
    limited = dantzig(gram, np.eye(20), 0.1, limit=np.median(sizes))
    assert limited.solved.any()
    assert not limited.solved[sizes > np.median(sizes)].any()


def solve_with_threads(threads):
    """What another library in the user's script might do."""
    other = highspy.Highs()
    other.setOptionValue("output_flag", False)
    other.setOptionValue("threads", threads)
    other.addVar(0, 1)
    return other.run()


def test_other_uses_of_highs_in_the_thread_are_right_and_change_nothing():
    gram = DenseGram(np.corrcoef(factor_data(0, 80, 14, 1.0).T))
    before = dantzig(gram, np.eye(14), 0.2)
    assert solve_with_threads(3) == highspy.HighsStatus.kOk
    after = dantzig(gram, np.eye(14), 0.2)
    assert after.solved.all()
    np.testing.assert_array_equal(after.rows.toarray(), before.rows.toarray())


def test_a_solver_that_stops_early_is_an_error_and_no_proof_of_infeasibility(monkeypatch):
    monkeypatch.setitem(highs._OPTIONS, "simplex_iteration_limit", 0)
    with pytest.raises(dh.RunError, match="Iteration limit"):
        dantzig(DenseGram(np.eye(3)), np.eye(3), 0.2)


def test_clime_solves_each_row_on_the_correlation_matrix():
    data = unchanged(d=140)[0] * np.geomspace(1e-3, 1e3, 140)
    rows = dh.clime(data, 0.25)
    for j in (0, 70, 139):
        np.testing.assert_allclose(
            rows[j], dense.dantzig(np.corrcoef(data.T), np.eye(140)[j], 0.25), atol=1e-6
        )


@pytest.mark.parametrize(
    ("data", "lam", "message"),
    [
        (factor_data(0, 5, 12, 1.0), 0.01, "lam=0.01 is too small"),
        (factor_data(0, 20, 3, 1.0), -1, "lam must be"),
        ([[1, 2], [1, 3], [1, 5]], 0.1, "constant in the columns 0"),
        ([[1, 2], [2, np.nan], [3, 5]], 0.1, "row 1, column 1"),
        ([1, 2, 3], 0.1, "samples in rows"),
    ],
)
def test_clime_names_what_is_wrong(data, lam, message):
    with pytest.raises(dh.InputError, match=message):
        dh.clime(data, lam)
