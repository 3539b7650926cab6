"""What no network model can use: genes that are constant or made of others, and wild values."""

from collections.abc import Iterator, Sequence

import numpy as np

from dask_diffhub.errors import InputError
from dask_diffhub.groups import aligned, scales

# A gene needs this many values apart from its commonest one, in each group.
_LEAST_VARYING = 3
# Copies differ by less than this, as unit vectors. It allows for values rounded to six digits.
_SAME = 1e-5
_MOST_GENES_COMBINED = 2048
# Tables are copied in parts of this many genes, which bounds the memory.
_GENES_AT_ONCE = 1024


def constant_genes(groups: Sequence[np.ndarray], levels: Sequence[str]) -> dict[int, str]:
    """Gene numbers, each with the reason to leave it out."""
    reasons: dict[int, str] = {}
    for group, level in zip(groups, levels, strict=True):
        # A value that all but two samples share is the median of any five.
        varying = (group != np.median(group[:5], axis=0)).sum(0)
        for gene in np.flatnonzero(varying < _LEAST_VARYING):
            what = "constant but for one or two samples" if varying[gene] else "constant"
            reasons.setdefault(int(gene), f"{what} in {level}")
    return reasons


def sums_of_squares(values: np.ndarray) -> np.ndarray:
    """Of each gene, without a copy of the table."""
    return np.einsum("ij,ij->j", values, values)


def copies(*groups: np.ndarray) -> Iterator[tuple[int, int]]:
    """Each gene that is one multiple of an earlier one in all groups, with that one.

    The columns are centred and not zero.
    """
    length, rng = np.sqrt(sum(map(sums_of_squares, groups))), np.random.default_rng(0)
    # Copies have equal projections up to sign, so sorting by one finds them without a d × d matrix.
    projections = np.abs(sum(rng.standard_normal((3, len(group))) @ group for group in groups) / length).T
    order = np.argsort(projections[:, 0])
    ends = np.searchsorted(projections[order, 0], projections[order, 0] + 5 * _SAME, side="right")
    places, original = np.arange(len(order)), np.arange(len(order))
    # Among thousands of genes many have a neighbour by chance, which the other projections tell apart.
    gaps = np.abs(np.diff(projections[order], axis=0, append=np.inf)).max(1)
    for place in np.flatnonzero((ends > places + 2) | (gaps < 5 * _SAME)).tolist():
        gene, near = order[place], order[place + 1 : ends[place]]
        near = near[(np.abs(projections[near] - projections[gene]) < 5 * _SAME).all(1)]
        if original[gene] == gene and len(near):
            cosines = sum(group[:, gene] @ group[:, near] for group in groups) / length[gene] / length[near]
            same = np.append(near[1 - np.abs(cosines) < _SAME**2], gene)
            original[same] = original[same].min()
    return ((int(gene), int(original[gene])) for gene in np.flatnonzero(original != places))


def combinations(centred: np.ndarray, freedom: int) -> np.ndarray:
    """The genes that are exact combinations of earlier ones, as the last of a set of proportions is.

    With more genes than degrees of freedom every gene is one, and only sparse regressions are fitted.
    """
    d = centred.shape[1]
    if d >= min(freedom, _MOST_GENES_COMBINED):
        return np.zeros(0, int)
    unit = centred / np.linalg.norm(centred, axis=0)
    unexplained = np.diag(np.linalg.cholesky(unit.T @ unit + 1e-11 * np.eye(d))) ** 2
    return np.flatnonzero(unexplained < 1e-8)


def cap_wild_values(groups: Sequence[np.ndarray]) -> Iterator[tuple[int, int]]:
    """Moves each value that makes over half of its gene's variance, beyond chance, to the next most extreme.

    The groups are centred, and are changed in place. Yields each such value's gene and its row, counted
    through the groups. The groups are judged together, on one scale: a value that was capped more often or
    further in the smaller group would make the groups differ.
    """
    starts = np.cumsum([0, *map(len, groups)])
    for start in range(0, groups[0].shape[1], _GENES_AT_ONCE):
        parts = [group[:, start : start + _GENES_AT_ONCE] for group in groups]
        units = scales([_without_extreme(part) for part in parts])
        pooled = aligned([part / unit for part, unit in zip(parts, units, strict=True)])
        largest = np.abs(pooled).max(0) ** 2
        for gene in np.flatnonzero(largest > (sums_of_squares(pooled) - largest) * max(1, 50 / len(pooled))):
            row = int(np.abs(pooled[:, gene]).argmax())
            others, own = np.delete(pooled[:, gene], row), int(np.searchsorted(starts, row, side="right")) - 1
            step = np.clip(pooled[row, gene], others.min(), others.max()) - pooled[row, gene]
            values = parts[own][:, gene]
            values[row - starts[own]] += step * units[own][gene]
            values -= values.mean()
            yield row, start + int(gene)


def _without_extreme(centred: np.ndarray) -> np.ndarray:
    """Each gene's most extreme value goes to the others' mean, or it could hide in a unit of its own."""
    extreme, rest = (np.abs(centred).argmax(0), np.arange(centred.shape[1])), centred.copy()
    rest += rest[extreme] / (len(rest) - 1)
    rest[extreme] = 0
    return rest


def is_two_valued(values: np.ndarray) -> np.ndarray:
    """For each gene, whether it has at most two values."""
    return ((values == np.fmin.reduce(values)) | (values == np.fmax.reduce(values)) | np.isnan(values)).all(0)


def refuse_binary(values: np.ndarray, source: str) -> None:
    if is_two_valued(values).all():
        raise InputError(
            f"Every column of {source} has only two values, which the Gaussian family does not describe. "
            "Use --family ising (family='ising'), or name the family 'gaussian' to go on."
        )
