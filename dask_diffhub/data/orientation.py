"""Whether the samples of a table are its rows or its columns, decided from names and never from shape."""

from collections.abc import Iterator, Sequence

from dask_diffhub.data.groups import groups_in_names
from dask_diffhub.data.metadata import known_names
from dask_diffhub.data.names import find_name, match_names
from dask_diffhub.data.options import ReadOptions
from dask_diffhub.data.table import Table
from dask_diffhub.data.vocabulary import DONOR_NAMES, GENE_NAMES, SAMPLE_NAMES, says
from dask_diffhub.errors import InputError, listed


def find_samples(table: Table, options: ReadOptions, metadata: Sequence[Table], other: Table | None) -> str:
    """Either "rows" or "columns". `other` is the second group's table, if each group has its own."""
    if stated := options.samples_in or table.samples_in:
        return stated
    for in_rows, in_columns in _evidence(table, options, metadata, other):
        if in_rows != in_columns:
            return "rows" if in_rows else "columns"
    columns, rows = listed(filter(None, table.header), 8), listed(table.labels(0), 3)
    names = f"Its columns are {columns}; its rows begin with {rows}."
    if not (metadata or other or options.group_pattern):
        wanted = f"has no column or row {options.compared!r}" if options.compared else "needs --group"
        raise InputError(
            f"{table.source} {wanted}. {names} If the groups are in another file, add --metadata; "
            "if they are part of the sample names, --group-pattern."
        )
    if metadata and not _share_known([*table.header, *table.labels(0)], known_names(metadata)):
        theirs = listed(metadata[0].labels(0), 3)
        names = f"None of its names is in {metadata[0].source}, which begins with {theirs}. {names}"
    raise InputError(
        f"Cannot tell whether the samples of {table.source} are its rows or its columns. {names} "
        "Say which: --samples-in rows or --samples-in columns."
    )


def _evidence(
    table: Table, options: ReadOptions, metadata: Sequence[Table], other: Table | None
) -> Iterator[tuple[bool, bool]]:
    """Signs of samples in rows and of samples in columns, the strongest first."""
    across, down = table.header[1:], list(table.labels(0))
    group = options.compared or "group"
    yield bool(find_name(group, table.header)), bool(find_name(group, down))
    yield bool(find_name(options.sample_column, table.header)), bool(options.gene_column or options.layer)
    yield False, any(other.by_position for other in metadata)
    if metadata:
        known = known_names(metadata)
        text = filter(table.holds_labels, list(table.words)[:5])
        in_rows = max(_share_known(list(table.labels(at)), known) for at in {0, *text})
        in_columns = _share_known(across, known)
        # Numbers, such as row numbers and Entrez ids, match numbered samples by accident.
        if not all(map(str.isdecimal, down + across[-2:])):
            yield in_rows > 2 * in_columns, in_columns > 2 * in_rows
    if options.group_pattern:
        yield _falls_into_groups(down, options), _falls_into_groups(across, options)
    corner = table.header[0]
    if metadata or other or options.group_pattern:
        yield says(SAMPLE_NAMES, corner) or says(DONOR_NAMES, corner), says(GENE_NAMES, corner)
    if other:
        # Without a column of names there is nowhere for the genes' names to be but the header.
        yield not table.holds_labels(0) and bool(corner), False
        yield _mostly_shared(across, other.header[1:]), _mostly_shared(down, list(other.labels(0)))


def _share_known(names: list[str], known: set[str]) -> float:
    if exact := sum(name in known for name in names):
        return exact / len(names)
    # A few hundred show as well as all would whether they are spelled another way.
    some = names[:: 1 + len(names) // 500]
    return len(match_names(some, known)) / max(len(some), 1)


def _falls_into_groups(names: list[str], options: ReadOptions) -> bool:
    found = [group for group in groups_in_names(names, options.group_pattern or "") if group]
    if options.levels:
        return {level.casefold() for level in options.levels} <= {group.casefold() for group in found}
    return 2 <= len(set(found)) <= len(found) / 2


def _mostly_shared(ours: list[str], theirs: list[str]) -> bool:
    return len(set(ours) & set(theirs)) > 0.5 * max(len(ours), len(theirs))
