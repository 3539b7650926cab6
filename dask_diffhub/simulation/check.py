"""`check`: how often the analysis finds something in random splits of the user's own groups."""

from typing import Any

import numpy as np
import xarray as xr

from dask_diffhub.data.study import check_study
from dask_diffhub.errors import InputError
from dask_diffhub.preprocessing.annotations import with_complete_samples
from dask_diffhub.preprocessing.screening import refuse_binary
from dask_diffhub.settings import require_alpha, require_count, settings_from
from dask_diffhub.simulation import check_report
from dask_diffhub.simulation.cube import DONE
from dask_diffhub.simulation.rates import exact_interval
from dask_diffhub.simulation.runner import run, scheduler_for
from dask_diffhub.simulation.simulate import Place, places
from dask_diffhub.simulation.splits import FINDINGS, LEVELS, split_simulation, splitter_for
from dask_diffhub.simulation.summary import failures

# Each worker holds a whole result in memory.
MOST_GENES = 5_000
MOST_SPLITS = 100_000
# The chance that a check raises any alarm although every error rate is exactly alpha.
_FALSE_ALARMS = 0.05


def check(
    study: xr.Dataset,
    *,
    splits: int = 200,
    alpha: float = 0.05,
    k: int = 4,
    store: Place | None = None,
    out: Place | None = None,
    overwrite: bool = False,
    client: Any = None,
    workers: int | None = None,
    progress: bool = True,
    **options: Any,
) -> xr.Dataset:
    """Split each group at random many times, and count how often a change is found between the parts.

    Parameters
    ----------
    study : xarray.Dataset
        As `read` returns it.
    splits : int, default 200
        The number of splits of each group.
    alpha : float, default 0.05
        The error rate that is to hold.
    k : int, default 4
        A hub has more than this many changed edges.
    store : str or path-like, optional
        A path or an fsspec URL for each split's findings. The same call resumes, and more splits extend it.
    out : str or path-like, optional
        In place of `store`, a folder for all that ``diffhub check`` writes: splits.zarr, check.csv and
        report.html.
    overwrite : bool, default False
        Discard the stored splits, and replace other files of the same names in `out`.
    client : distributed.Client, optional
        As for `simulate`.
    workers : int, optional
        As for `simulate`.
    progress : bool, default True
        Show the progress of a long run on standard error.
    **options
        Those of `infer` that decide the estimates, such as ``target``, ``transform``, ``covariates``,
        ``blocks`` and ``seed``. A block stays whole.

    Returns
    -------
    xarray.Dataset
        On (group, finding): the ``rate`` of false findings, its exact 95% interval ``lower`` to ``upper``,
        and ``too_often``, whether it exceeds alpha beyond chance. docs/check.md lists the rest. The
        attribute ``verdict`` is the text that the command prints.

    Raises
    ------
    InputError
        For what `infer` refuses, if no group is large enough to split, or if no split can be analysed.
    RunError
        If the machine, the cluster or the store fails. With a store, the same call then resumes.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import dask_diffhub as dh
    >>> table = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 5))).add_prefix("gene")
    >>> study = dh.read(table.assign(sex=["female", "male"] * 60), group="sex")
    >>> dh.check(study, splits=3, workers=1)["done"].values
    array([3, 3])
    """
    require_count("splits", splits, 1, MOST_SPLITS)
    require_count("k", k, 0)
    require_alpha(alpha)
    folder, location = places(store, out, "splits.zarr", check_report.FILES, overwrite)
    study = check_study(study, any_design=True)
    if "along" in study.attrs:
        raise InputError("A check splits groups, and cannot follow a trend. Give --group, not --along.")
    if study.sizes["node"] > MOST_GENES:
        raise InputError(
            f"A check takes at most {MOST_GENES:,} genes, not {study.sizes['node']:,}. Choose some with "
            "--most-variable or --genes."
        )
    settings = settings_from(**options)
    study = with_complete_samples(study, settings)
    if options.get("family") is None:
        refuse_binary(study["expression"].values, study.attrs["source"])
    if (1 + settings.draws) * alpha < 1:
        raise InputError(f"draws={settings.draws} are too few to find anything at alpha={alpha}.")
    splitter, notes = splitter_for(study, settings)
    simulation = split_simulation(splitter, int(splits), alpha, k)
    cube = run(simulation, scheduler_for(client, workers), location, overwrite=overwrite, progress=progress)
    cube = cube.isel({"method": 0}, drop=True).load()
    for group, failed in failures(cube, 2 * MOST_SPLITS).groupby("group", sort=False):
        notes.append(
            f"{len(failed)} splits of {group} could not be analysed. The first: {failed['reason'].iloc[0]}"
        )
    if not (cube["status"] == DONE).any():
        raise InputError(" ".join(notes))
    result = _rates(cube.rename(replicate="split"), alpha)
    result["part_size"] = ("group", "part"), list(splitter.parts.values())
    result = result.assign_attrs(
        source=study.attrs["source"],
        method=settings.method,
        target=settings.target,
        genes=splitter.study.sizes["node"],
        unit="samples" if settings.blocks is None else "blocks",
        alpha=alpha,
        k=k,
        seed=settings.seed,
        notes=notes,
    )
    if folder is not None:
        check_report.write_files(result, folder)
    return result.assign_attrs(verdict=check_report.verdict(result))


def _rates(cube: xr.Dataset, alpha: float) -> xr.Dataset:
    from scipy.special import bdtrc

    found = (
        cube[[name for name in FINDINGS if name in cube]]
        .to_dataarray("finding")
        .transpose("group", "finding", "split")
    )
    done = (cube["status"] == DONE).sum("split")
    count, total = xr.broadcast(found.sum("split").astype(int), done)
    lower, upper = exact_interval(count.values, total.values)
    tails = cube[[f"tail_{number}" for number in range(len(LEVELS))]].to_dataarray("level")
    return xr.Dataset(
        {
            "rate": count / total.where(total > 0),
            "lower": (count.dims, lower),
            "upper": (count.dims, upper),
            "too_often": (
                count.dims,
                bdtrc(count.values - 1, total.values, alpha) < _FALSE_ALARMS / count.size,
            ),
            "count": count,
            "done": done,
            "failed": cube.sizes["split"] - done,
            "edge_type1": cube["edge_type1"].mean("split"),
            "not_estimable": cube["not_estimable"].mean("split"),
            "share_below": tails.mean("split").T.assign_coords(level=np.array(LEVELS)),
            "found": found,
            "p_global": cube["p_global"],
        }
    ).drop_attrs()
