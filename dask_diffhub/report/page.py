"""report.html: one file that works offline, and whose size does not grow with the number of pairs."""

from collections import defaultdict
from typing import Any

from dask_diffhub.inference.graph import graph_bounds
from dask_diffhub.report import methods, verdict, wording
from dask_diffhub.report.findings import Findings
from dask_diffhub.report.html import render
from dask_diffhub.report.packing import packed
from dask_diffhub.report.page_data import page_data, prefix
from dask_diffhub.report.questions import Questions
from dask_diffhub.report.story import Story

_MOST_REASONS = 100


def page(story: Story, stratum: str = "") -> str:
    """`stratum` names the part of a study that the story is about, if it is one of several."""
    main, questions = story.main, Questions.around(story.main)
    paragraphs = methods.methods(story)
    decisions = methods.decisions(story, main.k)
    return render(
        "report.html",
        story=story,
        stratum=stratum,
        attrs=main.attrs,
        title=wording.heading(story),
        questions=questions,
        parts=[
            {
                "findings": findings,
                "prefix": prefix(story, findings),
                "shape": _shape(findings),
                "settings": methods.settings(findings.attrs),
            }
            for findings in story.parts
        ],
        # A page is made to be sent on, and these lines only let the user check the samples' names.
        setting=[line for line in wording.setting(story) if not line.startswith("Found ")],
        conclusions=verdict.conclusions(story),
        confidence=wording.confidence(main.alpha),
        left_out=_left_out(main.attrs["left_out"]),
        methods=paragraphs,
        decisions=decisions,
        references=methods.references(story, [*paragraphs, decisions]),
        data=packed(page_data(story, questions)),
    )


def _shape(findings: Findings) -> dict[str, int]:
    """Nothing where the bounds are those of any graph, or for correlations, whose chains mean nothing."""
    if not findings.draws or findings.is_coexpression:
        return {}
    bounds = graph_bounds(findings.result, findings.alpha).set_index("invariant")["bound"].to_dict()
    return bounds if bounds["maximum degree"] else {}


def _left_out(entries: list[dict[str, str]]) -> list[dict[str, Any]]:
    names = defaultdict(list)
    for entry in entries:
        names[entry["kind"], entry["reason"]].append(entry["name"])
    largest = sorted(names.items(), key=lambda item: -len(item[1]))[:_MOST_REASONS]
    return [{"kind": kind, "reason": reason, "names": own} for (kind, reason), own in largest]
