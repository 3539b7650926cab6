"""The true level of the 5% cuts that 1,000 draws give, for the fast kinds of draws and for independent ones.

The scores are the products of all pairs of 40 genes with hidden factors and t₅ tails.
"""

import numpy as np

from benchmarks.speed import inputs
from benchmarks.tables import markdown
from dask_diffhub.inference.nulls import Multipliers, Relabellings
from dask_diffhub.inference.tallies import excess
from dask_diffhub.inference.units import Units

GENES, DRAWS, REFERENCE_DRAWS, SEEDS = 40, 1000, 50_000, 60


def normal(seed, draws, n):
    return np.random.default_rng(seed).standard_normal((2 * n, draws), np.float32)


def transforms(seed, draws, n):
    return Multipliers.drawn(seed, draws, (n, n), None).transforms.matrix()


def relabellings(seed, draws, n, pairs=1):
    dealt = Relabellings.drawn(seed, draws, Units((n, n)), (-1, 1), False, None, pairs).dealt
    return 2 * dealt.members.astype(np.float32) - 1


def in_parts(seed, draws, n):
    return relabellings(seed, draws, n, pairs=10**6)


# Each kind of draws, and the independent ones that it stands for.
KINDS = {
    "independent multipliers": (normal, normal),
    "Walsh–Hadamard multipliers": (transforms, normal),
    "independent relabellings": (relabellings, relabellings),
    "relabellings in parts": (in_parts, relabellings),
}


def statistics(scores, multipliers):
    sizes, ends = abs(scores @ multipliers), np.eye(GENES, dtype=np.float32)[:, np.triu_indices(GENES, 1)]
    by_gene = ends.sum(1) @ excess(sizes)
    return {
        "largest \\|z\\|": sizes.max(0),
        "largest gene sum": by_gene.max(0),
        "total excess": by_gene.sum(0),
    }


def main():
    rows = []
    for n in (100, 400):
        values = inputs.table("factor", GENES, n).drop(columns="group").to_numpy()
        values = values / np.sqrt(np.random.default_rng(n).chisquare(5, (2 * n, 1)))
        products = np.prod(values.T[np.array(np.triu_indices(GENES, 1))], axis=0)
        products -= products.mean(1, keepdims=True)
        scores = (products / np.linalg.norm(products, axis=1, keepdims=True)).astype(np.float32)
        for name, (kind, independent) in KINDS.items():
            truth = statistics(scores, independent(SEEDS, REFERENCE_DRAWS, n))
            drawn = [statistics(scores, kind(seed, DRAWS, n)) for seed in range(SEEDS)]
            rows.append({"samples": str(2 * n), "draws": name})
            for statistic, reference in truth.items():
                levels = [np.mean(reference > np.quantile(own[statistic], 0.95)) for own in drawn]
                rows[-1][statistic] = f"{np.mean(levels):.3f} ± {np.std(levels):.3f}"
    print(markdown(rows))


if __name__ == "__main__":
    main()
