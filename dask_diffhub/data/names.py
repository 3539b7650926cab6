"""Comparing the names that people give to columns, samples and genes."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from dask_diffhub.errors import InputError, listed

_PUNCTUATION = re.compile(r"[\W_]+")
# A plus, or a minus that is not a hyphen between two words.
_SIGN = re.compile(r"\+|(?<=[^\s_-])-(?![^\W_]|-)")
# The last letter of a barcode (01A), or a word that an aligner appends without a gap (S1Aligned).
_GLUED_ENDING = re.compile(r"(?<=\d)[a-z]$|(?<=\w)(aligned|readspergene)$")
_MOST_WORDS = 30


def loose(name: str) -> str:
    """A name without what R and people change in it: letter case, punctuation, the X before a digit."""
    # macOS stores an accent as a character of its own.
    name = unicodedata.normalize("NFC", name)
    plain = name.casefold() if name.isalnum() else _PUNCTUATION.sub("_", name.casefold()).strip("_")
    return plain[1:] if plain[:1] == "x" and plain[1:2].isdigit() else plain


def same_signs(one: str, other: str) -> bool:
    """Whether two spellings may be one name, as CD4+ and CD4- are not. R turns both signs into dots."""
    through_r = any("." in name and not re.search("[-+]", name) for name in (one, other))
    return through_r or _SIGN.findall(one) == _SIGN.findall(other)


def match_names(ours: Sequence[str], theirs: Iterable[str]) -> dict[str, tuple[str, int]]:
    """For each of our names that fits just one of theirs: that name, and the difference in length.

    A name is matched as it is, or else in another spelling, or else as a part of a longer name, either
    way round. A name that has its equal is not matched to a longer one as well.
    """
    known = set(theirs)
    found = {name: (name, 0) for name in ours if name in known}
    free = _by_key(known - set(found), _spelling)
    for key, names in _by_key(set(ours) - known, _spelling).items():
        if len(names) == len(free.get(key, ())) == 1 and same_signs(names[0], free[key][0]):
            found[names[0]] = free.pop(key)[0], 0
    left = _by_key(set(ours) - set(found), _spelling)
    fits: dict[str, list[str]] = defaultdict(list)
    for name in chain(*left.values()) if free else ():
        fits[name] += next((free[part] for part in _parts(name) if part in free), [])
    for other in chain(*free.values()) if left else ():
        for name in next((left[part] for part in _parts(other) if part in left), []):
            fits[name].append(other)
    for name, others in fits.items():
        if len(others) == 1 and same_signs(name, others[0]):
            found[name] = others[0], abs(len(name) - len(others[0])) or 1
    return found


def _spelling(name: str) -> str:
    """A spreadsheet drops leading zeros."""
    return name.lstrip("0") or "0" if name.isdecimal() else loose(name)


def _parts(name: str) -> Iterator[str]:
    """The runs of words that a name may extend, the likeliest first.

    A file's name comes before its folders, S3 before S1 in S3_S1_L001, and TCGA-A1-01 before TCGA-A1.
    """
    steps = re.split(r"[/\\]", name)
    # A number is a name only where it is the whole name of a file, as in runs/7.bam.
    if number := re.fullmatch(r"(\d+)(\.[A-Za-z]\w*)+", steps[-1]):
        yield _spelling(number[1])
    for words in (loose(step).split("_")[:_MOST_WORDS] for step in reversed(steps)):
        for start in range(len(words)):
            runs = ("_".join(words[start:end]) for end in range(len(words), start, -1))
            parts = (part for run in runs for part in (run, _GLUED_ENDING.sub("", run)))
            yield from (part for part in parts if len(part) > 1 and not part.isdecimal())


def _by_key(names: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[key(name)].append(name)
    return {value: group for value, group in groups.items() if value}


def near_misses(ours: Iterable[str], theirs: Iterable[str]) -> str:
    """A sentence on the names that differ only in case or punctuation, or "" if there are none."""
    others = {loose(name): name for name in theirs}
    pairs = [f"{name} / {others[loose(name)]}" for name in ours if loose(name) in others]
    return f" Some differ only in spelling: {listed(pairs)}." if pairs else ""


def find_name(name: str | None, names: Sequence[str]) -> str | None:
    """The name as `names` spells it, allowing another letter case where that leaves one choice."""
    if name is None or name in names:
        return name
    found = {other for other in names if other.casefold() == name.strip().casefold()}
    return found.pop() if len(found) == 1 else None


def require_column(name: str, columns: Sequence[str], option: str, source: str) -> str:
    found = find_name(name, columns)
    if found is None:
        others = [column for column in columns if column not in ("", "library_size")]
        choices = f"The choices are {listed(others, 20)}." if others else "There are none."
        raise InputError(f"{option}: there is no column {name!r} for {source}. {choices}")
    return found
