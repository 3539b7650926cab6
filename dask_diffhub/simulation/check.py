"""`check`: how often the analysis finds something in random splits of the user's own groups."""

from typing import Any

import numpy as np
import xarray as xr

from dask_diffhub.data.study import check_study
from dask_diffhub.errors import InputError
from dask_diffhub.preprocessing.annotations import with_complete_samples
from dask_diffhub.preprocessing.screening import refuse_binary
from dask_diffhub.settings import require_alpha, require_count, settings_from
from dask_diffhub.simulation.cube import DONE
from dask_diffhub.simulation.rates import exact_interval
from dask_diffhub.simulation.simulate import Store, run_study
from dask_diffhub.simulation.splits import FINDINGS, LEVELS, split_study, splitter_for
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
    store: Store | None = None,
    overwrite: bool = False,
    client: Any = None,
    workers: int | None = None,
    progress: bool = True,
    **options: Any,
) -> xr.Dataset:
    """Split each group at random many times, and count how often a change is found between the parts.

    Parameters
    ----------
    study
        As `read` returns it.
    splits
        For each group.
    alpha, k
        As for `edges` and `hub_test`.
    store, overwrite, client, workers, progress
        As for `simulate`. The same call on the same store resumes, and more splits extend it.
    **options
        Those of `infer` that decide the estimates, such as `transform`, `covariates`, `blocks` and
        `seed`. A block stays whole.

    Returns
    -------
    xarray.Dataset
        On (group, finding): the `rate` of false findings, its exact 95% interval `lower` to `upper`,
        and `too_often`, whether it exceeds alpha beyond chance. docs/check.md lists the rest.

    Raises
    ------
    InputError
        For what `infer` refuses, if neither group is large enough to split, or if no split can be analysed.
    """
    require_count("splits", splits, 1, MOST_SPLITS)
    require_count("k", k, 0)
    require_alpha(alpha)
    study = check_study(study)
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
    cube, _ = run_study(
        split_study(splitter, int(splits), alpha, k),
        store=store,
        overwrite=overwrite,
        client=client,
        workers=workers,
        progress=progress,
    )
    cube = cube.isel({"method": 0}, drop=True).load()
    for group, failed in failures(cube, 2 * MOST_SPLITS).groupby("group", sort=False):
        notes.append(
            f"{len(failed)} splits of {group} could not be analysed. The first: {failed['reason'].iloc[0]}"
        )
    if not (cube["status"] == DONE).any():
        raise InputError(" ".join(notes))
    result = _rates(cube.rename(replicate="split"), alpha)
    result["part_size"] = ("group", "part"), list(splitter.parts.values())
    return result.assign_attrs(
        source=study.attrs["source"],
        method=settings.method,
        genes=splitter.study.sizes["node"],
        unit="samples" if settings.blocks is None else "blocks",
        alpha=alpha,
        k=k,
        seed=settings.seed,
        notes=notes,
    )


def _rates(cube: xr.Dataset, alpha: float) -> xr.Dataset:
    from scipy.special import bdtrc

    found = cube[list(FINDINGS)].to_dataarray("finding").transpose("group", "finding", "split")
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
