"""`read`: from a user's files or tables to a study."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import xarray as xr

from dask_diffhub.data import groups
from dask_diffhub.data.cells import labels
from dask_diffhub.data.design import choose_design
from dask_diffhub.data.files.load import load_data, load_metadata
from dask_diffhub.data.gene_list import keep_listed, load_gene_list
from dask_diffhub.data.gene_names import settle_gene_names
from dask_diffhub.data.layout import from_sample_columns, from_sample_rows
from dask_diffhub.data.long_form import from_long_form
from dask_diffhub.data.matrix import Matrix
from dask_diffhub.data.metadata import join_metadata
from dask_diffhub.data.missing import blank_annotation_codes, blank_codes, settle_missing
from dask_diffhub.data.names import find_name
from dask_diffhub.data.options import ReadOptions, as_codes, as_group_columns, as_labels
from dask_diffhub.data.orientation import find_samples
from dask_diffhub.data.panel import choose_panel
from dask_diffhub.data.pooling import pool_samples
from dask_diffhub.data.sample_names import settle_names
from dask_diffhub.data.stacking import stack_groups
from dask_diffhub.data.study import to_study, with_library_sizes
from dask_diffhub.data.summaries import drop_summaries, refuse_symmetric
from dask_diffhub.data.table import Table
from dask_diffhub.errors import InputError, counted, listed


def read(
    source: Any,
    *,
    group: str | Sequence[str] | None = None,
    along: str | None = None,
    levels: Sequence[Any] | None = None,
    metadata: Any = None,
    group_pattern: str | None = None,
    samples_in: str | None = None,
    sample_column: str | None = None,
    gene_column: str | None = None,
    annotations: str | Sequence[str] | None = None,
    where: Mapping[str, Any] | None = None,
    by: str | None = None,
    sum_by: str | Sequence[str] | None = None,
    average_by: str | Sequence[str] | None = None,
    genes: Any = None,
    most_variable: int | None = None,
    min_detected: float | None = None,
    missing: str = "refuse",
    max_missing: float | None = None,
    missing_codes: float | str | Sequence[float] | None = None,
    repeated_genes: str = "refuse",
    date_genes: str = "refuse",
    layer: str | None = None,
    sheet: str | None = None,
    metadata_sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> xr.Dataset:
    """Read expression values and their groups into a study.

    Parameters
    ----------
    source : path, DataFrame, AnnData, xarray object, or a list of them
        A file (text, Excel, Parquet, GCT, GEO series matrix, .h5ad, 10x) or a table in memory. A list
        gives one for each group.
    group : str or list of str, default "group"
        The annotation that holds the groups. Several are crossed, into groups such as "mutant:treated".
    along : str, optional
        In place of `group`, a numeric annotation, such as age, with which the network may change.
    levels : sequence of two or more labels, optional
        The groups, X or the reference first. By default all, in sorted order, if there are at most six.
    metadata : path, DataFrame, Series, or a list of them, optional
        Annotations of the samples, which are joined by name.
    group_pattern : str, optional
        A regular expression whose first parentheses find the group in a sample's name.
    samples_in : {"rows", "columns"}, optional
        Where the samples are, if the names do not show it.
    sample_column, gene_column : str, optional
        The column that names the samples, or the genes. A table in long form has both.
    annotations : str or list of str, optional
        Numeric columns that are not genes.
    where : mapping, optional
        Keep the samples whose annotation has this value, or one of a list: ``{"tissue": "Liver"}``.
        A value may be a comparison: ``{"age": [">=40", "<60"], "site": "!=Oslo"}``.
    by : str, optional
        An annotation, such as the cell type, within whose values cells are summed and genes chosen.
    sum_by : str or list of str, optional
        Sum the cells that share these annotations, such as the donor, within each group.
    average_by : str or list of str, optional
        Average the technical replicates that share these annotations, within each group.
    genes : list of str or path, optional
        Keep these genes. A file has one name on each line.
    most_variable : int, optional
        Keep this many genes, by their variance in all groups together.
    min_detected : float, optional
        Keep the genes that are not zero in this share of the samples.
    missing : {"refuse", "drop-genes", "drop-samples", "keep"}, default "refuse"
        What to do about missing values. "keep" leaves them as NaN.
    max_missing : float, optional
        First leave out the genes that lack a larger share of their values. With "keep", 0.2 by default.
    missing_codes : float, list of float or "none", optional
        The numbers that mean missing. By default, usual codes that lie far from all other values.
    repeated_genes : {"refuse", "sum", "mean", "drop"}, default "refuse"
        What to do about gene names that occur more than once.
    date_genes : {"refuse", "drop", "keep"}, default "refuse"
        What to do about gene names that a spreadsheet turned into dates.
    layer : str, optional
        Which of several measures to take: an AnnData layer or "raw", a variable of a Dataset, a family
        of columns such as "FPKM", or a long table's column of values.
    sheet, metadata_sheet : str, optional
        The sheet of a workbook that has several.
    decimal : {".", ","}, optional
        The decimal mark, if the numbers do not show it.
    encoding : str, default "utf-8"
        The encoding of every text file.

    Returns
    -------
    xarray.Dataset
        `expression` on (sample, node), with `group` and the other annotations as coordinates. The
        attributes `notes` and `left_out` say what was taken as what, and what was not used.

    Raises
    ------
    InputError
        If the input is unusable or ambiguous. The message names the place and the way on.

    Examples
    --------
    >>> import pandas as pd
    >>> import dask_diffhub as dh
    >>> counts = pd.DataFrame([[5, 7, 1, 2], [9, 8, 6, 4]], ["Myc", "Fos"], ["WT1", "WT2", "KO1", "KO2"])
    >>> dh.read(counts, group_pattern="WT|KO")["group"].values.tolist()
    ['WT', 'WT', 'KO', 'KO']
    """
    if where is not None and not isinstance(where, Mapping):
        raise InputError(
            f"where must map annotations to values, as {{'tissue': 'Liver'}} does, not {where!r}."
        )
    columns = as_group_columns(group)
    if isinstance(source, xr.Dataset) and columns in ((), ("group",)) and not (group_pattern or along):
        along = source.attrs.get("along") if not columns and levels is None else None
        levels = source.attrs.get("levels") if levels is None else levels
    options = ReadOptions(
        group=columns[0] if columns else None,
        crossed=columns if len(columns) > 1 else (),
        along=along,
        levels=None if levels is None else as_labels(levels),
        group_pattern=group_pattern,
        samples_in=samples_in,
        sample_column=sample_column,
        gene_column=gene_column,
        annotations=as_labels(annotations),
        where={column: as_labels(values) for column, values in (where or {}).items()},
        by=by,
        sum_by=as_labels(sum_by),
        average_by=as_labels(average_by),
        most_variable=most_variable,
        min_detected=min_detected,
        missing=missing,
        max_missing=max_missing,
        missing_codes=as_codes(missing_codes),
        repeated_genes=repeated_genes,
        date_genes=date_genes,
        layer=layer,
        sheet=sheet,
        decimal=decimal,
        encoding=encoding,
    )
    options = replace(options, genes=load_gene_list(genes, encoding))
    sources = _as_list(source)
    if not sources:
        raise InputError("Give one table, or one for each group.")
    tables = [load_metadata(one, options, metadata_sheet) for one in _as_list(metadata)]
    if len(sources) == 1:
        matrix = _matrix(load_data(sources[0], options), None, tables, options)
    else:
        matrix, options = _several_tables(sources, tables, options)
    return _study(join_metadata(matrix, tables, options), options)


def _several_tables(
    sources: list[Any], metadata: list[Table], options: ReadOptions
) -> tuple[Matrix, ReadOptions]:
    """Each table is a group, unless an annotation or a pattern gives the groups."""
    loaded = [load_data(one, options, f"table {number}") for number, one in enumerate(sources, 1)]
    parts = [_matrix(data, loaded[at - 1], metadata, options) for at, data in enumerate(loaded)]
    annotated = (options.group and metadata) or find_name(options.group, list(parts[0].samples))
    levels = None
    if not (options.group_pattern or options.along or options.crossed or annotated):
        levels = options.levels or _file_levels(sources)
        if len(levels) != len(parts):
            raise InputError(f"--levels must name each of the {len(parts)} tables, not {listed(levels)}.")
        options = replace(options, group=None, levels=levels)
    return stack_groups(parts, levels, drop_unshared=options.missing in ("drop-genes", "keep")), options


def _matrix(
    data: Table | Matrix, other: Table | Matrix | None, metadata: list[Table], options: ReadOptions
) -> Matrix:
    """All samples of one source, and the genes that are asked for by name."""
    if isinstance(data, Table):
        refuse_symmetric(data.numbers, data.source)
        data = from_long_form(data, options) or data
    side = ""
    if isinstance(data, Table):
        side = find_samples(data, options, metadata, other if isinstance(other, Table) else None)
        data = (from_sample_rows if side == "rows" else from_sample_columns)(data, options, metadata)
    matrix = with_library_sizes(blank_codes(drop_summaries(data, set()), options))
    if any(entry["name"] in options.listed_genes for entry in matrix.left_out):
        # A genus or a total that is asked for by name is kept, but is still no part of the library.
        kept = blank_codes(drop_summaries(data, options.listed_genes), options)
        matrix = replace(kept, samples=matrix.samples)
    if side:
        sizes = f"{counted(len(matrix.samples), 'sample')} in {side} and {counted(len(matrix.genes), 'gene')}"
        note = f"Read {sizes} ({listed(matrix.genes.index, 2)}) from {matrix.source}."
        matrix = replace(matrix, notes=(note, *matrix.notes))
    return settle_gene_names(keep_listed(matrix, options.genes), options)


def _study(matrix: Matrix, options: ReadOptions) -> xr.Dataset:
    matrix = groups.filter_samples(groups.with_named_annotations(matrix, options), options)
    matrix, design = choose_design(blank_annotation_codes(matrix, options), options)
    if options.by:
        matrix = groups.unify_case(matrix, options.by)
        matrix = matrix.drop_samples(labels(matrix.samples[options.by]) == "", f"no {options.by}")
    matrix = settle_missing(with_library_sizes(matrix), options.missing, options.max_missing)
    matrix = settle_names(matrix, options)
    if options.pooled_by:
        matrix = pool_samples(matrix, options)
    matrix, panels = choose_panel(matrix, options)
    study = to_study(matrix, design)
    if options.missing in ("drop-samples", "keep"):
        # The analysis has a part in both: only it knows which annotations are needed.
        study.attrs["missing"] = options.missing
    if panels:
        nodes = study["node"].values
        study.attrs["panels"] = {options.by: {name: nodes[panel].tolist() for name, panel in panels.items()}}
    return study


def _as_list(sources: Any) -> list[Any]:
    if sources is None:
        return []
    return list(sources) if isinstance(sources, list | tuple) else [sources]


def _file_levels(sources: list[Any]) -> tuple[str, ...]:
    """The files' names as the names of their groups."""
    paths = [os.fspath(one) for one in sources if isinstance(one, str | os.PathLike)]
    names = tuple(Path(path.removesuffix(".gz")).stem for path in paths)
    if len(set(names) - {""}) == len(sources):
        return names
    return ("X", "Y") if len(sources) == 2 else as_labels(range(1, len(sources) + 1))
