"""From the reduced bootstrap to the tables that answer for any α and k."""

import numpy as np

from dask_diffhub.inference.bootstrap import EXCESS_OVER, excess
from dask_diffhub.inference.calibration import JointNull, q_values, step_down
from dask_diffhub.inference.evaluation import EDGE, Record
from dask_diffhub.inference.reduction import RANKS, centre_and_scale, root

STATISTICS = (*(f"rank {rank}" for rank in RANKS), "excess")
# With fewer, the draws' own means and spreads are too rough to put several statistics on one scale.
LEAST_JOINT_DRAWS = 99


def conclude(reduced: Record, d: int, set_count: int, studentized: bool) -> Record:
    """The paper's methods, which are not studentized, test by the maximum alone. So do very few draws."""
    edges = _edge_table(reduced)
    if "null" not in reduced:
        return edges | {"edge_p_fwer": np.full(len(edges["edge_a"]), np.nan)}
    joint = studentized and len(reduced["weak_maximum"]) >= LEAST_JOINT_DRAWS
    strength = edges["edge_strength"]
    points = (reduced[f"point_{name}"] for name in ("draw", "strength", "value"))
    edges["edge_p_fwer"] = step_down(strength, reduced["weak_maximum"], *points)

    gene_excess, centre, scale = np.zeros(d), np.zeros(d), np.full(d, np.inf)
    for values, name in ((gene_excess, "excess"), (centre, "centre"), (scale, "scale")):
        values[reduced["genes"]] = reduced[f"gene_{name}"]
    score = (root(gene_excess) - centre) / scale
    null = reduced["null"] if joint else reduced["null"][:1]
    claims = _degree_claims(edges, JointNull(null), gene_excess if joint else None, centre, scale)
    p_node = np.ones(d)
    np.minimum.at(p_node, claims["claim_node"], claims["claim_p_value"])

    total = reduced["total_excess"]
    used = 3 if joint else 1
    global_null = JointNull(np.array([null[0], null[-1], total[1:]])[:used])
    observed = np.array([[strength.max(initial=0)], [score.max()], [total[0]]])[:used]
    return {
        **edges,
        **claims,
        **(_set_table(reduced, set_count, joint) if set_count else {}),
        "p_node": p_node,
        "node_score": score,
        "null_statistic": reduced["null"].T,
        "p_global": global_null.smallest_p_value(observed)[0],
    }


def _edge_table(reduced: Record) -> Record:
    """Strongest first."""
    order = np.argsort(reduced["edge_p_value"], kind="stable")
    order = order[np.argsort(-reduced["edge_strength"][order], kind="stable")]
    table = {name: values[order] for name, values in reduced.items() if name.startswith(EDGE)}
    return table | {"edge_q_value": q_values(table["edge_p_value"], reduced["reason_counts"][0])}


def _degree_claims(
    edges: Record, null: JointNull, gene_excess: np.ndarray | None, centre: np.ndarray, scale: np.ndarray
) -> Record:
    """Statements "this gene has at least so many changed edges", with p-values that hold for all at once.

    If a gene had fewer than m, its unchanged pairs would be at least as strong as what is left after
    taking away its m − 1 strongest. So each statistic of that rest is evidence for m.
    """
    notable = edges["edge_strength"] > (0 if gene_excess is None else EXCESS_OVER)
    gene = np.stack([edges["edge_a"][notable], edges["edge_b"][notable]], 1).ravel()
    # NumPy sorts 16 bits in linear time.
    order = np.argsort(gene.astype(np.min_scalar_type(len(centre))), kind="stable")
    gene, strength = gene[order], edges["edge_strength"][notable][order // 2]
    counts = np.bincount(gene)
    stronger = np.arange(len(gene)) - np.repeat(np.cumsum(counts) - counts, counts)
    parts = []
    for i, rank in enumerate(RANKS[:1] if gene_excess is None else RANKS):
        at = np.flatnonzero((strength > null.least(i)) & (stronger >= rank - 1))
        parts.append((gene[at], stronger[at] + 2 - rank, null.p_value(i, strength[at])))
    if gene_excess is not None:
        # Taking pairs away only lowers a score.
        at = np.flatnonzero(((root(gene_excess) - centre) / scale > null.least(len(RANKS)))[gene])
        running = np.append(0, np.cumsum(excess(strength[at]), dtype=float))
        taken = running[1:] - running[np.arange(len(at)) - stronger[at]]
        rest = np.concatenate([gene_excess, gene_excess[gene[at]] - taken])
        owner = np.concatenate([np.arange(len(centre)), gene[at]])
        degree = np.concatenate([np.ones(len(centre), int), stronger[at] + 2])
        scores = np.where(rest > 1e-3, (root(rest) - centre[owner]) / scale[owner], -np.inf)
        parts.append((owner, degree, null.p_value(len(RANKS), scores)))
    gene, degree, p_value = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = np.flatnonzero(p_value < 1)
    order = order[np.lexsort((p_value[order], degree[order], gene[order]))]
    best = order[
        np.diff(gene[order], prepend=-1).astype(bool) | np.diff(degree[order], prepend=-1).astype(bool)
    ]
    return {"claim_node": gene[best], "claim_degree": degree[best], "claim_p_value": p_value[best]}


def _set_table(reduced: Record, count: int, joint: bool) -> Record:
    pairs, p_value, p_fwer = np.zeros(count, np.int64), np.full(count, np.nan), np.full(count, np.nan)
    if len(sets := reduced["sets"]):
        statistics = [reduced["set_maximum"], root(reduced["set_excess"])]
        scales = map(centre_and_scale, statistics)
        scores = np.array(
            [(s - c[:, None]) / w[:, None] for s, (c, w) in zip(statistics, scales, strict=True)]
        )
        scores = scores if joint else reduced["set_maximum"][None]
        pairs[sets] = reduced["set_pairs"]
        p_value[sets] = [
            JointNull(own[:, 1:]).smallest_p_value(own[:, :1])[0] for own in scores.swapaxes(0, 1)
        ]
        among_all = JointNull(scores[:, :, 1:].max(1)).smallest_p_value(scores[:, :, 0])
        p_fwer[sets] = np.maximum(among_all, p_value[sets])
    return {"set_pairs": pairs, "set_p_value": p_value, "set_p_fwer": p_fwer}
