"""The study: samples by genes, and what is compared, as an `xarray.Dataset`.

It holds float64 `expression` on (sample, node), which is finite unless the attribute `missing` is "keep".
`group`, `library_size` and the other annotations are coordinates on `sample`; an annotation is numbers with
NaN, or text with None, where it is missing. The attribute `levels` lists the groups, or else `along` names
a continuous variable. Others are `source`, `named_samples`, `notes` and `left_out`.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dask_diffhub.data.cells import labels
from dask_diffhub.data.design import with_variable
from dask_diffhub.data.files.labelled import from_array, from_xarray
from dask_diffhub.data.files.load import load_data
from dask_diffhub.data.frames import as_pandas
from dask_diffhub.data.gene_names import settle_gene_names
from dask_diffhub.data.groups import sorted_levels, with_named_annotations
from dask_diffhub.data.layout import from_sample_rows
from dask_diffhub.data.matrix import Matrix
from dask_diffhub.data.missing import settle_missing
from dask_diffhub.data.names import require_column
from dask_diffhub.data.options import ReadOptions, as_labels
from dask_diffhub.data.sample_names import settle_names, without_reserved_names
from dask_diffhub.data.stacking import stack_groups
from dask_diffhub.data.table import Table
from dask_diffhub.data.vocabulary import DONOR_NAMES, ROW_NAMES, SAMPLE_NAMES, says
from dask_diffhub.errors import InputError, counted, listed


def from_groups(x: Any, y: Any, levels: Sequence[str] = ("X", "Y"), *, annotations: Any = None) -> xr.Dataset:
    """A study from two arrays, DataFrames or DataArrays with samples in rows.

    Labelled genes are matched by name. Every column of numbers is a gene, but for identifiers,
    `library_size` and those that `annotations` names.
    """
    options = ReadOptions(levels=as_labels(levels), annotations=as_labels(annotations), date_genes="keep")
    parts = [_one_group(data, name, options) for data, name in ((x, "x"), (y, "y"))]
    matrix = with_named_annotations(stack_groups(parts, options.levels), options)
    return to_study(settle_names(matrix, options), {"levels": list(as_labels(levels))})


def _one_group(data: Any, name: str, options: ReadOptions) -> Matrix:
    data = as_pandas(data)
    if isinstance(data, pd.DataFrame) and data.index.dtype.kind in "iu" and data.index.name is None:
        # Row numbers that are left over from choosing a group's rows.
        data = data.reset_index(drop=True)
    labelled = isinstance(data, pd.DataFrame | xr.DataArray) or hasattr(data, "obs")
    loaded = load_data(data, options, name) if labelled else from_array(data, name)
    if isinstance(loaded, Table):
        loaded = from_sample_rows(loaded, replace(options, genes=(_measured(loaded),)))
    return settle_missing(with_library_sizes(settle_gene_names(loaded, options)), "refuse")


def _measured(table: Table) -> tuple[str, ...]:
    """The headings of a table that is taken as given: a column called age or rin is a variable like any."""

    def is_identifier(column: int, heading: str) -> bool:
        named_so = any(says(pattern, heading) for pattern in (SAMPLE_NAMES, DONOR_NAMES, ROW_NAMES))
        return named_so and not (np.nan_to_num(table.numbers[:, column]) % 1).any()

    return tuple(
        heading
        for column, heading in enumerate(table.header)
        if heading != "library_size" and not is_identifier(column, heading)
    )


def check_study(study: Any, *, any_design: bool = False) -> xr.Dataset:
    """Check a Dataset that may have been built or subset by hand, and return it as a complete study.

    Without `any_design` it must have two groups and no gaps.
    """
    if not isinstance(study, xr.Dataset):
        raise InputError(
            f"Expected a study, as read() returns it, not a {type(study).__name__}. "
            "Use read(data, group=...) first, or give the two groups apart: infer(x, y)."
        )
    if "expression" not in study or set(study["expression"].dims) != {"sample", "node"}:
        raise InputError("A study needs the variable 'expression' on the dimensions 'sample' and 'node'.")
    along = study.attrs.get("along")
    compared = along or "group"
    if compared not in study.variables or study[compared].dims != ("sample",):
        raise InputError(f"A study needs the coordinate {compared!r} on 'sample', which read() adds.")
    options = ReadOptions(date_genes="keep")
    matrix = settle_gene_names(from_xarray(study, "the study", options), options)
    gaps = study.attrs.get("missing") == "keep"
    matrix = settle_missing(matrix, "keep", 1) if gaps else settle_missing(matrix, "refuse")
    if along:
        # The range of the variable was noted when the study was read.
        matrix, design = replace(with_variable(matrix, along), notes=matrix.notes), {"along": along}
    else:
        groups = labels(matrix.samples["group"])
        matrix, design = matrix.annotated("group", groups), {"levels": _levels(study, groups)}
    checked = to_study(with_library_sizes(matrix), design)
    if not any_design:
        _require_two_complete_groups(checked)
    return checked.assign_attrs(
        {key: value for key, value in study.attrs.items() if key not in checked.attrs}
    )


def _levels(study: xr.Dataset, groups: np.ndarray) -> list[str]:
    levels = as_labels(study.attrs.get("levels")) or sorted_levels(groups)
    if not 2 <= len(levels) == len(set(levels) - {""}) or not set(groups) <= set(levels):
        expected = f"the groups {listed(levels)} only" if "levels" in study.attrs else "two or more groups"
        raise InputError(
            f"A study must hold {expected}, but it has {listed(map(repr, sorted_levels(groups)))}. "
            "Choose them with read(study, levels=...)."
        )
    return list(levels)


def _require_two_complete_groups(study: xr.Dataset) -> None:
    if "along" in study.attrs:
        raise InputError("This compares two groups, and cannot follow a trend. Give --group, not --along.")
    if len(levels := study.attrs["levels"]) > 2:
        raise InputError(
            f"This compares two groups, but {study.attrs['source']} has {len(levels)}: {listed(levels, 8)}. "
            "Choose two with --levels X Y."
        )
    if np.isnan(study["expression"].values).any():
        raise InputError(
            f"This needs complete data, but {study.attrs['source']} has gaps. "
            "Read it with --missing drop-genes or --missing drop-samples."
        )


def split_by(study: xr.Dataset, column: str) -> dict[str, xr.Dataset]:
    """A study for each value of an annotation, in sorted order.

    Each has its own genes if `read` chose them with `by=column`. A part may lack one of the groups,
    which `check_study` refuses.
    """
    annotations = [str(name) for name, coord in study.coords.items() if coord.dims == ("sample",)]
    column = require_column(column, annotations, "--by", study.attrs.get("source", "the study"))
    values = labels(study[column].values)
    strata = sorted_levels(value for value in values if value)
    compared = study.attrs.get("along", "group")
    if len(set(zip(values, study[compared].values, strict=True))) == len(set(values)):
        raise InputError(f"--by: no value of {column} has samples of more than one {compared}.")
    unplaced = [
        {"kind": "sample", "name": str(name), "reason": f"no {column}"}
        for name in study["sample"].values[values == ""]
    ]
    attrs = {**study.attrs, "left_out": [*study.attrs.get("left_out", []), *unplaced]}
    panels = attrs.pop("panels", {}).get(column, {})
    parts = {}
    for stratum in strata:
        genes = study["node"].isin(panels[stratum]).values if stratum in panels else slice(None)
        part = study.isel(sample=values == stratum, node=genes)
        part.attrs = {
            **attrs,
            "notes": [*attrs.get("notes", []), f"Only the samples with {column} = {stratum}."],
        }
        parts[stratum] = part
    return parts


def with_library_sizes(matrix: Matrix) -> Matrix:
    """Record each sample's total over all genes, unless the data bring their own."""
    if "library_size" in matrix.samples:
        if matrix.samples["library_size"].dtype.kind not in "iuf":
            raise InputError(f"{matrix.source}: library_size must be numbers.")
        if (missing := matrix.samples["library_size"].isna()).any():
            raise InputError(
                f"{matrix.source}: library_size is missing for {listed(missing.index[missing])}."
            )
        return matrix
    with np.errstate(invalid="ignore"):
        sizes = matrix.values.sum(axis=1, dtype=float)
    for row in np.flatnonzero(~np.isfinite(sizes)):
        values = matrix.values[[row]].data if matrix.is_sparse else matrix.values[row]
        sizes[row] = values[np.isfinite(values)].sum(dtype=float)
    return matrix.annotated("library_size", sizes)


def to_study(matrix: Matrix, design: dict[str, Any]) -> xr.Dataset:
    samples, genes = matrix.values.shape
    reasons = Counter(f"{entry['kind']}s: {entry['reason']}" for entry in matrix.left_out)
    why = "".join(f" Left out {count:,} of the {reason}." for reason, count in reasons.items())
    if genes < 2:
        raise InputError(f"A network needs at least 2 genes, but {matrix.source} gives {genes}.{why}")
    for level in design.get("levels", ()):
        if not (matrix.samples["group"] == level).any():
            raise InputError(f"The group {level} of {matrix.source} has no samples.{why}")
    _refuse_if_too_large(matrix)
    matrix = without_reserved_names(matrix)
    nodes = matrix.genes.index.to_numpy(object)
    coords = {
        "sample": matrix.samples.index.to_numpy(object) if matrix.named_samples else np.arange(samples),
        "node": nodes.astype(np.int64) if matrix.numbered_genes else nodes,
        **{name: ("sample", _coordinate(column)) for name, column in matrix.samples.items()},
    }
    attrs = {
        **design,
        "source": matrix.source,
        "named_samples": matrix.named_samples,
        "notes": list(dict.fromkeys(matrix.notes)),
        "left_out": list(matrix.left_out),
    }
    return xr.Dataset(
        {"expression": (("sample", "node"), np.asarray(matrix.dense, dtype=float))}, coords, attrs
    )


def _coordinate(column: pd.Series) -> np.ndarray:
    if column.dtype.kind in "iuf":
        return column.to_numpy()
    return np.array([text or None for text in labels(column)], dtype=object)


def _refuse_if_too_large(matrix: Matrix) -> None:
    if not matrix.is_sparse:
        return
    import psutil

    samples, genes = matrix.values.shape
    if 16 * samples * genes > psutil.virtual_memory().available:
        raise InputError(
            f"{matrix.source}: {counted(samples, 'sample')} by {counted(genes, 'gene')} would not fit in "
            "memory. Choose genes with --most-variable or --genes, or sum the cells with --sum-by."
        )
