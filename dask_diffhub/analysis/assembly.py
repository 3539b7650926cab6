"""From the conclusions of an analysis to its labelled result."""

import numpy as np
import xarray as xr

from dask_diffhub.analysis import provenance
from dask_diffhub.analysis.pipeline import Analysis, Conclusions
from dask_diffhub.analysis.variables import PAIR, to_dataset
from dask_diffhub.inference.conclusions import STATISTICS


def assemble(analysis: Analysis, conclusions: Conclusions) -> xr.Dataset:
    """The result, without its d × d matrices."""
    variables = conclusions.tables | _descriptive(analysis)
    return to_dataset(variables, _coordinates(analysis), provenance.attributes(analysis, conclusions))


def _descriptive(analysis: Analysis) -> dict[str, np.ndarray]:
    """What reports show beside the tests, so that they need nothing but the result."""
    prepared, scope = analysis.prepared, analysis.scope
    values = {
        "variance_ratio": prepared.variance_ratio,
        "mean_x": prepared.means[0],
        "mean_y": prepared.means[1],
        "sample_in_y": np.repeat([False, True], [prepared.x.n, prepared.y.n]),
        "expression": np.vstack([prepared.x.values, prepared.y.values], dtype=np.float32),
    }
    if scope.sets is not None:
        values["set_genes"] = np.bincount(scope.sets.indices, minlength=len(scope.set_names))
    return values


def _coordinates(analysis: Analysis) -> dict[str, np.ndarray]:
    nodes = analysis.prepared.nodes
    labels = nodes.to_numpy(None if nodes.dtype.kind in "iu" else object)
    coords = dict.fromkeys((*PAIR, "node"), labels)
    if analysis.settings.draws:
        coords["statistic"] = np.array(STATISTICS, object)
    if analysis.scope.sets is not None:
        coords["gene_set"] = np.array(analysis.scope.set_names, object)
    return coords
