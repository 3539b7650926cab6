"""What the text of a cell means: a number, a missing value or a label."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from dask_diffhub.errors import InputError

MISSING = frozenset(["", "NA", "N/A", "n/a", "NaN", "nan", "NAN", "null", "NULL", "#N/A", "<NA>"])

NUMBER = re.compile(r"[-+−]?(\d++(?:[.,]\d{3})*[.,]?\d*+|[.,]\d+)([eE][-+]?\d+)?")
PLAIN_NUMBER = re.compile(r"[-+]?\d+[.,]\d+")
PADDED_CODE = re.compile(r"0\d+")
_WHOLE = re.compile(r"\d\d+")
_OTHER_MARK = {".": ",", ",": "."}
# Numbers with their thousands set apart, by decimal mark.
_GROUPED = {
    mark: re.compile(rf"[-+−]?[1-9]\d{{0,2}}([{other}\s'’])\d{{3}}(\1\d{{3}})*([{mark}]\d+)?")
    for mark, other in _OTHER_MARK.items()
}
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def label(value: Any) -> str:
    """A name or label as text: trimmed, "" if absent, and 1.0 as "1"."""
    if isinstance(value, str):
        return str(value).strip()
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def labels(values: Iterable[Any]) -> np.ndarray:
    return np.array([label(value) for value in values], dtype=object)


def missing_as_none(words: np.ndarray) -> np.ndarray:
    """For labels, among which "null" is a genotype."""
    return np.where([word in MISSING and word != "null" for word in words], np.array(None), words)


def decimal_mark(columns: Sequence[Sequence[str]], source: str) -> str | None:
    """The decimal mark that these columns of cells show, or None if they show none.

    "1,234" alone could be either number. So could "1.234" in a column that also has cells like "233".
    """
    numbers = list(filter(NUMBER.fullmatch, dict.fromkeys(chain(*columns))))
    unclear = dict.fromkeys(filter(_EITHER_WAY.fullmatch, numbers))
    # The last mark is the decimal one, unless it occurs twice.
    marks = filter(None, (re.findall("[.,]", word) for word in numbers if word not in unclear))
    votes = Counter(found[-1] if found.count(found[-1]) == 1 else _OTHER_MARK[found[-1]] for found in marks)
    if votes:
        return max(".,", key=votes.__getitem__)
    beside_whole = {word for cells in columns if any(map(_WHOLE.fullmatch, cells)) for word in cells}
    if doubtful := [word for word in unclear if "," in word or word in beside_whole]:
        raise InputError(
            f"{source}: the value {doubtful[0]} may have a decimal mark or a thousands separator. "
            "Say which is the decimal mark: --decimal . or --decimal ,"
        )
    return "." if unclear else None


def to_numbers(words: np.ndarray, decimal: str) -> np.ndarray:
    """Cells as numbers, with NaN for those that are missing or are not numbers."""
    codes, distinct = pd.factorize(words)
    return np.array([_number(word, decimal) for word in distinct], float)[codes]


def _number(word: str, decimal: str) -> float:
    if word[:1].isalpha() and word[0] not in "iI":
        return np.nan
    if grouped := _GROUPED[decimal].fullmatch(word):
        word = word.replace(grouped[1], "")
    if "_" in word or _OTHER_MARK[decimal] in word:
        return np.nan
    try:
        return float(word.replace("−", "-").replace(decimal, "."))
    except ValueError:
        return np.nan
