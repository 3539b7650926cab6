"""The result's store. docs/store.md describes the format."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from dask_diffhub.analysis.variables import PAIR, described
from dask_diffhub.compute.arrays import Layout, group_metadata
from dask_diffhub.compute.locations import METADATA, Location
from dask_diffhub.compute.manifest import CheckedFiles, Stamps, damaged, stamp, write_stamped
from dask_diffhub.compute.zarr_shelf import WORK
from dask_diffhub.errors import InputError

FORMAT, FORMAT_VERSION = "dask-diffhub result", 1
# A result this small is read whole, so that it outlives its store.
LOADED_GENES = 512
_MANIFEST = "manifest"
_WRITTEN_AT_ONCE = 2**26


def open_result(store: str | os.PathLike[str]) -> xr.Dataset:
    """A stored result. Large arrays are read, and checked, only when used.

    Raises InputError for a store that is unfinished, damaged, or written by a later release.
    """
    location = Location(store)
    files = _finished_files(location)
    result = xr.open_zarr(files.as_zarr_store(), chunks=None, zarr_format=3, mask_and_scale=False)
    if result.attrs["genes"] <= LOADED_GENES:
        result.load()
    return result.assign_coords({name: _labels(result[name].values) for name in result.coords})


def _finished_files(location: Location) -> CheckedFiles:
    attrs = location.attributes()
    if attrs.get("format") != FORMAT:
        entries = location.entries()
        if not attrs and _MANIFEST in entries:
            raise damaged(location, f"{METADATA} is lost or cannot be read")
        inside = " Its result is in result.zarr." if "result.zarr" in entries else ""
        raise InputError(f"{location} is not a stored result.{inside}")
    if attrs.get("format_version", 0) > FORMAT_VERSION:
        raise InputError(f"{location} was written by a later release of dask-diffhub. Upgrade to open it.")
    if not attrs.get("complete"):
        raise InputError(f"{location} is unfinished. Run the same analysis again, and it will resume.")
    manifest = location.attributes(_MANIFEST)
    if "files" not in manifest or manifest.get("own") != _own_stamp(manifest["files"]):
        raise damaged(location, "its list of files is lost or has changed")
    files = CheckedFiles(location, manifest["files"])
    files.require_sizes()
    return files


def _own_stamp(stamps: Stamps) -> list[int]:
    return stamp(json.dumps(stamps).encode())


def _labels(values: np.ndarray) -> np.ndarray:
    return values if values.dtype.kind in "iu" else values.astype(object)


class ResultStore:
    """What a location holds, seen from one analysis. Its methods write, so they need the lock."""

    def __init__(self, location: Location, fingerprint: str, overwrite: bool) -> None:
        """Refuses what is there, unless it is this very analysis or may be overwritten."""
        self.location, self.fingerprint = location, fingerprint
        entries, found = location.entries(), location.attributes()
        if entries and found.get("format") != FORMAT:
            # A mistyped path must not cost a folder of other work, even with `overwrite`.
            replaceable = METADATA in entries or location.path.endswith(".zarr")
            if not (overwrite and replaceable):
                other_way = ", or replace them with --overwrite (overwrite=True)" if replaceable else ""
                raise InputError(
                    f"{location} holds files that are not a result. Choose another place{other_way}."
                )
        same = found.get("format") == FORMAT and found.get("fingerprint") == fingerprint
        if entries and not same and not overwrite:
            raise InputError(
                f"{location} holds a different analysis: its data, settings or release differ. "
                "Choose another place, or replace it with --overwrite (overwrite=True)."
            )
        self.complete = same and bool(found.get("complete")) and not overwrite
        # Of this analysis, if it was begun here. Even `overwrite` resumes it, as its records are checked.
        self.tile_side: int | None = found.get("tile_side") if same else None

    def start(self, side: int) -> None:
        """Clears the place. A resume keeps the tile side, whatever workers it has."""
        if self.tile_side is not None:
            return
        header = {"format": FORMAT, "format_version": FORMAT_VERSION}
        header |= {"fingerprint": self.fingerprint, "complete": False}
        if old := set(self.location.entries()) - {METADATA}:
            # First, so that a store that is half removed is never taken for a result.
            self.location.write({METADATA: group_metadata(header)})
            self.location.remove(*old)
        self.location.write({METADATA: group_metadata(header | {"tile_side": side})})

    def finish(self, tables: xr.Dataset, matrices: Mapping[str, Layout], receipts: Stamps) -> None:
        """The root's metadata is written last, and makes the store a result."""
        self.location.require_lock()
        arrays = {name: layout.metadata(PAIR, described(name)) for name, layout in matrices.items()}
        stamps, waiting = dict(receipts), {}
        for name, variable in tables.variables.items():
            values = variable.values
            layout = Layout.of(str(name), values)
            arrays[layout.name] = layout.metadata(variable.dims, variable.attrs)
            for region in layout.regions():
                waiting[layout.key(region)] = layout.encode(np.asarray(values[region]))
                if sum(map(len, waiting.values())) > _WRITTEN_AT_ONCE:
                    stamps, waiting = stamps | write_stamped(self.location, waiting), {}
        waiting |= {f"{name}/{METADATA}": json.dumps(array).encode() for name, array in arrays.items()}
        root = group_metadata(tables.attrs, arrays)
        stamps |= write_stamped(self.location, waiting) | {METADATA: stamp(root)}
        # Sorted, so that the store's bytes do not depend on which task finished first.
        stamps = dict(sorted(stamps.items()))
        manifest: dict[str, Any] = {"files": stamps, "own": _own_stamp(stamps)}
        self.location.write({f"{_MANIFEST}/{METADATA}": group_metadata(manifest)})
        self.location.write({METADATA: root})

    def remove_work(self) -> None:
        self.location.remove(WORK)
