"""From the conclusions of an analysis to its labelled result."""

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from dask_diffhub.analysis import provenance
from dask_diffhub.analysis.pipeline import Analysis, Conclusions
from dask_diffhub.analysis.scope import Scope
from dask_diffhub.analysis.variables import PAIR, to_dataset
from dask_diffhub.inference.conclusions import STATISTICS
from dask_diffhub.preprocessing.prepared import QUANTILES


def assemble(analysis: Analysis, conclusions: Conclusions) -> xr.Dataset:
    """The result, without its d × d matrices."""
    variables = _with_modules_apart(conclusions.tables, analysis.scope) | _descriptive(analysis)
    return to_dataset(variables, _coordinates(analysis), provenance.attributes(analysis, conclusions))


def _with_modules_apart(tables: dict[str, np.ndarray], scope: Scope) -> dict[str, np.ndarray]:
    """The modules were tested as further gene sets, and now get variables of their own."""
    if scope.modules is None:
        return tables
    variables, count = {**tables, "node_module": scope.modules}, len(scope.set_names)
    if scope.module_members is not None:
        for name in ("pairs", "p_value", "p_fwer"):
            of_sets, variables[f"module_{name}"] = np.split(variables.pop(f"set_{name}"), [count])
            variables |= {f"set_{name}": of_sets} if count else {}
        variables["module_best_set"], variables["module_shared_genes"] = _best_sets(
            scope.module_members, scope.sets
        )
    return variables


def _best_sets(modules: csr_array, sets: csr_array | None) -> tuple[np.ndarray, np.ndarray]:
    """The set with the largest Jaccard index for each module, or −1, and how many genes the two share."""
    if sets is None:
        return np.full(modules.shape[1], -1), np.zeros(modules.shape[1], int)
    shared = (modules.T.astype(int) @ sets.astype(int)).tocsr()
    # One gene in common is no likeness.
    shared = (shared * (shared > 1)).tocoo()
    either = modules.sum(0)[shared.row] + sets.sum(0)[shared.col] - shared.data
    best = csr_array((shared.data / either, shared.coords), shared.shape).argmax(1)
    counts = shared.tocsr()[np.arange(len(best)), best]
    return np.where(counts > 0, best, -1), counts


def _descriptive(analysis: Analysis) -> dict[str, np.ndarray]:
    """What reports show beside the tests, so that they need nothing but the result."""
    prepared, scope = analysis.prepared, analysis.scope
    # X's groups come first, and those of a side in the order of the levels.
    groups = sorted(prepared.groups, key=lambda group: (group.sign, group.position))
    sizes, by_level = [group.n for group in groups], np.argsort([group.position for group in prepared.groups])
    values = {
        "variance_ratio": prepared.variance_ratio,
        "mean_x": prepared.means_of("x"),
        "mean_y": prepared.means_of("y"),
        "node_quantiles": np.array([prepared.descriptions[place].quantiles for place in by_level]),
        "sample_in_y": np.repeat([group.sign > 0 for group in groups], sizes),
        "sample_level": np.repeat([group.position for group in groups], sizes),
        "expression": np.vstack([group.values for group in groups], dtype=np.float32),
    }
    if scope.sets is not None:
        values["set_genes"] = np.bincount(scope.sets.indices, minlength=len(scope.set_names))
    return values


def _coordinates(analysis: Analysis) -> dict[str, np.ndarray]:
    nodes = analysis.prepared.nodes
    labels = nodes.to_numpy(None if nodes.dtype.kind in "iu" else object)
    coords = dict.fromkeys((*PAIR, "node"), labels)
    coords["quantile"] = np.array(QUANTILES)
    if analysis.settings.draws:
        coords["statistic"] = np.array(STATISTICS, object)
    if analysis.scope.sets is not None:
        coords["gene_set"] = np.array(analysis.scope.set_names, object)
    if (members := analysis.scope.module_members) is not None:
        coords["module"] = np.array([f"M{number + 1}" for number in range(members.shape[1])], object)
    return coords
