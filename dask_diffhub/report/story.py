"""All findings of one comparison."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr

from dask_diffhub.report.findings import Findings


@dataclass(frozen=True, eq=False)
class Story:
    """On direct edges, on plain correlations, or on both, in one contrast or several."""

    # Contrast by contrast, and within each from the wide question to the narrow one.
    parts: list[Findings]

    @classmethod
    def of(cls, results: list[xr.Dataset], alpha: float, k: int, control: str | None) -> "Story":
        """`results` has one for each target, the plain correlations first."""
        by_target = (Findings.each_of(result, alpha, k, control) for result in results)
        return cls([part for parts in zip(*by_target, strict=True) for part in parts])

    def at(self, alpha: float, control: str | None = None) -> "Story":
        return Story([part.at(alpha, control) for part in self.parts])

    @cached_property
    def contrasts(self) -> dict[str, "Story"]:
        """The story of each contrast."""
        names = dict.fromkeys(part.contrast for part in self.parts)
        return {name: Story([part for part in self.parts if part.contrast == name]) for name in names}

    @property
    def targets(self) -> list[Findings]:
        """The first contrast's parts, which can speak for what all contrasts share."""
        return next(iter(self.contrasts.values())).parts

    @property
    def main(self) -> Findings:
        """Of the target whose files lie at the top of the folder."""
        return self.targets[-1]

    def like(self, findings: Findings) -> list[Findings]:
        """The same target in every contrast."""
        return [part for part in self.parts if part.is_coexpression == findings.is_coexpression]

    def direct_beside(self, findings: Findings) -> Findings | None:
        """The direct edges that go with these correlations, if there are any."""
        narrowest = self.contrasts[findings.contrast].main
        return None if narrowest is findings else narrowest

    @cached_property
    def group_sizes(self) -> dict[str, int]:
        """Of every group that is in some contrast, in the study's order."""
        sizes: dict[str, int] = {}
        for part in self.parts:
            sizes |= zip(part.weights, np.bincount(part.sample_groups).tolist(), strict=True)
        return {name: sizes[name] for name in self.main.attrs.get("groups", sizes) if name in sizes}

    @property
    def p_of_targets(self) -> dict[str, float]:
        """For "nothing changed in any contrast", by the target's title. Empty without draws."""
        return {
            target.title: min(part.p_global or 1.0 for part in self.like(target))
            for target in self.targets
            if target.draws
        }

    @property
    def p_global(self) -> float | None:
        """For "nothing changed", by Bonferroni's rule where there are two targets."""
        p_values = self.p_of_targets.values()
        return min(1.0, len(p_values) * min(p_values)) if p_values else None

    @property
    def names_anything(self) -> bool:
        return any(part.names_anything for part in self.parts)


def same_pairs(other: Findings, findings: Findings, rows: np.ndarray) -> np.ndarray:
    """For these of the candidates of `findings`, the same pairs' rows among those of `other`, or −1."""
    # The two analyses may have left out different genes.
    position, size = findings.nodes.get_indexer(other.nodes), len(findings.nodes)
    a, b = (position[end] for end in other.ends)
    shared = np.flatnonzero((a >= 0) & (b >= 0))
    own_a, own_b = (end[rows].astype(np.int64) for end in findings.ends)
    return np.append(shared, -1)[pd.Index((a * size + b)[shared]).get_indexer(own_a * size + own_b)]


def listed_in(other: Findings, findings: Findings, rows: np.ndarray) -> np.ndarray:
    """For these of the candidates of `findings`, whether `other` lists the same pair."""
    return np.isin(same_pairs(other, findings, rows), other.rows)
