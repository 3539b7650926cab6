"""The user's Dask cluster, if there is one. `distributed` is imported only then."""

import ctypes
import os
import platform
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import dask
from dask.task_spec import Task
from dask.utils import parse_timedelta

from dask_diffhub import __version__
from dask_diffhub.compute.locations import without_credentials
from dask_diffhub.compute.realigning import realigned
from dask_diffhub.errors import InputError, RunError

RESUME = "With a store, the same call goes on where this one stopped."
_PACKAGE = "dask_diffhub"
# These decide the last digits. Dask itself warns of differences in Python, NumPy and its own parts.
_NUMERICAL = ("scipy", "highspy")
# Dask waits 30 s for a scheduler, which is long for a mistyped address.
_DASKS_TIMEOUT, _CONNECT_TIMEOUT = "30s", "5s"
_QUIET_SECONDS = 5
# How long a run waits once all of its workers are gone, unless Dask's setting of this name says otherwise.
_NO_WORKERS_SETTING, _NO_WORKERS_TIMEOUT = "distributed.scheduler.no-workers-timeout", "10 minutes"
_RETRIES = 2
_NANNYS_TRIM = "65536"
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def chosen_client(client: Any) -> Any:
    """The given client, else the active one, else None. Its cluster must run this release."""
    if client is None and "distributed" in sys.modules:
        from distributed import default_client

        try:
            client = default_client()
        except ValueError:
            return None
    if client is None:
        return None
    if not hasattr(client, "submit") or not hasattr(client, "scheduler_info"):
        raise InputError(f"client must be a distributed.Client; got a {type(client).__name__}.")
    if client.status != "running":
        raise RunError(f"The Dask scheduler was lost: the client is {client.status}. Connect again. {RESUME}")
    _require_same_release(client)
    return client


@contextmanager
def connect(address: str | None) -> Iterator[Any]:
    """Connect to a Dask scheduler for the length of a ``with`` block, as ``--scheduler`` does.

    Parameters
    ----------
    address : str or None
        An address such as ``tcp://host:8786``. TLS follows Dask's own settings.

    Yields
    ------
    distributed.Client or None
        The value for the option `client`. It is None if there is no address.

    Examples
    --------
    >>> import dask_diffhub as dh
    >>> with dh.connect(None) as client:
    ...     print(client)
    None
    """
    if address is None:
        yield None
        return
    from distributed import Client

    if not address.strip() or "@" in address:
        raise InputError("--scheduler must be an address like tcp://host:8786 or tls://host:8786.")
    timeout = dask.config.get("distributed.comm.timeouts.connect")
    try:
        # Not as the default, which it would stay even if it failed to connect.
        client = Client(
            address, timeout=_CONNECT_TIMEOUT if timeout == _DASKS_TIMEOUT else timeout, set_as_default=False
        )
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        problem = f"--scheduler: cannot reach a Dask scheduler at {address}: {error}"
        raise InputError(without_credentials(problem)) from None
    try:
        yield client
    finally:
        # A client that is still trying to reconnect would make us wait.
        if client.status == "running":
            client.close()


@contextmanager
def losing_the_cluster(client: Any) -> Iterator[None]:
    """Says in plain words that the scheduler, or too many workers, died."""
    from distributed import KilledWorker
    from distributed.comm import CommClosedError

    try:
        yield
    except KilledWorker as error:
        raise RunError(f"Workers keep dying under one task, perhaps for lack of memory. {RESUME}") from error
    except Exception as error:
        if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
            raise
        raise RunError(f"The Dask scheduler was lost, or it cancelled the work. {RESUME}") from None


def ask_workers(client: Any, question: Callable[..., Any]) -> list[Any]:
    """The answers of all workers that stay long enough to give one. Waits for a first worker."""
    with losing_the_cluster(client):
        while not client.nthreads():
            _wait_for_worker(client)
            _require_same_release(client)
        answers = list(client.run(question, on_error="ignore").values())
        return answers or [client.submit(question, pure=False).result()]


def run_graph(
    client: Any, graph: Mapping[Any, Any], wanted: set[Any], ended: Callable[[Any, Any], None]
) -> None:
    """Tells `ended` of each task as it ends: its key, and its value if that is wanted."""
    from distributed import as_completed

    keys = [key for key, node in graph.items() if isinstance(node, Task) or key in wanted]
    checked = {
        key: Task(key, _on_worker, __version__, node.func, *node.args, **node.kwargs)
        for key, node in graph.items()
        if isinstance(node, Task)
    }
    with losing_the_cluster(client):
        with warnings.catch_warnings():
            # Without a shared store the data must travel in the graph. Scattered data dies with its worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            submitted = client.get({**graph, **checked}, keys, sync=False, retries=_RETRIES)
        futures = dict(zip(keys, submitted, strict=True))
        try:
            with _watching_for_workers(client, futures):
                for batch in as_completed(submitted, loop=client.loop).batches():
                    values = client.gather(
                        {f.key: f for f in batch if f.key in wanted or f.status == "error"}
                    )
                    for future in batch:
                        if future.cancelled():
                            raise CancelledError
                        # A value that is still held would be made again when its worker leaves.
                        futures.pop(future.key).release()
                        ended(future.key, values.pop(future.key, None))
        finally:
            for future in futures.values():
                future.release()


@contextmanager
def _watching_for_workers(client: Any, futures: Mapping[Any, Any]) -> Iterator[None]:
    """Says so when all workers are gone, and cancels the futures if none comes. Dask would wait for ever."""
    patience = parse_timedelta(dask.config.get(_NO_WORKERS_SETTING, None) or _NO_WORKERS_TIMEOUT)
    done, gave_up = threading.Event(), threading.Event()

    def watch() -> None:
        last_seen, told = time.monotonic(), False
        # A lost scheduler is reported by the thread that waits for the futures.
        with suppress(Exception):
            while not done.wait(min(_QUIET_SECONDS, patience / 2)):
                if client.nthreads():
                    last_seen, told = time.monotonic(), False
                elif not told:
                    print("The cluster has no workers left. Waiting for one.", file=sys.stderr)
                    told = True
                # Workers that the cluster has asked for may wait for hours in a queue of jobs.
                elif time.monotonic() - last_seen > patience and not getattr(client.cluster, "plan", None):
                    gave_up.set()
                    client.cancel(list(futures.values()))
                    return

    threading.Thread(target=watch, name="diffhub-workers", daemon=True).start()
    try:
        yield
    except CancelledError:
        if gave_up.is_set():
            raise RunError(f"The cluster has had no workers for {patience:g} s. {RESUME}") from None
        raise
    finally:
        done.set()


def _on_worker(release: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """A worker that joins late has missed the check of releases at the start."""
    if release != __version__:
        raise RunError(str(_mismatch("a worker", __version__, release)))
    undo_nannys_trimming()
    return function(*realigned(args), **kwargs)


@cache
def undo_nannys_trimming() -> None:
    """Undoes a setting of Dask's nanny under which half of a tile's time goes to page faults.

    That setting makes glibc return every freed array to the system. These are the limits that glibc
    would reach by itself.
    """
    if os.environ.get("MALLOC_TRIM_THRESHOLD_") == _NANNYS_TRIM and platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**25)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**26)


def _wait_for_worker(client: Any) -> None:
    # A task, unlike `run`, makes an adaptive cluster start a worker.
    first = client.submit(int, pure=False)
    try:
        first.result(_QUIET_SECONDS)
    except TimeoutError:
        print("Waiting for the cluster's first worker.", file=sys.stderr)
        first.result()


def _require_same_release(client: Any) -> None:
    with losing_the_cluster(client):
        found = client.get_versions(packages=[_PACKAGE, *_NUMERICAL])
    others = {"the scheduler": found["scheduler"]}
    others |= {f"the worker {address}": versions for address, versions in found["workers"].items()}
    # Dask reports what was installed, which an editable install outgrows. `_on_worker` checks the code.
    installed = found["client"]["packages"][_PACKAGE] or __version__
    for who, versions in others.items():
        if (theirs := versions["packages"].get(_PACKAGE)) not in (__version__, installed):
            raise _mismatch(who, theirs, __version__)
    for name in _NUMERICAL:
        ours = str(found["client"]["packages"][name])
        if differing := {str(v["packages"].get(name)) for v in found["workers"].values()} - {ours}:
            message = f"Version mismatch: {name} is {ours} here but {', '.join(differing)} on workers."
            warnings.warn(message, RuntimeWarning, stacklevel=4)


def _mismatch(who: str, theirs: str | None, ours: str) -> InputError:
    has = "does not have dask-diffhub" if theirs is None else f"has dask-diffhub {theirs}"
    return InputError(
        f"Version mismatch: {who} {has}, but the client has {ours}. Install the same release everywhere."
    )
