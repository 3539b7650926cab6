"""Where the header of a text table is and what separates its cells, from its first lines."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from dask_diffhub.data.cells import MISSING, NUMBER
from dask_diffhub.errors import InputError

_REMARK = re.compile(r'[\s,;"]*$|\s*"?[#!]')
_COMMENT = re.compile(r'^("?)#(?!q2:)[# ]*')
_DECIMAL_COMMAS = re.compile(r"[ ;|]-?\d+,\d+[ ;|]-?\d+,\d")


@dataclass(frozen=True)
class Row:
    cells: list[str]  # trimmed, without the empty ones at the end
    width: int  # with them
    end: int  # the number of its last line


@dataclass(frozen=True)
class Head:
    remarks: list[str]  # the comments and empty lines that the file begins with
    separator: str
    titles: int  # the number of other rows above the header
    header: Row
    body: list[Row]  # the first rows under it


def is_remark(line: str) -> bool:
    return _REMARK.match(line) is not None


def read_head(text: bytes, source: str, *, preamble: int = 0, fewest_rows: int = 6) -> Head:
    """The start of a table. The first `preamble` lines count as remarks, whatever they hold."""
    remarks: list[str] = []
    lines: list[str] = []
    for line in map(bytes.decode, io.BytesIO(text)):
        (remarks if not lines and (is_remark(line) or len(remarks) < preamble) else lines).append(line)
        if len(lines) >= fewest_rows and (len(lines) >= 200 or sum(map(len, lines)) > 100_000):
            break
    if not lines:
        raise InputError(f"{source} is empty.")
    separator = _separator([line for line in lines if not is_remark(line)], source)
    rows = _split(lines, separator, len(remarks))
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    width = max(widths, key=lambda width: (widths[width] * width, width), default=1)
    # Some programs write the header as a comment: "#OTU ID", "# gene".
    comments = [_COMMENT.sub(r"\1", line) for line in remarks if _COMMENT.match(line)]
    for row in _split([line for line in comments if separator in line][-1:], separator, len(remarks) - 1):
        if len(row.cells) == width and _is_data(rows):
            return Head(remarks, separator, 0, row, rows)
    titles = next((at for at in range(len(rows) - 1) if _is_header(rows[at:], width)), 0)
    return Head(remarks, separator, titles, rows[titles], rows[titles + 1 :])


def _split(lines: list[str], separator: str, lines_before: int) -> list[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = []
    for record in reader:
        cells = [cell.strip() for cell in record]
        while cells and not cells[-1]:
            cells.pop()
        rows.append(Row(cells, len(record), lines_before + reader.line_num))
    return [row for row in rows if row.cells]


def _separator(lines: list[str], source: str) -> str:
    """The separator that splits most lines into the same number of cells. Of equals, the first wins."""
    if sum("\t" in line for line in lines) >= 0.9 * len(lines):
        return "\t"
    scores = {}
    for separator in "\t;,| ":
        with suppress(csv.Error):
            widths = [len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)]
            for usual, count in Counter(width for width in widths if width > 1).most_common(1):
                # Spaces also occur within labels, and commas within numbers.
                weight = {" ": 0.6, ",": 0.5 if _DECIMAL_COMMAS.search(lines[-1]) else 1}.get(separator, 1)
                # R's write.table leaves the header one cell short.
                scores[separator] = weight * (count + 0.5 * (widths[0] == usual - 1))
    if not scores:
        raise InputError(f"{source} has one column only: no tabs, commas, semicolons or spaces divide it.")
    return max(scores, key=scores.__getitem__)


def _is_header(rows: list[Row], width: int) -> bool:
    """Whether the first row is the header. A title is sparser, and no data follow it."""
    cells = rows[0].cells
    return (len(cells) >= width and all(cells[1:])) or (
        2 * sum(map(bool, cells)) >= width and _is_data(rows[1:])
    )


def _is_data(rows: list[Row]) -> bool:
    """Whether the first row is mostly numbers, or has a label that comes again further down its column."""
    cells = rows[0].cells[1:]
    if cells and 2 * sum(NUMBER.fullmatch(cell) is not None for cell in cells) >= len(cells):
        return True
    later = [row.cells[1:] for row in rows if row.cells != rows[0].cells]
    return any(a == b and a not in MISSING for row in later for a, b in zip(cells, row, strict=False))
