"""What no network model can use: genes that are constant or made of others, and wild values."""

from collections.abc import Iterator, Sequence

import numpy as np

from dask_diffhub.errors import InputError

# A gene needs this many values apart from its commonest one, in each group.
_LEAST_VARYING = 3
# Copies differ by less than this, as unit vectors. It allows for values rounded to six digits.
_SAME = 1e-5
_MOST_GENES_COMBINED = 2048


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


def wild_values(centred: np.ndarray) -> Iterator[tuple[int, int]]:
    """The row and gene of each value that makes over half of its gene's variance, beyond chance."""
    largest = np.maximum(centred.max(0), -centred.min(0)) ** 2
    genes = np.flatnonzero(largest > (sums_of_squares(centred) - largest) * max(1, 50 / len(centred)))
    return zip(np.abs(centred[:, genes]).argmax(0).tolist(), genes.tolist(), strict=True)


def capped(values: np.ndarray, row: int) -> np.ndarray:
    """One gene's values, centred, with that of this row moved to the nearest of the others' extremes."""
    others = np.delete(values, row)
    values = np.clip(values, others.min(), others.max())
    return values - values.mean()


def is_two_valued(values: np.ndarray) -> np.ndarray:
    """For each gene, whether it has at most two values."""
    return ((values == values.min(0)) | (values == values.max(0))).all(0)


def refuse_binary(values: np.ndarray, source: str) -> None:
    if is_two_valued(values).all():
        raise InputError(
            f"Every column of {source} has only two values, which the Gaussian family does not describe. "
            "Use --family ising (family='ising'), or name the family 'gaussian' to go on."
        )
