"""Gene sets, from a GMT file or a mapping."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from dask_diffhub.data.files.opening import open_text, reading
from dask_diffhub.errors import InputError


def read_gene_sets(source: Any, encoding: str | None = None) -> dict[str, list[Any]]:
    """Read gene sets, as ``--gene-sets`` does.

    Parameters
    ----------
    source : str, path-like or mapping
        A GMT file, or a mapping of names to genes, which is only checked.
    encoding : str, optional
        The file's encoding, if it is not UTF-8.

    Returns
    -------
    dict of str to list
        The genes of each set: a value for the option `gene_sets` of `infer`.

    Examples
    --------
    >>> from pathlib import Path
    >>> import dask_diffhub as dh
    >>> _ = Path("sets.gmt").write_text("p53\\tdescription\\tTP53\\tMDM2")
    >>> dh.read_gene_sets("sets.gmt")
    {'p53': ['TP53', 'MDM2']}
    """
    if isinstance(source, str | os.PathLike):
        with reading(source) as path:
            return _read_gmt(open_text(path, encoding), path.name)
    if not isinstance(source, Mapping):
        raise InputError(f"gene_sets must be a GMT file or a mapping of names to genes; got {source!r:.60}.")
    for name, members in source.items():
        if isinstance(members, str) or not isinstance(members, Iterable):
            raise InputError(f"gene_sets: {name!r} must be a list of genes; got {members!r:.60}.")
    return {str(name): list(members) for name, members in source.items()}


def _read_gmt(lines: Iterable[str], source: str) -> dict[str, list[Any]]:
    sets: dict[str, list[Any]] = {}
    for number, line in enumerate(lines, 1):
        name, *rest = (field.strip().strip('"') for field in line.split("\t"))
        genes = list(filter(None, rest[1:]))
        if name and sets.setdefault(name, genes) != genes:
            sets[f"{name} (line {number})"] = genes
    if not any(sets.values()):
        raise InputError(f"{source}, line 1: expected a name, a description and genes, with tabs between.")
    return sets
