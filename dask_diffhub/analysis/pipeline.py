"""The stages of an analysis: fit, tiles, reduction, conclusions. The same in a loop and on a cluster."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from dask_diffhub.analysis import provenance
from dask_diffhub.analysis.scope import Scope
from dask_diffhub.analysis.variables import PAIR, to_dataset
from dask_diffhub.compute.shelves import annex_of
from dask_diffhub.compute.tasks import Record, Ref, Run, Task
from dask_diffhub.estimators.base import Fit, Model, Problem
from dask_diffhub.inference.bootstrap import multipliers
from dask_diffhub.inference.conclusions import STATISTICS, conclude
from dask_diffhub.inference.evaluation import NO_VARIANCE, Testing, candidate_level, evaluate_tile
from dask_diffhub.inference.reduction import reduce_all, reduce_panel
from dask_diffhub.preprocessing.prepare import Prepared
from dask_diffhub.settings import Settings


@dataclass(frozen=True)
class Analysis:
    """Everything that decides a result."""

    study: xr.Dataset
    settings: Settings
    prepared: Prepared
    scope: Scope
    model: Model
    device: str = "cpu"

    @cached_property
    def input_digest(self) -> str:
        return provenance.input_digest(self.study, self.settings)


def fit_model(analysis: Analysis, run: Run, side: int) -> Fit:
    prepared, scope = analysis.prepared, analysis.scope
    names = [str(name) for name in prepared.nodes]
    x, y = prepared.groups
    panels, wanted = scope.panels(side), scope.degrees > 0
    return analysis.model(
        Problem(x, y, analysis.settings, panels, wanted, names, prepared.blocks, prepared.spent), run
    )


def run_stages(analysis: Analysis, run: Run, side: int) -> xr.Dataset:
    """Fills the run's matrices, and returns the rest of the result."""
    prepared, scope = analysis.prepared, analysis.scope
    fit = fit_model(analysis, run, side)
    testing = Testing(
        swapped=prepared.swapped,
        studentized=fit.studentized,
        freedom=prepared.freedom,
        candidate_level=candidate_level(scope.count),
        largest_degree=int(scope.degrees.max()),
        reasons=(*fit.reasons, NO_VARIANCE),
        device=analysis.device,
    )
    reduced = _map_and_reduce(analysis, run, side, fit, testing)
    tables = conclude(reduced, scope.d, len(scope.set_names), fit.studentized)
    attrs = provenance.attributes(
        analysis.study, analysis.settings, prepared, scope, fit, testing, reduced, analysis.input_digest
    )
    return to_dataset(tables | _descriptive(analysis, tables), _coordinates(analysis, tables), attrs)


def _map_and_reduce(analysis: Analysis, run: Run, side: int, fit: Fit, testing: Testing) -> Record:
    draws = run.put("draws", _draws(analysis, fit))
    # Whole tiles first and the diagonal's halves last, so that workers finish together.
    tiles = sorted(analysis.scope.tiles(side), key=lambda tile: tile.rows == tile.columns)
    tasks = [
        Task(
            f"tile-{t.rows.start}-{t.columns.start}",
            evaluate_tile,
            (t, testing, draws, fit.estimate, *fit.inputs(t)),
        )
        for t in tiles
    ]
    touching: defaultdict[range, tuple[list[Ref], list[Ref]]] = defaultdict(lambda: ([], []))
    label = "Bootstrapping the edges" if analysis.settings.draws else "Testing the edges"
    for tile, ref in zip(tiles, run.stage(label, tasks), strict=True):
        touching[tile.rows][0].append(ref)
        if analysis.settings.draws:
            touching[tile.columns][1].append(Ref(annex_of(ref.name)))
    tasks = [Task(f"panel-{panel.start}", reduce_panel, (panel, *refs)) for panel, refs in touching.items()]
    return reduce_all(map(run.get, run.stage("Summing up", tasks)))


def _draws(analysis: Analysis, fit: Fit) -> Record:
    settings, prepared, sets = analysis.settings, analysis.prepared, analysis.scope.sets
    if not settings.draws:
        return {}
    n_x, n_y = fit.scored or map(len, prepared.groups)
    record = {"multipliers": multipliers(settings.seed, settings.draws, n_x, n_y, prepared.blocks)}
    return record | ({} if sets is None else {"set_members": sets.indices, "set_starts": sets.indptr})


def _descriptive(analysis: Analysis, tables: Record) -> Record:
    """What reports show beside the tests, so that they need nothing but the result."""
    prepared = analysis.prepared
    x, y = prepared.groups[:: -1 if prepared.swapped else 1]
    values = {
        "variance_ratio": prepared.variance_ratio,
        "mean_x": prepared.means[0],
        "mean_y": prepared.means[1],
        "sample_in_y": np.repeat([False, True], [len(x), len(y)]),
        "expression": np.vstack([x, y], dtype=np.float32),
    }
    if analysis.scope.sets is not None and "set_pairs" in tables:
        values["set_genes"] = np.bincount(
            analysis.scope.sets.indices, minlength=len(analysis.scope.set_names)
        )
    return values


def _coordinates(analysis: Analysis, tables: Record) -> Record:
    nodes = analysis.prepared.nodes
    labels = nodes.to_numpy(None if nodes.dtype.kind in "iu" else object)
    coords = dict.fromkeys((*PAIR, "node"), labels)
    if "null_statistic" in tables:
        coords["statistic"] = np.array(STATISTICS, object)
    if "set_pairs" in tables:
        coords["gene_set"] = np.array(analysis.scope.set_names, object)
    return coords
