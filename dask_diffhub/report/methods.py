"""The methods for a paper, made from what the results record, with the settings, versions and citations."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any

from dask_diffhub.errors import counted, listed
from dask_diffhub.report.findings import Findings
from dask_diffhub.report.story import Story
from dask_diffhub.report.wording import compared, confidence, contrast_lines, left_out
from dask_diffhub.settings import OPTIONS

# The estimators bring their own. These are cited where the text names their authors.
_REFERENCES = {
    "Benjamini and Hochberg": "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a "
    "practical and powerful approach to multiple testing. J R Stat Soc B 57, 289–300.",
    "Blondel": "Blondel VD, Guillaume JL, Lambiotte R, Lefebvre E (2008). Fast unfolding of communities in "
    "large networks. J Stat Mech, P10008.",
    "Chernozhukov": "Chernozhukov V, Chetverikov D, Kato K (2013). Gaussian approximations and multiplier "
    "bootstrap for maxima of sums of high-dimensional random vectors. Ann Stat 41, 2786–2819.",
    "Romano and Wolf": "Romano JP, Wolf M (2005). Exact and approximate stepdown methods for multiple "
    "hypothesis testing. J Am Stat Assoc 100, 94–108.",
}
_TRANSFORMS = {
    "log": "log-transformed",
    "log1p": "transformed to log(1 + x)",
    "logcpm": "transformed to log2(1 + counts per million)",
    "clr": "transformed to centred log ratios, a zero counting as half of the smallest positive value",
    "rank": "replaced by the normal scores of their ranks within each group",
}
_NULLS = {
    "multipliers": "draws of a Gaussian multiplier bootstrap (Chernozhukov et al., 2013)",
    "relabellings": "relabellings of the {units}",
}
# These notes only let the user check how the files were read.
_ECHO = re.compile(
    r"(Read|Found) [\d,]+ samples? |"
    r"Took all \d+ groups|Took .* about the samples, not as |The annotation .* now called"
)
# A note may go on to advise on options: in brackets, after a colon or a semicolon, or in a further sentence.
_ADVICE = (re.compile(r" \([^()]*--[^()]*\)"), re.compile(r"[:;.] [^:;.]*--\w[^.]*(?=\.)"))


def methods(story: Story) -> list[str]:
    """A paragraph on the data, and one on each analysis. `decisions` follows them."""
    attrs, shared = story.main.attrs, list(_data(story.main.attrs))
    opening = (
        f"We compared {compared(story)} on {counted(attrs['genes'], attrs['node_noun'])}, with dask-diffhub "
        f"{attrs['versions']['dask-diffhub']}."
    )
    paragraphs = [[opening, *contrast_lines(story), *shared]]
    for target in story.targets:
        parts = story.like(target)
        own = dict.fromkeys(sentence for part in parts for sentence in _data(part.attrs))
        paragraphs.append(
            [*_estimates(parts), *(each for each in own if each not in shared), *_tests(target)]
        )
    return [" ".join(sentences) for sentences in paragraphs]


def decisions(story: Story, k: int | str) -> str:
    """The last paragraph, which alone depends on alpha, the control and k."""
    findings = story.main
    sentences = [f"Pairs were called changed {_selection(findings)}."]
    if findings.draws:
        sentences.append(
            f"In a separate test, a {findings.node_noun} was called a hub if the simultaneous "
            f"{confidence(findings.alpha)} lower confidence bound on its number of changed pairs "
            f"exceeded {k}."
        )
    if any(part.modules is not None or part.sets is not None for part in story.parts):
        sentences.append(f"The other family-wise tests were at the level {findings.alpha:g} too.")
    if len(story.contrasts) > 1:
        sentences.append(
            "Family-wise p-values were multiplied by the number of contrasts, and false discovery rates are "
            "over the pairs of all contrasts."
        )
    if len(story.targets) > 1:
        sentences.append("Each test of each network had an error rate of its own.")
    return " ".join(sentences)


def references(story: Story, paragraphs: list[str]) -> list[str]:
    named = [text for authors, text in _REFERENCES.items() if any(authors in own for own in paragraphs)]
    return sorted({*named, *(text for part in story.parts for text in part.attrs["citations"])})


def settings(attrs: Mapping[str, Any]) -> dict[str, str]:
    """Those that were given or chosen by the fit, and what identifies the input and the software."""
    chosen = {name: attrs.get(name) for name in (*OPTIONS, "method_version", "device")} | attrs["fit"]
    values = {"input": attrs["source"], "input digest": attrs["input_digest"], **chosen, **attrs["versions"]}
    return {name: _text(value) for name, value in values.items() if value not in (None, [])}


def _text(value: Any) -> str:
    if isinstance(value, list):
        return listed(map(_text, value), 20)
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _data(attrs: Mapping[str, Any]) -> Iterator[str]:
    if attrs["transform"]:
        yield f"Values were {_TRANSFORMS[attrs['transform']]}."
    if attrs["covariates"]:
        yield f"Within each group we adjusted for {listed(attrs['covariates'], 20)}."
    if attrs["components"]:
        yield f"We removed {counted(attrs['components'], 'leading principal component')}."
    if (blocks := attrs["blocks"]) is not None:
        block = f"with the same {blocks}" if isinstance(blocks, str) else f"in runs of {blocks}"
        yield f"Samples {block} were treated as dependent."
    # Every step that decides something from the data leaves a note, so none can be missing here.
    notes = [note for note in attrs["notes"] if not _ECHO.match(note)]
    for note in [*notes, *left_out(attrs["left_out"], attrs["node_noun"])]:
        yield reduce(lambda text, advice: advice.sub("", text), _ADVICE, note)


def _estimates(parts: list[Findings]) -> Iterator[str]:
    """`parts` are one target's contrasts."""
    attrs, tested = parts[0].attrs, counted(sum(part.tested_pairs for part in parts), "pair")
    which = " in all contrasts together" if len(parts) > 1 else ", Y minus X" * parts[0].is_difference
    yield (
        f"To compare the {attrs['network']} networks, we estimated the change Δ in the {attrs['quantity']} "
        f"of {tested}{which}, by {attrs['method_description']}."
    )
    for reason, count in sum((Counter(part.attrs["not_estimable"]) for part in parts), Counter()).items():
        yield f"Another {counted(count, 'pair')} could not be estimated: {reason}."


def _tests(findings: Findings) -> Iterator[str]:
    attrs, node = findings.attrs, findings.node_noun
    if findings.draws:
        null = _NULLS[attrs["null_distribution"]].format(
            units="samples" if attrs["blocks"] is None else "blocks"
        )
        yield f"Family-wise tests were calibrated by {findings.draws:,} {null}, with seed {attrs['seed']}."
        if "edge_weight" in findings.result and (findings.result["edge_weight"] != 1).any():
            yield "Pairs were weighted by their connection in the pooled samples, blind to the groups."
    if findings.modules is not None:
        yield (
            "In the pooled samples, standardized within each group, we found "
            f"{counted(len(findings.modules), 'module')} as communities of the {node}s' nearest neighbours "
            "by correlation (Blondel et al., 2008). Each was tested for any changed correlation among its "
            f"{node}s, family-wise over the modules."
        )
    if findings.sets is not None:
        sets = counted(int(findings.sets["p_fwer"].notna().sum()), f"{node} set")
        yield (
            f"Each of {sets} was tested for any changed {findings.edge_noun} among its {node}s, "
            "family-wise over the sets."
        )


def _selection(findings: Findings) -> str:
    alpha = f"{findings.alpha:g}"
    if findings.control == "fwer":
        return f"at a family-wise error rate of {alpha}, by step-down (Romano and Wolf, 2005)"
    if findings.control == "none":
        return f"at p ≤ {alpha}, without correction for multiple testing"
    relabelled = findings.draws and findings.attrs["null_distribution"] == "relabellings"
    source = ", with p-values from the relabellings" if relabelled else ""
    return f"at a false discovery rate of {alpha} (Benjamini and Hochberg, 1995){source}"
