"""Known and hidden factors, regressed out within each group."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from dask_diffhub.data.cells import NUMBER
from dask_diffhub.errors import InputError, listed
from dask_diffhub.groups import split_like
from dask_diffhub.preprocessing.annotations import annotation
from dask_diffhub.preprocessing.resemblance import resemblance, some_genes, unit_ranks
from dask_diffhub.settings import Settings

# With more distinct values than this to each word, a column is a measurement: ages, and one ">89".
_NUMBERS_TO_A_WORD = 10
# Numbers are categories if each value has this many samples on average, and there are no more values than
# _FEW_VALUES or the genes do not follow them in a line.
_SAMPLES_TO_A_VALUE, _FEW_VALUES = 3, 12


@dataclass(frozen=True)
class Design:
    # Samples × columns: a number as it is, or an indicator for each category.
    matrix: np.ndarray
    # How many categories each covariate has that entered as such. The others entered as straight lines.
    categories: dict[str, int]
    # For each covariate, how it entered.
    terms: list[str]


def design_for(
    study: xr.Dataset, settings: Settings, transformed: np.ndarray, blocks: np.ndarray | None
) -> Design:
    columns, categories, terms = [np.zeros((study.sizes["sample"], 0))], {}, []
    for name in settings.covariates:
        values = annotation(study, name, "covariates")
        if values.dtype.kind in "iuf":
            undecided = name not in (*settings.categorical, *settings.continuous)
            is_line = name in settings.continuous or (
                undecided and not _are_codes(values, study, transformed, blocks)
            )
        elif is_line := name in settings.continuous:
            values = _as_numbers(name, values)
        elif name not in settings.categorical:
            _require_categories(name, values)
        columns.append(values[:, None].astype(float) if is_line else pd.get_dummies(values).to_numpy(float))
        if not is_line:
            categories[name] = columns[-1].shape[1]
        terms.append(f"{name} as " + ("a straight line" if is_line else f"{categories[name]} categories"))
    return Design(np.hstack(columns), categories, terms)


def _are_codes(
    values: np.ndarray, study: xr.Dataset, transformed: np.ndarray, blocks: np.ndarray | None
) -> bool:
    """Whether numbers are better taken as categories.

    Categories also take out any straight line, so they are never wrong. They only cost samples.
    """
    codes, distinct = pd.factorize(values)
    # A donor's age is one value, however many samples the donor gave.
    units = len(values) if blocks is None else len(set(zip(blocks, codes, strict=True)))
    if len(distinct) * _SAMPLES_TO_A_VALUE > units:
        return False
    groups = study["group"].values
    parts = [groups == level for level in study.attrs["levels"]]
    if len(distinct) <= _FEW_VALUES and all(
        part.sum() - len(set(codes[part])) >= 2 * len(set(codes[part])) for part in parts
    ):
        return True
    if units < len(values):
        # The samples of a donor resemble each other whatever the covariate.
        return False
    for part in parts:
        ranks, line = unit_ranks(some_genes(transformed[part])), basis(values[part, None].astype(float))
        if resemblance(ranks - line @ (line.T @ ranks), pd.factorize(codes[part])[0], spent=2).matters:
            return True
    return False


def _as_numbers(name: str, values: np.ndarray) -> np.ndarray:
    if words := sorted({str(value) for value in values if not NUMBER.fullmatch(str(value))}):
        raise InputError(f"continuous: {name} must be numbers, but it holds {listed(map(repr, words), 3)}.")
    return values.astype(float)


def _require_categories(name: str, values: np.ndarray) -> None:
    distinct = sorted(set(map(str, values)))
    words = [value for value in distinct if not NUMBER.fullmatch(value)]
    if words and len(distinct) > _NUMBERS_TO_A_WORD * len(words):
        raise InputError(
            f"covariates: {name} holds numbers, but also {listed(map(repr, words), 3)}. Replace that with "
            "a number. If the values are categories, say so with --categorical."
        )
    if len(distinct) > len(values) / 2:
        raise InputError(
            f"covariates: {name} is text with {len(distinct)} values for {len(values)} samples, too "
            "many to regress out. If it names donors or pairs, give it as blocks."
        )


def basis(design: np.ndarray) -> np.ndarray:
    """Orthonormal columns for what one group's design adds to its mean."""
    design = design[:, np.ptp(design, axis=0) > 0]
    design = design - design.mean(0)
    columns, sizes, _ = np.linalg.svd(design / np.linalg.norm(design, axis=0), full_matrices=False)
    return columns[:, sizes > 1e-8]


def without_components(groups: Sequence[np.ndarray], count: int) -> list[np.ndarray]:
    """Centred groups with their leading principal components regressed out within each.

    The components are those of both groups: each group's own would differ by chance, and so would what
    they leave. Their directions are refilled with an ordinary, equal variance, since without any the
    covariance would be singular and have no precision matrix.
    """
    from scipy.sparse.linalg import svds

    pooled = np.vstack(groups)
    if count >= min(pooled.shape) - 1:
        raise InputError(
            f"components={count} would leave nothing of {pooled.shape[1]} genes in {len(pooled)} samples."
        )
    scale = pooled.std(0)
    scores, sizes, directions = svds(pooled / scale, count, rng=0)
    ordinary = np.sqrt((pooled.size - (sizes**2).sum()) / len(pooled) / (len(scale) - count))
    cleaned = []
    for group, own in zip(groups, split_like(scores, groups), strict=True):
        left, _, right = np.linalg.svd(own, full_matrices=False)
        factors = left @ right
        refill = np.sqrt(len(group)) * ordinary * directions * scale
        cleaned.append(group + factors @ (refill - factors.T @ group))
    return cleaned
