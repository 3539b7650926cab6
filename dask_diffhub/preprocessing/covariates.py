"""Known and hidden factors, regressed out within each group."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from dask_diffhub.data.cells import NUMBER
from dask_diffhub.errors import InputError, listed

# With more distinct values than this to each word, a column is a measurement: ages, and one ">89".
_NUMBERS_TO_A_WORD = 10


def annotation(study: xr.Dataset, name: str, option: str) -> np.ndarray:
    """A sample annotation that has a value for every sample."""
    known = [str(key) for key, coord in study.coords.items() if coord.dims == ("sample",)]
    if name not in known:
        if name in study["node"].values.tolist():
            raise InputError(
                f"{option}: {name!r} was read as a gene. Name it in read(..., annotations=[{name!r}])."
            )
        raise InputError(f"{option}: there is no sample annotation {name!r}. There are: {listed(known, 12)}.")
    values = study[name].values
    missing = ~np.isfinite(values) if values.dtype.kind == "f" else pd.isna(values)
    if missing.any():
        raise InputError(
            f"{option}: {name} is missing for the samples {listed(study['sample'].values[missing])}."
        )
    return values


def design_matrix(study: xr.Dataset, names: Sequence[str]) -> np.ndarray:
    """Samples × columns: numbers as they are, and an indicator for each value of a text annotation."""
    columns = [np.zeros((study.sizes["sample"], 0))]
    for name in names:
        values = annotation(study, name, "covariates")
        numeric = values.dtype.kind in "iuf"
        if not numeric:
            _require_categories(name, values)
        columns.append(values[:, None].astype(float) if numeric else pd.get_dummies(values).to_numpy(float))
    return np.hstack(columns)


def _require_categories(name: str, values: np.ndarray) -> None:
    distinct = sorted(set(map(str, values)))
    words = [value for value in distinct if not NUMBER.fullmatch(value)]
    if words and len(distinct) > _NUMBERS_TO_A_WORD * len(words):
        raise InputError(
            f"covariates: {name} holds numbers, but also {listed(map(repr, words), 3)}. Replace that with "
            "a number. If the values are categories, give each a name, such as batch1."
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
    for group, own in zip(groups, np.split(scores, [len(groups[0])]), strict=True):
        left, _, right = np.linalg.svd(own, full_matrices=False)
        factors = left @ right
        refill = np.sqrt(len(group)) * ordinary * directions * scale
        cleaned.append(group + factors @ (refill - factors.T @ group))
    return cleaned
