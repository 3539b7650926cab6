"""The output folder. A manifest of digests tells the files that we wrote from the user's own."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from dask_diffhub.analysis.result import FORMAT
from dask_diffhub.compute.locations import Location
from dask_diffhub.errors import InputError, listed

STORE = "result.zarr"
MANIFEST = ".diffhub.json"
WAY_ON = "Choose another --out, or use --overwrite."


class Folder:
    """A path or an fsspec URL. Nothing is made until something is written."""

    def __init__(self, where: str) -> None:
        if not where:
            raise InputError("The folder's name is empty.")
        self.location = Location(where)
        if self.location.is_local and os.path.isfile(self.location.path):  # noqa: PTH113 (never raises)
            raise InputError(f"{self} is a file, but the results need a folder.")

    def __str__(self) -> str:
        return str(self.location)

    def url(self, name: str) -> str:
        return f"{str(self).rstrip('/')}/{name}"

    def inner(self, name: str) -> "Folder":
        return Folder(self.url(name))

    def has(self, name: str) -> bool:
        return name in self.location.entries()

    @property
    def has_result(self) -> bool:
        return self.location.attributes(STORE).get("format") == FORMAT

    @property
    def manifest(self) -> dict[str, Any]:
        """Empty if it is lost or damaged, so that all files count as the user's."""
        try:
            return dict(json.loads(self.location.read(MANIFEST) or ""))
        except InputError:
            raise
        except (ValueError, TypeError):
            return {}

    @property
    def written(self) -> list[str]:
        """Those of our files that are still there."""
        present = self.location.entries()
        return [name for name in self.manifest.get("files", {}) if name in present]

    @property
    def strata(self) -> list[str]:
        """The sub-folders of a run with --by that are still there."""
        present = self.location.entries()
        return [name for name in self.manifest.get("by", {}).get("folders", {}).values() if name in present]

    def require_writable(self, names: Iterable[str], overwrite: bool) -> None:
        """Refuses if writing these files, in place of our earlier ones, would cost somebody's work."""
        present, digests = self.location.entries(), self.manifest.get("files", {})
        at_risk = [name for name in dict.fromkeys([*names, *digests]) if name in present]
        for name in at_risk:
            if self.location.files.isdir(f"{self.location.path}/{name}"):
                raise InputError(f"{self} holds a folder called {name}, where a file must go. Move it away.")
        if overwrite:
            return
        if theirs := [n for n in at_risk if _digest(self.location.read(n) or b"") not in digests.get(n, [])]:
            raise InputError(
                f"{self} holds {listed(theirs)}, which diffhub did not write or which changed since. "
                "Move them away, choose another --out, or use --overwrite."
            )

    def write(self, files: Mapping[str, bytes], **about: Any) -> None:
        """Replaces the folder's outputs with these, each whole or not at all."""
        old, new = self.manifest.get("files", {}), {name: [_digest(data)] for name, data in files.items()}
        stale = [name for name in self.written if name not in new]
        if self.location.is_local:
            # If this fails, so does the first write, with a message that says why.
            with suppress(OSError):
                Path(self.location.path).mkdir(parents=True, exist_ok=True)
        # Both sets of digests first, so that the files stay ours wherever the writing is cut off.
        self._write_manifest({name: old.get(name, []) + new.get(name, []) for name in old | new}, about)
        self.location.write(files)
        self.location.remove(*stale)
        self._write_manifest(new, about)

    def remove_result(self) -> None:
        if self.has_result:
            # Refuses while another run is writing it.
            with Location(self.url(STORE)).locked():
                self.location.remove(STORE)

    def clear(self) -> None:
        """Removes an analysis and its files, but nothing else."""
        self.remove_result()
        self.location.remove(*self.written, MANIFEST)
        self._remove_if_empty()

    @contextmanager
    def not_left_empty(self) -> Iterator[None]:
        """Removes the folder if it is made in here and then gets nothing."""
        was_there = os.path.exists(self.location.path)  # noqa: PTH110 (never raises)
        try:
            yield
        finally:
            if not was_there:
                self._remove_if_empty()

    def _remove_if_empty(self) -> None:
        if self.location.is_local:
            with suppress(OSError):
                Path(self.location.path).rmdir()

    def _write_manifest(self, digests: dict[str, list[str]], about: dict[str, Any]) -> None:
        self.location.write({MANIFEST: json.dumps({"files": digests, **about}, indent=1).encode()})


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
