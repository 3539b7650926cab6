"""The tiled bootstrap and its tests, against the whole array of draws, for a model with known scores."""

from dataclasses import dataclass

import array_api_strict
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

import dask_diffhub as dh
from dask_diffhub.analysis.infer import infer_in_loop
from dask_diffhub.analysis.plan import Plan
from dask_diffhub.data.study import from_groups
from dask_diffhub.estimators.base import Estimator, Fit
from dask_diffhub.inference import evaluation
from dask_diffhub.inference.calibration import JointNull
from dask_diffhub.inference.nulls import Multipliers
from dask_diffhub.inference.reduction import RANKS
from dask_diffhub.inference.scores import score_norms
from dask_diffhub.inference.tiles import TileEstimates
from dask_diffhub.settings import settings_from
from tests import dense
from tests.samples import regulated, unchanged, upper

N_X, N_Y, DRAWS = 50, 40, 300


@dataclass
class Known(Estimator):
    z: np.ndarray
    scores: np.ndarray

    @classmethod
    def draw(cls, seed, d):
        rng = np.random.default_rng(seed)
        z = np.triu(rng.standard_normal((d, d)), 1)
        z[0, 1:] += 3 * (rng.random(d - 1) < 0.7)
        factors = rng.standard_normal((N_X + N_Y, d)) + rng.standard_normal((N_X + N_Y, 1)) / 2
        scores = factors[:, :, None] * factors[:, None]
        return cls(z + z.T, np.concatenate([group - group.mean(0) for group in np.split(scores, [N_X])]))

    def fit(self, problem, tasks):
        return Fit(self.estimate)

    def estimate(self, tile):
        scores = self.scores[:, *tile.pairs].T.astype(np.float32)
        z = self.z[tile.pairs]
        return TileEstimates(
            z, np.ones(len(z)), lambda strip: scores[strip.pairs], score_norms(scores, N_X, None)
        )

    def result(self, side, **options):
        study = from_groups(*unchanged(0, len(self.z), N_X, N_Y))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Plan, "side", side)
            settings = settings_from(method=self, draws=DRAWS, independent=True)
            return infer_in_loop(study, settings, **options)

    @property
    def null(self):
        return dense.null_draws(self.scores, Multipliers.drawn(0, DRAWS, (N_X, N_Y), None).values)


def excess(values):
    return np.maximum(values - 1, 0)


cases = {"seed": st.integers(0, 999), "d": st.integers(10, 45), "side": st.sampled_from([7, 16, 64])}


@given(**cases)
def test_step_down_and_fdr_follow_their_definitions(seed, d, side):
    known = Known.draw(seed, d)
    edges = dh.edges(known.result(side), 1, "none")
    assert len(edges) == d * (d - 1) // 2
    null = known.null[:, edges["node_a"], edges["node_b"]]
    of_the_rest = np.maximum.accumulate(null[:, ::-1], 1)[:, ::-1]
    expected = np.maximum.accumulate((1 + (of_the_rest >= edges["z"].abs().to_numpy()).sum(0)) / (1 + DRAWS))
    np.testing.assert_allclose(edges["p_fwer"], expected, atol=1.01 / DRAWS)
    np.testing.assert_allclose(edges["q_value"], false_discovery_control(edges["p_value"]))


@given(**cases)
def test_degree_bounds_follow_their_definition(seed, d, side):
    known = Known.draw(seed, d)
    result, null = known.result(side), known.null
    roots = np.sqrt(excess(null).sum(2))
    centre, scale = roots.mean(0), roots.std(0)
    ranked = np.sort(null, 2)[:, :, -np.array(RANKS)].max(1)
    statistics = np.column_stack([ranked, ((roots - centre) / scale).max(1)])
    # The cuts lie in the upper tail. Far below it, values under the floor are read as the floor.
    stored = np.sort(result["null_statistic"].values, 0)
    assert (stored >= np.sort(statistics, 0) - 1e-3).all()
    np.testing.assert_allclose(stored[-15:, :4], np.sort(statistics, 0)[-15:, :4], rtol=1e-4)
    np.testing.assert_allclose(result["null_statistic"][:, -1], statistics[:, -1], atol=1e-3)

    joint, bounds = JointNull(result["null_statistic"].values.T), np.zeros(d, int)
    for gene, z in enumerate(np.sort(np.abs(known.z), 1)[:, ::-1]):
        for removed in range(d - 1):
            rest = np.append(z[removed:], np.zeros(8))
            score = (np.sqrt(excess(rest).sum()) - centre[gene]) / scale[gene]
            if joint.smallest_p_value(np.append(rest[np.array(RANKS) - 1], score)[:, None]) <= 0.05:
                bounds[gene] = removed + 1
    hubs = dh.hubs(result).sort_values("node")
    assert hubs["degree_bound"].tolist() == bounds.tolist()
    assert ((hubs["p_node"] <= 0.05) == (bounds > 0)).all()


@given(seed=st.integers(0, 999), k=st.integers(0, 12))
def test_the_hub_p_value_is_the_least_alpha_that_rejects(seed, k):
    result = Known.draw(seed, 20).result(16)
    test = dh.hub_test(result, k)
    assert test.reject == (test.degree_bound > k) == bool(test.hubs)
    assert dh.hub_test(result, k, test.p_value * 0.999).degree_bound <= k
    if test.p_value < 1:
        assert dh.hub_test(result, k, test.p_value).degree_bound > k


def test_the_joint_calibration_holds_its_level_exactly_enough():
    rng, rejections = np.random.default_rng(0), []
    for _ in range(300):
        draws = rng.gamma([[1], [4], [20]], size=(3, 99 + 50))
        rejections.append(JointNull(draws[:, :99]).smallest_p_value(draws[:, 99:]) <= 0.05)
    assert np.mean(rejections) == pytest.approx(0.05, abs=0.006)


@given(**cases)
def test_gene_sets_follow_their_definition(seed, d, side):
    known = Known.draw(seed, d)
    sets = {"with hub": [0, 3, 5, d - 1], "wide": list(range(1, d, 2)), "lone": [2, "absent"]}
    table = dh.set_test(known.result(side, gene_sets=sets)).set_index("gene_set")
    assert table.loc["lone", ["genes", "pairs"]].tolist() == [1, 0]
    assert np.isnan(table.loc["lone", "p_fwer"])
    for name in ("with hub", "wide"):
        genes = np.ix_(sets[name], sets[name])
        values = np.array([upper(draw[genes]) for draw in (np.abs(known.z), *known.null)])
        statistics = np.array([values.max(1), np.sqrt(excess(values).sum(1))])
        expected = JointNull(statistics[:, 1:]).smallest_p_value(statistics[:, :1])[0]
        assert table.loc[name, "pairs"] == values.shape[1]
        assert table.loc[name, "p_value"] == pytest.approx(expected, abs=1.01 / DRAWS)
        assert table.loc[name, "p_fwer"] >= table.loc[name, "p_value"]


def test_many_small_changes_are_noticed_though_no_edge_is():
    known = Known.draw(0, 45)
    known.z = np.zeros((45, 45))
    known.z[0, 1:] = known.z[1:, 0] = 2.2
    result = known.result(64, gene_sets={"hub": range(12)})
    assert dh.edges(result).empty
    assert dh.hubs(result).iloc[0][["node", "degree"]].tolist() == [0, 0]
    assert dh.hub_test(result, 4).hubs == [0]
    assert dh.global_test(result).p_value < 0.01


@pytest.mark.parametrize(
    "options",
    [
        {"gene_sets": {"a": range(6)}},
        {"target": "partial_correlation"},
        {"target": "correlation", "blocks": 2},
        {"method": "naive"},
        {"method": "split", "lam": 1},
        {"family": "ising"},
    ],
)
def test_the_kernels_use_only_the_array_api(monkeypatch, options):
    """They run on CuPy from the same source. test_gpu.py tests that where there is a GPU."""
    groups = [values > 0 if "family" in options else values for values in regulated(d=40)]
    monkeypatch.setattr(Plan, "side", 16)
    on_numpy = dh.infer(*groups, draws=100, **options)
    monkeypatch.setattr(evaluation, "array_library", lambda device: array_api_strict)
    # CuPy lacks these names of the standard, and has NumPy's name for the first.
    monkeypatch.setattr(array_api_strict, "concatenate", array_api_strict.concat, raising=False)
    for name in ("concat", "vecdot"):
        monkeypatch.delattr(array_api_strict, name)
    strict = dh.infer(*groups, draws=100, **options)
    np.testing.assert_allclose(strict["null_statistic"], on_numpy["null_statistic"], atol=1e-3)
