"""A quick version of the benchmark's scenarios for each option. They run only when named, as .ci/run does."""

import pytest

from benchmarks.error_rates import catalogue, confounders
from benchmarks.error_rates.measure import measure
from tests.sequential import assert_rates_hold


@pytest.mark.parametrize("name", [each.name for each in confounders.scenarios() if each.table == "options"])
def test_each_option_prevents_the_false_findings_that_it_is_for(name):
    assert_rates_hold(name)
    without = catalogue.scenarios()[name.replace("options", "without")]
    (cell,) = measure(without, None, without.targets, 6)
    assert cell.first.means["false global"] >= 0.5
