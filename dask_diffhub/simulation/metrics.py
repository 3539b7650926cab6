"""The numbers kept of each replicate. One that does not apply to a replicate is NaN."""

import math
from collections.abc import Callable

import numpy as np

from dask_diffhub.simulation.outcome import NotApplicable, Outcome

Metric = Callable[[Outcome], float]


def _mean(values: np.ndarray, among: np.ndarray) -> float:
    return values[among].mean() if among.any() else math.nan


def measured(metric: Metric, outcome: Outcome) -> float:
    try:
        return float(metric(outcome))
    except NotApplicable:
        return math.nan


def edge_type1(outcome: Outcome) -> float:
    """Share of unchanged edges that are called changed, each tested alone"""
    return _mean(outcome.rejected("none"), ~outcome.changed & outcome.estimable)


def edge_type2(outcome: Outcome) -> float:
    """Share of changed edges that are missed, each tested alone"""
    return _mean(~outcome.rejected("none"), outcome.changed)


def coverage_changed(outcome: Outcome) -> float:
    """Coverage of the intervals of changed edges"""
    return _mean(outcome.covered, outcome.changed & outcome.estimable & np.isfinite(outcome.findings.truth))


def coverage_unchanged(outcome: Outcome) -> float:
    """Coverage of the intervals of unchanged edges"""
    return _mean(outcome.covered, ~outcome.changed & outcome.estimable)


def length_changed(outcome: Outcome) -> float:
    """Mean length of the intervals of changed edges"""
    return 2 * _mean(outcome.half_length, outcome.changed & outcome.estimable)


def length_unchanged(outcome: Outcome) -> float:
    """Mean length of the intervals of unchanged edges"""
    return 2 * _mean(outcome.half_length, ~outcome.changed & outcome.estimable)


def not_estimable(outcome: Outcome) -> float:
    """Share of pairs without an estimate"""
    return 1 - outcome.estimable.mean()


def any_false_edge(outcome: Outcome) -> float:
    """Chance of listing any unchanged edge, under family-wise control"""
    return bool((outcome.rejected("fwer") & ~outcome.changed).any())


def edge_power(outcome: Outcome) -> float:
    """Share of changed edges that are listed, under family-wise control"""
    return _mean(outcome.rejected("fwer"), outcome.changed)


def fdr(outcome: Outcome) -> float:
    """Share of unchanged edges among those listed, under FDR control"""
    rejected = outcome.rejected("fdr")
    return (rejected & ~outcome.changed).sum() / max(1, rejected.sum())


def fdr_power(outcome: Outcome) -> float:
    """Share of changed edges that are listed, under FDR control"""
    return _mean(outcome.rejected("fdr"), outcome.changed)


def _counts_by_rank(outcome: Outcome) -> tuple[np.ndarray, np.ndarray]:
    """The changed and the unchanged pairs at each place of the method's ranking, from the top."""
    if outcome.changed.all() or not outcome.changed.any():
        raise NotApplicable
    places = np.unique(-outcome.findings.ranking, return_inverse=True)[1]
    return np.bincount(places, outcome.changed), np.bincount(places, ~outcome.changed)


def auroc(outcome: Outcome) -> float:
    """Area under the ROC curve: the chance that a changed pair ranks above an unchanged one"""
    changed, unchanged = _counts_by_rank(outcome)
    return unchanged @ (changed.cumsum() - changed / 2) / (changed.sum() * unchanged.sum())


def auprc(outcome: Outcome) -> float:
    """Area under the precision-recall curve: the share of changed pairs down to a changed one's rank"""
    changed, unchanged = _counts_by_rank(outcome)
    return changed @ (changed.cumsum() / (changed + unchanged).cumsum()) / changed.sum()


def degree_bound(outcome: Outcome) -> float:
    """Lower confidence bound on the changed edges of the leading gene"""
    return outcome.degree_bounds.max()


def bound_too_high(outcome: Outcome) -> float:
    """Chance that some gene is said to have more changed edges than it has"""
    return bool((outcome.degree_bounds > outcome.true_degrees).any())


def hub_reject(outcome: Outcome) -> float:
    """Chance of finding a hub, whether there is one or not"""
    return outcome.hub_reject


def hub_type1(outcome: Outcome) -> float:
    """Chance of finding a hub where there is none"""
    return hub_reject(outcome) if outcome.true_degrees.max() <= outcome.k else math.nan


def hub_power(outcome: Outcome) -> float:
    """Chance of finding a hub where there is one"""
    return hub_reject(outcome) if outcome.true_degrees.max() > outcome.k else math.nan


def global_reject(outcome: Outcome) -> float:
    """Chance that the global test finds a change"""
    return outcome.findings.once("global_reject", outcome.alpha)


def global_type1(outcome: Outcome) -> float:
    """Chance that the global test finds a change where there is none"""
    return math.nan if outcome.changed.any() else global_reject(outcome)


def any_false_node(outcome: Outcome) -> float:
    """Chance of listing any gene that has no changed edge"""
    return bool((outcome.rejected_nodes & (outcome.true_degrees == 0)).any())


def any_false_module(outcome: Outcome) -> float:
    """Chance of listing any module that has no changed pair"""
    modules = outcome.rejected_modules
    return math.nan if modules is None else not all(map(outcome.changed_among, modules))


def nodes_found(outcome: Outcome) -> float:
    """Genes rejected at the family-wise level"""
    return outcome.rejected_nodes.sum()


def edges_found(outcome: Outcome) -> float:
    """Edges rejected at the family-wise level"""
    return outcome.rejected("fwer").sum()


def fdr_edges_found(outcome: Outcome) -> float:
    """Edges rejected under FDR control"""
    return outcome.rejected("fdr").sum()


def _of_target(outcome: Outcome, values: np.ndarray) -> float:
    if outcome.data.target is None:
        raise ValueError("The design names no target edge.")
    j, k = outcome.findings.pairs
    return _mean(
        values, (j == min(outcome.data.target)) & (k == max(outcome.data.target)) & outcome.estimable
    )


def target_estimate(outcome: Outcome) -> float:
    """Estimate of the target edge"""
    return _of_target(outcome, outcome.findings.delta)


def target_error(outcome: Outcome) -> float:
    """Estimate of the target edge less its true value"""
    return _of_target(outcome, outcome.findings.delta - outcome.findings.truth)


def target_z(outcome: Outcome) -> float:
    """Error of the target edge in standard errors"""
    return target_error(outcome) / _of_target(outcome, outcome.findings.se)


def target_covered(outcome: Outcome) -> float:
    """Coverage of the target edge's interval"""
    return _of_target(outcome, outcome.covered)


def target_reject(outcome: Outcome) -> float:
    """Chance that the target edge is called changed, tested alone"""
    return _of_target(outcome, outcome.rejected("none"))


def _by_name(*metrics: Metric) -> dict[str, Metric]:
    return {metric.__name__: metric for metric in metrics}


STANDARD = _by_name(
    edge_type1,
    edge_type2,
    coverage_changed,
    coverage_unchanged,
    length_changed,
    length_unchanged,
    not_estimable,
    any_false_edge,
    edge_power,
    fdr,
    fdr_power,
    degree_bound,
    bound_too_high,
    hub_reject,
    hub_type1,
    hub_power,
    global_reject,
    global_type1,
    auroc,
    auprc,
)
# Measured only if a spec names them.
FURTHER = _by_name(any_false_node, any_false_module, nodes_found, edges_found, fdr_edges_found)
# For `Design.metrics`, in designs that set `Simulated.target`.
TARGET = _by_name(target_estimate, target_error, target_z, target_covered, target_reject)
BUILT_IN = STANDARD | FURTHER | TARGET

# These should be at most alpha, and the coverages at least 1 − alpha.
ERRORS = (
    *("any_false_edge", "fdr", "hub_type1", "bound_too_high", "global_type1"),
    *("any_false_node", "any_false_module", "edge_type1"),
)
COVERAGES = ("coverage_changed", "coverage_unchanged", "target_covered")
POWERS = (
    *("hub_power", "planted_power", "edge_power", "fdr_power", "global_reject"),
    *("planted_power_alone", "edge_type2", "target_reject", "auroc", "auprc"),
)
# All that lie between 0 and 1.
RATES = (*ERRORS, *COVERAGES, *POWERS, "hub_reject", "not_estimable")
