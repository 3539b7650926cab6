"""The code in the README and the docs runs, from a folder that holds a copy of examples/."""

import re
import shlex
import shutil
import sys
import types
from pathlib import Path

import pytest
from click.testing import CliRunner

import dask_diffhub as dh
from dask_diffhub.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def text(page):
    return page.read_text("utf-8")


def output_of(commands):
    lines = [shlex.split(line) for line in commands.replace("\\\n", " ").splitlines()]
    assert {line[0] for line in lines} == {"diffhub"}
    runs = [CliRunner().invoke(main, line[1:], catch_exceptions=False) for line in lines]
    assert [run.exit_code for run in runs] == [0] * len(runs), [run.output for run in runs]
    return "".join(run.stdout for run in runs)


def wording(output):
    """Without the numbers, which another BLAS or release may move."""
    return re.sub(r"[\d.]+", "#", output)


@pytest.mark.parametrize("page", [page for page in PAGES if "```python" in text(page)], ids=lambda p: p.name)
def test_code_runs(page, tmp_path, monkeypatch, request):
    if page.name == "tutorial.md":
        # These are a part of the files that the page downloads.
        for ours, theirs in {"expression": "Exp", "group": "group"}.items():
            source = request.getfixturevalue("shared") / "formats" / f"r_write_table_{ours}.txt"
            shutil.copy(source, tmp_path / f"TCGA_BRCA_{theirs}.txt")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    # As in a script or a notebook, so that functions defined on the page reach workers.
    script = types.ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", script)
    printed = ""
    for block in FENCED.finditer(text(page)):
        language, code = block.groups()
        if language == "python":
            above = "\n" * text(page).count("\n", 0, block.start(2))
            exec(compile(above + code, str(page), "exec"), vars(script))
        elif page.name in ("tutorial.md", "counts.md") and code.startswith("diffhub"):
            printed = output_of(code)
        elif page.name == "counts.md":
            assert set(wording(code).splitlines()) <= set(wording(printed).splitlines())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", FENCED.sub("", text(page))):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]


def test_the_reference_names_every_function_command_and_flag():
    pages = text(ROOT / "docs" / "reference.md") + text(ROOT / "docs" / "input.md")
    names = [*dh.__all__, *main.commands, *(flag.name for flag in main.commands["run"].params[1:])]
    spellings = {name: name.replace("_", "[_-]") for name in names}
    assert [name for name, own in spellings.items() if not re.search(rf"`(--|diffhub )?{own}\b", pages)] == []
