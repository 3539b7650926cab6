"""Changed edges and hub genes between two groups, with error rates that hold."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dask_diffhub.errors import InputError, InputWarning, RunError

__version__ = "0.2.0"

# Loaded on first use, so that `diffhub --help` does not wait for the scientific stack.
_HOMES = {
    "Simulated": "simulation.design",
    "CHOICES": "settings",
    "Comparison": "comparison.answer",
    "Estimator": "estimators.base",
    "GroupwiseEstimator": "estimators.groupwise",
    "Target": "targets",
    "attributes": "plain_attributes",
    "check": "simulation.check",
    "clime": "analysis.clime",
    "compare": "comparison.compare",
    "connect": "compute.clusters",
    "contrasts": "inference.contrasts",
    "edges": "inference.edges",
    "global_test": "inference.nodes",
    "graph_bounds": "inference.graph",
    "hub_test": "inference.nodes",
    "hubs": "inference.nodes",
    "infer": "analysis.infer",
    "modules": "inference.modules",
    "open_comparison": "comparison.answer",
    "open_cube": "simulation.simulate",
    "open_result": "analysis.result",
    "plan": "analysis.infer",
    "plan_comparison": "comparison.compare",
    "plan_simulation": "simulation.simulate",
    "plot": "comparison.plot",
    "read": "data.read",
    "read_edges": "comparison.chosen_edges",
    "read_gene_sets": "data.gene_sets",
    "replay": "simulation.replicate",
    "report_simulation": "simulation.simulate",
    "sample_size": "simulation.planner",
    "save_result": "analysis.result",
    "set_test": "inference.sets",
    "simulate": "simulation.simulate",
    "summarize": "simulation.summary",
    "to_networkx": "report.network",
    "verdict": "comparison.answer",
    "write_report": "comparison.answer",
}

if TYPE_CHECKING:
    from dask_diffhub.analysis.clime import clime
    from dask_diffhub.analysis.infer import infer, plan
    from dask_diffhub.analysis.result import open_result, save_result
    from dask_diffhub.comparison.answer import Comparison, open_comparison, verdict, write_report
    from dask_diffhub.comparison.chosen_edges import read_edges
    from dask_diffhub.comparison.compare import compare, plan_comparison
    from dask_diffhub.comparison.plot import plot
    from dask_diffhub.compute.clusters import connect
    from dask_diffhub.data.gene_sets import read_gene_sets
    from dask_diffhub.data.read import read
    from dask_diffhub.estimators.base import Estimator
    from dask_diffhub.estimators.groupwise import GroupwiseEstimator
    from dask_diffhub.inference.contrasts import contrasts
    from dask_diffhub.inference.edges import edges
    from dask_diffhub.inference.graph import graph_bounds
    from dask_diffhub.inference.modules import modules
    from dask_diffhub.inference.nodes import global_test, hub_test, hubs
    from dask_diffhub.inference.sets import set_test
    from dask_diffhub.plain_attributes import attributes
    from dask_diffhub.report.network import to_networkx
    from dask_diffhub.settings import CHOICES
    from dask_diffhub.simulation.check import check
    from dask_diffhub.simulation.design import Simulated
    from dask_diffhub.simulation.planner import sample_size
    from dask_diffhub.simulation.replicate import replay
    from dask_diffhub.simulation.simulate import open_cube, plan_simulation, report_simulation, simulate
    from dask_diffhub.simulation.summary import summarize
    from dask_diffhub.targets import Target

__all__ = [
    "CHOICES",
    "Comparison",
    "Estimator",
    "GroupwiseEstimator",
    "InputError",
    "InputWarning",
    "RunError",
    "Simulated",
    "Target",
    "attributes",
    "check",
    "clime",
    "compare",
    "connect",
    "contrasts",
    "edges",
    "global_test",
    "graph_bounds",
    "hub_test",
    "hubs",
    "infer",
    "modules",
    "open_comparison",
    "open_cube",
    "open_result",
    "plan",
    "plan_comparison",
    "plan_simulation",
    "plot",
    "read",
    "read_edges",
    "read_gene_sets",
    "replay",
    "report_simulation",
    "sample_size",
    "save_result",
    "set_test",
    "simulate",
    "summarize",
    "to_networkx",
    "verdict",
    "write_report",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
