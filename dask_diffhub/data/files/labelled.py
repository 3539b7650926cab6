"""Containers that already say which axis is which: AnnData, xarray and plain arrays."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dask_diffhub.data.cells import labels, missing_as_none
from dask_diffhub.data.matrix import Matrix, name_index, plain_annotations, row_positions
from dask_diffhub.data.names import require_column
from dask_diffhub.data.options import ReadOptions
from dask_diffhub.data.table import from_frame, unreadable_cells
from dask_diffhub.data.two_labels import code_two_labels, coding_note
from dask_diffhub.data.vocabulary import GENE_NAMES, SAMPLE_NAMES, says
from dask_diffhub.errors import InputError, listed


def read_h5ad(path: Path, options: ReadOptions) -> Matrix:
    import anndata

    with warnings.catch_warnings():
        # About old encodings and repeated names; the latter get a message of their own.
        warnings.simplefilter("ignore")
        data = anndata.read_h5ad(path, backed="r")
    try:
        return from_anndata(data, path.name, options)
    finally:
        data.file.close()


def from_anndata(data: Any, source: str, options: ReadOptions) -> Matrix:
    from scipy import sparse

    layers = [name for name in data.layers if name]
    # anndata 0.12.0 wrote an absent X as a data set without a shape.
    stored = data.isbacked and "X" in data.file and getattr(data.file["X"], "shape", ()) is not None
    has_x = stored if data.isbacked else data.X is not None
    choices = [*["X"] * has_x, *layers, *["raw"] * (data.raw is not None)]
    layer = options.layer or "X"
    if layer not in choices:
        wanted = f"layer {layer!r}" if options.layer else "X"
        raise InputError(f"{source} has no {wanted}. --layer can choose {listed(choices, 12)}.")
    holder = data.raw if layer == "raw" and layer not in layers else data
    values = data.layers[layer] if layer in layers else holder.X
    if hasattr(values, "to_memory"):
        values = values.to_memory()
    values = sparse.csr_array(values) if sparse.issparse(values) else np.asarray(values)
    samples = plain_annotations(data.obs)
    # astype(str), which many do before saving, spells out what is missing.
    for name in samples.select_dtypes(exclude="number"):
        samples[name] = missing_as_none(labels(samples[name]))
    matrix = Matrix(source, values, samples, plain_annotations(holder.var))
    others = [name for name in choices if name != layer]
    if others:
        matrix = matrix.noting(
            f"Took the values in {layer} of {source}; --layer can choose {listed(others)}."
        )
    return renamed(matrix, options)


def from_xarray(data: xr.Dataset | xr.DataArray, source: str, options: ReadOptions) -> Matrix:
    array = _expression(data, source, options.layer) if isinstance(data, xr.Dataset) else data
    if array.ndim != 2:
        raise InputError(f"{source} must have two dimensions, samples and genes, not {array.dims}.")
    sample = _sample_dimension(data, array, options)
    array = array.transpose(sample, ...)
    gene = array.dims[1]
    variables = data.variables if isinstance(data, xr.Dataset) else data.coords

    def along(dimension: Any) -> pd.DataFrame:
        columns = {k: v.to_numpy() for k, v in variables.items() if v.dims == (dimension,) and k != dimension}
        return plain_annotations(pd.DataFrame(columns, index=array[dimension].to_numpy()))

    positions = array[sample].dtype.kind in "iu" and np.array_equal(array[sample], np.arange(len(array)))
    named = array[sample].dtype.kind not in "iu" or bool(data.attrs.get("named_samples", not positions))
    samples = along(sample)
    matrix = replace(
        from_array(array.to_numpy(), data.attrs.get("source", source)),
        samples=samples if named else samples.set_axis(row_positions(len(array))),
        genes=along(gene),
        named_samples=named,
        numbered_genes=array[gene].dtype.kind in "iu",
    )
    left_out = tuple(data.attrs.get("left_out", ()))
    return renamed(replace(matrix, left_out=left_out).noting(*data.attrs.get("notes", ())), options)


def from_array(data: Any, source: str) -> Matrix:
    """An unlabelled array with samples in rows."""
    if np.ma.isMaskedArray(data):
        data = np.ma.filled(data.astype(float), np.nan)
    try:
        values = data.toarray() if hasattr(data, "toarray") else np.asarray(data)
    except ValueError:
        raise InputError(f"The rows of {source} differ in length.") from None
    if values.ndim != 2:
        raise InputError(f"{source} must be a table with samples in rows, but its shape is {values.shape}.")
    if values.dtype.kind not in "biufOUS":
        raise InputError(f"{source} must hold real numbers, not {values.dtype}.")
    samples = pd.DataFrame(index=row_positions(len(values)))
    genes = pd.DataFrame(index=name_index(range(values.shape[1])))
    matrix = Matrix(source, values, samples, genes, named_samples=False, numbered_genes=True)
    if values.dtype.kind in "iuf":
        return matrix
    if values.dtype.kind == "b":
        return replace(matrix, coding=("false", "true")).noting(coding_note(("false", "true")))
    table, coding = code_two_labels(from_frame(pd.DataFrame(values), source), range(values.shape[1]))
    unreadable = unreadable_cells(table, range(values.shape[1]), samples.index)
    return replace(matrix, values=table.numbers, coding=coding, unreadable=unreadable, notes=table.notes)


def _expression(data: xr.Dataset, source: str, layer: str | None) -> xr.DataArray:
    tables = [str(name) for name, variable in data.data_vars.items() if variable.ndim == 2]
    name = layer or (tables[0] if len(tables) == 1 else "expression")
    if name not in tables:
        raise InputError(
            f"{source} has no two-dimensional variable {name!r}. "
            f"Choose one with layer=; it has {listed(tables) or 'none'}."
        )
    return data[name]


def _sample_dimension(data: xr.Dataset | xr.DataArray, array: xr.DataArray, options: ReadOptions) -> Any:
    first, second = array.dims
    if options.samples_in:
        return first if options.samples_in == "rows" else second
    variables = data.variables if isinstance(data, xr.Dataset) else data.coords
    group = variables.get(options.compared or "group")
    if group is not None and group.dims in ((first,), (second,)):
        return group.dims[0]
    turned = says(SAMPLE_NAMES, str(second)) or says(GENE_NAMES, str(first)) or first == "node"
    return second if turned else first


def renamed(matrix: Matrix, options: ReadOptions) -> Matrix:
    """With the names in the annotations that `sample_column` and `gene_column` point to."""
    if options.sample_column:
        column = require_column(options.sample_column, list(matrix.samples), "--sample-column", matrix.source)
        samples = matrix.samples.set_axis(name_index(matrix.samples[column]))
        matrix = replace(matrix, samples=samples, named_samples=True)
    if options.gene_column:
        column = require_column(options.gene_column, list(matrix.genes), "--gene-column", matrix.source)
        genes = matrix.genes.assign(**{column: matrix.genes.index}).set_axis(name_index(matrix.genes[column]))
        matrix = replace(matrix, genes=genes, numbered_genes=False)
    return matrix
