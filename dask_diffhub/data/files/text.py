"""Delimited text. pandas parses it, once the first lines have shown how."""

import io
import re
import warnings
from itertools import chain, islice, zip_longest

import numpy as np
import pandas as pd

from dask_diffhub.data.cells import MISSING, NUMBER, PADDED_CODE, PLAIN_NUMBER, decimal_mark
from dask_diffhub.data.files.header import Head, is_remark
from dask_diffhub.data.table import Table, from_cells
from dask_diffhub.data.vocabulary import GENE_NAMES, SAMPLE_NAMES, says
from dask_diffhub.errors import InputError, counted, listed

# The default number parser of pandas 2.3 crashes on an exponent of ten digits, as in the checksum
# 41e3000000000abc. This is what follows the e.
_LONG_EXPONENT = rb'[-+\s"]*[\d"]{9}'


def read_body(text: bytes, head: Head, source: str, decimal: str | None) -> Table:
    """The table under the header."""
    header = _full_header(head, source)
    columns = list(zip_longest(*(row.cells for row in head.body if row.cells != header), fillvalue=""))
    decimal = decimal or decimal_mark(columns[1:], source)
    seen = set(chain(*columns[1:])) - MISSING
    words = {cell for cell in seen if not NUMBER.fullmatch(cell) or PADDED_CODE.fullmatch(cell)}
    # Names, labels and codes such as 007 are kept as written.
    as_text = {0} | {at for at, cells in enumerate(columns) if not words.isdisjoint(cells)}
    # One column more than expected shows the rows that are too long.
    width = max([len(header), *(row.width for row in head.body)]) + 1
    cells = _parse(text, head, width, as_text, decimal, source)
    if (too_long := cells.iloc[:, len(header) :].map(_is_filled).any(axis=1)).any():
        raise InputError(
            f"{source}: the row of {listed(cells[0][too_long], 3)} has more cells than the header. "
            "A heading may be missing, or a cell may hold the separator without quotation marks."
        )
    table = _without_stray_rows(from_cells(cells, header, source, decimal))
    for cell in chain(*table.words.values()):
        if "\n" in cell and cell.count(head.separator) >= len(header) - 1:
            raise InputError(f"{source}: the quotation mark before {cell[:30]!r} is not closed on its line.")
    if not len(table.numbers):
        raise InputError(f"{source} has a header but no rows of values.")
    skipped = f"Skipped {counted(head.titles, 'line')} above the header of {source}."
    return table.noting(skipped) if head.titles else table


def _is_filled(cell: object) -> bool:
    return cell == cell and cell != " "


def _full_header(head: Head, source: str) -> list[str]:
    header = head.header.cells
    distinct_ids = len(set(header)) == len(header) and "".join(header).isdigit()
    if all(map(NUMBER.fullmatch, header)) and not distinct_ids:
        raise InputError(
            f"{source}: line {head.header.end} holds values ({listed(header, 3)}), not names. "
            "Add a header row with the names of the genes or samples."
        )
    longer = [row.cells for row in head.body if len(row.cells) == len(header) + 1]
    if 2 * len(longer) <= len(head.body):
        return header
    if not _lacks_first_heading(header[0], [row[0] for row in longer], [row[1] for row in longer]):
        # The last column has no name, or else the rows are too long and will be refused.
        return [*header, ""] if head.header.width > len(header) else header
    if head.header.width < head.body[0].width:
        return ["", *header]
    raise InputError(
        f"{source}: the last heading is empty. If the headings sit one cell too far left, as when a "
        "spreadsheet opens a file from R, move them right. Otherwise name the last column."
    )


def _lacks_first_heading(heading: str, first: list[str], second: list[str]) -> bool:
    """Whether the first column holds names that have no heading, as R's write.table leaves them."""
    if not heading or all(map(PLAIN_NUMBER.fullmatch, first)):
        return False
    if not (says(SAMPLE_NAMES, heading) or says(GENE_NAMES, heading)) or all(map(str.isdecimal, first)):
        return True
    return len(set(second)) == len(second) and not NUMBER.fullmatch(second[0])


def _has_long_exponent(text: bytes, start: int) -> bool:
    """Each letter is searched by itself, and from where it first occurs, which is much faster than [eE]."""
    firsts = {letter: text.find(letter, start) for letter in (b"e", b"E")}
    return any(
        re.compile(letter + _LONG_EXPONENT).search(text, at) for letter, at in firsts.items() if at >= 0
    )


def _parse(
    text: bytes, head: Head, width: int, as_text: set[int], decimal: str | None, source: str
) -> pd.DataFrame:
    stream = io.BytesIO(text)
    list(islice(stream, head.header.end))
    risky = _has_long_exponent(text, stream.tell())
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                stream,
                sep=head.separator,
                names=range(width),
                index_col=False,
                # Looking for spaces slows the parser by a tenth.
                skipinitialspace=text.find(b" ", stream.tell()) >= 0,
                decimal=decimal or ".",
                float_precision="round_trip" if risky else None,
                # "NA" is missing among numbers, but it is also a gene. A space, trimmed later, hides it.
                converters=dict.fromkeys(as_text, " {}".format),
                keep_default_na=False,
                na_values=MISSING,
            )
    except pd.errors.ParserError as error:
        if line := re.search(r"in line (\d+)", str(error)):
            number = int(line[1]) + head.header.end
            raise InputError(f"{source}: line {number} has more cells than the header.") from None
        raise InputError(f"{source} cannot be split into cells; is a quotation mark left open?") from None


def _without_stray_rows(table: Table) -> Table:
    """Without empty rows, comments, a row of units, repeats of the header, and notes under the table."""
    first = table.labels(0)
    stray, footer = np.zeros(len(first), bool), []
    for row in np.flatnonzero(np.isnan(table.numbers[:, -1]) | (first == table.header[0]))[::-1]:
        rest = [words[row] for column, words in table.words.items() if column]
        no_numbers = np.isnan(table.numbers[row, 1:]).all()
        if first[row] == table.header[0] and any(rest):
            stray[row] = rest == [table.header[column] for column in table.words if column]
        elif no_numbers and is_remark(first[row]):
            units = row == 0 and not first[row] and not np.isnan(table.numbers[1:2]).all()
            stray[row] = units or not any(rest) or first[row].startswith(("# ", "##", "#q2:"))
        # A single word is a gene or sample whose values are all missing.
        elif no_numbers and not any(rest) and stray[row + 1 :].all() and re.search(r"[\s:]", first[row]):
            footer.append(first[row])
            stray[row] = True
    skipped = f"Skipped what has no values at the end of {table.source}: {listed(footer[::-1], 3)}."
    return table.rows(~stray).noting(skipped) if footer else table.rows(~stray)
