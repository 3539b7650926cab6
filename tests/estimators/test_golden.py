import json

import pytest

from tests.estimators import golden


@pytest.mark.parametrize("case", golden.CASES)
def test_the_numbers_change_only_with_the_estimators_version(case):
    pinned, result = json.loads(golden.PINNED.read_text())[case], golden.analyse(case)
    assert result.attrs["method_version"] == pinned["version"], "Pin the new version: see golden.py."
    assert golden.differences(golden.numbers(result), pinned["numbers"]) == []
