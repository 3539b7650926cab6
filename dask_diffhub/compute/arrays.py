"""Zarr 3 arrays as the bytes of their files.

Zarr's own writer takes milliseconds for each array and each chunk, and does not say what it wrote.
With the bytes in hand, a task sends all of its chunks at once and reports their checksums.
"""

import gzip
import json
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import google_crc32c
import numpy as np

_CHUNK_ENTRIES = 2**18
_WORD = struct.Struct("<I")


def sealed(*parts: bytes | np.ndarray) -> bytes:
    """The parts' bytes and then their checksum, as Zarr's crc32c codec writes it."""
    return b"".join([*parts, _WORD.pack(reduce(google_crc32c.extend, parts, 0))])  # type: ignore[list-item]


def is_sealed(data: bytes) -> bool:
    # All that is sealed has one and the same checksum, so nothing needs to be cut off and copied.
    return google_crc32c.value(data) == google_crc32c.value(sealed())


def as_bytes(values: np.ndarray) -> np.ndarray:
    """In Fortran's order if the array is, and without a copy if it is contiguous."""
    return values.ravel("A").view(np.uint8)


def group_metadata(attributes: Mapping[str, Any], arrays: Mapping[str, Any] | None = None) -> bytes:
    """With a copy of its arrays' metadata, if given, which xarray looks for first."""
    group = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
    if arrays:
        group["consolidated_metadata"] = {"kind": "inline", "must_understand": False, "metadata": arrays}
    return json.dumps(group).encode()


@dataclass(frozen=True)
class Layout:
    name: str
    shape: tuple[int, ...]
    chunks: tuple[int, ...]
    # A NumPy scalar of the array's type, or "" for text.
    fill: Any

    @classmethod
    def of(cls, name: str, values: np.ndarray) -> "Layout":
        """Cut along the last dimension, so that a gene's samples lie together."""
        across = max(1, int(np.prod(values.shape[:-1])))
        last = (max(1, min(size, _CHUNK_ENTRIES // across)) for size in values.shape[-1:])
        fill = "" if values.dtype.kind in "OU" else values.dtype.type(0)
        return cls(name, values.shape, (*values.shape[:-1], *last), fill)

    @property
    def _is_text(self) -> bool:
        return isinstance(self.fill, str)

    @property
    def _is_compressed(self) -> bool:
        """Estimates hardly compress, so only flags, labels and positions are worth the time."""
        return not isinstance(self.fill, np.floating)

    def metadata(self, dims: tuple[Any, ...], attributes: Mapping[str, Any]) -> dict[str, Any]:
        first = ("vlen-utf8", {}) if self._is_text else ("bytes", {"endian": "little"})
        codecs = [first, *([("gzip", {"level": 1})] if self._is_compressed else [])]
        return {
            "zarr_format": 3,
            "node_type": "array",
            "shape": self.shape,
            "data_type": "string" if self._is_text else self.fill.dtype.name,
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": self.chunks}},
            "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
            "fill_value": "" if self._is_text else "NaN" if np.isnan(self.fill) else self.fill.item(),
            "codecs": [*({"name": name, "configuration": how} for name, how in codecs), {"name": "crc32c"}],
            "dimension_names": dims,
            "attributes": attributes,
        }

    def regions(self) -> Iterator[tuple[slice, ...]]:
        """Of all chunks."""
        counts = (-(-size // chunk) for size, chunk in zip(self.shape, self.chunks, strict=True))
        for index in np.ndindex(*counts):
            yield tuple(
                slice(i * chunk, (i + 1) * chunk) for i, chunk in zip(index, self.chunks, strict=True)
            )

    def key(self, region: tuple[slice, ...]) -> str:
        index = (str(part.start // chunk) for part, chunk in zip(region, self.chunks, strict=True))
        return "/".join([self.name, "c", *index])

    def encode(self, block: np.ndarray) -> bytes:
        """A chunk at the array's end is padded to the full size."""
        kind = object if self._is_text else self._stored_type
        if block.shape == self.chunks:
            chunk = np.ascontiguousarray(block, kind)
        else:
            chunk = np.full(self.chunks, self.fill, kind)
            chunk[tuple(map(slice, block.shape))] = block
        data: Any
        if self._is_text:
            texts = [str(text).encode() for text in chunk.flat]
            data = b"".join([_WORD.pack(len(texts)), *(_WORD.pack(len(text)) + text for text in texts)])
        else:
            data = as_bytes(chunk)
        return sealed(gzip.compress(data, 1, mtime=0) if self._is_compressed else data)

    def decode(self, data: bytes) -> np.ndarray:
        """A chunk of numbers, with its padding."""
        body = data[: -_WORD.size]
        body = gzip.decompress(body) if self._is_compressed else body
        return np.frombuffer(body, self._stored_type).reshape(self.chunks)

    @property
    def _stored_type(self) -> np.dtype:
        return self.fill.dtype.newbyteorder("<")
