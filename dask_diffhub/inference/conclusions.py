"""From the summary of all tiles to the variables of a result, which answer for any α and k."""

from typing import NamedTuple

import numpy as np

from dask_diffhub.inference.calibration import JointNull, counted_by_chance, q_values, step_down
from dask_diffhub.inference.reduction import RANKS, centre_and_scale, root
from dask_diffhub.inference.summaries import PairSummary, SetDraws, Summary
from dask_diffhub.inference.tallies import EXCESS_OVER, excess

STATISTICS = (*(f"rank {rank}" for rank in RANKS), "excess")
# With fewer, the draws' own means and spreads are too rough to put several statistics on one scale.
LEAST_JOINT_DRAWS = 99

_FAMILY_WISE = {"edge_p_fwer", "claim_p_value", "p_node", "p_global", "set_p_fwer"}

# Arrays by their names in the result.
Variables = dict[str, np.ndarray]


def conclude(
    summary: Summary, d: int, set_families: np.ndarray, studentized: bool, contrasts: int
) -> Variables:
    """`set_families` numbers the family of each gene set. Each family has an error rate of its own.

    If this is one of several `contrasts`, the family-wise p-values get Bonferroni's correction for them.
    """
    edges = _edge_table(summary.pairs, contrasts)
    variables = _with_tests(edges, summary, d, set_families, studentized)
    return variables | {
        name: np.minimum(variables[name] * contrasts, 1) for name in _FAMILY_WISE & {*variables}
    }


def _with_tests(
    edges: Variables, summary: Summary, d: int, set_families: np.ndarray, studentized: bool
) -> Variables:
    """The paper's methods, which are not studentized, test by the maximum alone. So do very few draws."""
    pairs, genes = summary.pairs, summary.genes
    if genes is None or pairs.maxima is None:
        return edges
    draws = len(pairs.maxima.weak)
    joint = studentized and draws >= LEAST_JOINT_DRAWS
    gene_excess, centre, scale = np.zeros(d), np.zeros(d), np.full(d, np.inf)
    gene_excess[genes.genes], centre[genes.genes], scale[genes.genes] = (
        genes.excess,
        genes.centre,
        genes.scale,
    )
    score = (root(gene_excess) - centre) / scale
    null, *bootstrap = np.split(genes.null, genes.null.shape[1] // draws, axis=1)
    # Multipliers are careful enough without this correction.
    is_relabelled = pairs.null_counts is not None
    if joint and is_relabelled:
        null = np.vstack([null[:-1], _held_out(null[-1:])])
    gene_nulls = [JointNull(own) for own in (null, *bootstrap)] if joint else [JointNull(null[:1])]
    claims = _degree_claims(edges, gene_nulls, gene_excess if joint else None, centre, scale)
    p_node = np.ones(d)
    np.minimum.at(p_node, claims["claim_node"], claims["claim_p_value"])

    used = 3 if joint else 1
    global_null = JointNull(np.array([null[0], null[-1], genes.total_excess[1:]])[:used])
    observed = np.array([[edges["edge_strength"].max(initial=0)], [score.max()], [genes.total_excess[0]]])
    return {
        **edges,
        **claims,
        **({} if pairs.sets is None else _set_table(pairs.sets, set_families, joint, is_relabelled)),
        "p_node": p_node,
        "node_score": score,
        "null_statistic": null.T,
        "p_global": global_null.smallest_p_value(observed[:used])[0],
    }


def _held_out(scores: np.ndarray) -> np.ndarray:
    """The draws' scores as they would be if each were standardized by the other draws, as the data's are.

    A large draw raises the very mean and spread that it is measured by, which would favour the data.
    """
    draws = scores.shape[-1]
    return scores * np.sqrt(draws / np.maximum(draws - 1 - scores**2, 1e-3))


def _edge_table(pairs: PairSummary, contrasts: int) -> Variables:
    """The candidates, strongest first, with their p-values for many tests."""
    order = np.argsort(pairs.candidates.p_value, kind="stable")
    order = order[np.argsort(-pairs.candidates.strength[order], kind="stable")]
    table = {name: values[order] for name, values in pairs.candidates.columns().items()}
    strength, maxima = table["strength"], pairs.maxima
    if maxima is None or pairs.null_counts is None:
        by_chance = table["p_value"] * pairs.reason_counts[0]
    else:
        by_chance = counted_by_chance(table.pop("priority", strength), pairs.null_counts, len(maxima.weak))
    table["q_value"] = q_values(by_chance, contrasts)
    if contrasts > 1:
        # The q-values are worked out again from these, over the edges of all contrasts.
        table["by_chance"] = by_chance
    if maxima is None:
        table["p_fwer"] = np.full(len(order), np.nan)
    else:
        table["p_fwer"] = step_down(strength, maxima.weak, maxima.draw, maxima.strength, maxima.value)
    return {f"edge_{name}": values for name, values in table.items()}


def _degree_claims(
    edges: Variables,
    nulls: list[JointNull],
    gene_excess: np.ndarray | None,
    centre: np.ndarray,
    scale: np.ndarray,
) -> Variables:
    """Statements "this gene has at least so many changed edges", with p-values that hold for all at once.

    If a gene had fewer than m, its unchanged pairs would be at least as strong as what is left after
    taking away its m − 1 strongest. So each statistic of that rest is evidence for m. It has to stand out
    under each of the `nulls`.
    """

    def p_values(statistic: int, values: np.ndarray) -> np.ndarray:
        return np.max([null.p_value(statistic, values) for null in nulls], axis=0)

    notable = edges["edge_strength"] > (0 if gene_excess is None else EXCESS_OVER)
    gene = np.stack([edges["edge_a"][notable], edges["edge_b"][notable]], 1).ravel()
    # NumPy sorts 16 bits in linear time.
    order = np.argsort(gene.astype(np.min_scalar_type(len(centre))), kind="stable")
    gene, strength = gene[order], edges["edge_strength"][notable][order // 2]
    counts = np.bincount(gene)
    stronger = np.arange(len(gene)) - np.repeat(np.cumsum(counts) - counts, counts)
    parts = []
    for i, rank in enumerate(RANKS[:1] if gene_excess is None else RANKS):
        at = np.flatnonzero((strength > nulls[0].least(i)) & (stronger >= rank - 1))
        parts.append(_Claims.best(gene[at], stronger[at] + 2 - rank, p_values(i, strength[at])))
    if gene_excess is not None:
        # Taking pairs away only lowers a score.
        at = np.flatnonzero(((root(gene_excess) - centre) / scale > nulls[0].least(len(RANKS)))[gene])
        running = np.append(0, np.cumsum(excess(strength[at]), dtype=float))
        taken = running[1:] - running[np.arange(len(at)) - stronger[at]]
        rest = np.concatenate([gene_excess, gene_excess[gene[at]] - taken])
        owner = np.concatenate([np.arange(len(centre)), gene[at]])
        degree = np.concatenate([np.ones(len(centre), int), stronger[at] + 2])
        scores = np.where(rest > 1e-3, (root(rest) - centre[owner]) / scale[owner], -np.inf)
        parts.append(_Claims.best(owner, degree, p_values(len(RANKS), scores)))
    claims = _Claims.best(*(np.concatenate(column) for column in zip(*parts, strict=True)))
    return {"claim_node": claims.gene, "claim_degree": claims.degree, "claim_p_value": claims.p_value}


class _Claims(NamedTuple):
    gene: np.ndarray
    degree: np.ndarray
    p_value: np.ndarray

    @classmethod
    def best(cls, gene: np.ndarray, degree: np.ndarray, p_value: np.ndarray) -> "_Claims":
        """Without the claims that follow from another of the gene, with a higher degree and no higher p."""
        order = np.flatnonzero(p_value < 1)
        order = order[np.lexsort((p_value[order], -degree[order], gene[order]))]
        # Taking off the gene's number lets one running minimum start anew for each gene.
        key = p_value[order] - gene[order]
        kept = order[key < np.append(np.inf, np.minimum.accumulate(key)[:-1])]
        return cls(gene[kept], degree[kept], p_value[kept])


def _set_table(draws: SetDraws, families: np.ndarray, joint: bool, is_relabelled: bool) -> Variables:
    count, sets = len(families), draws.sets
    pairs, p_value, p_fwer = np.zeros(count, np.int64), np.full(count, np.nan), np.full(count, np.nan)
    if len(sets):
        statistics = [draws.maximum, root(draws.excess)]
        scales = map(centre_and_scale, statistics)
        scores = np.array(
            [(s - c[:, None]) / w[:, None] for s, (c, w) in zip(statistics, scales, strict=True)]
        )
        if is_relabelled:
            scores[:, :, 1:] = _held_out(scores[:, :, 1:])
        scores = scores if joint else draws.maximum[None]
        pairs[sets] = draws.pairs
        p_value[sets] = [
            JointNull(own[:, 1:]).smallest_p_value(own[:, :1])[0] for own in scores.swapaxes(0, 1)
        ]
        for family in np.unique(families[sets]):
            own, members = scores[:, families[sets] == family], sets[families[sets] == family]
            among_all = JointNull(own[:, :, 1:].max(1)).smallest_p_value(own[:, :, 0])
            p_fwer[members] = np.maximum(among_all, p_value[members])
    return {"set_pairs": pairs, "set_p_value": p_value, "set_p_fwer": p_fwer}
