"""The output of 10x Genomics' Cell Ranger: a folder of three files, or one .h5 file."""

from pathlib import Path
from typing import Any

import pandas as pd

from dask_diffhub.data.cells import labels
from dask_diffhub.data.matrix import Matrix, name_index
from dask_diffhub.errors import InputError, listed


def read_folder(path: Path, layer: str | None) -> Matrix:
    """From the folder, or from its matrix.mtx, whose companions share any prefix of its name."""
    from scipy.io import mmread

    found = sorted(path.glob("*matrix.mtx*")) if path.is_dir() else [path]
    prefix = found[0].name.partition("matrix.mtx")[0] if len(found) == 1 else ""
    beside = {file.name.removesuffix(".gz"): file for one in found for file in one.parent.iterdir()}
    genes = beside.get(f"{prefix}features.tsv") or beside.get(f"{prefix}genes.tsv")
    if len(found) != 1 or not genes or not (barcodes := beside.get(f"{prefix}barcodes.tsv")):
        raise InputError(
            f"{path.name} is {'a folder, but not' if path.is_dir() else 'not part of'} one set of 10x files "
            "(matrix.mtx, features.tsv and barcodes.tsv). Give one file: a table, or the matrix.mtx of a set."
        )
    features, cells = (
        pd.read_csv(file, sep="\t", header=None, dtype=str, na_filter=False) for file in (genes, barcodes)
    )
    return _matrix(path.name, mmread(found[0]), cells[0], [features[at] for at in features], layer)


def read_h5(path: Path, layer: str | None) -> Matrix:
    import h5py
    from scipy import sparse

    with h5py.File(path) as file:
        # Cell Ranger 2 named the group after the genome.
        group = next(iter(file.values())) if len(file) == 1 else file.get("matrix")
        if not (isinstance(group, h5py.Group) and {"barcodes", "indptr"} <= set(group)):
            raise InputError(
                f"{path.name}: only the .h5 files of 10x, for one genome, are read. Save it as CSV or .h5ad."
            )
        keys = ["features/id", "features/name", "features/feature_type", "genes", "gene_names"]
        parts = tuple(group[key][:] for key in ("data", "indices", "indptr"))
        counts = sparse.csc_array(parts, shape=tuple(group["shape"]))
        features = [group[key][:] for key in keys if key in group]
        return _matrix(path.name, counts, group["barcodes"][:], features, layer)


def _matrix(source: str, counts: Any, barcodes: Any, features: list[Any], layer: str | None) -> Matrix:
    """`features` are the ids and, where known, the symbols and the kinds of the rows of `counts`."""
    from scipy import sparse

    genes = pd.DataFrame(dict(zip(("gene_id", "symbol", "kind"), map(labels, features), strict=False)))
    if counts.shape != (len(genes), len(barcodes)):
        raise InputError(f"{source} has {len(genes)} features and {len(barcodes)} cells, not {counts.shape}.")
    symbols = genes.get("symbol", genes["gene_id"])
    genes.index = name_index(symbols.mask(symbols.duplicated(keep=False), genes["gene_id"]))
    matrix = Matrix(source, sparse.csr_array(counts.T), pd.DataFrame(index=name_index(barcodes)), genes)
    kinds = list(dict.fromkeys(genes.get("kind", ["Gene Expression"])))
    if layer and layer not in kinds:
        raise InputError(f"{source} has no layer {layer!r}. --layer can choose {listed(kinds)}.")
    if len(kinds) == 1:
        return matrix
    kind = layer or kinds[0]
    note = f"Took the features of kind {kind} in {source}; --layer can choose {listed(kinds)}."
    return matrix.keep_genes((genes["kind"] == kind).to_numpy()).noting(note)
