"""The variables of a result: their dimensions and meanings, in one place."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

PAIR = ("node_a", "node_b")
_BY_DIMENSIONS: dict[tuple[str, ...], dict[str, str]] = {
    PAIR: {
        "delta": "Estimate of the change, Y minus X",
        "se": "Standard error of delta",
        "z": "delta / se",
        "p_value": "Two-sided p-value of the pair alone",
        "estimable": "Whether the pair was tested and has an estimate",
        "reason": "Why the pair is not estimable: 0, or a number from 1 in the attribute `reasons`",
    },
    ("edge",): {
        "edge_a": "Position of the candidate edge's first gene",
        "edge_b": "Position of its second gene",
        "edge_delta": "Its estimate",
        "edge_se": "Its standard error",
        "edge_p_value": "Its p-value alone",
        "edge_p_fwer": "Its family-wise step-down p-value",
        "edge_q_value": "Its false discovery rate q-value",
        "edge_by_chance": "How many pairs of its contrast chance alone would make as strong",
        "edge_strength": "What is compared with the draws: its weighted statistic, its |z| or its |delta|",
        "edge_weight": "The factor on its statistic, from the pooled data",
        "edge_r_x": "Its correlation in X",
        "edge_r_y": "Its correlation in Y",
        "edge_pcor_x": "Its partial correlation in X",
        "edge_pcor_y": "Its partial correlation in Y",
    },
    ("node",): {
        "p_node": "Family-wise p-value for: none of the gene's edges changed",
        "node_score": "The gene's summed excess of |z| over 1, standardized by the bootstrap",
        "node_module": "The number of the gene's module, or 0 if it is in none",
        "variance_ratio": "The gene's variance in Y over its variance in X",
        "mean_x": "The gene's mean in X, of the values as they were given",
        "mean_y": "Its mean in Y",
    },
    ("claim",): {
        "claim_node": "Position of a gene",
        "claim_degree": "The gene has at least this many changed edges",
        "claim_p_value": "The least level at which that is claimed, for all claims at once",
    },
    ("draw", "statistic"): {
        "null_statistic": "In each draw, the largest over genes of the r-th largest strength or of the score"
    },
    (): {"p_global": "P-value for: no edge changed"},
    ("gene_set",): {
        "set_genes": "Genes of the set that were analysed",
        "set_pairs": "Pairs within the set that were tested",
        "set_p_value": "P-value of the set alone",
        "set_p_fwer": "Family-wise p-value of the set",
    },
    ("module",): {
        "module_pairs": "Pairs within the module that were tested",
        "module_p_value": "P-value of the module alone",
        "module_p_fwer": "Family-wise p-value of the module",
        "module_best_set": "Position of the gene set that is most like the module, or -1",
        "module_shared_genes": "Genes that the module shares with that set",
    },
    ("level", "quantile", "node"): {
        "node_quantiles": "The gene's quantiles in each group, after the transform"
    },
    ("sample",): {
        "sample_in_y": "Whether the sample is one of Y's",
        "sample_level": "Position of its group in the attribute `weights`",
    },
    ("sample", "node"): {"expression": "The values as analysed: transformed, centred and adjusted"},
}
_REGISTRY = {name: (dims, text) for dims, group in _BY_DIMENSIONS.items() for name, text in group.items()}


def dimensions(name: str) -> tuple[str, ...]:
    return _REGISTRY[name][0] if name in _REGISTRY else ("edge",)


def described(name: str) -> dict[str, Any]:
    return {"long_name": _REGISTRY[name][1]} if name in _REGISTRY else {}


def to_dataset(
    values: Mapping[str, Any], coords: Mapping[str, np.ndarray], attrs: dict[str, Any]
) -> xr.Dataset:
    variables = {name: (dimensions(name), array, described(name)) for name, array in values.items()}
    return xr.Dataset(variables, dict(coords), attrs)
