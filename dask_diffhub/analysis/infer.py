"""The analysis as users call it."""

import inspect
import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import xarray as xr

from dask_diffhub.analysis.execution import Job, in_loop
from dask_diffhub.analysis.pipeline import Analysis
from dask_diffhub.analysis.plan import require_within_limits
from dask_diffhub.analysis.scope import choose_scope
from dask_diffhub.compute.clusters import ask_workers, chosen_client
from dask_diffhub.compute.locations import Location, without_credentials
from dask_diffhub.data.study import check_study, from_groups
from dask_diffhub.errors import InputError
from dask_diffhub.estimators.base import Model
from dask_diffhub.estimators.registry import model_for
from dask_diffhub.inference.devices import gpu_problem
from dask_diffhub.preprocessing.prepare import prepare
from dask_diffhub.preprocessing.screening import refuse_binary
from dask_diffhub.preprocessing.warning import warn_about
from dask_diffhub.settings import (
    DEVICES,
    NAME_PREFIX,
    Penalty,
    Settings,
    require_choice,
    require_count,
    settings_from,
)

if TYPE_CHECKING:
    from dask_diffhub.analysis.forecast import Forecast


def infer(
    x: Any,
    y: Any = None,
    *,
    family: str | None = None,
    method: str | None = None,
    target: str = "precision",
    transform: str | None = None,
    equalize_counts: bool = True,
    covariates: str | Sequence[str] | None = None,
    categorical: str | Sequence[str] | None = None,
    continuous: str | Sequence[str] | None = None,
    components: int = 0,
    blocks: str | int | None = None,
    independent: bool = False,
    edges: Any = None,
    gene_sets: Any = None,
    repeats: int | None = None,
    lam: Penalty = None,
    lam_v: Penalty = None,
    draws: int = 1000,
    seed: int = 0,
    store: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    keep_work: bool = False,
    client: Any = None,
    workers: int | None = None,
    device: str = "cpu",
    progress: bool = True,
) -> xr.Dataset:
    """Estimates and tests Δ = Θ_Y − Θ_X, from a study or from two groups with samples in rows.

    Args:
        family: "gaussian", or "ising" for binary data. Left out, it is Gaussian and refuses binary data.
        method: The family's default, or another estimator; see docs/methods.md.
        target: "precision", or "partial_correlation" for ρ_Y − ρ_X, which ignores changes of scale.
        transform: "log", "log1p", "logcpm", "clr" (centred log ratios, for compositions) or "rank".
        equalize_counts: Thin counts to equal noise in both groups, and leave out genes that one lacks.
        covariates: Sample annotations to regress out within each group.
        categorical, continuous: Covariates that are to enter as categories, or as straight lines.
        components: How many leading principal components to regress out too, for hidden factors.
        blocks: The annotation whose samples are dependent (donor, pair), or a block length for time series.
        independent: Take the rows as independent even if they look like a time series or repeat names.
        edges: The pairs to test, or the genes whose pairs to test. All by default.
        gene_sets: A GMT file or a mapping of names to genes, for `set_test`.
        repeats: The number of random splits into folds.
        lam, lam_v: The tolerances of the LPs for the pilot and for V, instead of their formulas.
        draws: Of the bootstrap. 0 skips it, and all family-wise results with it.
        seed: Decides the splits and the draws. The workers and the tiling do not matter.
        store: A path or fsspec URL for the result. The same call on the same store resumes.
        overwrite: Replace what is in the store, unless it is this analysis unfinished, which resumes.
        keep_work: Keep the intermediate records in the store.
        client: A `distributed.Client`. By default the active one, else this machine's cores.
        workers: How many of this machine's cores to use.
        device: "gpu" builds the scores and runs the bootstrap on CuPy.
        progress: Show long stages on standard error.

    Returns:
        A Dataset with `delta`, `se`, `z` and `p_value` on (node_a, node_b), and what `edges`, `hubs` and
        the other tests need to answer at any level.

    Raises:
        InputError: For data or options that cannot be analysed, before any heavy work.
    """
    return _job(locals()).result()


def plan(x: Any, y: Any = None, **options: Any) -> "Forecast":
    """What `infer` with the same arguments would take. Its `str` gives the time, memory and disk.

    Writes nothing, and raises the InputError that `infer` would for a job that cannot fit.
    """
    from dask_diffhub.analysis.forecast import forecast

    arguments = inspect.signature(infer).bind(x, y, **options)
    arguments.apply_defaults()
    return forecast(_job(arguments.arguments))


def infer_in_loop(
    study: xr.Dataset,
    settings: Settings,
    *,
    model: Model | None = None,
    edges: Any = None,
    gene_sets: Any = None,
) -> xr.Dataset:
    """`infer` for a replicate: the same stages in the calling thread, on a study that is checked already."""
    return in_loop(_analysis(study, settings, model or model_for(settings.method), edges, gene_sets))


def _job(given: Mapping[str, Any]) -> Job:
    """From the arguments of `infer`, the cheapest checks first."""
    settings = settings_from(**{field.name: given[field.name] for field in fields(Settings)})
    workers, device = given["workers"], given["device"]
    if workers is not None:
        require_count("workers", workers, 1, 1024)
    location = None if given["store"] is None else Location(given["store"])
    client = chosen_client(given["client"]) if workers is None or given["client"] is not None else None
    _require_device(device, client)
    study = _study(given["x"], given["y"], settings)
    require_within_limits(study.sizes["node"], study.sizes["sample"])
    if given["family"] is None:
        refuse_binary(study["expression"].values, study.attrs["source"])
    model = model_for(settings.method)
    analysis = _analysis(study, settings, model, given["edges"], given["gene_sets"], device)
    warn_about(analysis.prepared, stacklevel=3)
    return Job(analysis, client, workers, given["progress"], location, given["overwrite"], given["keep_work"])


def _study(x: Any, y: Any, settings: Settings) -> xr.Dataset:
    if y is None:
        study = check_study(x)
        return study.assign_attrs(source=without_credentials(str(study.attrs["source"])))
    named = [*settings.covariates, *([settings.blocks] if isinstance(settings.blocks, str) else [])]
    return from_groups(x, y, annotations=[name for name in named if name != NAME_PREFIX])


def _analysis(
    study: xr.Dataset, settings: Settings, model: Model, edges: Any, gene_sets: Any, device: str = "cpu"
) -> Analysis:
    if gene_sets is not None and not settings.draws:
        raise InputError("gene_sets need the bootstrap, so draws cannot be 0.")
    prepared = prepare(study, settings)
    scope = choose_scope(prepared.nodes, prepared.left_out, edges, gene_sets)
    return Analysis(study, settings, prepared, scope, model, device)


def _require_device(device: str, client: Any) -> None:
    require_choice("device", device, DEVICES)
    if device == "gpu":
        problems = [gpu_problem()] if client is None else ask_workers(client, gpu_problem)
        if problem := next(filter(None, problems), None):
            where = "here" if client is None else "on a worker"
            raise InputError(f"device='gpu' cannot be used {where}: {problem}.")
