"""Genes whose names are absent, repeated, or were turned into dates."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from dask_diffhub.data.matrix import Matrix
from dask_diffhub.data.options import ReadOptions
from dask_diffhub.data.pooling import sum_rows
from dask_diffhub.errors import InputError, listed

_MONTH = r"(feb|mar|mär|mrz|apr|sep|sept|oct|okt|nov|dec|dez)"
_DATE = re.compile(
    rf"\d\d?(-|\. ?){_MONTH}(-\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d([ T]00:00:00)?"
    r"|\d\d?[/.]\d\d?[/.](19|20)\d\d|\d\d?/\d\d?/\d\d",
    re.IGNORECASE,
)
# A date whose cell was formatted as a number again: days since 1900, for the years 1998 to 2036.
_DAY_NUMBER = re.compile(r"(3[6-9]|4\d)\d{3}")


def settle_gene_names(matrix: Matrix, options: ReadOptions) -> Matrix:
    nameless = np.asarray(matrix.genes.index == "")
    if nameless.any():
        before = pd.Series(matrix.genes.index.where(~nameless)).ffill()[nameless]
        places = [f"the one after {name}" if isinstance(name, str) else "the first" for name in before]
        matrix = matrix.keep_genes(~nameless).listing("gene", places, "no name")
    return _settle_repeats(_settle_dates(matrix, options.date_genes), options.repeated_genes)


def _settle_dates(matrix: Matrix, choice: str) -> Matrix:
    names = matrix.genes.index
    dates = np.array([_DATE.fullmatch(name) is not None for name in names], bool)
    if 10 * sum(map(str.isdecimal, names)) < len(names):
        dates |= np.array([_DAY_NUMBER.fullmatch(name) is not None for name in names], bool)
    if choice == "keep" or not dates.any() or dates.all():
        return matrix
    if choice == "drop":
        return matrix.drop_genes(dates, "name turned into a date")
    raise InputError(
        f"{matrix.source}: a spreadsheet seems to have turned gene names into dates: {listed(names[dates])}. "
        "It does so to SEPT2, MARCH1 and their like, and 1-Mar may have been MARCH1 or MARC1. "
        "Restore the names, or add --date-genes drop or --date-genes keep."
    )


def _settle_repeats(matrix: Matrix, choice: str) -> Matrix:
    names = matrix.genes.index
    if names.is_unique:
        return matrix
    repeats = names[names.duplicated()].unique()
    if 2 * names.nunique() < len(names) and all(
        (matrix.samples.index[0], name) in matrix.unreadable for name in repeats
    ):
        raise InputError(
            f"{matrix.source} has several rows of headings, as Olink's wide export does, and those of the "
            f"first repeat: {listed(repeats)}. Keep only the row that names the genes, or export it long."
        )
    if choice == "refuse":
        raise InputError(
            f"{matrix.source}: gene names occur more than once: {listed(repeats)}. "
            "Make them distinct, or add --repeated-genes sum (for counts), mean (for log values) or drop."
            + (f" --gene-column can choose {listed(matrix.genes)}." if matrix.genes.size else "")
        )
    if choice == "drop":
        return matrix.keep_genes(~names.isin(repeats)).listing("gene", repeats, "repeated name")
    codes = names.factorize()[0]
    values = sum_rows(matrix.values.T, codes, mean=choice == "mean").T
    merged = replace(
        matrix, values=values.tocsr() if matrix.is_sparse else values, genes=matrix.genes[~names.duplicated()]
    )
    return merged.noting(f"Took the {choice} of the values under each repeated gene name: {listed(repeats)}.")
