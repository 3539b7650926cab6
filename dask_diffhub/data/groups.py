"""The labels of samples: their spellings, their order, and the filter on them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from dask_diffhub.data.cells import label, labels
from dask_diffhub.data.matrix import Matrix
from dask_diffhub.data.names import require_column
from dask_diffhub.data.options import ReadOptions
from dask_diffhub.errors import InputError, counted, listed

_COMPARISON = re.compile(r"(!=|[<>]=?)\s*(.+)")
_ORDERS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}


def groups_in_names(names: Iterable[str], pattern: str) -> list[str]:
    """What the pattern's first parentheses, or else the whole pattern, match in each name."""
    matches = map(re.compile(pattern).search, names)
    return [(match[1 if match.re.groups else 0] or "") if match else "" for match in matches]


def with_named_annotations(matrix: Matrix, options: ReadOptions) -> Matrix:
    """Check that the annotations that options name exist, and give them the options' spelling."""
    flags = {"--where": options.where, "--by": [options.by], options.pooling_flag: options.pooled_by}
    flags |= {"--group": options.crossed, "--along": [options.along]}
    for flag, names in {**flags, "--annotations, --covariates or --blocks": options.annotations}.items():
        for name in names:
            if name is None or name in matrix.samples:
                continue
            if name == "sample" and matrix.named_samples:
                matrix = matrix.annotated(name, matrix.samples.index)
                continue
            found = require_column(name, list(matrix.samples), flag, matrix.source)
            matrix = replace(matrix, samples=matrix.samples.rename(columns={found: name}))
    return matrix


def filter_samples(matrix: Matrix, options: ReadOptions) -> Matrix:
    """Keep the samples that have one of the wanted values, and that pass every comparison, such as >=40."""
    for column, wanted in options.where.items():
        values = labels(matrix.samples[column])
        # The labels ">89" and "<5" mean themselves where samples have them.
        tests = [test for value in wanted if value not in values and (test := _COMPARISON.fullmatch(value))]
        plain = [value for value in wanted if value not in {test[0] for test in tests}]
        keep = _among(values, plain, column) if plain else values != ""
        for sign, value in (test.groups() for test in tests):
            if sign == "!=":
                keep &= ~_among(values, [value], column)
            elif matrix.samples[column].dtype.kind in "iuf" and re.fullmatch(
                r"-?\d*\.?\d+([eE]-?\d+)?", value
            ):
                keep &= _ORDERS[sign](matrix.samples[column].to_numpy(), float(value))
            else:
                raise InputError(f"--where: {column} {sign} {value} needs numbers. It has {tally(values)}.")
        rules = [f"= {' or '.join(plain)}"] * bool(plain) + [" ".join(test.groups()) for test in tests]
        note = (
            f"Kept the {keep.sum():,} of {counted(len(keep), 'sample')} with {column} {' and '.join(rules)}."
        )
        matrix = matrix.keep_samples(keep).noting(note)
    return matrix


def _among(values: np.ndarray, wanted: list[str], column: str) -> np.ndarray:
    spelling = _spellings(values, wanted)
    if absent := [value for value in wanted if value not in spelling.values()]:
        raise InputError(
            f"--where: no sample has {column} = {listed(absent)}. The values are {tally(values)}."
        )
    return np.array([spelling.get(value) in wanted for value in values])


def sorted_levels(groups: Iterable[str]) -> tuple[str, ...]:
    """An order that depends on neither the rows nor the letter case, with 2 before 10."""
    distinct = sorted(set(groups), key=lambda group: (group.casefold(), group))
    return tuple(sorted(distinct, key=int) if all(map(str.isdecimal, distinct)) else distinct)


def unify_case(matrix: Matrix, column: str, preferred: Iterable[str] = ()) -> Matrix:
    values = labels(matrix.samples[column])
    spelling = _spellings(values, preferred)
    changed = [f"{old!r} as {new!r}" for old, new in sorted(spelling.items()) if old != new]
    if not changed:
        return matrix
    unified = labels(spelling.get(value, "") for value in values)
    return matrix.annotated(column, unified).noting(f"Read {listed(changed)}.")


def _spellings(values: np.ndarray, preferred: Iterable[str]) -> dict[str, str]:
    """One spelling for labels that are written differently, unless only case tells them apart (AA, Aa)."""
    counts = Counter(value for value in values if value)
    preferred = list(preferred)
    chosen: dict[str, str] = {}
    for value in [*preferred, *sorted(counts, key=lambda value: (-counts[value], value))]:
        chosen.setdefault(folded(value), value)
    only_case = len(counts) > 1 and len(set(map(folded, counts))) == 1
    if only_case or len(set(map(folded, preferred))) < len(preferred):
        return {value: value for value in counts}
    return {value: chosen[folded(value)] for value in counts}


def folded(value: str) -> str:
    if re.fullmatch(r"-?\d+\.\d+", value):
        return label(float(value))
    return " ".join(unicodedata.normalize("NFKC", value).casefold().split())


def tally(values: np.ndarray) -> str:
    counts = Counter(value for value in values if value)
    return listed((f"{value} ({count:,})" for value, count in counts.most_common()), 8) or "no values"
