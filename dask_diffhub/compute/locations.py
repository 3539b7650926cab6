"""A folder at a path or an fsspec URL, which one run writes at a time. All of its files pass through here."""

import errno
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import fsspec
import locket
from fsspec.implementations.local import LocalFileSystem

from dask_diffhub.errors import InputError, RunError

METADATA = "zarr.json"
# The file that a run locks, and the file that holds the token of the run that started last.
_LOCK, _OWNER = ".lock", ".lock-owner"
# Those two, and what a killed writer leaves behind.
_SCRAP = re.compile(r"^\.lock(-owner|-[0-9a-f]{32})?$|\.[0-9a-f]{32}\.partial$")
# How file systems say that they have no locks. ENOTSUP and EOPNOTSUPP differ on macOS.
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP)
_BAD_PLACE = (errno.EROFS, errno.ENAMETOOLONG, errno.ENOTDIR, errno.EEXIST, errno.ELOOP)
_REQUESTS_AT_ONCE = 32


def without_credentials(text: str) -> str:
    """Hides the login and the query of every URL in the text."""
    text = re.sub(r"(?<=://)[^\s/:@]*:\S*@", "***@", text)
    return re.sub(r"(://[^\s?]*)\?\S*", r"\1?***", text)


class Location:
    """Its name is taken as it is written: no character in it is a pattern or chains file systems."""

    def __init__(self, where: str | os.PathLike[str], token: str | None = None) -> None:
        if not isinstance(where, str | os.PathLike) or not str(where):
            raise InputError(f"store must be a path or a URL; got {where!r}.")
        self._given = os.fspath(where)
        if (shown := without_credentials(self._given)) != self._given:
            raise InputError(
                f"The store {shown} has a password or a query in its URL, which would reach the scheduler "
                "and the logs. Give credentials through the environment, such as AWS_ACCESS_KEY_ID."
            )
        if "://" not in self._given:
            self.files = LocalFileSystem()
            self.path = Path(os.path.abspath(os.path.expanduser(where))).as_posix()  # noqa: PTH100, PTH111
        elif "::" in self._given:
            raise InputError(f"The URL {self} has '::', which fsspec takes for a chain. Choose another name.")
        else:
            try:
                self.files, self.path = fsspec.url_to_fs(self._given)
            except (ImportError, ValueError) as error:
                raise InputError(f"Cannot use the store {self}: {error}") from error
        self.is_local = isinstance(self.files, LocalFileSystem)
        # The token of the run that holds the lock. Copies on workers have it too.
        self._token = token

    def __str__(self) -> str:
        return self._given

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker may start in another folder, and makes its own file system with its own keys."""
        return Location, (self.path if self.is_local else self._given, self._token)

    def attributes(self, group: str = "") -> dict[str, Any]:
        """The Zarr attributes of the root or of a group in it. Empty if none can be parsed."""
        metadata = self.read(f"{group}/{METADATA}".lstrip("/"))
        try:
            return dict(json.loads(metadata or "")["attributes"])
        except (ValueError, KeyError, TypeError):
            return {}

    def entries(self, folder: str = "") -> list[str]:
        """The names of what lies directly in it, or in one of its folders, apart from locks and scraps."""
        return sorted(name for name in self.listing(folder) if not _SCRAP.search(name))

    def listing(self, folder: str = "") -> list[str]:
        path = f"{self.path}/{folder}".rstrip("/")
        with self._access("read"), suppress(FileNotFoundError):
            found = self.files.ls(path, detail=False)
            if found == [path] and self.files.isfile(path):
                raise InputError(f"{self} is a file, but a store is a folder. Choose another name.")
            return [entry.rstrip("/").rpartition("/")[2] for entry in found if entry.rstrip("/") != path]
        return []

    def sizes(self, folder: str = "") -> dict[str, int]:
        """The size of every file in it, or in one of its folders, by the file's key."""
        with self._access("read"):
            found = self.files.find(f"{self.path}/{folder}".rstrip("/"), detail=True)
        return {path[len(self.path) :].lstrip("/"): entry["size"] for path, entry in found.items()}

    def read(self, key: str) -> bytes | None:
        with self._access("read"), suppress(FileNotFoundError, NotADirectoryError):
            return self.files.cat_file(f"{self.path}/{key}")
        return None

    def write(self, contents: Mapping[str, bytes]) -> None:
        """Each file appears whole or not at all."""
        with self._access("write to"):
            if not self.is_local:
                self.files.pipe({f"{self.path}/{key}": data for key, data in contents.items()})
                return
            for key, data in contents.items():
                partial, final = Path(self.path, f".{uuid.uuid4().hex}.partial"), Path(self.path, key)
                try:
                    partial.write_bytes(data)
                    final.parent.mkdir(parents=True, exist_ok=True)
                    partial.replace(final)
                finally:
                    partial.unlink(missing_ok=True)

    def remove(self, *names: str) -> None:
        """Removes files and folders. fsspec's `rm` would follow links, and take `run[1]` for `run1`."""
        for name in names:
            with self._access("write to"), suppress(FileNotFoundError):
                path = f"{self.path}/{name}"
                if not self.is_local:
                    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
                        list(pool.map(self.files.rm_file, self.files.find(path)))
                elif Path(path).is_dir() and not Path(path).is_symlink():
                    shutil.rmtree(path)
                else:
                    Path(path).unlink()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Makes this run the only writer.

        A file lock, which ends with its process, keeps other runs out. Where there are no such locks, as
        on S3, the run that started last goes on, and `require_lock` stops any other. So a run that may
        refuse what is in the folder should look at it before it comes here.
        """
        # This refuses a file in the folder's place.
        self.listing()
        with ExitStack() as undo:
            if self.is_local:
                with self._access("write to"):
                    self._make_and_lock(undo)
            token = uuid.uuid4().hex
            self.write({_OWNER: token.encode()})
            self._token = token
            undo.callback(self._give_up)
            self.remove(*set(filter(_SCRAP.search, self.listing())) - {_LOCK, _OWNER})
            yield

    def is_held(self) -> bool:
        """Whether the folder, as this process sees it, belongs to the run that locked it."""
        return self._token is not None and self.read(_OWNER) == self._token.encode()

    def require_lock(self) -> None:
        """Call this before writing. It stops a run that was taken over, and a task that outlives its run."""
        if not self.is_held():
            raise RunError(
                f"This run no longer holds {self}: another run has taken over, the store was removed, or a "
                "worker that joined does not share it. With one run and one store, the same call resumes."
            )

    def _make_and_lock(self, undo: ExitStack) -> None:
        folder = Path(self.path)
        for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
            missing.mkdir(exist_ok=True)
            # This succeeds only if the folder is still empty, as after a refusal.
            undo.callback(_quietly, missing.rmdir)
        lock = locket.lock_file(str(folder / _LOCK), timeout=0)
        try:
            lock.acquire()
        except locket.LockError:
            raise RunError(
                f"Another run is writing to {self}. Wait for it, or choose another place."
            ) from None
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            lock = None
        # The file is closed before it is removed, since NFS keeps an open file under another name.
        undo.callback(_quietly, (folder / _LOCK).unlink)
        if lock is not None:
            undo.callback(_quietly, lock.release)

    def _give_up(self) -> None:
        # A store that has gone away must not hide the error that says so.
        with suppress(RunError):
            if self.is_held():
                self.remove(_OWNER)
        self._token = None

    @contextmanager
    def _access(self, verb: str) -> Iterator[None]:
        self.files.invalidate_cache()
        try:
            yield
        except (InputError, RunError, MemoryError):
            raise
        except Exception as error:
            # Each remote file system has errors of its own, and their text may hold a signed URL.
            cause = without_credentials(getattr(error, "strerror", None) or str(error)).rstrip(".")
            refused = isinstance(error, PermissionError | FileNotFoundError)
            if self._token is None and (refused or getattr(error, "errno", None) in _BAD_PLACE):
                raise InputError(f"Cannot {verb} {self}: {cause}.") from None
            raise RunError(
                f"Cannot {verb} {self}: {cause}. Once that is mended, the same call goes on where it stopped."
            ) from None


def _quietly(step: Any) -> None:
    with suppress(OSError):
        step()
