"""`simulate`: from a spec to a cube, and to the files about it."""

import os
import warnings
from dataclasses import dataclass
from typing import Any

import xarray as xr
from dask.utils import format_bytes, format_time

from dask_diffhub.compute.locations import Location
from dask_diffhub.errors import InputError, counted
from dask_diffhub.report.folder import Folder
from dask_diffhub.simulation import report
from dask_diffhub.simulation.cube import DONE
from dask_diffhub.simulation.runner import run, scheduler_for, try_out
from dask_diffhub.simulation.spec import Spec, read_spec
from dask_diffhub.simulation.stored_cube import StoredCube

Place = str | os.PathLike[str]
_CUBE = "cube.zarr"


def simulate(
    spec: Spec,
    *,
    store: Place | None = None,
    out: Place | None = None,
    client: Any = None,
    workers: int | None = None,
    overwrite: bool = False,
    retry_failed: bool = False,
    progress: bool = True,
) -> xr.Dataset:
    """Run a design over a grid of parameters, methods and replicates.

    The work is a Dask graph, and runs on the scheduler that is in force. docs/simulation.md describes
    the spec, the designs and the metrics.

    Parameters
    ----------
    spec : mapping or path-like
        The simulation's description, or the path of a TOML file that holds it.
    store : str or path-like, optional
        A path or an fsspec URL for the cube. A cube that is there is resumed or extended.
    out : str or path-like, optional
        In place of `store`, a folder for all that ``diffhub simulate`` writes: cube.zarr, summary.csv and
        report.html. The cube's attribute ``verdict`` is then the text that the command prints.
    client : distributed.Client, optional
        The cluster to run on. By default Dask's setting ``scheduler``, else the active client, else this
        machine.
    workers : int, optional
        The number of this machine's cores to use, in place of the active client. By default all.
    overwrite : bool, default False
        Discard the stored cube and start anew, and replace other files of the same names in `out`.
    retry_failed : bool, default False
        Run the replicates that are stored as failed again.
    progress : bool, default True
        Show the progress of a long run on standard error.

    Returns
    -------
    xarray.Dataset
        Each metric, ``seconds``, ``status`` and ``reason``, with a dimension for each swept parameter,
        ``method`` and ``replicate``. Stored values are read as they are needed.

    Raises
    ------
    InputError
        Before any work, if the spec is bad or the store holds something else.
    RunError
        If the machine, the cluster or the store fails. With a store, the same call then resumes.

    Examples
    --------
    >>> import dask_diffhub as dh
    >>> spec = {"design": "band", "methods": ["efficient"], "replicates": 5, "grid": {"n": [50, 200]}}
    >>> dh.simulate(spec, workers=1)["hub_power"].dims
    ('n', 'method', 'replicate')
    """
    simulation = read_spec(spec)
    folder, location = places(store, out, _CUBE, report.FILES, overwrite)
    options = {"overwrite": overwrite, "retry_failed": retry_failed, "progress": progress}
    cube = run(simulation, scheduler_for(client, workers), location, **options)
    if folder is not None:
        return cube.assign_attrs(verdict=report.write_files(cube, folder, simulation))
    if failed := int((cube["status"] > DONE).sum()):
        warnings.warn(
            f"Some replicates failed ({failed:,} of the cube's entries). See its `status` and `reason`.",
            RuntimeWarning,
            stacklevel=2,
        )
    return cube


def places(
    store: Place | None, out: Place | None, name: str, files: tuple[str, ...], overwrite: bool
) -> tuple[Folder | None, Location | None]:
    """The folder for these files, and the cube's place. Refuses if they would cost somebody's work."""
    if out is None:
        return None, None if store is None else Location(store)
    if store is not None:
        raise InputError(f"Give either out or store. With out, the store is {name} in that folder.")
    folder = Folder(out)
    folder.claim([*files, name], overwrite)
    return folder, Location(folder.url(name))


def open_cube(store: Place) -> xr.Dataset:
    """Open all of a stored cube, whether it is finished or not.

    Parameters
    ----------
    store : str or path-like
        The path or fsspec URL that was given to `simulate`, or the ``cube.zarr`` in its folder.

    Returns
    -------
    xarray.Dataset
        As `simulate` returns it. Entries that are pending have a ``status`` of 0.

    Raises
    ------
    InputError
        If the store is no cube. Values are checked as they are read, so a damaged one is refused then.

    Examples
    --------
    >>> import dask_diffhub as dh
    >>> spec = {"design": "band", "methods": ["efficient"], "replicates": 3}
    >>> _ = dh.simulate(spec, store="cube.zarr", workers=1)
    >>> dh.open_cube("cube.zarr")["status"].values
    array([[1, 1, 1]], dtype=int8)
    """
    if (cube := StoredCube.at(location := Location(store))) is None:
        raise InputError(f"{location} holds no simulation's cube.")
    return cube.dataset()


def report_simulation(spec: Spec, out: Place, *, overwrite: bool = False) -> str:
    """Write the summary and the report of all that a simulation has stored so far, and compute nothing.

    Parameters
    ----------
    spec : mapping or path-like
        As for `simulate`. It gives the power to plan for, and the design's description.
    out : str or path-like
        The folder of a simulation that is running, was stopped or has finished.
    overwrite : bool, default False
        Also replace files that were edited, or that diffhub did not write.

    Returns
    -------
    str
        The verdict, as ``diffhub simulate --summarize`` prints it.

    Examples
    --------
    >>> import dask_diffhub as dh
    >>> spec = {"design": "band", "methods": ["efficient"], "replicates": 3}
    >>> _ = dh.simulate(spec, out="out", workers=1)
    >>> "3 done, 0 failed" in dh.report_simulation(spec, "out")
    True
    """
    simulation, folder = read_spec(spec), Folder(out)
    folder.claim([*report.FILES, _CUBE], overwrite)
    return report.write_files(open_cube(folder.url(_CUBE)), folder, simulation)


@dataclass(frozen=True)
class SimulationForecast:
    replicates: int
    fits: int
    workers: int
    seconds: float
    disk_bytes: int
    # Why a trial replicate failed, if one did.
    failure: str | None

    def __str__(self) -> str:
        return (
            f"{counted(self.replicates, 'replicate')}, with {counted(self.fits, 'fit')} each.\n"
            f"Time: about {format_time(self.seconds)} on {counted(self.workers, 'worker')}, "
            f"measured on a few.\nDisk: at most {format_bytes(self.disk_bytes)}."
        ) + (f"\nA trial replicate failed: {self.failure}" if self.failure else "")


def plan_simulation(spec: Spec, *, client: Any = None, workers: int | None = None) -> SimulationForecast:
    """Forecast the time and disk that `simulate` would take, from a few replicates, and write nothing.

    Parameters
    ----------
    spec : mapping or path-like
        As for `simulate`.
    client : distributed.Client, optional
        As for `simulate`.
    workers : int, optional
        As for `simulate`.

    Returns
    -------
    SimulationForecast
        It prints as ``diffhub simulate --dry-run`` does, and has ``replicates``, ``seconds`` and
        ``disk_bytes``.

    Examples
    --------
    >>> import dask_diffhub as dh
    >>> spec = {"design": "band", "methods": ["efficient"], "replicates": 500, "grid": {"n": [50, 200]}}
    >>> dh.plan_simulation(spec, workers=1).replicates
    1000
    """
    simulation, scheduler = read_spec(spec), scheduler_for(client, workers)
    trial, grid = try_out(simulation, scheduler), simulation.grid
    replicates = grid.size("data") * simulation.replicates
    cores = max(1, sum(scheduler.client.nthreads().values())) if scheduler.client else scheduler.workers
    seconds = trial.total_seconds / min(cores, replicates)
    reasons = (reason for block in trial.blocks for reason in block.values["reason"].flat)
    failure = next(filter(None, reasons), None)
    return SimulationForecast(replicates, grid.size("fit"), cores, seconds, trial.disk_bytes, failure)
