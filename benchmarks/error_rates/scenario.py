"""A scenario: data with a known truth, the options to analyse it with, and the figures to take."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

import dask_diffhub as dh
from benchmarks.error_rates.figures import FIGURES, RATES, gene_sets

TARGETS = ("precision", "partial_correlation", "correlation")


@dataclass(frozen=True)
class Scenario:
    """Each of its targets is a cell of the benchmark. All targets see the same data."""

    name: str
    # The heading under which it is reported.
    table: str
    # From a random generator to `dh.Simulated`.
    design: Callable
    # Of `infer`, as a simulation's grid takes them.
    options: Mapping = field(default_factory=dict)
    targets: tuple = TARGETS[:1]
    figures: tuple = (*RATES, "covers unchanged")
    replicates: int = 500
    # The least value that a figure must reach.
    goals: Mapping = field(default_factory=dict)
    # The functions that take its figures, where those are not the usual ones.
    metrics: Mapping = field(default_factory=dict)
    # Whether a refusal is a right answer to this input. It then counts as a run without a finding.
    may_refuse: bool = False
    family: str = "gaussian"
    method: str | None = None

    def metric(self, figure):
        """The figure's variable in the cube, and its entry in a spec's metrics."""
        if figure in self.metrics:
            return f"own_{self.metrics[figure].__name__}", self.metrics[figure]
        return FIGURES[figure]

    def spec(self, replicates, targets, fresh=False):
        """For `dh.simulate`. `fresh` gives other replicates, for a second run."""
        # A simulation takes the rows as independent, but a user's analysis has to find that out.
        grid = {"independent": False, **self.options, "target": list(targets)}
        if "false set" in self.figures:
            grid["gene_sets"] = gene_sets(self.design(np.random.default_rng(0)).x.shape[1])
        return {
            "design": self.design,
            "family": self.family,
            **({"methods": [self.method]} if self.method else {}),
            "metrics": dict(map(self.metric, self.figures)),
            "standard_metrics": False,
            "replicates": replicates,
            "seed": 2 * zlib.crc32(self.name.encode()) + fresh,
            "grid": grid,
        }


def unchanged(x, y, **annotations):
    """Two groups between which no pair changed, for any target."""
    return with_truth(x, y, np.zeros((x.shape[1],) * 2), **annotations)


def with_truth(x, y, delta, **annotations):
    """The same Δ for every target. NaN marks a pair that may have changed, by an unknown amount."""
    return dh.Simulated(x, y, dict.fromkeys(TARGETS, delta), annotations=annotations)


def unknown(x, y):
    """Two real groups, between which any pair may have changed."""
    return with_truth(x, y, np.full((x.shape[1],) * 2, np.nan))


def touching(d, genes):
    """The Δ in which only the pairs of these genes may have changed."""
    delta = np.zeros((d, d))
    delta[genes] = delta[:, genes] = np.nan
    return delta
