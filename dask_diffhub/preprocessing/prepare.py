"""From a study to the arrays that an estimator fits. All groups are prepared together, once."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dask_diffhub.errors import counted, listed
from dask_diffhub.preprocessing import (
    adjusting,
    block_variance,
    blocks,
    compositions,
    covariates,
    dependence,
    gaps,
    levels,
    screening,
    transforms,
    trend,
)
from dask_diffhub.preprocessing.panel import Panel, PanelGroup, require_samples
from dask_diffhub.preprocessing.prepared import Description, Preparation, Prepared
from dask_diffhub.settings import Settings
from dask_diffhub.weighting import Contrast, contrasts_for


def prepare(study: xr.Dataset, settings: Settings) -> Prepared:
    """For a study of two groups."""
    (prepared,) = prepare_contrasts(study, settings)
    return prepared


def prepare_contrasts(study: xr.Dataset, settings: Settings) -> list[Prepared]:
    if settings.binary:
        adjusting.refuse_for_ising(study, settings)
    study, settings, contrasts = _compared(study, settings)
    given = Panel(study, study["expression"].values)
    for group in given.groups:
        require_samples(group)
    rows = [_by_name(group, study).rows for group in given.groups]
    labels = None if settings.blocks is None else blocks.block_labels(study, settings.blocks)
    is_within = blocks.centres_within(labels, rows, settings)
    with_gaps = study
    study, design, filled = _complete(study, settings, rows, labels, is_within)
    values = [study["expression"].values[own] for own in rows]
    shares = [] if settings.binary else compositions.shares_note(values, settings.transform, given.source)
    transformed = transforms.transformed(study, settings.transform)
    equal = levels.levelled(study, transformed, rows, design.matrix, settings)
    is_ranked = settings.transform == "rank"
    panel = Panel(
        study,
        transforms.equally_ranked(equal.values, rows, labels, settings.seed) if is_ranked else equal.values,
    )
    bases = [covariates.basis(design.matrix[group.rows]) for group in panel.groups]
    if labels is not None:
        _spend_blocks(panel, labels, bases, settings.blocks, is_within)
    closed = not settings.binary and compositions.are_closed(panel.values, settings.transform)
    unusable = screening.constant_genes(panel.values, study.attrs["levels"]) | equal.unusable
    panel.leave_out(unusable | (filled.unusable if filled else {}))
    if settings.binary:
        adjusting.code_spins(panel)
    else:
        adjusting.adjust(panel, bases, settings, closed)
    warnings = [*shares, *_warnings(study, settings, panel)]
    if labels is None and not settings.independent:
        centred = [values - values.mean(0) for values in panel.values] if settings.binary else panel.values
        accounted_for = [*design.categories, study.attrs.get("along"), trend.GIVEN_GROUP]
        warnings += dependence.require_independent(
            with_gaps, [group.rows for group in panel.groups], centred, accounted_for
        )

    kept = given.nodes.get_indexer(panel.nodes)
    notes = [
        *study.attrs["notes"],
        *([trend.trend_note(study)] if "along" in study.attrs else []),
        *([filled.note] if filled else []),
        *equal.notes,
        *_notes(settings, design, closed),
        *blocks.blocks_note(labels, rows, settings, is_within),
    ]
    preparation = Preparation(
        nodes=panel.nodes,
        notes=notes + warnings,
        warnings=warnings,
        left_out=[*study.attrs["left_out"], *panel.left_out],
        record={
            "counts_thinned": equal.thinned,
            "constant_sums": closed,
            "covariate_terms": design.terms,
            "centred_within_blocks": is_within,
            "gaps": sum(int(np.isnan(own).sum()) for own in given.values),
            "groups": study.attrs["levels"],
            "along": study.attrs.get("along"),
            "ranked_among": min(map(len, rows)) if is_ranked else None,
        },
        seen=filled.seen[kept] if filled else None,
        lost_between_runs=_lost_between_runs(panel, settings),
    )
    # Ranks within a group say nothing of its expression.
    shown = study["expression"].values if is_ranked else transformed
    descriptions = {
        group.level: Description.of(group.values[:, kept], shown[np.ix_(group.rows, kept)])
        for group in given.groups
    }
    groups = [_by_name(group, study) for group in panel.groups]
    return [Prepared.of(preparation, contrast, groups, descriptions, labels) for contrast in contrasts]


def _compared(study: xr.Dataset, settings: Settings) -> tuple[xr.Dataset, Settings, list[Contrast]]:
    """The contrasts, and the study with just the groups that they compare."""
    if "along" in study.attrs:
        study, settings, slope = trend.binned(study, settings)
        return study, settings, [slope]
    contrasts = contrasts_for(settings.contrast, study.attrs["levels"])
    used = [level for level in study.attrs["levels"] if any(level in each.weights for each in contrasts)]
    if len(used) < len(study.attrs["levels"]):
        study = study.isel(sample=np.isin(study["group"].values, used)).assign_attrs(levels=used)
    return study, settings, contrasts


def _complete(
    study: xr.Dataset, settings: Settings, rows: list[np.ndarray], labels: np.ndarray | None, is_within: bool
) -> tuple[xr.Dataset, covariates.Design, gaps.Filled | None]:
    """The study without gaps, and the covariates, which the filling of gaps has to heed."""

    def with_values(values: np.ndarray) -> xr.Dataset:
        return study.assign(expression=(("sample", "node"), values))

    given = study["expression"].values
    has_gaps = bool(np.isnan(given).any())
    rough = with_values(gaps.roughly_filled(given)) if has_gaps else study
    transformed = transforms.transformed(rough, settings.transform) if settings.covariates else given
    design = covariates.design_for(rough, settings, transformed, labels)
    if is_within:
        design = replace(design, matrix=np.hstack([design.matrix, pd.get_dummies(labels).to_numpy(float)]))
    if not has_gaps:
        return study, design, None
    filled = gaps.filled(study, rows, [covariates.basis(design.matrix[own]) for own in rows], settings.seed)
    return with_values(filled.values), design, filled


def _spend_blocks(
    panel: Panel, labels: np.ndarray, bases: list[np.ndarray], option: str | int | None, is_within: bool
) -> None:
    """Charges each group for the blocks that its covariates use up, and refuses too few blocks.

    Within blocks, a covariate of the block has gone with the block's mean, and costs nothing.
    """
    for group, basis in zip(panel.groups, bases, strict=True):
        own = labels[group.rows]
        group.blocks_spent = 0 if is_within else blocks.blocks_spent(basis, own)
        group.spent_in_blocks = round(group.blocks_spent * (len(own) / len(set(own)) - 1))
        if is_within and isinstance(option, str):
            blocks.require_some_blocks(own, group.level, option)
        else:
            blocks.require_enough_blocks(own, group.blocks_spent, group.level, option)


def _lost_between_runs(panel: Panel, settings: Settings) -> float:
    if not isinstance(settings.blocks, int):
        return 1.0
    centred = (values - values.mean(0) for values in panel.values)
    return max(block_variance.lost_between_runs(series, settings.blocks) for series in centred)


def _by_name(group: PanelGroup, study: xr.Dataset) -> PanelGroup:
    """Folds and multipliers go by position, so named samples are sorted."""
    if not study.attrs["named_samples"]:
        return group
    order: Any = np.argsort(study["sample"].values[group.rows].astype(str), kind="stable")
    return replace(group, rows=group.rows[order], values=group.values[order])


def _notes(settings: Settings, design: covariates.Design, closed: bool) -> list[str]:
    notes = []
    if design.terms:
        notes.append(f"Regressed out {listed(design.terms, 20)} (--categorical and --continuous choose).")
    if closed and settings.transform != "clr":
        notes.append(
            "The values of each sample have the same sum, as centred log ratios do, so only the differences "
            "between a sample's genes were analysed."
        )
    return notes


def _warnings(study: xr.Dataset, settings: Settings, panel: Panel) -> list[str]:
    notes = [] if settings.transform else transforms.raw_counts_note(study["expression"].values)
    if capped := dict.fromkeys(panel.capped):
        cells = (f"{gene} in {study['sample'].values[row]}" for row, gene in capped)
        notes.append(
            f"Capped {counted(len(capped), 'wild value')}, each over half of its gene's variance in "
            f"both groups, at the next most extreme: {listed(cells, 3)}."
        )
    if study.attrs["named_samples"] and settings.blocks is None:
        names = [name for group in panel.groups for name in set(study["sample"].values[group.rows])]
        in_both = len(names) - len(set(names))
        if in_both:
            notes.append(
                f"{counted(in_both, 'sample name')} in both groups: if these are pairs, use --blocks sample."
            )
    return notes
