"""A cube in a Zarr store. docs/simulation.md describes the format."""

import json
import re
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import xarray as xr
import zarr
from numcodecs import Zstd
from numcodecs.checksum32 import CRC32C
from zarr.codecs import Crc32cCodec, ZstdCodec

from dask_diffhub.compute.locations import METADATA, Location
from dask_diffhub.compute.store import Draft, LocationStore, create_array, damaged, write_chunks
from dask_diffhub.errors import InputError
from dask_diffhub.simulation.cube import Block, coordinates, described, fill_values, pending_entries
from dask_diffhub.simulation.layout import Layout

FORMAT, FORMAT_VERSION = "dask-diffhub cube", 2
# A variable and the position of one of its chunks, as in "status/c.0.0.3". Format 1 has slashes for dots.
_CHUNK_KEY = re.compile(r"(\w+)/c((?:[./]\d+)+)")
_READS_AT_ONCE = 16


@dataclass(frozen=True)
class StoredCube:
    """The methods that write need the location's lock."""

    location: Location
    layout: Layout
    version: int = FORMAT_VERSION

    @classmethod
    def at(cls, location: Location) -> Self | None:
        """None if no cube was made there yet. Refuses a place that holds anything else."""
        attrs = location.attributes()
        if location.entries() and attrs.get("format") != FORMAT:
            raise InputError(
                f"{location} holds something that is not a simulation's cube, or its {METADATA} is "
                "damaged. Choose another place."
            )
        if attrs.get("format_version", 0) > FORMAT_VERSION:
            raise InputError(f"{location} was written by a later release of dask-diffhub. Upgrade it.")
        if attrs.get("reshaping"):
            # A run of format 1 was killed while it added a dimension, and left the whole cube here.
            return cls.at(Location(f"{location}/reshaped"))
        if "study" not in attrs:
            return None
        return cls(location, Layout.from_json(attrs["study"]), attrs["format_version"])

    @classmethod
    def create(cls, location: Location, layout: Layout) -> Self:
        # This comes first, so that a cube that is half removed is never taken for a whole one.
        location.write(Draft({"format": FORMAT}).take_files())
        location.remove(*set(location.entries()) - {METADATA})
        (cube := cls(location, layout)).describe(finished=False)
        return cube

    def extended(self, layout: Layout) -> Self:
        """The cube in a layout that has room for more. Chunks that are not whole become pending again."""
        old, positions = self.layout.dims, self._whole_chunks()
        if layout.dims != old:
            # A new dimension leaves the bytes of each chunk as they are, and adds a 0 to its position. The
            # old files stand beside the new ones until the description has changed, in one write.
            for position in positions:
                index = dict(zip(old, position.split(".")[1:], strict=True))
                moved = "".join(f".{index.get(dim, 0)}" for dim in layout.dims)
                files = {f"{name}/c{moved}": f"{name}/c{position}" for name in self._variables}
                self.location.write({new: self.location.read(key) or b"" for new, key in files.items()})
        (cube := replace(self, layout=layout)).describe(finished=False)
        if layout.dims != old:
            self._remove(positions)
        return cube

    def describe(self, finished: bool) -> None:
        """Writes all but the variables' chunks. The root's metadata comes last, and repeats the others'."""
        attrs = {"format": FORMAT, "format_version": FORMAT_VERSION, "finished": finished}
        draft = Draft(attrs | {"study": self.layout.to_json()})
        for name, options in self._array_options().items():
            create_array(draft.group, name, **options)
        for name, labels in coordinates(self.layout.grid, self.layout.replicates).items():
            options = {"shape": labels.shape, "dtype": labels.dtype, "dimension_names": (name,)}
            create_array(draft.group, name, **options)[:] = labels
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
            zarr.consolidate_metadata(draft.group.store, zarr_format=3)
        files = draft.take_files()
        root = {METADATA: files.pop(METADATA)}
        self.location.require_lock()
        self.location.write(files)
        self.location.write(root)

    def status(self) -> np.ndarray:
        return np.reshape(self._array("status")[...], self.layout.flat_shape)

    def save(self, block: Block) -> None:
        """The caller must be the only writer of the chunks that the block touches."""
        layout, length = self.layout, self.layout.chunk
        start = block.start // length * length
        stop = min(-(-block.stop // length) * length, layout.replicates)
        cell = np.unravel_index(block.cell, layout.grid.shape("data"))
        region: Any = (*map(int, cell), ..., slice(start, stop))
        values = pending_entries(layout.metrics, (*layout.grid.shape("test", "fit"), stop - start))
        if np.any(self._array("status")[region]):
            values = {name: np.array(self._array(name)[region], old.dtype) for name, old in values.items()}
        flat = (*layout.flat_shape[1:3], -1)
        block.write_into({name: array.reshape(flat) for name, array in values.items()}, start)

        def fill(arrays: dict[str, zarr.Array]) -> None:
            for name, array in arrays.items():
                array[region] = values[name]

        # The status alone says that an entry is done, so it is written last.
        options = self._array_options()
        status = {"status": options.pop("status")}
        write_chunks(self.location, options, fill)
        write_chunks(self.location, status, fill)

    def dataset(self, asked: Layout | None = None) -> xr.Dataset:
        """The cube, read lazily: all of it, or the part that one spec asks for."""
        stored, asked = self.layout.grid, asked or self.layout
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Object at .* is not recognized")
                # The layout has the labels too, and unlike their chunks it cannot be lost unnoticed.
                options: Any = {"consolidated": self.version > 1, "drop_variables": self.layout.dims}
                cube = xr.open_zarr(_CheckedStore(self), chunks=None, zarr_format=3, **options)
            cube = cube[self._variables]
        except (KeyError, json.JSONDecodeError):
            raise damaged(self.location, f"a variable's {METADATA} is lost or has changed") from None
        part: dict[str, Any] = {"replicate": slice(asked.replicates)}
        for name in stored.dims():
            index = [stored.values[name].index(value) for value in asked.grid.values[name]]
            leading = index == list(range(len(index)))
            part[name] = index[0] if name not in asked.dims else slice(len(index)) if leading else index
        cube = cube.isel(part, drop=True).assign_coords(coordinates(asked.grid, asked.replicates))
        return cube.transpose(*asked.dims).assign_attrs(study=asked.to_json())

    def read_file(self, key: str) -> bytes | None:
        """Raises InputError for a chunk that is damaged or lost. Zarr would read a lost one as NaN."""
        data, chunk = self.location.read(key), _CHUNK_KEY.fullmatch(key)
        if chunk is None:
            return data
        # Format 1 has no checksums, and no file for a chunk that holds only NaN.
        if data is None and self.version > 1 and self.location.read(f"status/c{chunk[2]}") is not None:
            # A running simulation may have written both files since the first look.
            data = self.location.read(key) or b""
        try:
            if data is not None:
                (CRC32C() if self.version > 1 else Zstd()).decode(data)
        except (ValueError, RuntimeError):
            if self.version == 1:
                raise damaged(self.location, f"{key} has changed") from None
            raise InputError(
                f"{self.location} is damaged: {key} is lost or has changed. Run the same simulation "
                "again, and it computes that part anew."
            ) from None
        return data

    @property
    def _variables(self) -> list[str]:
        return list(fill_values(self.layout.metrics))

    def _array(self, name: str) -> zarr.Array:
        return zarr.open_array(_CheckedStore(self), path=name, mode="r", zarr_format=3)

    def _array_options(self) -> dict[str, dict[str, Any]]:
        layout = self.layout
        common = {
            "shape": layout.shape,
            "chunks": (*(layout.chunks.get(dim, 1) for dim in layout.grid.dims()), layout.chunk),
            "dimension_names": layout.dims,
            # With dots, a chunk's file is never in the way of a folder that a further dimension needs.
            "chunk_key_encoding": {"name": "default", "separator": "."},
            # Unlike estimates, metrics and the unused end of a chunk compress well.
            "compressors": [ZstdCodec(level=1), Crc32cCodec()],
        }
        return {
            name: common
            | {"dtype": np.asarray(fill).dtype, "fill_value": fill, "attributes": described(layout, name)}
            for name, fill in fill_values(layout.metrics).items()
        }

    def _whole_chunks(self) -> list[str]:
        """The positions at which every variable has a sound chunk. Files at any other are removed."""

        def is_whole(position: str) -> bool:
            try:
                files = [self.read_file(f"{name}/c{position}") for name in self._variables]
            except InputError:
                return False
            return None not in files and position.count(".") == len(self.layout.dims)

        keys = filter(None, map(_CHUNK_KEY.fullmatch, self.location.sizes()))
        positions = sorted({key[2] for key in keys if key[1] in self._variables})
        with ThreadPoolExecutor(_READS_AT_ONCE) as threads:
            whole = dict(zip(positions, threads.map(is_whole, positions), strict=True))
        self._remove([position for position in positions if not whole[position]])
        return [position for position in positions if whole[position]]

    def _remove(self, positions: list[str]) -> None:
        self.location.remove(*(f"{name}/c{each}" for each in positions for name in self._variables[::-1]))


class _CheckedStore(LocationStore):
    def __init__(self, cube: StoredCube) -> None:
        super().__init__(cube.location)
        self._cube = cube

    def _read(self, key: str) -> bytes | None:
        return self._cube.read_file(key)
