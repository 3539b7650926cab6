"""What to call the measured variables. Proteins, taxa and brain regions are not genes."""

import re

import numpy as np

# Symbols such as TP53, Actb, HLA-DRB1 and "TP53 (7157)".
_SYMBOL = re.compile(r"(mt-)?[A-Z][A-Za-zα-ω\d]{1,14}([-.][A-Za-zα-ω\d]+)*( \(\d+\))?")
# Ensembl, RefSeq, FlyBase and WormBase ids, array probes, and plain numbering such as 7157 or gene07.
_IDENTIFIER = re.compile(
    r"(ENS[A-Z]*[GT]\d|[NX][MR]_\d|FBgn|WBGene|ILMN_|A_\d+_P|\d+\w*Rik).*|.*_at|.*\|\d+|(?i:g|gene)?[_ ]?\d+"
)
# Items of a questionnaire, and the columns that R numbers.
_ITEM = re.compile(r"([A-Z]|(?i:item|var|otu|asv|roi))\d+")
# The word by itself, and not within a flag, a file's name or another word.
_GENE = re.compile(r"(?<![-\w/.])gene(?=s?(?![-\w]|\.\w))")
_NAMES_READ = 1000


def node_noun(names: np.ndarray, default: str) -> str:
    """`default` is the target's own word. "gene" stands only where most of the names are like a gene's."""
    if default != "gene":
        return default
    some = [str(name) for name in names[:: 1 + len(names) // _NAMES_READ]]
    symbols = [name for name in some if _SYMBOL.fullmatch(name) and not _ITEM.fullmatch(name)]
    # Surnames and genera have the form of a symbol too, but no digits.
    numbered = sum(any(map(str.isdigit, name)) for name in symbols)
    known = set(symbols if 5 * numbered >= len(symbols) else ()) | set(filter(_IDENTIFIER.fullmatch, some))
    return "gene" if len(known) >= 0.7 * len(some) else "variable"


def reworded(text: str, noun: str) -> str:
    """A note from the readers or an estimator, which say "gene" whatever the data are."""
    return _GENE.sub(noun, text)
