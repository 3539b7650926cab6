"""Random splits of each group of each data set in a folder, alone and with genes rewired."""

from dataclasses import replace
from itertools import product

import numpy as np

from benchmarks.error_rates import real
from benchmarks.error_rates.scenario import TARGETS, Scenario, unchanged

GENES, MOST_ROWS, LEAST_IN_A_PART = 12, 200, 10
_SHARES = {"1to1": 1 / 2, "1to4": 1 / 5}
# What the table of values cannot tell.
_COMPOSITIONS = ("gut_atlas",)
# The rows of these depend on each other, but a random split of them is a true null all the same.
_DEPENDENT_ROWS = ("fmri_ms_control", "mouse_cortex")


def scenarios(folder, heading):
    """Each is named HEADING/DATA/GROUP/RATIO/alone or rewired/TRANSFORM."""
    for name in sorted(path.parent.name for path in folder.glob("*/data.csv.gz")):
        options = {"draws": 199, "independent": name in _DEPENDENT_ROWS}
        for group, size in real.table(folder, name)["group"].value_counts().sort_index().items():
            for (ratio, share), kind in product(_SHARES.items(), ("alone", "rewired")):
                rows = min(size, MOST_ROWS)
                if (n_x := round(share * rows)) < LEAST_IN_A_PART:
                    continue
                for variant in ("raw", _other_variant(folder, name, kind)):
                    transform = None if variant in ("raw", "ising") else variant
                    scenario = Scenario(
                        f"{heading}/{name}/{group}/{ratio}/{kind}/{variant}",
                        heading,
                        _design(folder, name, group, n_x, rows - n_x, kind, transform),
                        options | {"transform": transform},
                        TARGETS,
                        replicates=200,
                    )
                    binary = variant == "ising"
                    yield replace(scenario, family="ising", targets=TARGETS[:1]) if binary else scenario


def _other_variant(folder, name, kind):
    """The transform that users would choose. Binary data has none, and gets its own family instead."""
    samples = real.table(folder, name)
    values = real.features(samples)
    if values.nunique().max() == 2:
        return "ising"
    # A transform that mixes genes would spread a rewiring over all pairs.
    if kind == "alone" and name in _COMPOSITIONS:
        return "clr"
    if kind == "alone" and "library_size" in samples:
        return "logcpm"
    return "log1p" if values.min().min() >= 0 and values.skew().median() > 1 else "rank"


def _design(folder, name, group, n_x, n_y, kind, transform):
    def design(rng):
        values = real.values(folder, name, group)
        varying = np.flatnonzero(values.min(0) < values.max(0))
        rows = values[:, rng.permutation(varying)[:GENES]]
        if kind == "rewired":
            return real.rewired(rng, rows, n_x, n_y, transform)
        chosen = rng.permutation(len(rows))[: n_x + n_y]
        annotations = {}
        if transform == "logcpm":
            annotations["library_size"] = real.samples(folder, name, group)["library_size"].to_numpy()[chosen]
        return unchanged(*np.split(rows[chosen], [n_x]), **annotations)

    return design
