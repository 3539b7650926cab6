"""The numbers kept of each replicate. One that does not apply to a replicate is NaN."""

import math
from collections.abc import Callable
from functools import wraps

import numpy as np

from dask_diffhub.simulation.outcome import Outcome

Metric = Callable[[Outcome], float]


def _mean(values: np.ndarray, among: np.ndarray) -> float:
    return values[among].mean() if among.any() else math.nan


def needs_draws(metric: Metric) -> Metric:
    """With `draws = 0` there are no tests of all edges at once."""

    @wraps(metric)
    def guarded(outcome: Outcome) -> float:
        return metric(outcome) if outcome.findings.has_tests else math.nan

    return guarded


def edge_type1(outcome: Outcome) -> float:
    """Share of unchanged edges rejected, unadjusted"""
    return _mean(outcome.rejected("none"), ~outcome.changed & outcome.estimable)


def edge_type2(outcome: Outcome) -> float:
    """Share of changed edges not rejected, unadjusted"""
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


@needs_draws
def any_false_edge(outcome: Outcome) -> float:
    """Family-wise error: an unchanged edge was rejected"""
    return bool((outcome.rejected("fwer") & ~outcome.changed).any())


@needs_draws
def edge_power(outcome: Outcome) -> float:
    """Share of changed edges rejected at the family-wise level"""
    return _mean(outcome.rejected("fwer"), outcome.changed)


def fdr(outcome: Outcome) -> float:
    """Share of false edges among those rejected under FDR control"""
    rejected = outcome.rejected("fdr")
    return (rejected & ~outcome.changed).sum() / max(1, rejected.sum())


def fdr_power(outcome: Outcome) -> float:
    """Share of changed edges rejected under FDR control"""
    return _mean(outcome.rejected("fdr"), outcome.changed)


@needs_draws
def degree_bound(outcome: Outcome) -> float:
    """Lower confidence bound on the largest degree"""
    return outcome.degree_bounds.max()


@needs_draws
def bound_too_high(outcome: Outcome) -> float:
    """Some gene's degree bound exceeds its true degree"""
    return bool((outcome.degree_bounds > outcome.true_degrees).any())


@needs_draws
def hub_reject(outcome: Outcome) -> float:
    """The hub test rejected"""
    return outcome.hub_reject


def hub_type1(outcome: Outcome) -> float:
    """The hub test rejected, where no true degree exceeds k"""
    return hub_reject(outcome) if outcome.true_degrees.max() <= outcome.k else math.nan


def hub_power(outcome: Outcome) -> float:
    """The hub test rejected, where a true degree exceeds k"""
    return hub_reject(outcome) if outcome.true_degrees.max() > outcome.k else math.nan


@needs_draws
def global_reject(outcome: Outcome) -> float:
    """The test of "no edge changed" rejected"""
    return outcome.findings.once("global_reject", outcome.alpha)


def global_type1(outcome: Outcome) -> float:
    """The global test rejected, where no edge changed"""
    return math.nan if outcome.changed.any() else global_reject(outcome)


@needs_draws
def any_false_node(outcome: Outcome) -> float:
    """Family-wise error: a gene without a changed edge was rejected"""
    return bool((outcome.rejected_nodes & (outcome.true_degrees == 0)).any())


@needs_draws
def any_false_module(outcome: Outcome) -> float:
    """Family-wise error: a module without a changed pair was rejected"""
    modules = outcome.rejected_modules
    return math.nan if modules is None else not all(map(outcome.changed_among, modules))


@needs_draws
def nodes_found(outcome: Outcome) -> float:
    """Genes rejected at the family-wise level"""
    return outcome.rejected_nodes.sum()


@needs_draws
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
    """The target edge was rejected, unadjusted"""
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
)
# Measured only if a spec names them.
FURTHER = _by_name(global_type1, any_false_node, any_false_module, nodes_found, edges_found, fdr_edges_found)
# For `Design.metrics`, in designs that set `Simulated.target`.
TARGET = _by_name(target_estimate, target_error, target_z, target_covered, target_reject)
