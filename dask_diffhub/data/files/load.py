"""From a path or an object to its cells, by the reader that its kind needs."""

import io
import os
import re
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from dask_diffhub.data.cells import decimal_mark
from dask_diffhub.data.files import genomics, tenx
from dask_diffhub.data.files.header import read_head
from dask_diffhub.data.files.labelled import from_anndata, from_xarray, read_h5ad, renamed
from dask_diffhub.data.files.opening import as_utf8, ending, reading, unpacked
from dask_diffhub.data.files.text import read_body
from dask_diffhub.data.frames import as_pandas
from dask_diffhub.data.matrix import Matrix
from dask_diffhub.data.names import find_name
from dask_diffhub.data.options import ReadOptions
from dask_diffhub.data.table import Table, from_frame
from dask_diffhub.errors import InputError, listed

# The first bytes of .xlsx and .ods, and of .xls. Instruments also give plain text these endings.
_WORKBOOKS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
_FOREIGN = re.compile(
    r"\.(rds|rda|rdata|qs|sav|por|dta|sas7bdat|xpt|mat|h5seurat|h5mu|hdf5|loom|gctx|biom|qz[av]|cel|idat|fcs"
    r"|adat|rcc|soft|mztab|mzml|[bs]am|vcf|fastq|pkl|pickle|np[yz]|feather|arrow|jsonl?|xml|html?|pdf|docx?"
    r"|mzid|pzfx|numbers|cdf|nc|db|sqlite|bed|zarr)$"
)


def load_data(source: Any, options: ReadOptions, name: str | None = None) -> Table | Matrix:
    """Expression data. `name` is what messages call an object in memory."""
    if isinstance(source, xr.Dataset | xr.DataArray):
        return from_xarray(source, name or f"the {type(source).__name__}", options)
    if hasattr(source, "obs") and hasattr(source, "layers"):
        return from_anndata(source, name or "the AnnData", options)
    if isinstance(source := as_pandas(source), pd.DataFrame):
        return from_frame(source, name or "the DataFrame", options.decimal)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"Cannot read a {type(source).__name__}: give a path, a DataFrame, an AnnData or an "
            "xarray object. Two plain arrays go straight to infer(x, y)."
        )
    with reading(source) as path:
        if path.is_dir() or ending(path) == ".mtx":
            return renamed(tenx.read_folder(path, options.layer), options)
        if ending(path) == ".h5":
            return renamed(tenx.read_h5(path, options.layer), options)
        if ending(path) == ".h5ad":
            return read_h5ad(path, options)
        return _read_table(path, options, options.sheet, as_metadata=False)


def load_metadata(source: Any, options: ReadOptions, sheet: str | None) -> Table:
    if isinstance(source, dict | pd.Series):
        labels = pd.Series(source)
        source = labels.to_frame(options.compared or "group" if labels.name is None else labels.name)
    if isinstance(source := as_pandas(source), pd.DataFrame):
        return from_frame(source, "the metadata", options.decimal)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"metadata must be a path, a DataFrame or a Series, not a {type(source).__name__}.")
    with reading(source) as path:
        return _read_table(path, options, sheet, as_metadata=True)


def _read_table(path: Path, options: ReadOptions, sheet: str | None, *, as_metadata: bool) -> Table:
    if _FOREIGN.match(ending(path)):
        raise InputError(f"{path.name}: {ending(path)} files are not read. Save it as CSV or .h5ad.")
    data, decimal = unpacked(path), options.decimal
    if data.startswith(_WORKBOOKS):
        option = "--metadata-sheet" if as_metadata else "--sheet"
        text, decimal = _sheet_as_text(_sheet(data, path.name, sheet, option), path.name, decimal)
    elif sheet:
        raise InputError(f"A sheet was named, but {path.name} is not a workbook.")
    elif data.startswith(b"PAR1\x15"):
        from pyarrow.parquet import ParquetFile

        # pandas would open it as a data set, which takes twice as long with thousands of columns.
        return from_frame(ParquetFile(io.BytesIO(data)).read().to_pandas(), path.name, decimal)
    else:
        text = as_utf8(data, path, options.encoding)
    if re.match(rb"(?i)\s*<(html|table|!doctype|\?xml)", text):
        raise InputError(f"{path.name} is HTML or XML, which is not read. Open it and save it as CSV.")
    if as_metadata and ending(path) == ".cls":
        return genomics.read_cls(text, path.name, options.group or "group")
    if genomics.GCT_START.match(text):
        return genomics.read_gct(text, path.name, decimal)
    head = read_head(text, path.name)
    if genomics.is_geo(head):
        return genomics.read_geo(text, head, path.name, decimal, as_metadata=as_metadata)
    return read_body(text, head, path.name, decimal)


def _sheet(data: bytes, source: str, sheet: str | None, option: str) -> pd.DataFrame:
    with pd.ExcelFile(io.BytesIO(data), engine="calamine") as book:
        names = book.sheet_names
        if sheet and not find_name(sheet, names):
            raise InputError(f"{option}: {source} has no sheet {sheet!r}. It has {listed(names, 12)}.")
        wanted = [find_name(sheet, names)] if sheet else None
        sheets = book.parse(wanted, header=None, dtype=object, na_filter=False)
    tables = [name for name, cells in sheets.items() if min(cells.shape) > 1] or list(sheets)[:1]
    if len(tables) > 1:
        raise InputError(f"{source} has several sheets ({listed(tables)}). Choose with {option}.")
    return sheets[tables[0]]


def _sheet_as_text(cells: pd.DataFrame, source: str, decimal: str | None) -> tuple[bytes, str]:
    """A sheet as tab-separated text, so that its titles and stray rows are treated like any file's.

    With it comes its decimal mark, about which only numbers that were typed as text can leave doubt.
    """
    typed = [
        [cell.strip() for cell in column if isinstance(cell, str)] for column in cells.to_numpy()[:, 1:].T
    ]
    decimal = decimal or decimal_mark(typed, source) or "."
    if decimal == ",":
        cells = cells.map(lambda cell: str(cell).replace(".", ",") if isinstance(cell, float) else cell)
    return cells.to_csv(sep="\t", header=False, index=False, lineterminator="\n").encode(), decimal
