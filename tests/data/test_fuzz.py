"""Whatever a file holds, reading it ends in a study or in an InputError that gives a cause."""

import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dask_diffhub import InputError, read
from tests.data.tables import assert_clean, labelled, refusal, save
from tests.data.test_cases import READ

HASHES = ["41e3000000000abcdef", "7E-2147483650", "1.5e+4294967296x"]
PIECES = [*'\t\n\r,;"| #!.-\0', "", "NA", "inf", "-666", "0", "1,234", "é", "sample", "Total", *HASHES]


@pytest.mark.parametrize("text", [*HASHES, '"41e"3000000000abc'])
def test_an_id_that_starts_like_a_huge_number_is_text_wherever_it_stands(tmp_path, text):
    rows = [f"R{row},{'ab'[row % 2]},{row % 7}.25,{row % 11},{row % 13}" for row in range(400)]
    path = save(tmp_path, "\n".join(["sample,group,A,B,md5", *rows, f"last,a,1.5,2,{text}"]))
    study = read(path, annotations="md5")
    assert study["expression"][:400, 0].values.tolist() == [row % 7 + 0.25 for row in range(400)]


def test_such_an_id_in_a_dataframe():
    assert_clean(read(labelled().assign(md5=[HASHES[0], *"abcdefghijk"])))
    assert HASHES[0] in refusal(labelled().assign(MYC=[HASHES[0], *map(str, np.arange(11) ** 2)]))


@settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 60)))
@given(
    name=st.sampled_from(sorted(READ)),
    edits=st.lists(
        st.tuples(st.integers(0, 9999), st.sampled_from([0, 1, 9, 200, 9999]), st.sampled_from(PIECES)),
        min_size=1,
        max_size=4,
    ),
    in_metadata=st.booleans(),
)
def test_a_damaged_file_gives_a_study_or_a_cause(tmp_path_factory, name, edits, in_metadata):
    options, data = dict(READ[name][0]), Path(__file__).parent / "cases" / name
    files = {"source": data} | (
        {"metadata": data.parent / options["metadata"]} if "metadata" in options else {}
    )
    damaged = "metadata" if in_metadata and len(files) == 2 else "source"
    text = files[damaged].read_text()
    for place, length, piece in edits:
        place %= len(text) + 1
        text = text[:place] + piece + text[place + length :]
    files[damaged] = save(tmp_path_factory.mktemp("fuzz"), text, files[damaged].name)
    try:
        study = read(**options | files)
    except InputError as error:
        # That wording wraps any exception, and so would hide a fault of the reader's own.
        assert "is it damaged" not in str(error)
    else:
        assert np.isfinite(study["expression"]).all()
