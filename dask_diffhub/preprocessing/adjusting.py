"""The last steps before a fit: Gaussian values are centred and adjusted, and binary ones coded ±1."""

import numpy as np
import xarray as xr

from dask_diffhub.errors import InputError, listed
from dask_diffhub.preprocessing import compositions, covariates, screening
from dask_diffhub.preprocessing.panel import Panel, require_samples
from dask_diffhub.settings import Settings


def refuse_for_ising(study: xr.Dataset, settings: Settings) -> None:
    for option in ("transform", "covariates", "components", "within_blocks"):
        if getattr(settings, option):
            raise InputError(f"{option} does not apply to family='ising', whose values must stay binary.")
    if "along" in study.attrs:
        raise InputError("along does not apply to family='ising'. Compare groups instead.")
    if np.isnan(study["expression"].values).any():
        raise InputError("missing='keep' does not apply to family='ising'. Use drop-samples or drop-genes.")
    if not (binary := screening.is_two_valued(study["expression"].values)).all():
        raise InputError(
            f"family='ising' needs two values in each column of {study.attrs['source']}, but there are "
            f"more in {listed(study['node'].values[~binary])}."
        )


def code_spins(panel: Panel) -> None:
    highest = panel.values[0].max(0)
    for group in panel.groups:
        group.values = np.where(group.values == highest, 1.0, -1.0)
    pooled = np.vstack(panel.values)
    panel.leave_out_copies(pooled - pooled.mean(0))


def adjust(panel: Panel, bases: list[np.ndarray], settings: Settings, closed: bool) -> None:
    """Centres each group, regresses out what was asked, and makes up for the variance that this takes.

    `closed` says that only the differences within a sample count, as in a composition.
    """
    explained: dict[int, str] = {}
    for group, basis in zip(panel.groups, bases, strict=True):
        group.spent = 1 + basis.shape[1]
        require_samples(group, settings.components)
        if closed:
            group.values -= group.values.mean(1, keepdims=True)
        group.values -= group.values.mean(0)
    if any(basis.size for basis in bases):
        # A regression would spread a wild value over all the samples of its group.
        _cap(panel)
    for group, basis in zip(panel.groups, bases, strict=True):
        before = screening.sums_of_squares(group.values)
        if basis.size:
            group.values -= basis @ (basis.T @ group.values)
        gone = np.flatnonzero(screening.sums_of_squares(group.values) <= 1e-20 * before)
        explained |= dict.fromkeys(gone.tolist(), f"explained by the covariates in {group.level}")
    panel.leave_out(explained)
    # Plain correlations need no inverse, so a constant sum may stay.
    stays_closed = closed and settings.target == "correlation"
    if closed and not stays_closed:
        noise = compositions.common_noise(panel.values, bases, settings.seed)
        for group, column in zip(panel.groups, noise, strict=True):
            group.values += column
    panel.leave_out_copies(*panel.values)
    for group in panel.groups:
        panel.leave_out_copies_in(group)
        combined = (
            []
            if stays_closed
            else screening.combinations(group.values, len(group.rows) - group.spent).tolist()
        )
        panel.leave_out(dict.fromkeys(combined, f"an exact combination of other genes in {group.level}"))
    _cap(panel)
    if settings.components:
        cleaned = covariates.without_components(panel.values, settings.components)
        for group, values in zip(panel.groups, cleaned, strict=True):
            group.values, group.spent = values, group.spent + settings.components
    for group in panel.groups:
        group.values *= np.sqrt(len(group.rows) / (len(group.rows) - group.spent))


def _cap(panel: Panel) -> None:
    rows = np.concatenate([group.rows for group in panel.groups])
    panel.capped += [(rows[row], panel.nodes[gene]) for row, gene in screening.cap_wild_values(panel.values)]
