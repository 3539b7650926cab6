"""The size and checksum of every file of a store.

Zarr reads a lost chunk as the fill value, and takes any chunk that is whole for the right one.
"""

import zlib
from collections.abc import Iterator, Mapping
from typing import Any

from dask_diffhub.compute.locations import Location
from dask_diffhub.errors import InputError

# A file's key, with its size and its CRC-32.
Stamps = dict[str, list[int]]


def stamp(data: bytes) -> list[int]:
    # Not CRC-32C, which is one and the same number for all files that end in their own.
    return [len(data), zlib.crc32(data)]


def write_stamped(location: Location, contents: Mapping[str, bytes]) -> Stamps:
    location.write(contents)
    return {key: stamp(data) for key, data in contents.items()}


class CheckedFiles(Mapping[str, bytes]):
    """The stamped files and no others. One that differs from its stamp raises InputError."""

    def __init__(self, location: Location, stamps: Stamps) -> None:
        self._location, self._stamps = location, stamps

    def __iter__(self) -> Iterator[str]:
        return iter(self._stamps)

    def __len__(self) -> int:
        return len(self._stamps)

    def __contains__(self, key: object) -> bool:
        return key in self._stamps

    def __getitem__(self, key: str) -> bytes:
        if (data := self._if_whole(key)) is None:
            raise damaged(self._location, f"{key} is lost or has changed")
        return data

    def are_whole(self) -> bool:
        return all(self._if_whole(key) is not None for key in self)

    def _if_whole(self, key: str) -> bytes | None:
        expected, data = self._stamps[key], self._location.read(key)
        return data if data is not None and stamp(data) == expected else None

    def require_sizes(self) -> None:
        """The part of the check that one listing can do."""
        sizes = self._location.sizes()
        for key, (size, _) in self._stamps.items():
            if sizes.get(key) != size:
                raise damaged(self._location, f"{key} is lost or has changed")

    def as_zarr_store(self) -> Any:
        from zarr.storage import MemoryStore

        return MemoryStore(_Buffers(self._location, self._stamps), read_only=True)  # type: ignore[arg-type]


class _Buffers(CheckedFiles):
    def __getitem__(self, key: str) -> Any:
        from zarr.buffer import default_buffer_prototype

        return default_buffer_prototype().buffer.from_bytes(super().__getitem__(key))


def damaged(location: Location, how: str) -> InputError:
    return InputError(
        f"{location} is damaged: {how}. Run the analysis again with --overwrite (overwrite=True)."
    )
