"""Inputs that mislead under ordinary settings: skewed, counted, compositional, dependent or batched."""

from functools import cache

import numpy as np

from benchmarks.error_rates import real
from benchmarks.error_rates.confounders import GENES, normal_groups
from benchmarks.error_rates.figures import RATES
from benchmarks.error_rates.models import from_model
from benchmarks.error_rates.scenario import TARGETS, Scenario, unchanged, unknown, with_truth
from dask_diffhub.simulation import networks


def _case(name, design, may_refuse=False, figures=(*RATES, "covers unchanged"), **options):
    figures = RATES if may_refuse else figures
    options = {"draws": 399} | options
    return Scenario(f"hard/{name}", "hard", design, options, TARGETS, figures, 200, may_refuse=may_refuse)


def scenarios(folder):
    yield from _skewed()
    yield _case("low-counts-8-times", _differential_expression, transform="log1p")
    yield _case("floor-in-one-group", _floor_in_one_group, transform="log1p")
    for heading in ("sample_id", "orig.ident", "v7"):
        yield _case(f"3-mice-under-{heading}", _cells_of_mice(heading), may_refuse=True)
    yield _case("wells-of-one-culture", _wells, may_refuse=True)
    yield _case("copies-of-samples", _copies, may_refuse=True)
    yield _case("shuffled-skewed-rows", _skewed_rows)
    yield _case("sorted-by-a-gene", _sorted_by_a_gene)
    yield _case("batches-1-to-4", _numbered_batches, covariates="batch")
    if folder is None:
        return
    last_genes = _split(lambda: real.values(folder, "gtex_breast_sex", "male")[:, -22:], 72)
    yield _case("breast-raw-counts", last_genes)
    for name, depth in (("half", 1 / 2), ("quarter", 1 / 4)):
        yield _case(f"kang-{name}-depth", _thinned_cells(folder, depth), transform="logcpm")
    yield _case(
        "breast-silent-genes", _silent_genes(folder), figures=("false edge", "FDR"), transform="log1p"
    )
    yield from _compositions(folder)
    for name, group in (("all_leukaemia", "B"), ("gut_atlas", "lean")):
        yield _case(f"clinical-{name}", _with_clinical_table(folder, name, group), transform="rank")


def _split(load, n_x, n_y=None):
    return lambda rng: unchanged(*real.split(rng, load(), n_x, n_y))


@cache
def _benign_tumours():
    from sklearn.datasets import load_breast_cancer

    rows, benign = load_breast_cancer(return_X_y=True)
    return rows[benign == 1]


def _without_zeros():
    rows = _benign_tumours()
    return np.maximum(rows, np.where(rows > 0, rows, np.inf).min(0) / 2)


def _skewed():
    yield _case("benign", _split(_benign_tumours, 89))
    yield _case("benign-halves", _split(_benign_tumours, 178))
    yield _case("benign-log", _split(_without_zeros, 89), transform="log")
    yield _case("benign-rank", _split(_benign_tumours, 89), transform="rank")
    yield _case("benign-rewired", lambda rng: real.rewired(rng, _benign_tumours(), 89, 268))
    yield _case(
        "benign-rank-rewired",
        lambda rng: real.rewired(rng, _benign_tumours(), 89, 268, "rank"),
        transform="rank",
    )
    chain = from_model(networks.autoregressive, 40, 600, d=10, r_x=0.97, r_y=0.97)
    yield _case("chain-0.97-rank", chain, transform="rank")


def _differential_expression(rng):
    """Counts with a mean near 2, and a quarter of the genes 8 times higher in Y."""
    x, y = normal_groups(rng, 400)
    fold = np.where(np.arange(GENES) < GENES // 4, 8, 1)
    return unchanged(rng.poisson(1.5 * np.exp(x / 2)), rng.poisson(1.5 * fold * np.exp(y / 2)))


def _floor_in_one_group(rng):
    """Values that are not counts. Three genes are zero in nine tenths of Y."""
    x, y = (5 * np.exp(group / 2) for group in normal_groups(rng, 200))
    y[:, 4:7] = rng.exponential(0.02, (200, 3)) * (rng.random((200, 3)) < 0.1)
    return unchanged(x, y)


def _thinned_cells(folder, depth):
    """The control cells in halves, one of which keeps only this share of its reads."""

    def design(rng):
        counts = real.values(folder, "kang_pbmc", "ctrl")[:, :40]
        others = real.samples(folder, "kang_pbmc", "ctrl")["library_size"].to_numpy() - counts.sum(1)
        x, y = real.split(rng, np.column_stack([counts, others]).astype(int), len(counts) // 2)
        y = rng.binomial(y, depth)
        return unchanged(x[:, :-1], y[:, :-1], library_size=np.vstack([x, y]).sum(1))

    return design


def _silent_genes(folder):
    """Males against females. A gene that only one sex expresses has no edge that could have changed."""

    def design(rng):
        groups = [real.values(folder, "gtex_breast_sex", sex) for sex in ("male", "female")]
        # The panel's other genes are XIST and those on Y.
        expressed = real.features(real.table(folder, "gtex_breast_sex")).columns.str.match(
            "IG[HKL]|JCHAIN|CDKN2A|KDM6A"
        )
        delta = np.where(np.outer(expressed, expressed), np.nan, 0)
        return with_truth(*(rng.permutation(rows)[:150] for rows in groups), delta)

    return design


def _compositions(folder):
    def common_taxa():
        counts = real.values(folder, "gut_atlas", "lean")
        return counts[:, np.sort(np.argsort(-np.median(counts, axis=0), kind="stable")[:30])]

    def proportions():
        return (common_taxa() / common_taxa().sum(1, keepdims=True)).round(3)

    def log_ratios():
        logs = np.log(common_taxa() + 0.5)
        return (logs - logs.mean(1, keepdims=True)).round(3)

    def in_any_order(rng):
        groups = [real.values(folder, "gut_atlas", group) for group in ("lean", "obese")]
        order = rng.permutation(groups[0].shape[1])
        return unknown(*(rows[:, order] for rows in groups))

    yield _case("gut-clr", _split(common_taxa, 111), transform="clr")
    yield _case("gut-rounded-proportions-clr", _split(proportions, 111), transform="clr")
    yield _case("gut-rounded-proportions", _split(proportions, 111), may_refuse=True)
    yield _case("gut-rounded-log-ratios", _split(log_ratios, 111), may_refuse=True)
    figures = ("edges", "FDR edges")
    yield Scenario(
        "findings/gut-clr-any-order", "findings", in_any_order, {"transform": "clr"}, TARGETS, figures, 5
    )


def _cells_of_mice(heading):
    """Three mice a group, each with a network of its own, and 100 cells of each."""

    def design(rng):
        mice = [from_model(networks.band, 10, 100, d=GENES, m=6)(rng).y for _ in range(6)]
        cells = np.vstack([cells + 0.3 * rng.standard_normal(GENES) for cells in mice])
        order = np.concatenate([rng.permutation(300), 300 + rng.permutation(300)])
        names = np.repeat(list("abcdef"), 100)
        return unchanged(*np.split(cells[order], 2), **{heading: names[order]})

    return design


def _repeats(rng, units, times, noise):
    """The rows of both groups, in which each unit is there several times, and each row's unit."""
    unit = np.concatenate([start + rng.permutation(units * times) // times for start in (0, units)])
    rows = np.vstack(normal_groups(rng, units))[unit]
    return np.split(rows + noise * rng.standard_normal(rows.shape), 2), unit


def _wells(rng):
    groups, culture = _repeats(rng, 30, 3, noise=0.5)
    return unchanged(*groups, source=np.char.add("c", culture.astype(str)))


def _copies(rng):
    """Every sample is there twice, and nothing says so."""
    return unchanged(*_repeats(rng, 50, 2, noise=0)[0])


def _skewed_rows(rng):
    """A log-normal factor scales all genes of a sample, so that two large neighbours look like a series."""
    return unchanged(*(np.exp(g / 3 + 1.5 * rng.standard_normal((100, 1))) for g in normal_groups(rng, 100)))


def _sorted_by_a_gene(rng):
    data = from_model(networks.block, 150, 150, d=GENES, width=GENES, r=0.6, m=0)(rng)
    return unchanged(*(rows[np.argsort(rows[:, 0])] for rows in (data.x, data.y)))


def _with_clinical_table(folder, name, group):
    """A split that keeps the data set's own annotations, none of which makes samples dependent."""

    def design(rng):
        samples = real.samples(folder, name, group).drop(columns="group")
        samples = samples.iloc[rng.permutation(len(samples))[:200]]
        values = real.features(samples)
        annotations = {
            heading: column.to_numpy(na_value=None) if column.dtype == object else column.to_numpy()
            for heading, column in samples.drop(columns=values.columns).items()
        }
        rows = values[values.median().nlargest(GENES).index].to_numpy(float)
        return unchanged(*np.split(rows, [len(rows) // 2]), **annotations)

    return design


def _numbered_batches(rng):
    """The effects of the batches follow no slope, and the groups fill the batches unequally."""
    shares = [0.45, 0.05, 0.05, 0.45], [0.25] * 4
    batch = np.concatenate([rng.choice(4, 200, p=share) for share in shares])
    effects = np.outer([0, 3, -3, 0], np.arange(GENES) % 5 == 0)
    return unchanged(*np.split(np.vstack(normal_groups(rng, 200)) + effects[batch], 2), batch=batch + 1)
