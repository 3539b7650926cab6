import inspect

import click
from click.testing import CliRunner

from dask_diffhub import read
from dask_diffhub.cli.read_options import READ_PARAMETERS, read_options, read_study
from tests.data.tables import SAMPLES, expression, labelled, metadata, save


@click.command()
@read_options
def show(**values):
    study = read_study(values, annotations=["score"])
    click.echo([study.attrs["levels"], study["sample"].values.tolist(), study["node"].values.tolist()])


def test_every_option_of_read_is_a_flag():
    assert {*READ_PARAMETERS, "by", "source"} == {*inspect.signature(read).parameters, "data"}


def test_flags_reach_read(tmp_path):
    data = save(tmp_path, expression().assign(score=0.5, u=1.5, v=2.5).to_csv())
    samples = save(tmp_path, metadata().assign(site=list("aabbccddeeff")).to_csv(), "samples.csv")
    arguments = [
        str(data),
        "--group",
        "group",
        "--levels",
        "tumour cell",
        "normal",
        "--metadata",
        str(samples),
    ]
    arguments += ["--where", "site=a", "--where", "site=b", "--annotations", "u,v"]
    expected = [["tumour cell", "normal"], SAMPLES[:4], list(expression())]
    assert CliRunner().invoke(show, arguments, catch_exceptions=False).output.strip() == str(expected)


def test_comparisons_reach_read(tmp_path):
    data = save(tmp_path, labelled().assign(score=range(12), site=list("aabbccddee") + ["<5"] * 2).to_csv())
    for conditions, kept in [(["score>=2", "score<8", "site!=c"], [2, 3, 6, 7]), (["site=<5"], [10, 11])]:
        arguments = [str(data), *(f"--where={condition}" for condition in conditions)]
        assert str([SAMPLES[at] for at in kept]) in CliRunner().invoke(show, arguments).output


def test_a_condition_needs_an_equals_sign():
    result = CliRunner().invoke(show, ["data.csv", "--where", "liver"])
    assert result.exit_code == 2
    assert "COLUMN=VALUE" in result.output
