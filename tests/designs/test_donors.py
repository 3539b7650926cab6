import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dask_diffhub as dh
from dask_diffhub.inference.units import Units
from tests.designs.studies import donors, pairs


@pytest.mark.parametrize("target", ["precision", "correlation"])
@pytest.mark.parametrize(("counts", "paired", "labellings"), [((6, 6), True, 32), ((4, 4), False, 35)])
def test_few_donors_reach_the_least_p_value_of_their_design(counts, paired, labellings, target):
    result = dh.infer(donors(counts, paired, cells=80), blocks="donor", target=target)
    found = dh.edges(result)
    assert pairs(found) == [("g0", "g1")]
    assert found["p_fwer"][0] == result.attrs["least_p_value"] == 1 / labellings
    assert any(f"allow {labellings} labellings" in note for note in result.attrs["notes"])


@pytest.mark.parametrize(
    ("counts", "paired", "options", "message"),
    [
        ((3, 3), False, {}, "10 labellings.*4 blocks against 4, or 6 blocks"),
        ((5, 5), True, {}, "no p-value under 0.062"),
        ((2, 9), False, {}, "2 blocks in a.*4 blocks against 4"),
        ((6, 6), True, {"draws": 0}, "draws cannot be 0"),
        ((6, 6), True, {"method": "naive"}, "method='naive' needs 10"),
        ((6, 6), True, {"within_blocks": False}, "At least 10 blocks.*--within-blocks"),
    ],
)
def test_what_cannot_reach_alpha_is_refused_with_the_number_needed(counts, paired, options, message):
    with pytest.raises(dh.InputError, match=message):
        dh.infer(donors(counts, paired), blocks="donor", **options)


def test_the_refusal_of_unnamed_donors_advises_blocks_where_they_will_do():
    with pytest.raises(dh.InputError, match="Give --blocks donor"):
        dh.infer(donors((4, 4)))
    with pytest.raises(dh.InputError, match="4 blocks against 4"):
        dh.infer(donors((3, 3)))


def test_a_donors_mean_does_not_pass_for_coexpression_within_donors():
    study, options = donors((30, 30), r=0, cells=12, donor_effect=3), {"target": "correlation", "draws": 199}
    within = dh.infer(study, blocks="donor", **options)
    overall = dh.infer(study, blocks="donor", within_blocks=False, **options)
    assert dh.edges(within).empty and pairs(dh.edges(overall)) == [("g2", "g3")]
    assert any("within each donor, whose own means" in note for note in within.attrs["notes"])
    assert any("over all samples" in note for note in overall.attrs["notes"])


@given(st.integers(0, 3), st.integers(1, 3), st.integers(1, 3))
def test_the_list_of_relabellings_holds_what_chance_deals_and_nothing_else(both, first, second):
    blocks = np.array([*range(both + first), *range(both), *(both + first + np.arange(second))])
    units = Units((both + first, both + second), blocks)

    def splits(dealt):
        return [tuple(column ^ column[0]) for column in dealt.T.astype(int)]

    listed = splits(np.column_stack([units.group, units.all_relabellings((-1, 1), 1000)]))
    assert len(set(listed)) == len(listed)
    assert set(listed) == set(splits(units.relabelled(np.random.default_rng(0), 3000)))
