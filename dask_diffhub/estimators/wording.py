"""The attributes in which a result describes its estimator and its target, so that reports need neither."""

from collections.abc import Mapping
from typing import Any

from dask_diffhub.estimators.base import Estimator
from dask_diffhub.estimators.registry import built_in
from dask_diffhub.targets import Target


def wording(estimator: Estimator, target: Target, y: str) -> dict[str, Any]:
    """`y` is the name of the group Y."""
    return {
        "method_description": estimator.description,
        "citations": list(estimator.citations),
        "quantity": target.quantity,
        "symbol": target.symbol,
        "reading": target.reading.replace("{y}", str(y)),
        "network": target.network,
        "group_column": target.group_column,
        "depends_on_scale": target.depends_on_scale,
        "node_noun": target.node_noun,
    }


def missing_wording(attrs: Mapping[str, Any]) -> dict[str, Any]:
    """What a result of release 0.1.0 lacks. It had only built-in estimators, all at version 1."""
    if "method_version" in attrs:
        return {}
    estimator = built_in(attrs["method"])
    described = wording(estimator, estimator.target_for(attrs["family"], attrs["target"]), attrs["y"])
    return {"method_version": 1, "null_distribution": "multipliers", **described}
