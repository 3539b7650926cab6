"""What a comparison could have seen, and what to try where it found little."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from dask_diffhub.errors import counted
from dask_diffhub.inference.edges import edge_table
from dask_diffhub.report.findings import Findings
from dask_diffhub.report.story import Story
from dask_diffhub.report.wording import percent

# The change of a correlation for which the verdict suggests a number of samples.
_MODERATE_CHANGE = 0.4
_PAIRS_READ = 1000


def reach(findings: Findings) -> str:
    """The change from 0 that one pair has an even chance to show."""
    if not len(findings.ends[0]):
        return "no pair came near"
    change, quantity = _critical_z(findings) * typical_error(findings), findings.attrs["quantity"]
    if findings.attrs["group_column"]:
        change, quantity = (
            math.tanh(change),
            "correlation" if findings.is_coexpression else "partial correlation",
        )
        if change >= 0.95:
            return f"these samples are too few to show even a large change of one {quantity}"
    return f"with these samples, a {quantity} must change by roughly {change:.1g} or more to show"


def typical_error(findings: Findings) -> float:
    """The standard error of a change in this very result, on Fisher's scale where it is of a correlation."""
    table = edge_table(findings.result, np.arange(min(len(findings.ends[0]), _PAIRS_READ)), findings.alpha)
    if not (stem := findings.attrs["group_column"]):
        return table["se"].median()
    x, y = (np.arctanh(table[f"{stem}_{side}"].clip(-0.99, 0.99)) for side in "xy")
    measured = ((y - x) / table["z"]).abs().median()
    # Independent normal samples are the best case. This is also the answer where no pair differs at all.
    textbook = math.sqrt(sum(1 / max(findings.attrs[size] - 3, 1) for size in ("n_x", "n_y")))
    return np.fmax(measured, textbook)


def _critical_z(findings: Findings) -> float:
    pairs = (
        1
        if findings.control == "none"
        else max(findings.tested_pairs, 1) * findings.attrs.get("contrast_count", 1)
    )
    z = -ndtri(findings.alpha / pairs / 2)
    if findings.control != "none" and "edge_weight" in findings.result:
        # A pair that is clearly connected in the pooled data gets more of alpha, and so needs less.
        z /= findings.result["edge_weight"].values.max(initial=1)
    return z


def next_steps(story: Story) -> Iterator[str]:
    """For a comparison that named no edge, gene, module or set."""
    findings = story.parts[0]
    attrs, noun = findings.attrs, findings.node_noun
    steps = {
        "plain correlations, which change more often (--target correlation)": attrs["family"] == "gaussian"
        and not findings.is_coexpression,
        "a list of candidates (--control fdr --alpha 0.2)": findings.control == "fwer",
        f"fewer pairs, of {noun}s that you chose beforehand (--edges)": attrs["pairs"] > 100,
        f"sets of related {noun}s, which add up small changes (--gene-sets)": findings.sets is None,
        "taking out batches or other known causes of variation (--covariates)": attrs["family"] == "gaussian"
        and not attrs["covariates"],
    }
    if chosen := [step for step, applies in steps.items() if applies]:
        yield f"You could try {'; '.join(chosen)}. Each further look is another chance of a false finding."
    needed = 3 + 2 * (_critical_z(findings) / math.atanh(_MODERATE_CHANGE)) ** 2
    is_plain = attrs["group_column"] and attrs["blocks"] is None and findings.is_difference
    if is_plain and needed > min(attrs["n_x"], attrs["n_y"]):
        yield f"A change of {_MODERATE_CHANGE} in one pair takes some {round(needed, -1):g} samples a group."


def little_tested(findings: Findings) -> Iterator[str]:
    """Where most pairs have no estimate, that matters more than what the others show."""
    attrs = findings.attrs
    if not 0 < findings.tested_pairs < attrs["pairs"] / 2:
        return
    reason = max(attrs["not_estimable"], key=attrs["not_estimable"].get)
    yield (
        f"Only {percent(findings.tested_pairs / attrs['pairs'])} of the {counted(attrs['pairs'], 'pair')} "
        f"could be tested, so all that follows is about those alone. The usual obstacle: {reason}. "
        f"Try fewer {findings.node_noun}s that are less alike (--genes), or more samples."
    )


def too_few_draws(findings: Findings) -> Iterator[str]:
    if findings.too_few_draws and findings.draws < findings.attrs["draws"]:
        yield (
            f"This design allows no family-wise p-value below {findings.least_p_value:.2g}, so no such "
            f"test can find anything at the level {findings.alpha:.3g}. That takes more blocks, such as "
            "donors."
        )
    elif findings.too_few_draws:
        needed = math.ceil(10 * findings.attrs.get("contrast_count", 1) / findings.alpha)
        yield (
            f"With {counted(findings.draws, 'draw')} no family-wise test can find anything at the level "
            f"{findings.alpha:.3g}. Run again with --draws {needed}."
        )
