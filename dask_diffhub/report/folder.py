"""An output folder, and the one rule that protects what is in it.

Without `overwrite`, a command replaces only what it would make again: files that diffhub wrote for the same
analysis, and that nobody has edited since. A manifest of digests tells those from the user's own.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from posixpath import dirname
from typing import Any

from dask_diffhub.analysis.result import FORMAT
from dask_diffhub.compute.locations import Location
from dask_diffhub.errors import InputError, listed

STORE = "result.zarr"
# Where both targets are analysed, the files of the plain correlations begin with this.
COEXPRESSION = "coexpression/"
MANIFEST = ".diffhub.json"


class Folder:
    """A path or an fsspec URL. Nothing is made until something is written."""

    def __init__(self, where: str | os.PathLike[str]) -> None:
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
        parent, _, own = name.rpartition("/")
        return (not parent or self._is_folder(parent)) and own in self.location.entries(parent)

    @property
    def manifest(self) -> dict[str, Any]:
        """Empty if it is lost or damaged, so that all files count as the user's."""
        content = self.location.read(MANIFEST)
        try:
            return dict(json.loads(content or ""))
        except (ValueError, TypeError):
            return {}

    @property
    def written(self) -> list[str]:
        """Those of our files that are still there."""
        return sorted(name for name in self.manifest.get("files", {}) if self.has(name))

    @property
    def strata(self) -> list[str]:
        """The sub-folders of a comparison by strata that are still there."""
        present = self.location.entries()
        return [name for name in self.manifest.get("by", {}).get("folders", {}).values() if name in present]

    @property
    def results(self) -> dict[str, str]:
        """The fingerprint of each stored result, finished or not, by the name of its store."""
        found = {name: self.location.attributes(name) for name in (STORE, COEXPRESSION + STORE)}
        return {name: attrs["fingerprint"] for name, attrs in found.items() if attrs.get("format") == FORMAT}

    def claim(self, names: Iterable[str], overwrite: bool, results: Mapping[str, str] | None = None) -> None:
        """Refuses if putting these files, stores and sub-folders here would cost somebody's work.

        `results` are the fingerprints of the results, by the names of their stores. Before the work they are
        not known, and each store refuses another analysis by itself.
        """
        names, digests = set(names), self.manifest.get("files", {})
        # The names of sub-folders have no dot.
        files = [name for name in sorted({*names, *digests}) if "." in name and not name.endswith(".zarr")]
        files = [name for name in files if self.has(name)]
        if in_the_way := [name for name in files if self._is_folder(name)]:
            raise InputError(
                f"{self} holds a folder called {in_the_way[0]}, where a file must go. Move it away."
            )
        if overwrite:
            return
        if theirs := [n for n in files if _digest(self.location.read(n) or b"") not in digests.get(n, [])]:
            raise InputError(
                f"{self} holds {listed(theirs)}, which diffhub did not write or which changed since. "
                "Move them away, choose another --out, or use --overwrite."
            )
        if others := self._of_another_analysis(names, results):
            raise InputError(
                f"{self} holds a different analysis: {listed(others)}. "
                "Choose another --out, or use --overwrite."
            )

    def _of_another_analysis(self, names: set[str], results: Mapping[str, str] | None) -> list[str]:
        written, stored = self.written, self.results
        if unwanted := {*written, *stored, *self.strata} - names:
            return sorted(unwanted)
        if results is None:
            # Without the stores that they came from, nothing shows that the files would be made again.
            sources = names - set(written)
            lost = {dirname(name) for name in sources if name.endswith(STORE) and not self.has(name)}
            return [name for name in written if dirname(name) in lost or not any(map(self.has, sources))]
        if STORE not in stored and self.manifest.get("analysis") != results[STORE] and written:
            return written
        return [name for name in stored if stored[name] != results[name]]

    def write(self, files: Mapping[str, str | bytes], **about: Any) -> None:
        """Replaces our earlier files with these, each whole or not at all. `about` goes into the manifest."""
        contents = {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}
        old, new = self.manifest.get("files", {}), {name: [_digest(data)] for name, data in contents.items()}
        stale = [name for name in self.written if name not in new]
        if self.location.is_local:
            # If this fails, so does the first write, with a message that says why.
            with suppress(OSError):
                Path(self.location.path).mkdir(parents=True, exist_ok=True)
        # Both sets of digests first, so that the files stay ours wherever the writing is cut off.
        self._write_manifest({name: old.get(name, []) + new.get(name, []) for name in old | new}, about)
        self.location.write(contents)
        self.location.remove(*stale)
        self._write_manifest(new, about)
        self._remove_if_empty(COEXPRESSION)

    def keep_only(self, results: Mapping[str, str], strata: Iterable[str] = ()) -> None:
        """Removes all other stored results and strata, so that none stays beside another's tables."""
        for name, fingerprint in self.results.items():
            if results.get(name) != fingerprint:
                # A run that is still writing the store holds its lock.
                store = Location(self.url(name))
                with store.locked():
                    store.remove(*store.entries())
                self.location.remove(name)
        for name in set(self.strata) - set(strata):
            inner = self.inner(name)
            inner.keep_only({})
            inner.location.remove(*inner.written, MANIFEST)
            self._remove_if_empty(f"{name}/{COEXPRESSION}", name)

    def _is_folder(self, name: str) -> bool:
        return self.location.files.isdir(f"{self.location.path}/{name}")

    def _remove_if_empty(self, *names: str) -> None:
        for name in names if self.location.is_local else ():
            with suppress(OSError):
                Path(self.location.path, name).rmdir()

    def _write_manifest(self, digests: dict[str, list[str]], about: dict[str, Any]) -> None:
        self.location.write({MANIFEST: json.dumps({"files": digests, **about}, indent=1).encode()})


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
