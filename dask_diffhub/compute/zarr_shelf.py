"""A run's records in the `work` folder of its store, so that it can resume and workers can share them."""

import json
import threading
import uuid
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dask_diffhub.compute.arrays import Layout, as_bytes, group_metadata, is_sealed, sealed
from dask_diffhub.compute.locations import METADATA, Location
from dask_diffhub.compute.manifest import CheckedFiles, write_stamped
from dask_diffhub.compute.shelves import Receipt, annex_of, blocks, body_and_annex
from dask_diffhub.compute.tasks import Record
from dask_diffhub.errors import InputError

WORK = "work"
# Raised when records change their form or meaning, so that a resumed run makes the old ones again.
_RECORD_VERSION = 2
_ALIGNMENT = 16


@dataclass(frozen=True)
class ZarrShelf:
    """A record is one file: a line of JSON, its arrays' bytes, and a checksum.

    It is written after its annex and its blocks, whose checksums it holds, and so marks its task as done.
    """

    location: Location
    # Of the analysis. Records of any other are never used.
    fingerprint: str
    matrices: Mapping[str, Layout]
    cache_bytes: int
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    def claim(self) -> None:
        """From now on the tasks of earlier runs, which may outlive their client, write nothing."""
        self.location.write({f"{WORK}/{METADATA}": group_metadata({"run": self.token})})

    def is_claimed(self) -> bool:
        return self.location.attributes(WORK).get("run") == self.token

    def names(self) -> set[str]:
        return set(self.location.entries(WORK)) - {METADATA}

    def check(self, name: str) -> Receipt | None:
        if (opened := self._open(name)) is None or (opened[0]["annex"] and not self._open(annex_of(name))):
            return None
        receipt = opened[0]["blocks"]
        return receipt if CheckedFiles(self.location, receipt).are_whole() else None

    def save(self, name: str, record: Mapping[str, np.ndarray]) -> Receipt:
        self._require_claim()
        chunks = {
            self.matrices[matrix].key(region): self.matrices[matrix].encode(block)
            for matrix, region, block in blocks(record)
        }
        receipt = write_stamped(self.location, chunks) if chunks else {}
        body, annex = body_and_annex(record)
        if annex:
            self._write(annex_of(name), annex)
        self._write(name, body, blocks=receipt, annex=bool(annex))
        return receipt

    def load(self, name: str) -> Record:
        return _CACHE.get((self.token, name), lambda: self._read(name), self.cache_bytes)

    def discard(self, names: Sequence[str]) -> Record:
        """As a task, once the result is whole."""
        self._require_claim()
        self.location.remove(*(f"{WORK}/{name}" for name in names))
        return {}

    def matrix(self, name: str, receipts: Receipt) -> np.ndarray:
        """All of one, read back."""
        layout, files = self.matrices[name], CheckedFiles(self.location, receipts)
        whole = np.full(layout.shape, layout.fill)
        for region in layout.regions():
            if (key := layout.key(region)) in files:
                whole[region] = layout.decode(files[key])[tuple(map(slice, whole[region].shape))]
        return whole

    def _label(self, name: str) -> list[Any]:
        return [self.fingerprint, name, _RECORD_VERSION]

    def _write(self, name: str, record: Record, **header: Any) -> None:
        self.location.write({f"{WORK}/{name}": _packed({"of": self._label(name), **header}, record)})

    def _read(self, name: str) -> Record:
        if (opened := self._open(name)) is None:
            self._require_claim()
            raise InputError(
                f"{WORK}/{name} in {self.location} was damaged during the run. The same call makes it again."
            )
        return _unpacked(*opened)

    def _open(self, name: str) -> tuple[dict[str, Any], bytes] | None:
        data = self.location.read(f"{WORK}/{name}") or b""
        if not is_sealed(data) or b"\n" not in data:
            return None
        header = json.loads(data[: data.index(b"\n")])
        return (header, data) if header["of"] == self._label(name) else None

    def _require_claim(self) -> None:
        if not self.is_claimed():
            raise InputError(
                f"A worker does not see this run in {self.location}: it does not share that store, or the "
                "store was removed or taken over. Give every worker the same store, and the call resumes."
            )


def _packed(header: dict[str, Any], record: Record) -> bytes:
    """Arrays keep their order in memory, which decides the last digits of products."""
    arrays = {key: (v.dtype.str, v.shape, "F" if v.flags.f_contiguous else "C") for key, v in record.items()}
    line = json.dumps(header | {"arrays": arrays}).encode() + b"\n"
    parts: list[Any] = []
    for part in (line, *map(as_bytes, record.values())):
        parts += [part, bytes(-len(part) % _ALIGNMENT)]
    return sealed(*parts)


def _unpacked(header: dict[str, Any], data: bytes) -> Record:
    """Read-only views of the file's bytes."""
    record, start = {}, data.index(b"\n") + 1
    for key, (dtype, shape, order) in header["arrays"].items():
        start += -start % _ALIGNMENT
        record[key] = np.ndarray(shape, dtype, data, start, order=order)
        start += record[key].nbytes
    return record


class _Cache:
    """The records that this process used last. Many tasks read the same few."""

    def __init__(self) -> None:
        self._records: OrderedDict[tuple[str, str], tuple[Record, int]] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()
        # Threads that want the same record wait for one copy of it.
        self._reading = [threading.Lock() for _ in range(64)]

    def get(self, key: tuple[str, str], read: Callable[[], Record], limit: int) -> Record:
        with self._reading[hash(key) % len(self._reading)]:
            with self._lock:
                if key in self._records:
                    self._records.move_to_end(key)
                    return self._records[key][0]
            record = read()
            with self._lock:
                self._records[key] = record, (size := sum(values.nbytes for values in record.values()))
                self._bytes += size
                while self._bytes > limit:
                    self._bytes -= self._records.popitem(last=False)[1][1]
            return record

    def clear(self) -> None:
        with self._lock:
            self._records.clear()
            self._bytes = 0


_CACHE = _Cache()


def forget_records() -> None:
    """Frees what this process holds of them."""
    _CACHE.clear()
