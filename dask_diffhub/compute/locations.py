"""A path or an fsspec URL that holds a Zarr store. All of its input and output passes through here."""

import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import fsspec
from fsspec.implementations.local import LocalFileSystem

from dask_diffhub.compute import locks
from dask_diffhub.errors import InputError

if TYPE_CHECKING:
    import zarr

METADATA = "zarr.json"
# What a killed writer leaves behind. Zarr names its own in the same way.
_PARTIAL = re.compile(r"\.[0-9a-f]{32}\.partial$")


def without_credentials(text: str) -> str:
    """Hides the login and the query of every URL in the text."""
    text = re.sub(r"(?<=://)[^\s/:@]*:\S*@", "***@", text)
    return re.sub(r"(://[^\s?]*)\?\S*", r"\1?***", text)


class Location:
    def __init__(self, where: str | os.PathLike[str]) -> None:
        if not isinstance(where, str | os.PathLike) or not str(where):
            raise InputError(f"store must be a path or a URL; got {where!r}.")
        self._given = os.fspath(where)
        if (shown := without_credentials(self._given)) != self._given:
            raise InputError(
                f"The store {shown} has a password or a query in its URL, which would reach the scheduler "
                "and the logs. Give credentials through the environment, such as AWS_ACCESS_KEY_ID."
            )
        try:
            self.files, self.path = fsspec.url_to_fs(self._given)
        except (ImportError, ValueError) as error:
            raise InputError(f"Cannot use the store {self}: {error}") from error
        self.is_local = isinstance(self.files, LocalFileSystem)
        # The absolute path, since a worker may start in another folder.
        self._anywhere = self.path if self.is_local else self._given
        self._lease: locks.Lease | None = None

    def __str__(self) -> str:
        return self._given

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the file system, whose options may hold keys. Each worker uses its own."""
        return Location, (self._anywhere,)

    def group(self, mode: Literal["r", "r+", "a"], attributes: dict[str, Any] | None = None) -> "zarr.Group":
        """The root group. `attributes` are those that it starts with, if it is new."""
        import zarr

        return zarr.open_group(
            self._anywhere, mode=mode, zarr_format=3, use_consolidated=False, attributes=attributes
        )

    def attributes(self, group: str = "") -> dict[str, Any]:
        """Those of the root or of a group in it. Empty if there is none that can be parsed."""
        try:
            return dict(json.loads(self.read(f"{group}/{METADATA}".lstrip("/")) or "")["attributes"])
        except InputError:
            raise
        except (ValueError, KeyError, TypeError):
            return {}

    def entries(self, folder: str = "") -> list[str]:
        """The names of what lies directly in it, or in one of its folders, apart from locks and scraps."""
        names = self.listing(folder)
        return sorted(name for name in names if not (locks.is_lock(name) or _PARTIAL.search(name)))

    def listing(self, folder: str = "") -> list[str]:
        path = f"{self.path}/{folder}".rstrip("/")
        with self._access("read"), suppress(FileNotFoundError):
            found = self.files.ls(path, detail=False)
            if found == [path] and self.files.isfile(path):
                raise InputError(f"{self} is a file, but a store is a folder. Choose another name.")
            return [entry.rstrip("/").rpartition("/")[2] for entry in found if entry.rstrip("/") != path]
        return []

    def sizes(self) -> dict[str, int]:
        """Of all files, by their keys."""
        with self._access("read"):
            found = self.files.find(self.path, detail=True)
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
        for name in names:
            with self._access("write to"), suppress(FileNotFoundError):
                path = f"{self.path}/{name}"
                if self.is_local:
                    # Not by fsspec, which would follow links and take brackets for patterns.
                    _remove_local(Path(path))
                else:
                    self.files.rm(path, recursive=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other runs out. The lock ends with its process, however that ends."""
        self.listing()
        folders = [Path(self.path), *Path(self.path).parents] if self.is_local else []
        with self._access("write to"):
            made = [folder for folder in folders if not folder.exists()]
            if made:
                made[0].mkdir(parents=True, exist_ok=True)
            lock = locks.acquire(self)
        self._lease = lock if isinstance(lock, locks.Lease) else None
        try:
            self.remove(*filter(_PARTIAL.search, self.listing()))
            yield
        finally:
            self._lease = None
            # A store that has gone away must not hide the error that says so.
            with suppress(InputError, OSError):
                lock.release()
                # Only if they are still empty, as after a refusal.
                for folder in made:
                    folder.rmdir()

    def require_lock(self) -> None:
        """A lease, unlike a file lock, is lost by a process that stands still for too long."""
        if self._lease is not None and not self._lease.is_held():
            raise InputError(f"Another run has taken over {self}, as this one stood still for too long.")

    @contextmanager
    def _access(self, verb: str) -> Iterator[None]:
        self.files.invalidate_cache()
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception as error:
            # Each remote file system has errors of its own, and their text may hold a signed URL.
            cause = without_credentials(getattr(error, "strerror", None) or str(error)).rstrip(".")
            raise InputError(
                f"Cannot {verb} {self}: {cause}. Once that is mended, the same call goes on where it stopped."
            ) from None


def _remove_local(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()
