"""Noticing samples that come from one donor, animal or well, whatever the column that says so is called."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
import xarray as xr

from dask_diffhub.data.vocabulary import DONOR_NAMES, says
from dask_diffhub.errors import InputError, listed
from dask_diffhub.inference.units import Units
from dask_diffhub.preprocessing import blocks
from dask_diffhub.preprocessing.annotations import name_prefixes
from dask_diffhub.preprocessing.blocks import LEAST_BLOCKS, OVERRIDE
from dask_diffhub.preprocessing.resemblance import label_means, resemblance, whitened
from dask_diffhub.preprocessing.series import autocorrelation
from dask_diffhub.settings import LEAST_SAMPLES

# Cell types within two lineages have the very structure of mice within two genotypes. Only the heading
# can tell that they are kinds of samples, and not a random few of many.
_KINDS = re.compile(
    r"(\w*_)?(sex|gender|age|bmi|region|tissue|stage|grade|diagnosis|histology|dose|genotype|treatment"
    r"|condition|(cell_?|sub_?)?types?|clusters?|leiden|louvain)(_(?!id|name)\w*)?"
)
_OWN = ("sample", "group", "library_size", "cell_count")
# Labels are nested in the groups if at most this share of the samples has one that both groups use.
_NESTED = 0.1
# A few labels in one group only, where the other has one or none, are subtypes of that group.
_MOST_SUBTYPES = 7
# Where only the names or only one group suggest donors, their samples must correlate this much. Those of one
# hospital, say, do not.
_PLAINLY_ALIKE = 0.25
# Effects of a label that agree less than this between the groups belong to different things.
_AGREEING = 0.55
# They must also differ with a p-value under this.
_DIFFERING = 1e-3


def refuse_repeated_names(names: np.ndarray, level: str) -> None:
    index = pd.Index(names)
    if index.has_duplicates:
        raise InputError(
            f"Sample names are repeated in {level}: {listed(index[index.duplicated()].unique())}. Repeated "
            "measurements give false findings if they are taken as independent. Name the annotation that "
            f"ties them together with --blocks (blocks='sample' uses the names). {OVERRIDE}"
        )


def refuse_shared_donors(
    study: xr.Dataset, names: Iterable[str], rows: Sequence[np.ndarray], ranks: Sequence[np.ndarray]
) -> None:
    """`names` are the annotations to look at. `rows` and `ranks` are each group's."""
    for name in names:
        values = study[name].values if name in study.coords else name_prefixes(study)
        codes = pd.factorize(values)[0]
        labels = [codes[own] for own in rows]
        # With one donor the findings are about that donor, whose samples may well be independent.
        repeats = [1 < _count(own) < np.count_nonzero(own >= 0) for own in labels]
        if not any(repeats):
            continue
        said = says(DONOR_NAMES, name)
        neighbours = zip(pairwise(labels), pairwise(ranks), strict=True)
        look_so = (_are_donors(*pair, name in study.coords) for pair in neighbours)
        if said or (not says(_KINDS, name) and any(look_so)):
            group = repeats.index(True)
            own = pd.Index(values[rows[group]]).dropna()
            raise InputError(
                f"Several samples of {study.attrs['levels'][group]} share their {name}"
                f"{'' if said else ' and resemble each other'}: {listed(own[own.duplicated()].unique())}. "
                "Repeated measurements give false findings if they are taken as independent. "
                f"{_way_on(name, values, labels, study)} {OVERRIDE}"
            )


def possible_donors(study: xr.Dataset) -> list[str]:
    """The annotations of text or whole numbers, and first those whose headings speak of donors."""
    names = []
    for name, coord in study.coords.items():
        values = coord.values
        is_measured = values.dtype.kind == "f" and bool((values[np.isfinite(values)] % 1).any())
        if (
            coord.dims == ("sample",)
            and name not in _OWN
            and (says(DONOR_NAMES, str(name)) or not is_measured)
        ):
            names.append(str(name))
    return sorted(names, key=lambda name: not says(DONOR_NAMES, name))


def _count(labels: np.ndarray) -> int:
    return len(np.unique(labels[labels >= 0]))


def _are_donors(labels: Sequence[np.ndarray], ranks: Sequence[np.ndarray], is_column: bool) -> bool:
    """Donors make their samples alike, and unlike a sex or a batch they are not the same in both groups."""
    counts = list(map(_count, labels))
    if min(counts) < 2 and max(counts) <= _MOST_SUBTYPES:
        return False
    least = 0 if is_column and min(counts) > 1 else _PLAINLY_ALIKE
    alike = (_are_alike(own, values, least) for own, values in zip(labels, ranks, strict=True))
    known = [own[own >= 0] for own in labels]
    common = np.intersect1d(known[0], known[1])
    if np.isin(np.concatenate(known), common).mean() <= _NESTED:
        return any(alike)
    # Mice may be numbered 1, 2, 3 in each group. Then mouse 1 of one group is unlike mouse 1 of the other.
    shares = [np.bincount(own, minlength=common.max() + 1)[common] / len(own) for own in known]
    is_numbered_alike = len(common) > 1 and np.minimum(*shares).sum() > 0.5
    if not (is_numbered_alike and all(alike) and _agreement(labels, ranks, common) < _AGREEING):
        return False
    if not _effects_differ(labels, ranks):
        return False
    # Any stretches of a time series differ, and it gets a refusal of its own.
    return autocorrelation(ranks[0] - label_means(ranks[0], labels[0])) is None


def _are_alike(labels: np.ndarray, ranks: np.ndarray, least: float) -> bool:
    if not 1 < _count(labels) < np.count_nonzero(labels >= 0):
        return False
    centred, codes = ranks[labels >= 0] - ranks[labels >= 0].mean(0), pd.factorize(labels[labels >= 0])[0]
    views = [centred]
    if 4 * centred.shape[1] <= len(centred):
        # A factor that all genes share, such as depth, would hide what donors do beside it.
        views.append(whitened(centred))
    found = (resemblance(view, codes) for view in views)
    return any(one.matters and one.correlation > least for one in found)


def _effects_differ(labels: Sequence[np.ndarray], ranks: Sequence[np.ndarray]) -> bool:
    """Whether they do beyond chance. In a small study, a subtype's effects may agree poorly by chance."""
    both = np.concatenate(labels)
    values, in_second = np.vstack(ranks)[both >= 0], (np.arange(len(both)) >= len(labels[0]))[both >= 0]
    both = both[both >= 0]
    rest, cells = values - label_means(values, both), pd.factorize(2 * both + in_second)[0]
    views = [rest, whitened(rest)] if 4 * rest.shape[1] <= len(rest) else [rest]
    return any(resemblance(view, cells, spent=_count(both)).p_value < _DIFFERING for view in views)


def _agreement(labels: Sequence[np.ndarray], ranks: Sequence[np.ndarray], common: np.ndarray) -> float:
    """How the common labels' effects correlate between the groups, with their sampling error taken out."""
    sizes = [np.array([np.count_nonzero(own == label) for label in common]) for own in labels]
    weights = 1 / (1 / sizes[0] + 1 / sizes[1])
    effects, strengths = [], []
    for own, values, size in zip(labels, ranks, sizes, strict=True):
        means = pd.DataFrame(values).groupby(own).mean().loc[common].to_numpy()
        effects.append(np.sqrt(weights)[:, None] * (means - np.average(means, 0, weights)))
        noise = ((values - label_means(values, own)) ** 2).sum() / (len(own) - len(np.unique(own)))
        strengths.append((effects[-1] ** 2).sum() - noise * (weights / size) @ (1 - weights / weights.sum()))
    return float((effects[0] * effects[1]).sum() / np.sqrt(np.prod(strengths))) if min(strengths) > 0 else 1.0


def _way_on(name: str, values: np.ndarray, labels: Sequence[np.ndarray], study: xr.Dataset) -> str:
    """Only what will work with this many donors."""
    counts, is_column = list(map(_count, labels)), name in study.coords
    first = (
        f"Fill in the missing values of {name}, or read with --missing drop-samples. "
        if pd.isna(values).any()
        else ""
    )
    if all(map(blocks.are_enough, labels)):
        can_sum = is_column and study["expression"].values.min() >= 0
        summing = f", or sum cells with --sum-by {name}" if can_sum else ""
        return f"{first}Give --blocks {name} (blocks={name!r}){summing}."
    if blocks.are_large(labels) and min(counts) > 2 and all(map(_can_be_relabelled, pairwise(labels))):
        return f"{first}Give --blocks {name} (blocks={name!r})."
    few = f"The groups have {' and '.join(map(str, counts))} of them"
    if blocks.are_large(labels):
        few += f", too few for --blocks {name} to say anything about others like them. {blocks.needed(1)}"
    else:
        few += (
            f", and --blocks {name} needs {LEAST_BLOCKS} of comparable size in each to say anything about "
            "others like them."
        )
    if any(len(own) - count < max(LEAST_SAMPLES, count) for own, count in zip(labels, counts, strict=True)):
        return few
    return (
        f"{first}{few} To compare the variation within these very ones, give --categorical {name} "
        f"(categorical={name!r})."
    )


def _can_be_relabelled(labels: tuple[np.ndarray, np.ndarray]) -> bool:
    units = Units((len(labels[0]), len(labels[1])), pd.factorize(np.concatenate(labels))[0])
    others = units.all_relabellings((-1, 1), most=100)
    return others is None or blocks.reaches_alpha(1 + others.shape[1], contrasts=1)
