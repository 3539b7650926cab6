import numpy as np
import pytest

import dask_diffhub as dh
from tests.samples import chain, left_out, named, regulated, upper


def shares(logs):
    return np.exp(logs) / np.exp(logs).sum(1, keepdims=True)


def clr(logs):
    return logs - logs.mean(1, keepdims=True)


def z(*groups, **options):
    return dh.infer(*groups, draws=0, **options)["z"]


def test_delta_is_the_change_of_the_pseudo_inverse():
    groups = regulated(d=6, n_x=6000, n_y=5000, m=2)
    x, y = (np.linalg.pinv(np.cov(clr(group).T), hermitian=True, rtol=1e-9) for group in groups)
    result = dh.infer(*map(shares, groups), transform="clr", draws=0)
    assert np.abs(upper(y - x)).max() > 0.8
    np.testing.assert_allclose(upper(result["delta"]), upper(y - x), atol=0.06)


@pytest.mark.parametrize("shape", [(12, 150, 110), (40, 25, 30)])
def test_only_the_ratios_matter_in_any_order(shape):
    logs = regulated(0, *shape)
    x, y = named(map(shares, logs))
    plain = z(x, y, transform="clr")
    assert plain.shape == (shape[0],) * 2
    backwards = z(100 * x.iloc[:, ::-1], np.exp(named(logs)[1]), transform="clr")
    np.testing.assert_allclose(backwards.sel(node_a=x.columns, node_b=x.columns), plain, atol=1e-5)


@pytest.mark.parametrize("digits", [15, 3, 1])
def test_log_ratios_from_elsewhere_give_the_same_answer(digits):
    logs = regulated()
    result = dh.infer(*(clr(group).round(digits) for group in logs), draws=0)
    assert result.attrs["constant_sums"]
    assert np.corrcoef(upper(result["z"]), upper(z(*map(shares, logs), transform="clr")))[0, 1] > 0.98


@pytest.mark.parametrize(("whole", "digits"), [(1, 15), (1, 2), (100, 0), (100, 1), (1e6, 0)])
def test_shares_are_refused_until_they_are_ratios(whole, digits):
    groups = [(whole * shares(group)).round(digits) for group in regulated()]
    with pytest.raises(dh.InputError, match=f"add up to {whole:,.0f}.*--transform clr"):
        z(*groups)
    assert np.isfinite(upper(z(*groups, transform="clr"))).all()


def test_a_zero_is_half_of_the_smallest_value_and_an_absent_taxon_plays_no_part():
    rng = np.random.default_rng(0)
    groups = named([rng.poisson(3 * np.exp(chain(rng, 60, 8))) for _ in "xy"])
    options = {"transform": "clr", "equalize_counts": False}
    result = dh.infer(*(group.assign(absent=0) for group in groups), draws=0, **options)
    assert list(left_out(result)) == ["absent"]
    np.testing.assert_allclose(result["z"], z(*(group.clip(0.5) for group in groups), **options), atol=1e-6)


def test_strong_negative_correlations_are_no_constant_sum():
    rng = np.random.default_rng(0)
    groups = [chain(rng, 100, 10, -0.97) for _ in "xy"]
    assert not dh.infer(*groups, draws=0).attrs["constant_sums"]


def test_rare_taxa_in_log_ratios_from_elsewhere_are_found_in_any_order():
    rng = np.random.default_rng(0)
    counts = np.column_stack([rng.poisson(20 * np.exp(chain(rng, 120, 8))), np.zeros((120, 5))])
    counts[[3, 70], 8], counts[5, 9] = 1, 2
    # Two taxa that are copies in X only.
    counts[:9, 10:12], counts[60:70, 10], counts[75:80, 11] = 3, 4, 1
    x, y = named(np.split(clr(np.log1p(counts)).round(3), 2))
    result = dh.infer(x, y, draws=0, independent=True)
    assert set(left_out(result)) == {"g8", "g9", "g11", "g12"}
    backwards = z(x.iloc[:, ::-1], y, independent=True)
    np.testing.assert_allclose(backwards[::-1, ::-1], result["z"], atol=1e-6)


def test_many_small_shares_are_noticed_although_rounding_lost_some():
    groups = [shares(3 * group).round(2) for group in regulated(d=150)]
    with pytest.raises(dh.InputError, match="add up to 1,"):
        z(*groups)
