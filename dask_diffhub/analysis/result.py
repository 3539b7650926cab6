"""Results in a Zarr store. docs/store.md describes the format."""

import json
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
import zarr

from dask_diffhub.analysis.variables import PAIR, described
from dask_diffhub.compute.checkpoints import WORK
from dask_diffhub.compute.locations import METADATA, Location
from dask_diffhub.compute.store import (
    Draft,
    LocationStore,
    Stamps,
    create_array,
    damaged,
    stamps_of,
    write_chunks,
)
from dask_diffhub.errors import InputError
from dask_diffhub.estimators.wording import missing_wording
from dask_diffhub.inference.contrasts import combined, contrasts
from dask_diffhub.inference.results import require_result
from dask_diffhub.plain_attributes import attributes, plain

FORMAT, FORMAT_VERSION = "dask-diffhub result", 2
# A result this small is read whole, so that it outlives its store.
LOADED_GENES = 512
_MANIFEST = "manifest"
# In the attributes of a store of several contrasts: how many stores of single ones lie in it.
_CONTRASTS = "contrast_stores"
_CHUNK_SIDE = 512


def open_result(store: str | os.PathLike[str]) -> xr.Dataset:
    """Open a stored result.

    A result of up to 512 genes is read whole. A larger one is read, and checked, as it is used, so
    its store must stay.

    Parameters
    ----------
    store : str or path-like
        The path or fsspec URL that was given to `infer` or `save_result`, or the ``result.zarr`` in
        the output folder of ``diffhub run``.

    Returns
    -------
    xarray.Dataset
        The result, as `infer` returned it.

    Raises
    ------
    InputError
        If the store is no result, is unfinished or damaged, or was written by a later release.
    RunError
        If the disk or the server fails.

    See Also
    --------
    save_result : Store a result that is in memory.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> import dask_diffhub as dh
    >>> x, y = np.random.default_rng(0).standard_normal((2, 40, 5))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = dh.infer(x, y, store=f"{folder}/result.zarr")
    ...     result = dh.open_result(f"{folder}/result.zarr")
    >>> result["z"].shape
    (5, 5)
    """
    location = Location(store)
    if count := _finished_attributes(location).get(_CONTRASTS):
        return combined([_lazy_if_large(open_result(contrast_store(store, n))) for n in range(count)])
    files = LocationStore(location, _checked_stamps(location))
    result = xr.open_zarr(files, chunks=None, zarr_format=3, mask_and_scale=False).drop_encoding()
    # A result of format 1 lacks the wording, and its attributes are not plain.
    attrs = attributes(result)
    result.attrs = plain(attrs | missing_wording(attrs))
    if result.attrs["genes"] <= LOADED_GENES:
        result.load()
    return result.assign_coords({name: _labels(result[name].values) for name in result.coords})


def _lazy_if_large(result: xr.Dataset) -> xr.Dataset:
    """Joining the contrasts' matrices would read them whole, unless they are Dask arrays."""
    if result.attrs["genes"] <= LOADED_GENES:
        return result
    matrices = {name: own.variable for name, own in result.data_vars.items() if own.dims == PAIR}
    return result.assign({name: own.chunk(_CHUNK_SIDE) for name, own in matrices.items()})


def contrast_store(store: str | os.PathLike[str], number: int) -> str:
    return f"{os.fspath(store).rstrip('/')}/contrast-{number}"


@contextmanager
def holding_contrasts(location: Location, fingerprint: str, overwrite: bool, count: int) -> Iterator[None]:
    """Makes the location a store of several contrasts, which is finished once theirs have been written."""
    with location.locked():
        root = ResultStore(location, fingerprint, overwrite)
        if root.tile_side is None and not root.complete:
            # It has no tiles of its own, but a side marks it as begun.
            root.start(_CHUNK_SIDE)
        yield
        location.require_lock()
        location.write(Draft(root.header | {"complete": True, _CONTRASTS: count}).take_files())


def save_result(result: xr.Dataset, store: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write a result to a store that `open_result` opens.

    Parameters
    ----------
    result : xarray.Dataset
        A whole result of `infer` or `open_result`.
    store : str or path-like
        A path or an fsspec URL.
    overwrite : bool, default False
        Replace a result that is there already.

    Raises
    ------
    InputError
        If `result` is not a whole result, or the store holds something that may not be replaced.
    RunError
        If the disk or the server fails, or another run is writing to the store.

    See Also
    --------
    open_result : Open a stored result.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> import dask_diffhub as dh
    >>> x, y = np.random.default_rng(0).standard_normal((2, 40, 5))
    >>> result = dh.infer(x, y)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     dh.save_result(result, f"{folder}/result.zarr")
    ...     dh.open_result(f"{folder}/result.zarr").equals(result)
    True
    """
    require_result(result)
    location, fingerprint = Location(store), result.attrs.get("fingerprint", "")
    if ResultStore(location, fingerprint, overwrite).complete:
        raise InputError(f"{location} holds this analysis already. Replace it with overwrite=True.")
    if location.attributes().get("fingerprint") == fingerprint:
        # The result may be reading from the very store that is about to be cleared.
        result = result.compute()
    if "contrast" in result.dims:
        with holding_contrasts(location, fingerprint, overwrite, result.sizes["contrast"]):
            for number, own in enumerate(contrasts(result).values()):
                save_result(own, contrast_store(store, number), overwrite=True)
        return
    names = [str(name) for name, variable in result.data_vars.items() if variable.dims == PAIR]
    d = result.sizes[PAIR[0]]
    matrices = matrix_layouts({name: result[name].dtype.type(0) for name in names}, d, _CHUNK_SIDE)
    try:
        tables = result.drop_vars(names)
        tables.attrs = plain(attributes(result) | {"format_version": FORMAT_VERSION})
        files = _files_of(tables, matrices)
    except (TypeError, ValueError) as error:
        raise InputError(f"This result holds something that Zarr cannot store: {error}") from error

    def copy_rows(rows: slice, arrays: Mapping[str, zarr.Array]) -> None:
        for name, array in arrays.items():
            array[rows] = result[name][rows].values

    with location.locked():
        target = ResultStore(location, fingerprint, overwrite)
        stamps: Stamps = {}
        target.start(None)
        for row in range(0, d, _CHUNK_SIDE):
            stamps |= write_chunks(location, matrices, partial(copy_rows, slice(row, row + _CHUNK_SIDE)))
        target.write_rest(files, stamps)
        location.remove(WORK)


def matrix_layouts(fills: Mapping[str, Any], d: int, side: int) -> dict[str, dict[str, Any]]:
    """The arguments of `create_array` for each d × d matrix, from its fill value in its type."""
    common = {"shape": (d, d), "chunks": (min(side, d),) * 2, "dimension_names": PAIR}
    return {
        name: common | {"dtype": fill.dtype, "fill_value": fill, "attributes": described(name)}
        for name, fill in fills.items()
    }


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
        self.is_empty = not entries
        self.complete = same and bool(found.get("complete")) and not overwrite
        # The tile side of this analysis, if it was begun here. Even `overwrite` resumes it.
        self.tile_side: int | None = found.get("tile_side") if same else None

    @property
    def header(self) -> dict[str, Any]:
        return {"format": FORMAT, "format_version": FORMAT_VERSION, "fingerprint": self.fingerprint}

    def start(self, side: int | None) -> None:
        """Clears all but the checkpoints. A resume keeps the tile side, whatever workers it has."""
        header = self.header | {"complete": False}
        self.location.require_lock()
        if old := set(self.location.entries()) - {METADATA, WORK}:
            # This comes first, so that a store that is half removed is never taken for a result.
            self.location.write(Draft(header).take_files())
            self.location.remove(*old)
        self.location.write(Draft(header | {"tile_side": side}).take_files())

    def finish(self, tables: xr.Dataset, matrices: Mapping[str, Mapping[str, Any]], stamps: Stamps) -> None:
        """Completes a store whose matrices' chunks, with these stamps, are written."""
        self.write_rest(_files_of(tables, matrices), stamps)

    def write_rest(self, files: dict[str, bytes], stamps: Stamps) -> None:
        """The root's metadata is written last, and makes the store a result."""
        # Sorted, so that the store's bytes do not depend on which task finished first.
        stamps = dict(sorted((stamps | stamps_of(files)).items()))
        manifest = Draft({"files": stamps, "own": _own_stamp(stamps)}).take_files()[METADATA]
        root = {METADATA: files.pop(METADATA)}
        for part in (files | {f"{_MANIFEST}/{METADATA}": manifest}, root):
            self.location.require_lock()
            self.location.write(part)


def _files_of(tables: xr.Dataset, matrices: Mapping[str, Mapping[str, Any]]) -> dict[str, bytes]:
    """All files of a result but the manifest and the chunks of the matrices."""
    draft = Draft(tables.attrs)
    for name, layout in matrices.items():
        create_array(draft.group, name, **layout)
    for label, variable in tables.variables.items():
        values = variable.values
        # Arrays are cut along their last dimension, so that a gene's samples lie together.
        across = max(1, int(np.prod(values.shape[:-1])))
        last = [min(size, _CHUNK_SIDE**2 // across) for size in values.shape[-1:]]
        layout = {"shape": values.shape, "chunks": tuple(max(1, n) for n in (*values.shape[:-1], *last))}
        layout |= {"dtype": values.dtype, "dimension_names": variable.dims, "attributes": variable.attrs}
        create_array(draft.group, str(label), **layout)[...] = values
    with warnings.catch_warnings():
        # xarray looks for this copy of the arrays' metadata first, and warns if there is none.
        warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
        zarr.consolidate_metadata(draft.group.store, zarr_format=3)
    return draft.take_files()


def _finished_attributes(location: Location) -> dict[str, Any]:
    """Refuses all but a finished result."""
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
    return attrs


def _checked_stamps(location: Location) -> Stamps:
    """The stamps of a result's files, once a listing has shown that all have their sizes."""
    manifest = location.attributes(_MANIFEST)
    if "files" not in manifest or manifest.get("own") != _own_stamp(manifest["files"]):
        raise damaged(location, "its list of files is lost or has changed")
    sizes = location.sizes()
    for key, (size, _) in manifest["files"].items():
        if sizes.get(key) != size:
            raise damaged(location, f"{key} is lost or has changed")
    return manifest["files"]


def _own_stamp(stamps: Stamps) -> list[int]:
    return stamps_of({"": json.dumps(stamps).encode()})[""]


def _labels(values: np.ndarray) -> np.ndarray:
    return values if values.dtype.kind in "iuf" else values.astype(object)
