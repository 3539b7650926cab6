"""One writer for a store: by a file lock where there are such, and else by a lease."""

import errno
import os
import re
import threading
import time
import uuid
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Protocol

from dask_diffhub.errors import InputError

# A lease that has not been renewed for this long belongs to a run that has died.
LEASE_SECONDS = 20.0
_RENEWALS_A_LEASE = 10
_NAME = ".lock"
_WAITING, _HOLDING = b"waiting", b"holding"


class Files(Protocol):
    path: str
    is_local: bool

    def listing(self) -> list[str]: ...
    def read(self, key: str) -> bytes | None: ...
    def write(self, contents: dict[str, bytes]) -> None: ...
    def remove(self, *names: str) -> None: ...


def is_lock(name: str) -> bool:
    return re.fullmatch(r"\.lock(-[0-9a-f]{32})?", name) is not None


def acquire(files: Files) -> "FileLock | Lease":
    if files.is_local and os.name == "posix":
        try:
            return FileLock(Path(files.path, _NAME))
        except BlockingIOError:
            raise _taken(files) from None
        except OSError as error:
            # Some cluster file systems are mounted without locks.
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                raise
            files.remove(_NAME)
    return Lease(files)


def _taken(files: Files) -> InputError:
    return InputError(f"Another run is writing to {files}. Wait for it, or choose another place.")


class FileLock:
    def __init__(self, path: Path) -> None:
        import fcntl

        self._path = path
        while True:
            self._file = path.open("ab")
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                self._file.close()
                raise
            # The last holder may have removed the file between our opening and our locking it.
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(self._file.fileno()), path.stat()):
                    return
            self._file.close()

    def release(self) -> None:
        # Left there, it would make Zarr warn those who list the store.
        with self._file:
            self._path.unlink()


class Lease:
    """Each run writes a file of its own, keeps changing it, and goes ahead only once it sees no other.

    That needs neither conditional writes nor clocks that agree, only listings that are up to date.
    """

    def __init__(self, files: Files) -> None:
        self._files, self._name = files, f"{_NAME}-{uuid.uuid4().hex}"
        self._beats, self._released = count(), threading.Event()
        self._renewer = threading.Thread(target=self._keep, name="diffhub-lease", daemon=True)
        try:
            self._wait_for_others()
            self._renew(_HOLDING)
        except BaseException:
            with suppress(InputError):
                files.remove(self._name)
            raise
        self._renewer.start()

    def is_held(self) -> bool:
        return self._files.read(self._name) is not None

    def release(self) -> None:
        self._released.set()
        self._renewer.join()
        self._files.remove(self._name)

    def _renew(self, state: bytes) -> None:
        self._files.write({self._name: b"%s %d" % (state, next(self._beats))})

    def _keep(self) -> None:
        while not self._released.wait(LEASE_SECONDS / _RENEWALS_A_LEASE):
            with suppress(InputError):
                if not self.is_held():
                    return
                self._renew(_HOLDING)

    def _wait_for_others(self) -> None:
        seen: dict[str, tuple[bytes, float]] = {}
        while True:
            self._renew(_WAITING)
            others = [name for name in self._files.listing() if is_lock(name) and name != self._name]
            if not others:
                return
            for name in others:
                state = self._files.read(name) or b""
                before, since = seen.setdefault(name, (state, time.monotonic()))
                if state != before:
                    # Of two that are both waiting, the one with the smaller name stays.
                    if state.startswith(_HOLDING) or (state and name < self._name):
                        raise _taken(self._files)
                    seen[name] = state, time.monotonic()
                elif time.monotonic() - since > LEASE_SECONDS:
                    self._files.remove(name)
            time.sleep(LEASE_SECONDS / _RENEWALS_A_LEASE / 2)
