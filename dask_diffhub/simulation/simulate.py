"""`simulate`: from a spec to a cube."""

import os
import warnings
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import xarray as xr
import zarr
from zarr.storage import MemoryStore

from dask_diffhub.compute.clusters import chosen_client, losing_the_cluster, workers_see
from dask_diffhub.compute.locations import Location
from dask_diffhub.compute.store import open_group
from dask_diffhub.errors import InputError
from dask_diffhub.simulation.costs import probe
from dask_diffhub.simulation.cube import FORMAT, Cube, variables
from dask_diffhub.simulation.runner import Runner, pool_for
from dask_diffhub.simulation.spec import Spec, read_spec
from dask_diffhub.simulation.study import Study

_MOST_BYTES_IN_MEMORY = 2**30

Store = str | os.PathLike[str]


def simulate(
    spec: Spec,
    *,
    store: Store | None = None,
    client: Any = None,
    workers: int | None = None,
    overwrite: bool = False,
    retry_failed: bool = False,
    progress: bool = True,
) -> xr.Dataset:
    """Run a design over a grid of parameters, methods and replicates. See docs/simulation.md.

    Parameters
    ----------
    spec
        A mapping, or the path of a TOML file.
    store
        A path or an fsspec URL for the cube. A cube that is there is resumed or extended.
    client, workers
        A `distributed.Client`, by default the active one. Or a number of processes on this machine,
        by default one for each core.
    overwrite
        Discard the cube that is in `store`, and start anew.
    retry_failed
        Run the replicates that are stored as failed again.
    progress
        Show a progress bar on standard error.

    Returns
    -------
    xarray.Dataset
        Each metric, `seconds`, `status` and `reason`, with a dimension for each swept parameter,
        `method` and `replicate`. Values are read from `store` as they are needed.

    Raises
    ------
    InputError
        Before any work, if the spec is bad or the store holds something else.
    """
    cube, failed = run_study(
        read_spec(spec),
        store=store,
        client=client,
        workers=workers,
        overwrite=overwrite,
        retry_failed=retry_failed,
        progress=progress,
    )
    if failed:
        warnings.warn(
            f"Some replicates failed ({failed:,} of the cube's entries). See its `status` and `reason`.",
            RuntimeWarning,
            stacklevel=2,
        )
    return cube


def run_study(
    study: Study,
    *,
    store: Store | None = None,
    client: Any = None,
    workers: int | None = None,
    overwrite: bool = False,
    retry_failed: bool = False,
    progress: bool = True,
) -> tuple[xr.Dataset, int]:
    """The cube, and the number of its entries that failed."""
    client = _client(client, workers)
    guard = nullcontext() if client is None else losing_the_cluster(client)
    with guard, pool_for(study, client, workers) as pool:
        location = None if store is None else Location(store)
        runner = Runner(study, pool, retry_failed, progress, location)
        if location is None:
            if (
                8 * len(variables(study.metrics)) * study.grid.size() * study.replicates
                > _MOST_BYTES_IN_MEMORY
            ):
                raise InputError("The cube would take over 1 GiB of memory. Give a `store` to keep it in.")
            cube = runner.fill(zarr.open_group(MemoryStore(), zarr_format=3), shared=False)
            return cube.dataset().load(), runner.failed
        _require_cube_or_nothing(location)
        with location.locked():
            group = _claim(location, study, overwrite)
            # On this machine the caller writes, while the workers go on to their next batches.
            cube = runner.fill(group, shared=client is not None and workers_see(client, location))
            return cube.dataset(study.grid, study.replicates), runner.failed


def _client(client: Any, workers: int | None) -> Any:
    if client is not None and workers is not None:
        raise InputError("Give either a client (--scheduler) or a number of workers, not both.")
    return chosen_client(client) if workers is None else None


def _require_cube_or_nothing(location: Location) -> None:
    if location.entries() and location.attributes().get("format") != FORMAT:
        raise InputError(f"{location} holds something that is not a simulation's cube. Choose another place.")


def _claim(location: Location, study: Study, overwrite: bool) -> zarr.Group:
    group = open_group(location, "a", {"format": FORMAT})
    stored = None if overwrite else Cube.load(group)
    if stored and (difference := stored.layout.difference(study)):
        raise InputError(
            f"{location} holds another study: {difference}. "
            "Choose another place, or discard it with --overwrite (overwrite=True)."
        )
    if stored is None:
        # The description goes first, so that half a cube is never taken for a whole one.
        group.attrs.put({"format": FORMAT})
        location.remove(*set(location.entries()) - {"zarr.json"})
    return group


def open_cube(store: Store) -> xr.Dataset:
    """All of a stored cube, finished or not. Entries that are not done have a `status` of 0."""
    location = Location(store)
    cube = Cube.load(open_group(location, "r")) if location.attributes().get("format") == FORMAT else None
    if cube is None:
        raise InputError(f"{location} holds no simulation's cube.")
    return cube.dataset()


@dataclass(frozen=True)
class Forecast:
    """For a whole study, from a few replicates in up to 12 cells."""

    replicates: int
    workers: int
    seconds: float
    bytes: int
    # Why one of those few failed, if one did.
    failure: str | None


def forecast(study: Study, client: Any = None, workers: int | None = None) -> Forecast:
    with pool_for(study, _client(client, workers), workers) as pool:
        trial = probe(pool, study, cells=12, seconds=0.3)
        reasons = (reason for block in trial.blocks for reason in block.values["reason"].flat if reason)
        replicates = study.grid.size("data") * study.replicates
        seconds = trial.seconds / min(pool.size, replicates)
        return Forecast(replicates, pool.size, seconds, trial.bytes, next(reasons, None))
