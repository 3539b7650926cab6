"""The analysis as users call it."""

import inspect
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import xarray as xr

from dask_diffhub.analysis.execution import Job, in_loop, result_of
from dask_diffhub.analysis.pipeline import Analysis
from dask_diffhub.analysis.plan import require_within_limits
from dask_diffhub.analysis.result import contrast_store
from dask_diffhub.analysis.scope import choose_scope
from dask_diffhub.compute.locations import Location, without_credentials
from dask_diffhub.compute.scheduler import Scheduler
from dask_diffhub.data.study import check_study, from_groups
from dask_diffhub.errors import InputError
from dask_diffhub.estimators.base import Estimator
from dask_diffhub.estimators.registry import estimator_for
from dask_diffhub.inference.contrasts import combined
from dask_diffhub.inference.devices import gpu_problem
from dask_diffhub.preprocessing.annotations import with_complete_samples
from dask_diffhub.preprocessing.modules import find_modules
from dask_diffhub.preprocessing.prepare import prepare_contrasts
from dask_diffhub.preprocessing.screening import refuse_binary
from dask_diffhub.preprocessing.warning import warn_about
from dask_diffhub.settings import DEVICES, NAME_PREFIX, Penalty, Settings, require_choice, settings_from
from dask_diffhub.targets import CORRELATION

if TYPE_CHECKING:
    from dask_diffhub.analysis.forecast import Forecast


def infer(
    x: Any,
    y: Any = None,
    *,
    family: str | None = None,
    method: str | Estimator | None = None,
    target: str | None = None,
    contrast: str | Mapping[str, float] | Sequence[str | Mapping[str, float]] = "reference",
    transform: str | None = None,
    equalize_counts: bool = True,
    covariates: str | Sequence[str] | None = None,
    categorical: str | Sequence[str] | None = None,
    continuous: str | Sequence[str] | None = None,
    components: int = 0,
    blocks: str | int | None = None,
    within_blocks: bool | None = None,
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
    """Estimate and test how a gene network differs between two groups, X and Y.

    The change is Δ = Θ_Y − Θ_X, where Θ is the precision matrix unless `target` says otherwise. The work
    is a Dask graph, and runs on the scheduler that is in force.

    Parameters
    ----------
    x : xarray.Dataset, DataFrame or array
        A study from `read`, or the group X with samples in rows.
    y : DataFrame or array, optional
        The group Y, unless `x` is a study. Labelled columns are matched by name.
    family : {"gaussian", "ising"}, optional
        "ising" is for binary data. By default the family is Gaussian, and binary data is refused.
    method : str or Estimator, optional
        The name of an estimator, or one of your own. By default "repeated", or "nodewise" for the
        Ising family. docs/methods.md describes them.
    target : {"precision", "partial_correlation", "correlation"}, optional
        What Δ is the change of; by default the precision. Partial correlations ignore changes of scale.
        Plain correlations count indirect links too, and their changes show in far fewer samples.
    contrast : str, mapping or a list of these, default "reference"
        For three or more groups: "reference" tests each against the first, "pairs" all pairs, and "trend"
        the slope over the levels in their order. Weights that sum to 0 are given by level, or as text in
        the order of the levels, such as "1,-1,-1,1". One error rate covers all contrasts.
    transform : {"log", "log1p", "logcpm", "clr", "rank"}, optional
        A transform to apply to the values first. "clr" takes centred log ratios, for compositions.
    equalize_counts : bool, default True
        Thin counts to equal noise in both groups, and leave out genes that one group lacks.
    covariates : str or sequence of str, optional
        Sample annotations to regress out within each group.
    categorical : str or sequence of str, optional
        Covariates that are to enter as categories, even if they are numbers.
    continuous : str or sequence of str, optional
        Covariates that are to enter as straight lines.
    components : int, default 0
        The number of leading principal components to regress out too, for hidden factors.
    blocks : str or int, optional
        The annotation whose samples are dependent (donor, pair), or a block length for a time series.
    within_blocks : bool, optional
        Whether to take out each block's own means, and so compare how genes vary within blocks alone. By
        default that is done for named blocks with 10 or more samples in a group, such as a donor's cells.
    independent : bool, default False
        Take the rows as independent even if they look like a time series or repeat their names.
    edges : sequence, optional
        The pairs of genes to test, or the genes whose pairs to test. By default all pairs.
    gene_sets : path-like or mapping, optional
        A GMT file or a mapping of names to genes, for `set_test`.
    repeats : int, optional
        The number of random splits of the samples into folds. By default the method's own.
    lam : float or "cv", optional
        The tolerance of the linear program for the first estimate of Δ. By default a formula gives it.
    lam_v : float or "cv", optional
        The tolerance of the linear programs that debias that estimate. By default a formula gives it.
    draws : int, default 1000
        The number of relabellings or bootstrap samples. The smallest family-wise p-value is
        1 / (draws + 1). With 0 there is no family-wise result.
    seed : int, default 0
        Decides the splits and the draws. The scheduler and the number of workers do not change them.
    store : str or path-like, optional
        A path or an fsspec URL to keep the result in. The same call on the same store resumes.
    overwrite : bool, default False
        Replace what is in the store, unless it is this analysis unfinished, which resumes.
    keep_work : bool, default False
        Keep the tasks' intermediate values in the store.
    client : distributed.Client, optional
        The cluster to run on. By default Dask's setting ``scheduler``, else the active client, else
        threads on this machine.
    workers : int, optional
        The number of this machine's cores to use, in place of the active client. By default all.
    device : {"cpu", "gpu"}, default "cpu"
        With "gpu", CuPy builds the scores and runs the bootstrap.
    progress : bool, default True
        Show the progress of a long run on standard error.

    Returns
    -------
    xarray.Dataset
        The result. It has ``delta``, ``se``, ``z`` and ``p_value`` on ``(node_a, node_b)``, and all that
        `edges`, `hubs` and the other tests need to answer at any level. Several contrasts add the dimension
        ``contrast``.

    Raises
    ------
    InputError
        If the data or the options cannot be analysed, or the job does not fit.
    RunError
        If the machine, the cluster or the store fails. With a store, the same call then resumes.

    See Also
    --------
    edges : The pairs that changed.
    hubs : The genes that most changed pairs meet at.
    plan : The time, memory and disk that a call would take.

    Examples
    --------
    Genes 0 and 1 go together in Y only.

    >>> import numpy as np
    >>> import dask_diffhub as dh
    >>> x, y = np.random.default_rng(0).standard_normal((2, 200, 6))
    >>> y[:, 1] = 0.7 * (y[:, 0] + y[:, 1])
    >>> result = dh.infer(x, y)
    >>> dh.edges(result)[["node_a", "node_b"]].values.tolist()
    [[0, 1]]
    """
    jobs = _jobs(
        x,
        y,
        family=family,
        method=method,
        target=target,
        contrast=contrast,
        transform=transform,
        equalize_counts=equalize_counts,
        covariates=covariates,
        categorical=categorical,
        continuous=continuous,
        components=components,
        blocks=blocks,
        within_blocks=within_blocks,
        independent=independent,
        edges=edges,
        gene_sets=gene_sets,
        repeats=repeats,
        lam=lam,
        lam_v=lam_v,
        draws=draws,
        seed=seed,
        store=store,
        overwrite=overwrite,
        keep_work=keep_work,
        client=client,
        workers=workers,
        device=device,
        progress=progress,
    )
    return result_of(jobs, store)


def plan(x: Any, y: Any = None, **options: Any) -> "Forecast":
    """Forecast the time, memory and disk that `infer` would take, and write nothing.

    Parameters
    ----------
    x : xarray.Dataset, DataFrame or array
        A study from `read`, or the group X with samples in rows.
    y : DataFrame or array, optional
        The group Y, unless `x` is a study.
    **options
        The options of `infer`.

    Returns
    -------
    Forecast
        It prints as a short table, and has ``seconds``, ``cpu_seconds``, ``memory_bytes`` and
        ``disk_bytes``. The time is scaled up from a trial on a few genes, on this machine.

    Raises
    ------
    InputError
        If `infer` would refuse the data, the options or the store, or the job does not fit.

    See Also
    --------
    infer : Run the analysis.

    Examples
    --------
    >>> import numpy as np
    >>> import dask_diffhub as dh
    >>> x, y = np.random.default_rng(0).standard_normal((2, 40, 10))
    >>> print(str(dh.plan(x, y)).splitlines()[0])
    Data:    10 genes, 80 samples
    """
    from dask_diffhub.analysis.forecast import forecast

    first, *others = map(forecast, _jobs_with_defaults(x, y, options))
    if not others:
        return first
    return replace(
        first,
        cpu_seconds=sum(each.cpu_seconds for each in (first, *others)),
        seconds=sum(each.seconds for each in (first, *others)),
        state=f", for all {1 + len(others)} contrasts; the other lines are for each",
    )


def require_possible(x: Any, y: Any = None, **options: Any) -> None:
    """Refuses what `infer` would refuse before its fit. Unlike `plan`, it runs no trial."""
    for job in _jobs_with_defaults(x, y, options):
        job.plan(None if job.location is None else job.store().tile_side)


def infer_in_loop(
    study: xr.Dataset, settings: Settings, *, edges: Any = None, gene_sets: Any = None, device: str = "cpu"
) -> xr.Dataset:
    """`infer` for a replicate: the same functions in this thread, on a study that is checked already."""
    require_choice("device", device, DEVICES)
    return combined(list(map(in_loop, _analyses(study, settings, edges, gene_sets, device))))


def _jobs_with_defaults(x: Any, y: Any, options: Mapping[str, Any]) -> list[Job]:
    arguments = inspect.signature(infer).bind(x, y, **options)
    arguments.apply_defaults()
    return _jobs(**arguments.arguments, stacklevel=4)


def _jobs(
    x: Any,
    y: Any,
    *,
    edges: Any,
    gene_sets: Any,
    store: str | os.PathLike[str] | None,
    overwrite: bool,
    keep_work: bool,
    client: Any,
    workers: int | None,
    device: str,
    progress: bool,
    stacklevel: int = 3,
    **options: Any,
) -> list[Job]:
    """One for each contrast. The cheapest checks come first. `options` are those of `Settings`.

    Warnings point at the user's own call, which is `stacklevel` frames up.
    """
    settings = settings_from(**options)
    # This refuses options that the method does not take.
    estimator_for(settings)
    location = None if store is None else Location(store)
    scheduler = Scheduler(client, workers)
    _require_device(device, scheduler)
    study = _study(x, y, settings)
    require_within_limits(study.sizes["node"], study.sizes["sample"])
    if options["family"] is None:
        refuse_binary(study["expression"].values, study.attrs["source"])
    analyses = _analyses(study, settings, edges, gene_sets, device)
    warn_about(analyses[0].prepared, stacklevel)
    locations = [location] * len(analyses)
    if store is not None and len(analyses) > 1:
        locations = [Location(contrast_store(store, number)) for number in range(len(analyses))]
    pairs = zip(analyses, locations, strict=True)
    return [Job(analysis, scheduler, progress, own, overwrite, keep_work) for analysis, own in pairs]


def _study(x: Any, y: Any, settings: Settings) -> xr.Dataset:
    if y is None:
        study = with_complete_samples(check_study(x, any_design=True), settings)
        return study.assign_attrs(source=without_credentials(str(study.attrs["source"])))
    named = [*settings.covariates, *([settings.blocks] if isinstance(settings.blocks, str) else [])]
    return from_groups(x, y, annotations=[name for name in named if name != NAME_PREFIX])


def _analyses(
    study: xr.Dataset, settings: Settings, edges: Any, gene_sets: Any, device: str = "cpu"
) -> list[Analysis]:
    if gene_sets is not None and not settings.draws:
        raise InputError("gene_sets need the bootstrap, so draws cannot be 0.")
    prepared = prepare_contrasts(study, settings)
    scope = choose_scope(prepared[0].nodes, prepared[0].left_out, edges, gene_sets)
    if settings.target == CORRELATION.name and settings.draws:
        # A group that is in several contrasts counts once.
        groups = {[*own.contrast.weights][g.position]: g.values for own in prepared for g in own.groups}
        scope = replace(scope, modules=find_modules(groups.values()))
    return [Analysis(study, settings, own, scope, device, len(prepared)) for own in prepared]


def _require_device(device: str, scheduler: Scheduler) -> None:
    require_choice("device", device, DEVICES)
    if device == "gpu":
        problems = scheduler.ask(gpu_problem)
        if problem := next(filter(None, problems), None):
            where = "here" if scheduler.client is None else "on a worker"
            raise InputError(f"device='gpu' cannot be used {where}: {problem}.")
