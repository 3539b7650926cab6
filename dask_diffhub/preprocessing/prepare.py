"""From a study to the two arrays that a model fits, in an order that does not depend on the user's."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dask_diffhub.errors import InputError, counted, listed
from dask_diffhub.groups import Group
from dask_diffhub.preprocessing import (
    blocks,
    compositions,
    covariates,
    dependence,
    levels,
    screening,
    transforms,
)
from dask_diffhub.settings import LEAST_SAMPLES, Settings


@dataclass(frozen=True)
class Prepared:
    # The larger group first, whichever label it has.
    groups: tuple[Group, Group]
    # The block of each sample, in the order of `groups`.
    blocks: np.ndarray | None
    # Of Student's t, where blocks make z less than normal.
    freedom: float | None
    nodes: pd.Index
    # Y's over X's.
    variance_ratio: np.ndarray
    notes: list[str]
    left_out: list[dict[str, str]]
    # Those of the notes that a Python user must not miss.
    warnings: list[str]
    # Of the values as they were given: X's, then Y's.
    means: tuple[np.ndarray, np.ndarray]
    # What was decided from the data, for the result's attributes.
    record: dict[str, Any]

    @property
    def x(self) -> Group:
        return next(group for group in self.groups if group.label == "x")

    @property
    def y(self) -> Group:
        return next(group for group in self.groups if group.label == "y")


@dataclass
class _Group:
    level: str
    # The group's rows in the study.
    rows: np.ndarray
    values: np.ndarray
    spent: int = 1
    # What the covariates take beyond that, in samples, by using up whole blocks.
    spent_in_blocks: int = 0


class _Panel:
    """Both groups' values, of the genes that are still in."""

    def __init__(self, study: xr.Dataset, values: np.ndarray) -> None:
        self.source, self.nodes = study.attrs["source"], pd.Index(study["node"].values)
        rows = {level: np.flatnonzero(study["group"].values == level) for level in study.attrs["levels"]}
        self.groups = [_Group(level, own, values[own]) for level, own in rows.items()]
        self.left_out: list[dict[str, str]] = []
        # The study's row and the gene of each value that was capped.
        self.capped: list[tuple[int, Any]] = []

    @property
    def values(self) -> list[np.ndarray]:
        return [group.values for group in self.groups]

    def means(self, group: int, nodes: pd.Index) -> np.ndarray:
        return self.values[group].mean(0)[self.nodes.get_indexer(nodes)]

    def leave_out(self, reasons: dict[int, str]) -> None:
        if not reasons:
            return
        self.left_out += [
            {"kind": "gene", "name": str(self.nodes[g]), "reason": r} for g, r in reasons.items()
        ]
        kept = ~np.isin(np.arange(len(self.nodes)), list(reasons))
        self.nodes = self.nodes[kept]
        for group in self.groups:
            group.values = group.values[:, kept]
        if len(self.nodes) < 2:
            gone = listed(f"{entry['name']} ({entry['reason']})" for entry in self.left_out)
            raise InputError(
                f"A network needs 2 genes, but {self.source} has {len(self.nodes)} without {gone}."
            )

    def leave_out_copies(self, *centred: np.ndarray) -> None:
        self.leave_out({gene: f"a copy of {self.nodes[first]}" for gene, first in screening.copies(*centred)})

    def leave_out_copies_in(self, group: _Group) -> None:
        """They differ in the other group, so the one that varies most there stays, wherever it stands."""
        own = screening.sums_of_squares(group.values)
        order = np.argsort(own / sum(map(screening.sums_of_squares, self.values)), kind="stable")
        found = order[np.array(list(screening.copies(group.values[:, order])), int).reshape(-1, 2)].tolist()
        self.leave_out({gene: f"a copy of {self.nodes[first]} in {group.level}" for gene, first in found})


def prepare(study: xr.Dataset, settings: Settings) -> Prepared:
    if settings.family == "ising":
        _refuse_for_ising(study, settings)
    given = _Panel(study, study["expression"].values)
    for group in given.groups:
        _require_samples(group)
    is_gaussian = settings.family != "ising"
    shares = compositions.shares_note(given.values, settings.transform, given.source) if is_gaussian else []
    transformed = transforms.transformed(study, settings.transform)
    labels = None if settings.blocks is None else blocks.block_labels(study, settings.blocks)
    design = covariates.design_for(study, settings, transformed, labels)
    rows = [_by_name(group, study).rows for group in given.groups]
    equal = levels.levelled(study, transformed, rows, design.matrix, settings)
    is_ranked = settings.transform == "rank"
    panel = _Panel(
        study,
        transforms.equally_ranked(equal.values, rows, labels, settings.seed) if is_ranked else equal.values,
    )
    bases = [covariates.basis(design.matrix[group.rows]) for group in panel.groups]
    freedom = None if labels is None else _spend_blocks(panel, labels, bases, settings.blocks)
    closed = is_gaussian and compositions.are_closed(panel.values, settings.transform)
    panel.leave_out(screening.constant_genes(panel.values, study.attrs["levels"]) | equal.unusable)
    if settings.family == "ising":
        _code_spins(panel)
        centred = [values - values.mean(0) for values in panel.values]
    else:
        _adjust(panel, bases, settings, closed)
        centred = panel.values
    warnings = [*shares, *_warnings(study, settings, panel)]
    if labels is None and not settings.independent:
        warnings += dependence.require_independent(
            study, [group.rows for group in panel.groups], centred, design.categories
        )
    variances = [screening.sums_of_squares(values) / len(values) for values in centred]

    order = (1, 0) if _comes_first(*centred[::-1]) else (0, 1)
    first, second = (_by_name(panel.groups[place], study) for place in order)
    numbers = None if labels is None else pd.factorize(labels[np.concatenate([first.rows, second.rows])])[0]
    return Prepared(
        groups=(
            Group("xy"[order[0]], first.values, first.spent + first.spent_in_blocks),
            Group("xy"[order[1]], second.values, second.spent + second.spent_in_blocks),
        ),
        blocks=numbers,
        freedom=freedom,
        nodes=panel.nodes,
        variance_ratio=variances[1] / variances[0],
        notes=[*study.attrs["notes"], *equal.notes, *_notes(settings, design, closed), *warnings],
        warnings=warnings,
        left_out=[*study.attrs["left_out"], *panel.left_out],
        means=(given.means(0, panel.nodes), given.means(1, panel.nodes)),
        record={"counts_thinned": equal.thinned, "constant_sums": closed, "covariate_terms": design.terms},
    )


def _require_samples(group: _Group, components: int = 0) -> None:
    spent = group.spent - 1 + components
    if len(group.rows) - spent < LEAST_SAMPLES:
        taken = f", of which covariates and components take {spent}" if spent else ""
        raise InputError(
            f"The group {group.level} has {counted(len(group.rows), 'sample')}{taken}. "
            f"At least {LEAST_SAMPLES} are needed in each group."
        )


def _spend_blocks(
    panel: _Panel, labels: np.ndarray, bases: list[np.ndarray], option: str | int | None
) -> float:
    """Charges each group for the blocks that its covariates use up. Returns the degrees of freedom left."""
    by_group = [labels[group.rows] for group in panel.groups]
    spent = list(map(blocks.blocks_spent, bases, by_group))
    for group, own, used in zip(panel.groups, by_group, spent, strict=True):
        blocks.require_enough_blocks(own, used, group.level, option)
        group.spent_in_blocks = round(used * (len(own) / len(set(own)) - 1))
    return blocks.block_freedom(by_group, spent)


def _refuse_for_ising(study: xr.Dataset, settings: Settings) -> None:
    for option in ("transform", "covariates", "components"):
        if getattr(settings, option):
            raise InputError(f"{option} does not apply to family='ising', whose values must stay binary.")
    if not (binary := screening.is_two_valued(study["expression"].values)).all():
        raise InputError(
            f"family='ising' needs two values in each column of {study.attrs['source']}, but there are "
            f"more in {listed(study['node'].values[~binary])}."
        )


def _code_spins(panel: _Panel) -> None:
    highest = panel.values[0].max(0)
    for group in panel.groups:
        group.values = np.where(group.values == highest, 1.0, -1.0)
    pooled = np.vstack(panel.values)
    panel.leave_out_copies(pooled - pooled.mean(0))


def _adjust(panel: _Panel, bases: list[np.ndarray], settings: Settings, closed: bool) -> None:
    """Centres each group, regresses out what was asked, and makes up for the variance that this takes.

    `closed` says that only the differences within a sample count, as in a composition.
    """
    explained: dict[int, str] = {}
    for group, basis in zip(panel.groups, bases, strict=True):
        group.spent = 1 + basis.shape[1]
        _require_samples(group, settings.components)
        if closed:
            group.values -= group.values.mean(1, keepdims=True)
        group.values -= group.values.mean(0)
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
    rows = np.concatenate([group.rows for group in panel.groups])
    panel.capped += [(rows[row], panel.nodes[gene]) for row, gene in screening.cap_wild_values(panel.values)]
    if settings.components:
        cleaned = covariates.without_components(panel.values, settings.components)
        for group, values in zip(panel.groups, cleaned, strict=True):
            group.values, group.spent = values, group.spent + settings.components
    for group in panel.groups:
        group.values *= np.sqrt(len(group.rows) / (len(group.rows) - group.spent))


def _comes_first(a: np.ndarray, b: np.ndarray) -> bool:
    """The larger group, or else the more correlated: a rule that ignores units, names and order."""
    return len(a) > len(b) if len(a) != len(b) else _squared_correlations(a) > _squared_correlations(b)


def _squared_correlations(centred: np.ndarray) -> float:
    unit = centred / np.sqrt(screening.sums_of_squares(centred))
    return float(np.linalg.norm(unit @ unit.T if len(unit) < unit.shape[1] else unit.T @ unit))


def _by_name(group: _Group, study: xr.Dataset) -> _Group:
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


def _warnings(study: xr.Dataset, settings: Settings, panel: _Panel) -> list[str]:
    notes = [] if settings.transform else transforms.raw_counts_note(study["expression"].values)
    if panel.capped:
        cells = (f"{gene} in {study['sample'].values[row]}" for row, gene in panel.capped)
        notes.append(
            f"Capped {counted(len(panel.capped), 'wild value')}, each over half of its gene's variance in "
            f"both groups, at the next most extreme: {listed(cells, 3)}."
        )
    if study.attrs["named_samples"] and settings.blocks is None:
        in_both = set.intersection(*(set(study["sample"].values[group.rows]) for group in panel.groups))
        if in_both:
            notes.append(
                f"{counted(len(in_both), 'sample name')} in both groups: if these are pairs, "
                "use --blocks sample."
            )
    return notes
