"""What is measured in each replicate: metrics of `dh.simulate`, and those that only this benchmark needs."""

import math
import zlib

import numpy as np

import dask_diffhub as dh
from benchmarks.error_rates import efficient
from dask_diffhub.simulation.methods import efficient_se

ALPHA = 0.05
_SET_SIZE = 5
# Each must be at most ALPHA.
RATES = ("false edge", "FDR", "bound too high", "false node", "false set", "false global", "false module")
LEAST_COVERAGE = {"covers unchanged": 0.93, "covers changed": 0.90}


def gene_sets(d):
    """Runs of five genes, each named for its first."""
    return {str(start): list(range(d)[start : start + _SET_SIZE]) for start in range(0, d - 1, _SET_SIZE)}


def any_false_set(outcome):
    tested = outcome.result
    found = tested["gene_set"].values[tested["set_p_fwer"].values <= outcome.alpha]
    sets = gene_sets(len(outcome.data.delta))
    return any(not outcome.changed_among(sets[name]) for name in found)


def _efficient_power(outcome):
    data = outcome.data
    rng = np.random.default_rng(zlib.crc32(data.x[0].tobytes()))
    return efficient.power(rng, data.delta, efficient_se(data), outcome.alpha, outcome.k)


def efficient_edge(outcome):
    return _efficient_power(outcome)[0] if outcome.changed.any() else math.nan


def efficient_hub(outcome):
    return _efficient_power(outcome)[1] if outcome.true_degrees.max() > outcome.k else math.nan


def ranked_first(outcome):
    return dh.hubs(outcome.result, outcome.alpha)["node"].iloc[0] == outcome.data.extras["regulator"]


def called_a_hub(outcome):
    return outcome.degree_bounds[outcome.data.extras["regulator"]] > outcome.k


def module_found(outcome):
    """A rejected module holds half of the planted genes or more, and they are half of it or more."""
    planted = set(outcome.data.extras["module"])
    found = map(set, outcome.rejected_modules or ())
    return any(2 * len(planted & genes) >= max(len(planted), len(genes)) for genes in found)


def same_sign(outcome):
    """The share of the edges found under FDR control whose Δ has the same sign in the other samples."""
    if not (found := outcome.rejected("fdr")).any():
        return math.nan
    x, y = outcome.data.extras["other samples"]
    again = dh.infer(x, y, target=outcome.result.attrs["target"], draws=0, progress=False)
    genes = np.arange(x.shape[1])
    delta = again["delta"].reindex(node_a=genes, node_b=genes).values[outcome.findings.pairs]
    return (np.sign(delta) == np.sign(outcome.findings.delta))[found].mean()


# Each figure with its variable in the cube and its entry in a spec's metrics.
FIGURES = {
    figure: (getattr(metric, "__name__", metric), metric)
    for figure, metric in {
        "false edge": "any_false_edge",
        "FDR": "fdr",
        "bound too high": "bound_too_high",
        "false node": "any_false_node",
        "false set": any_false_set,
        "false global": "global_type1",
        "false module": "any_false_module",
        "covers unchanged": "coverage_unchanged",
        "covers changed": "coverage_changed",
        "edge power": "edge_power",
        "efficient edge": efficient_edge,
        "hub power": "hub_power",
        "efficient hub": efficient_hub,
        "FDR power": "fdr_power",
        "global power": "global_reject",
        "genes": "nodes_found",
        "edges": "edges_found",
        "FDR edges": "fdr_edges_found",
        "ranked first": ranked_first,
        "called a hub": called_a_hub,
        "module found": module_found,
        "same sign": same_sign,
    }.items()
}
