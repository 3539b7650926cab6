"""What is compared: two or more groups, the cells of crossed annotations, or the values of a variable."""

from typing import Any

import numpy as np

from dask_diffhub.data.cells import MISSING, labels, to_numbers
from dask_diffhub.data.groups import groups_in_names, sorted_levels, tally, unify_case
from dask_diffhub.data.matrix import Matrix
from dask_diffhub.data.names import find_name, require_column
from dask_diffhub.data.options import ReadOptions
from dask_diffhub.data.sample_names import set_aside
from dask_diffhub.errors import InputError, counted, listed

# A column with more values than this, or with rarer ones, was hardly meant as a whole.
_MOST_GROUPS, _FEWEST_SAMPLES = 6, 3


def choose_design(matrix: Matrix, options: ReadOptions) -> tuple[Matrix, dict[str, Any]]:
    """The samples that are compared, and the attributes in which a study records how."""
    if options.along:
        return with_variable(matrix, options.along), {"along": options.along}
    if not options.crossed:
        matrix, levels = _choose_levels(_with_groups(matrix, _labels(matrix, options)), options)
        return matrix, {"levels": levels}
    for column in options.crossed:
        matrix = unify_case(matrix, column)
    columns = [labels(matrix.samples[column]) for column in options.crossed]
    rows = list(zip(*columns, strict=True))
    cells = {":".join(row): row for row in rows if all(row)}
    orders = [sorted_levels(set(column) - {""}) for column in columns]
    order = sorted(cells, key=lambda cell: list(map(tuple.index, orders, cells[cell])))
    matrix = _with_groups(matrix, labels(":".join(row) if all(row) else "" for row in rows))
    matrix, levels = _choose_levels(matrix, options, order)
    # `levels` may spell a cell in another letter case.
    chosen = [cells[find_name(level, order) or level] for level in levels]
    crossed = {
        column: dict(zip(levels, values, strict=True))
        for column, values in zip(options.crossed, zip(*chosen, strict=True), strict=True)
    }
    return matrix, {"levels": levels, "crossed": crossed}


def with_variable(matrix: Matrix, name: str) -> Matrix:
    """Keep the samples that have a value of the continuous variable."""
    words = labels(matrix.samples[name])
    numbers = to_numbers(words, ".")
    if text := sorted(set(words[~np.isfinite(numbers)]) - MISSING):
        raise InputError(
            f"--along needs numbers, but {name} of {matrix.source} has {listed(map(repr, text))}. Write "
            f"numbers for these, or leave them out with --where. If they are groups, give --group {name}."
        )
    matrix = matrix.annotated(name, numbers).drop_samples(np.isnan(numbers), f"no {name}")
    if len(set(words) - MISSING) < 3:
        raise InputError(
            f"--along needs three or more values, but {name} of {matrix.source} has {tally(words)}. "
            f"Compare two with --group {name}."
        )
    return matrix.noting(
        f"Found {counted(len(matrix.samples), 'sample')} with {name} from "
        f"{np.nanmin(numbers):g} to {np.nanmax(numbers):g}."
    )


def _labels(matrix: Matrix, options: ReadOptions) -> np.ndarray:
    """Each sample's group, or ""."""
    if not options.group_pattern:
        column = require_column(options.group or "group", list(matrix.samples), "--group", matrix.source)
        return labels(matrix.samples[column])
    names = matrix.samples.index
    if found := find_name(options.group, list(matrix.samples)):
        names = matrix.samples[found]
    groups = labels(groups_in_names(labels(names), options.group_pattern))
    if not any(groups):
        raise InputError(f"--group-pattern {options.group_pattern} matches none of {listed(names, 3)}.")
    return groups


def _with_groups(matrix: Matrix, groups: np.ndarray) -> Matrix:
    if "group" in matrix.samples and not np.array_equal(labels(matrix.samples["group"]), groups):
        matrix = set_aside(matrix, "group")
    return matrix.annotated("group", groups)


def _choose_levels(
    matrix: Matrix, options: ReadOptions, cells: list[str] | None = None
) -> tuple[Matrix, list[str]]:
    """Keep the samples of the groups that `levels` names, or else of all. `cells` are crossed groups."""
    matrix = unify_case(matrix, "group", options.levels or ())
    groups = labels(matrix.samples["group"])
    present = set(groups) - {""}
    levels = list(options.levels or cells or sorted_levels(present))
    where = f"{':'.join(options.crossed) or options.group or 'the group'} for {matrix.source}"
    if len(levels) < 2:
        raise InputError(f"Two groups are needed, but {where} has {tally(groups)}.")
    if absent := [level for level in levels if level not in present]:
        hint = (
            " In a file that label means missing: rename the group." if MISSING.intersection(absent) else ""
        )
        raise InputError(f"--levels: {absent[0]!r} is not a value of {where}: {tally(groups)}.{hint}")
    if len(levels) > 2 and not options.levels:
        many = len(levels) > _MOST_GROUPS and not cells
        if many or min((groups == level).sum() for level in levels) < _FEWEST_SAMPLES:
            numeric = options.group and np.isfinite(to_numbers(labels(levels), ".")).all()
            raise InputError(
                f"There are {len(levels):,} values of {where}: {tally(groups)}. Choose two or more with "
                "--levels." + (f" For a trend, give --along {options.group} instead." if numeric else "")
            )
        matrix = matrix.noting(
            f"Took all {len(levels)} groups, in the order {', '.join(levels)}. --levels chooses and orders."
        )
    matrix = matrix.drop_samples(groups == "", "no group")
    matrix = matrix.drop_samples(~np.isin(groups[groups != ""], levels), "in another group")
    for level in levels if matrix.named_samples else ():
        names = sorted(matrix.samples.index[matrix.samples["group"] == level])
        shown = names if len(names) < 6 else [*names[:2], "...", *names[-2:]]
        matrix = matrix.noting(f"Found {counted(len(names), 'sample')} of {level}: {', '.join(shown)}.")
    return matrix, levels
