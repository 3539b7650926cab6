"""The samples behind a result, group by group. Descriptive: no test uses what is here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dask_diffhub.report.findings import Findings
from dask_diffhub.report.story import Story, same_pairs

MOST_SAMPLES = 2000


@dataclass(frozen=True, eq=False)
class Group:
    name: str
    # Genes × samples, as they were analysed.
    values: np.ndarray

    @property
    def size(self) -> int:
        return self.values.shape[1]

    @cached_property
    def selection(self) -> np.ndarray:
        """The centred values of up to MOST_SAMPLES samples."""
        values = np.ascontiguousarray(self.values[:, evenly(self.size, MOST_SAMPLES)])
        return values - values.mean(1, keepdims=True)

    @cached_property
    def length(self) -> np.ndarray:
        return np.sqrt(np.einsum("ij,ij->i", self.selection, self.selection, dtype=float))

    @cached_property
    def unit(self) -> np.ndarray:
        """The selection with each gene of length 1, so that products are correlations."""
        return self.selection / np.where(self.length > 0, self.length, 1).astype(np.float32)[:, None]

    def correlations(self, genes: np.ndarray) -> np.ndarray:
        """Over all samples."""
        return np.corrcoef(self.values[genes])

    def mean_correlation(self, genes: np.ndarray) -> float:
        """Over all pairs of these genes, without the matrix of those pairs."""
        values = self.values[genes] - self.values[genes].mean(1, keepdims=True, dtype=float)
        total = (values / np.linalg.norm(values, axis=1, keepdims=True).clip(1e-300)).sum(0)
        return (total @ total - len(genes)) / (len(genes) * (len(genes) - 1))


def groups_of(story: Story, target: Findings) -> list[Group]:
    """The groups of all contrasts, with the values that this target was given."""
    found: dict[str, Group] = {}
    for part in story.like(target):
        for position, name in enumerate(part.weights):
            if name not in found:
                found[name] = Group(name, part.result["expression"].values[part.sample_groups == position].T)
    return [found[name] for name in story.group_sizes]


def in_every_group(
    story: Story, findings: Findings, rows: np.ndarray, groups: list[Group]
) -> dict[str, np.ndarray]:
    """These candidates' correlations, or partial ones, by group. Empty for a target that has none.

    For a group outside the contrast they come from another contrast, where the pair is a candidate there.
    Plain correlations need none, as the samples give them.
    """
    if not findings.attrs["group_column"]:
        return {}
    found = {group.name: np.full(len(rows), np.nan) for group in groups}
    if findings.is_coexpression:
        a, b = (end[rows] for end in findings.ends)
        others = (group for group in groups if group.name not in findings.weights)
        found |= {group.name: np.einsum("ij,ij->i", group.unit[a], group.unit[b]) for group in others}
    for part in [findings, *(own for own in story.like(findings) if not own.is_coexpression)]:
        if any(np.isnan(found[name]).any() for name in part.weights):
            same = rows if part is findings else same_pairs(part, findings, rows)
            for name, variable in _variables(part).items():
                values = np.append(part.result[variable].values, np.nan)[same]
                found[name] = np.where(np.isnan(found[name]), values, found[name])
    return found


def _variables(findings: Findings) -> dict[str, str]:
    """The result's variables that describe its pairs in one group, by the group's name."""
    stem, weights = f"edge_{findings.attrs['group_column']}", findings.weights
    if len(weights) > 2:
        return {name: f"{stem}_{position}" for position, name in enumerate(weights)}
    return {name: f"{stem}_{'xy'[weight > 0]}" for name, weight in weights.items()}


def expression(story: Story) -> tuple[dict[str, np.ndarray], str]:
    """For each group a row of the genes' values for each of five quantiles, and what those are in words.

    Earlier results have one row of means, or nothing.
    """
    main = story.main
    if "node_quantiles" not in main.result:
        means = zip(main.sides, ("mean_x", "mean_y"), strict=True)
        return {name: main.result[own].values[None] for name, own in means if own in main.result}, "The mean"
    found: dict[str, np.ndarray] = {}
    for part in story.like(main):
        found |= zip(part.weights, part.result["node_quantiles"].values, strict=True)
    after = f", after {main.attrs['transform']}" if main.attrs["transform"] not in (None, "rank") else ""
    return {name: found[name] for name in story.group_sizes}, f"The median, quartiles and middle 90%{after}"


def evenly(count: int, most: int) -> np.ndarray:
    """Up to `most` positions, spread over all."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
