"""From a path to its bytes or its text, unpacked."""

import codecs
import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

from pandas.io.common import get_handle

from dask_diffhub.errors import InputError, listed


@contextmanager
def reading(source: str | os.PathLike) -> Iterator[Path]:
    """The path of a file, with whatever goes wrong while it is read told as an InputError."""
    path = Path(source).expanduser()
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        raise InputError(f"There is no file {source}.")
    try:
        yield path
    except (InputError, MemoryError):
        raise
    except UnicodeError:
        raise InputError(
            f"{path.name} is not text in the expected encoding. Name it, such as --encoding cp1252 (Windows) "
            "or --encoding utf-16 (Excel's Unicode text). That applies to every text file that you give."
        ) from None
    except ImportError as error:
        raise InputError(
            f"Reading {path.name} needs another package ({error}). "
            "For workbooks, Parquet, .h5 and .h5ad, install dask-diffhub with its extra 'formats'."
        ) from error
    except Exception as error:
        # Each format's library has its own errors for a damaged file.
        raise InputError(f"{path.name} cannot be read; is it damaged or incomplete? {error}") from error


def open_text(path: Path, encoding: str | None) -> io.StringIO:
    """A small text file, such as a list of genes."""
    return io.StringIO(as_utf8(unpacked(path), path, encoding).decode())


def ending(path: Path) -> str:
    return Path(re.sub(r"\.(gz|bz2|xz|zip)$", "", path.name.lower())).suffix


def unpacked(path: Path) -> bytes:
    if ending(path) in (".tar", ".tgz", ".7z", ".rar"):
        raise InputError(f"{path.name}: {ending(path)} archives are not read. Unpack it and give one file.")
    if path.suffix.lower() != ".zip":
        with get_handle(path, "rb", compression="infer", is_text=False) as opened:
            return opened.handle.read()
    with ZipFile(path) as archive:
        # The Finder of macOS adds hidden files.
        names = [name for name in archive.namelist() if not re.search(r"(^|/)(\.[^/]*)?$", name)]
        if len(names) != 1:
            raise InputError(f"{path.name} holds {listed(names) or 'nothing'}. Unpack it and give one file.")
        return archive.read(names[0])


def as_utf8(data: bytes, path: Path, encoding: str | None) -> bytes:
    """Text in UTF-8, with a line feed at the end of each line."""
    if not data.isascii() or b"\0" in data:
        wide = encoding or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if re.search(rb"^\x1f\x8b|\0{4}" if wide else rb"\0{4}|[\1-\6\x1f]", data[:1000]):
            raise InputError(
                f"{path.name} is not text, nor another format that is read. Save it as CSV. "
                "A compressed file needs its usual ending (.gz)."
            )
        marked = data.startswith(codecs.BOM_UTF8)
        data = data.decode("utf-8" if marked else encoding or "utf-8").removeprefix("\ufeff").encode()
        if b"\0" in data:
            raise UnicodeError
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
