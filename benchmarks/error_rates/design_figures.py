"""The figures of a study with any design, read from the tables that users get.

A replicate's Δ marks the pairs that may have changed. Its extras name the contrasts in which they may have.
"""

import math
import warnings

import numpy as np

import dask_diffhub as dh

PLANTED = (0, 1)


def _may_differ(outcome, table):
    """For each row, its contrast's d × d table of the pairs that may have changed."""
    changed, contrasts = outcome.data.delta != 0, outcome.data.extras.get("contrasts")
    if contrasts is None or "contrast" not in table:
        return np.broadcast_to(changed, (len(table), *changed.shape))
    return table["contrast"].isin(contrasts).to_numpy()[:, None, None] & changed


def _false_edges(outcome, control):
    table = dh.edges(outcome.result, outcome.alpha, control)
    a, b = (table[end].to_numpy(int) for end in ("node_a", "node_b"))
    return ~_may_differ(outcome, table)[np.arange(len(table)), a, b]


def any_false_edge(outcome):
    return _false_edges(outcome, "fwer").any()


def false_discovery_share(outcome):
    false = _false_edges(outcome, "fdr")
    return false.mean() if len(false) else 0


def any_bound_too_high(outcome):
    table = dh.hubs(outcome.result, outcome.alpha)
    genes = table["node"].to_numpy(int)
    degrees = (_may_differ(outcome, table) & ~np.eye(len(outcome.data.delta), dtype=bool)).sum(2)
    return (table["degree_bound"] > degrees[np.arange(len(table)), genes]).any()


def false_global(outcome):
    return math.nan if outcome.changed.any() else dh.global_test(outcome.result).p_value <= outcome.alpha


def _has_planted(result, alpha):
    table = dh.edges(result, alpha)
    return PLANTED in zip(table["node_a"].astype(int), table["node_b"].astype(int), strict=True)


def planted_edge(outcome):
    return _has_planted(outcome.result, outcome.alpha)


def comparator(outcome):
    """The same for the study that the design is measured against."""
    extras, options = outcome.data.extras, dh.attributes(outcome.result)
    if (key := f"comparator found {options['target']}") not in extras:
        same = {name: options[name] for name in ("target", "draws", "seed")}
        with warnings.catch_warnings(action="ignore"):
            result = dh.infer(extras["comparator"], **same, independent=True, workers=1, progress=False)
        extras[key] = _has_planted(result, outcome.alpha)
    return extras[key]


def lead(outcome):
    """The power, less the share of the comparator's that it has to reach."""
    return planted_edge(outcome) - outcome.data.extras["share to reach"] * comparator(outcome)


METRICS = {
    "false edge": any_false_edge,
    "FDR": false_discovery_share,
    "bound too high": any_bound_too_high,
    "false global": false_global,
    "planted edge": planted_edge,
    "comparator": comparator,
    "lead": lead,
}
