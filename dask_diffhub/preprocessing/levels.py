"""Keeping a difference in how much a gene is expressed from passing for a change of its edges."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, permutations

import numpy as np
import xarray as xr

from dask_diffhub.groups import split_like
from dask_diffhub.preprocessing import compositions, counts, covariates, screening, transforms
from dask_diffhub.preprocessing.averaging import Average
from dask_diffhub.settings import Settings

# In standard errors, the difference between the groups' shares at the floor that chance does not make.
_BEYOND_CHANCE = 3.3
# Readings under this share of the other group's median are background, if some are exactly 0.
_BACKGROUND = 0.02
# How many thinnings are averaged, and how many counts may be drawn for them in all.
_MOST_THINNINGS, _MOST_DRAWN = 64, 50_000_000


@dataclass(frozen=True)
class Levelled:
    # Transformed, in the order of the study.
    values: np.ndarray
    # Gene numbers, each with the reason to leave it out.
    unusable: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    thinned: bool = False


def levelled(
    study: xr.Dataset,
    transformed: np.ndarray,
    rows: Sequence[np.ndarray],
    design: np.ndarray,
    settings: Settings,
) -> Levelled:
    """Thins counts, and finds the genes that one group does not express. `rows` are each group's."""
    if not settings.equalize_counts or settings.family == "ising":
        return Levelled(transformed)
    values, levels = study["expression"].values, study.attrs["levels"]
    groups = [values[own] for own in rows]
    if values.min() < 0 and (raised := compositions.above_zeros(groups)):
        return Levelled(
            transformed, screening.constant_genes(raised, levels) | _reasons(_at_floor(raised), levels)
        )
    if not counts.are_counts(groups, settings.transform):
        silent = {} if counts.is_short_scale(values) else _reasons(_at_floor(groups), levels)
        return Levelled(transformed, silent)
    unusable = screening.constant_genes(groups, levels) | _reasons(counts.emptied(groups), levels)
    kept = np.flatnonzero(~np.isin(np.arange(values.shape[1]), list(unusable)))
    by_group = study.isel(sample=np.concatenate(rows), node=kept)
    groups, sizes = (
        split_like(by_group["expression"].values, rows),
        by_group["library_size"].values.astype(float),
    )
    depths = split_like(sizes, rows) if settings.transform in ("logcpm", "clr") and sizes.min() > 0 else None
    if len(kept) < 2 or not counts.noise_differs(groups, depths):
        return Levelled(transformed, unusable)

    tables = split_like(_with_rest(by_group), rows)
    shares = counts.shares_to_keep(tables, depths)
    draws = (split_like(draw, rows) for draw in _transformed_thinnings(by_group, tables, shares, settings))
    averages = [
        Average(first, covariates.basis(design[own])) for first, own in zip(next(draws), rows, strict=True)
    ]
    if any(average.is_possible for average in averages):
        for draw in islice(draws, min(_MOST_THINNINGS - 1, _MOST_DRAWN // values.size)):
            for average, part in zip(averages, draw, strict=True):
                average.add(part)
    parts, equal = [average.values() for average in averages], transformed.copy()
    equal[np.ix_(np.concatenate(rows), kept)] = np.vstack(parts)
    for gene in screening.constant_genes(parts, levels):
        unusable[int(kept[gene])] = _reason(levels[np.argmin([group[:, gene].mean() for group in groups])])
    return Levelled(equal, unusable, [_note(shares, levels)], thinned=True)


def _rest(study: xr.Dataset) -> np.ndarray | None:
    """Each library's counts of other genes, or None if its sizes are mere factors and no totals."""
    rest = np.round(study["library_size"].values - study["expression"].values.sum(1))
    return rest if rest.min() >= 0 else None


def _with_rest(study: xr.Dataset) -> np.ndarray:
    """The rest of each library is thinned as one more gene, so that the sizes fit the thinned counts."""
    rest = _rest(study)
    last = study["library_size"].values if rest is None else rest
    return np.column_stack([study["expression"].values, last.clip(0, 2**53)])


def _transformed_thinnings(
    study: xr.Dataset, tables: Sequence[np.ndarray], shares: Sequence[np.ndarray], settings: Settings
) -> Iterator[np.ndarray]:
    """`study` has the samples group after group, as `tables` and `shares` do."""
    has_totals = _rest(study) is not None
    factors = study["library_size"].values * np.concatenate([share[:, -1] for share in shares])
    streams = [counts.thinnings(*pair, settings.seed) for pair in zip(tables, shares, strict=True)]
    for table in map(np.vstack, zip(*streams, strict=True)):
        sizes = np.maximum(table.sum(1), 1) if has_totals else factors
        # The logarithm needs a count that was thinned to 0 to stay above it.
        values = np.maximum(table[:, :-1], 0.5 if settings.transform == "log" else 0)
        thinned = study.assign(expression=(("sample", "node"), values))
        yield transforms.transformed(
            thinned.assign_coords(library_size=("sample", sizes)), settings.transform
        )


def _at_floor(groups: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each group, the genes that are mostly at their lowest value there, and less often in another."""
    sizes = np.array([len(group) for group in groups])
    floors = [group.min(0) for group in groups]
    measured = ~screening.is_two_valued(np.vstack(groups))
    found = [np.zeros(len(measured), bool) for _ in groups]
    for own, other in permutations(range(len(groups)), 2):
        background = np.full_like(floors[own], -np.inf)
        has_zeros = (floors[own] == 0) & (floors[other] >= 0)
        background[has_zeros] = _BACKGROUND * np.median(groups[other][:, has_zeros], axis=0)
        here, there = ((groups[g] <= np.maximum(floors[g], background)).mean(0) for g in (own, other))
        both = (sizes[own] * here + sizes[other] * there) / (sizes[own] + sizes[other])
        noise = np.sqrt(both * (1 - both) * (1 / sizes[own] + 1 / sizes[other]))
        differs = here - there > _BEYOND_CHANCE * noise
        # A gene that is constant at a value amid the other group's is unusable, but not silent.
        is_stuck = (here > 0.9) & (floors[own] > floors[other])
        found[own] |= measured & (here > 0.5) & differs & ~is_stuck
    return found


def _reasons(silent: Sequence[np.ndarray], levels: Sequence[str]) -> dict[int, str]:
    return {
        gene: _reason(level)
        for genes, level in zip(silent, levels, strict=True)
        for gene in np.flatnonzero(genes).tolist()
    }


def _reason(level: str) -> str:
    return f"not expressed in {level}"


def _note(shares: Sequence[np.ndarray], levels: Sequence[str]) -> str:
    kept = [f"{np.median(s[:, :-1].mean(0)):.0%} in {level}" for s, level in zip(shares, levels, strict=True)]
    return (
        "The groups differ in depth or expression, so counts were thinned until each gene has the same mean "
        f"and counting noise in each. Of its counts the median gene keeps {', '.join(kept[:-1])} and "
        f"{kept[-1]} (--no-equalize-counts takes them as they are)."
    )
