import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dask_diffhub as dh
from dask_diffhub.preprocessing.modules import find_modules
from tests.report.results import both_targets, infer, planted_module


@pytest.mark.parametrize("seed", range(3))
def test_a_module_of_one_group_is_found_at_sixty_samples(seed):
    x, y, genes = planted_module(seed)
    first = dh.modules(infer(x, y, target="correlation")).iloc[0]
    assert len(set(first["genes"]) ^ set(genes)) <= 3
    assert first["p_fwer"] < 0.01
    for side, group in (("r_x", x), ("r_y", y)):
        within = np.corrcoef(group[:, first["genes"]].T)[np.triu_indices(first["size"], 1)]
        assert first[side] == pytest.approx(within.mean(), abs=1e-5)


@given(st.integers(0, 1000))
def test_modules_ignore_order_units_and_means(seed):
    x, y, _ = planted_module(seed, n=30, d=60, size=10)
    rng = np.random.default_rng(seed)
    order, units = rng.permutation(60), rng.lognormal(size=60)
    moved = find_modules([(y * units + 5)[::-1, order], x[:, order]])
    np.testing.assert_array_equal(moved, find_modules([x, y])[order])


def test_a_large_module_stays_whole():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(100, 400))
    values[:, :150] += rng.normal(size=(100, 1))
    labels = find_modules([values[:50], values[50:]])
    assert (labels[:150] == 1).mean() > 0.9
    assert (labels[150:] == 1).mean() < 0.02


def test_unrelated_genes_form_no_module(tmp_path):
    x, y = np.random.default_rng(0).normal(size=(2, 40, 100))
    infer(x, y, target="correlation", store=tmp_path / "result.zarr")
    result = dh.open_result(tmp_path / "result.zarr")
    assert dh.modules(result).empty
    assert "no module" in dh.verdict(result)
    dh.write_report(result, tmp_path)


def test_modules_and_gene_sets_are_families_of_their_own():
    x, y, genes = planted_module(d=60, size=10)
    sets = {"few": genes[:2], "most": genes[:8], "all": range(60)}
    with_sets = infer(x, y, target="correlation", gene_sets=sets)
    alone, table = dh.modules(infer(x, y, target="correlation")), dh.modules(with_sets)
    np.testing.assert_array_equal(table["p_fwer"], alone["p_fwer"])
    assert table.loc[0, ["best_set", "shared_genes"]].tolist() == ["most", 8]
    assert alone["best_set"].isna().all()
    assert dh.set_test(with_sets).set_index("gene_set")["pairs"].to_dict() == {
        "few": 1,
        "most": 28,
        "all": 1770,
    }


def test_only_correlations_have_modules():
    with pytest.raises(dh.InputError, match="target='correlation'"):
        dh.modules(both_targets().direct)


@pytest.mark.parametrize("in_both", [True, False])
def test_a_lone_module_is_found_among_many_unrelated_genes(in_both):
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((2, 60, 1000))
    for group in (x, y) if in_both else (y,):
        group[:, :25] += 1.2 * rng.standard_normal((60, 1))
    first = np.flatnonzero(find_modules([x, y]) == 1)
    assert np.isin(np.arange(25), first).mean() > 0.9 and len(first) < 30
