"""Zarr's way into a `Location`, for results, cubes and checkpoints alike."""

import asyncio
import zlib
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from typing import Any

import numpy as np
import zarr
from zarr.abc.store import Store
from zarr.codecs import Crc32cCodec, ZstdCodec

from dask_diffhub.compute.locations import METADATA, Location
from dask_diffhub.errors import InputError

# The size and CRC-32 of files, by their keys. Zarr reads a lost chunk as the fill value, and takes any
# chunk with a sound checksum for the right one. Stamps notice both.
Stamps = dict[str, list[int]]


def create_array(
    group: zarr.Group, name: str, *, dtype: Any, compress: bool = True, **options: Any
) -> zarr.Array:
    """`Group.create_array`, with a checksum on every chunk. Reading a damaged chunk raises ValueError."""
    kind = np.dtype(dtype).kind
    # Estimates hardly compress, so only flags, labels and positions are worth the time.
    codecs: list[Any] = [ZstdCodec(level=1)] if compress and kind != "f" else []
    # Looking for chunks that hold only the fill value takes longer than writing them.
    options = {"compressors": [*codecs, Crc32cCodec()], "config": {"write_empty_chunks": True}} | options
    return group.create_array(name, dtype=str if kind in "OUT" else dtype, **options)


class Draft:
    """A Zarr group in memory, whose files are then written at once and in an order of our choice."""

    def __init__(self, attributes: Mapping[str, Any] | None = None) -> None:
        self._buffers: dict[str, Any] = {}
        self.group = zarr.create_group(self._buffers, zarr_format=3, attributes=dict(attributes or {}))

    def take_files(self) -> dict[str, bytes]:
        """Empties the draft, and returns what Zarr has written into it."""
        return {key: self._buffers.pop(key).to_bytes() for key in list(self._buffers)}


def write_chunks(
    location: Location,
    layouts: Mapping[str, Mapping[str, Any]],
    fill: Callable[[dict[str, zarr.Array]], None],
) -> Stamps:
    """Writes the chunks that `fill` assigns, each as a whole, to arrays of these `create_array` arguments."""
    draft = Draft()
    fill({name: create_array(draft.group, name, **layout) for name, layout in layouts.items()})
    chunks = {key: data for key, data in draft.take_files().items() if not key.endswith(METADATA)}
    location.require_lock()
    location.write(chunks)
    return stamps_of(chunks)


def stamps_of(files: Mapping[str, bytes]) -> Stamps:
    # Not CRC-32C, which is one and the same number for all files that end in their own.
    return {key: [len(data), zlib.crc32(data)] for key, data in files.items()}


def read_stamped(location: Location, key: str, stamps: Stamps) -> bytes:
    if (data := location.read(key)) is None or stamps_of({key: data})[key] != stamps[key]:
        raise damaged(location, f"{key} is lost or has changed")
    return data


def damaged(location: Location, how: str) -> InputError:
    return InputError(f"{location} is damaged: {how}. Run it again with --overwrite (overwrite=True).")


class LocationStore(Store):
    """Lets Zarr read a `Location`. With `stamps` it holds only those files, and checks each that it reads.

    Zarr's own stores take names for patterns, and let errors through that may hold a signed URL.
    """

    supports_writes = supports_deletes = False
    supports_listing = True

    def __init__(self, location: Location, stamps: Stamps | None = None) -> None:
        super().__init__(read_only=True)
        self._location, self._stamps = location, stamps

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LocationStore) and self._location.path == other._location.path

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        assert byte_range is None, "Only sharded arrays are read in parts, and there are none."
        data = await asyncio.to_thread(self._read, key)
        return None if data is None else prototype.buffer.from_bytes(data)

    async def get_partial_values(self, prototype: Any, key_ranges: Iterable[tuple[str, Any]]) -> list[Any]:
        return [await self.get(key, prototype, byte_range) for key, byte_range in key_ranges]

    async def exists(self, key: str) -> bool:
        return await asyncio.to_thread(self._read, key) is not None

    async def set(self, key: str, value: Any) -> None:
        self._check_writable()

    async def delete(self, key: str) -> None:
        self._check_writable()

    def list(self) -> AsyncIterator[str]:
        return self.list_prefix("")

    async def list_prefix(self, prefix: str) -> AsyncIterator[str]:
        for key in await asyncio.to_thread(self._location.sizes, prefix):
            yield key

    async def list_dir(self, prefix: str) -> AsyncIterator[str]:
        for name in await asyncio.to_thread(self._location.entries, prefix):
            yield name

    def _read(self, key: str) -> bytes | None:
        if self._stamps is None:
            return self._location.read(key)
        return read_stamped(self._location, key, self._stamps) if key in self._stamps else None
