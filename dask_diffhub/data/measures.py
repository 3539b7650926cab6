"""Tables that give several measures of each sample side by side, such as counts and FPKM."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from dask_diffhub.data.groups import groups_in_names
from dask_diffhub.data.names import loose, require_column
from dask_diffhub.data.options import ReadOptions
from dask_diffhub.data.table import Table
from dask_diffhub.data.vocabulary import MEASURES, PREFERRED_MEASURES, says
from dask_diffhub.errors import InputError, listed

_UNMARKED = "plain"
# Punctuation between two words, or the end of a sample's number (S1FPKM). Brackets stay with their words.
_GAP = re.compile(r"(?<=.)(?:[^\w()\[\]]|_)+(?=.)|(?<=\d)(?=[A-Za-z]{3}|\()")


def choose_measure(
    table: Table, columns: list[int], known: set[str], options: ReadOptions
) -> tuple[Table, dict[int, str], str]:
    """The name of the sample in each column of one measure, and that measure. The metadata has `known`."""
    names = {column: table.header[column] or f"column {column + 1}" for column in columns}
    spellings = set(map(loose, known))
    known_names = [name for name in map(loose, names.values()) if name in spellings]
    if not options.layer and known_names and len(set(known_names)) == len(known_names):
        return table, names, ""
    groups = dict(zip(names, groups_in_names(names.values(), options.group_pattern or ""), strict=True))
    chosen = {at: name for at, name in names.items() if groups[at] or not options.group_pattern}
    # In WT_1 and KO_1 the words are the groups, not measures.
    families = {
        key: family
        for key, family in _families(chosen).items()
        if all(groups[at] in sample for at, sample in family.items())
    }
    marked = any(says(MEASURES, word) for key in families for word in loose(key).split("_"))
    are_samples = any(
        loose(sample) in spellings for family in families.values() for sample in family.values()
    )
    unlike = (are_samples or options.group_pattern) and _differ_in_kind(table, families)
    if not (len(families) > 1 and (marked or unlike)):
        twins = _whole_and_decimal(table, chosen)
        if not (twins or options.layer):
            return table, names, ""
        families = twins or families
    preferred = [key for key in families if says(PREFERRED_MEASURES, key)]
    if not (options.layer or preferred):
        examples = [f"{key!r} (as in {names[next(iter(family))]})" for key, family in families.items()]
        raise InputError(
            f"{table.source} has several columns for each sample: {listed(examples, 12)}. "
            "Choose one measure with --layer. If each column is a sample, list them all in --metadata."
        )
    wanted = options.layer or preferred[0]
    wanted = {loose(key): key for key in families}.get(loose(wanted), wanted)
    key = require_column(wanted, list(families), "--layer", table.source)
    table = table.noting(
        f"Took the {key} columns of {table.source}; --layer can choose {listed(families, 12)}."
    )
    whole = options.group_pattern or not known.isdisjoint(names[at] for at in families[key])
    return table, {at: names[at] if whole else sample for at, sample in families[key].items()}, key


def _families(names: Mapping[int, str]) -> dict[str, dict[int, str]]:
    """The words that stand before or after the same names of samples, each with its columns and samples."""
    found: dict[str, dict[int, str]] = defaultdict(dict, {_UNMARKED: dict(names)})
    for column, name in names.items():
        for gap in _GAP.finditer(name):
            before, after = name[: gap.start()], name[gap.end() :]
            for key, sample in ((before, after), (after, before)):
                # Numbers tell samples apart, but for those in such words as log2.
                if not re.search(r"\d", re.sub(r"(?i)log(2|10)|ms[12]|top3", "", key)):
                    found[key][column] = sample
    found = {key: family for key, family in found.items() if len(family) > 2}
    uses = Counter(sample for family in found.values() for sample in set(family.values()))
    # "S1 MaxLFQ Intensity" belongs to the longest family that fits it, not to "Intensity".
    owners = {
        column: key
        for key in sorted(found, key=lambda key: (key != _UNMARKED, len(key)))
        for column, sample in found[key].items()
        if uses[sample] > 1
    }
    owned = {key: {at: name for at, name in found[key].items() if owners.get(at) == key} for key in found}
    return {key: family for key, family in owned.items() if len(family) > 2}


def _whole_and_decimal(table: Table, names: Mapping[int, str]) -> dict[str, dict[int, str]]:
    """Two measures that no word tells apart, as when counts and FPKM are pasted side by side."""
    fractional = (np.nan_to_num(table.numbers[:200], posinf=0, neginf=0) % 1).any(axis=0)
    whole, decimal = ({at: name for at, name in names.items() if fractional[at] == kind} for kind in (0, 1))
    pairs = zip(whole.values(), decimal.values(), strict=False)
    twins = len(whole) == len(decimal) > 2 and all(one in other or other in one for one, other in pairs)
    return {"whole": whole, "decimal": decimal} if twins else {}


def _differ_in_kind(table: Table, families: Mapping[str, Mapping[int, str]]) -> bool:
    """Whether only some families are whole numbers, or their sizes differ more than tenfold."""
    blocks = [np.nan_to_num(table.numbers[:2000, list(family)[:20]]) for family in families.values()]
    sizes = [np.abs(block).mean() for block in blocks] or [0]
    return len({np.array_equal(block, block.round()) for block in blocks}) > 1 or max(sizes) > 10 * min(sizes)
