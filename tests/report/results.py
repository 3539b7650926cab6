"""Small results whose truth is known."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.linalg import toeplitz

import dask_diffhub as dh

EXAMPLES = Path(__file__).parents[2] / "examples"
AWKWARD = [
    "</script><script>window.ran = 1</script>",
    '<img src=x onerror="window.ran = 1">',
    '<a href="#elsewhere">link</a>',
    "=SUM(A1:A9)",
    "@risk & {{ 7 * 7 }} %{x}",
    "$\\undefined$",
    "-α,β\x07",
    "NA",
]


def star(n=800, d=10, seed=0):
    """Y has edges that X lacks, from gene 0 to the genes 1 to 6."""
    rng = np.random.default_rng(seed)
    precision = np.eye(d)
    precision[0, 1:7] = precision[1:7, 0] = -0.35
    y = rng.multivariate_normal(np.zeros(d), np.linalg.inv(precision), n, method="cholesky")
    return rng.normal(size=(n, d)), y


def star_table(names=None, levels=("a", "b"), **sizes):
    x, y = star(**sizes)
    table = pd.DataFrame(np.vstack([x, y]), columns=names or [f"g{i}" for i in range(x.shape[1])])
    return table.assign(group=np.repeat(levels, len(x)))


def infer(*data, **options):
    return dh.infer(*data, **{"draws": 200, "workers": 1, "progress": False, **options})


@cache
def example():
    data = EXAMPLES / "data"
    study = dh.read(data / "counts.csv", metadata=data / "samples.csv", group="condition")
    return infer(study, transform="logcpm", draws=1000, gene_sets=data / "pathways.gmt")


@cache
def awkward():
    levels = ("<b>x</b>", AWKWARD[1])
    study = dh.read(star_table(AWKWARD, levels, d=len(AWKWARD)), group="group", levels=levels)
    return infer(study, gene_sets={AWKWARD[0]: AWKWARD})


@cache
def unchanged():
    """The groups hold the same samples, so no seed can find anything."""
    x, _ = star(n=60)
    return infer(x, x[::-1])


@cache
def binary():
    x, y = star(n=500, d=7)
    y[:, 1] = y[:, 0] + 0.5 * y[:, 1]
    return infer(np.sign(x), np.sign(y), family="ising")


def planted_module(seed=0, n=60, d=200, size=20):
    """Both groups are AR(0.5) along the genes, but in Y the chosen genes correlate at 0.6 instead."""
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(2, n, d)) @ np.linalg.cholesky(toeplitz(0.5 ** np.arange(d))).T
    genes = rng.choice(d, size, replace=False)
    y[:, genes] = np.sqrt(0.6) * rng.normal(size=(n, 1)) + np.sqrt(0.4) * rng.normal(size=(n, size))
    return x, y, genes


@cache
def both_targets():
    """A module of 12 genes appears in Y, and so does a direct edge between two other genes."""
    x, y, genes = planted_module(n=150, d=40, size=12)
    a, b = np.setdiff1d(np.arange(40), genes)[[0, -1]]
    y[:, b] += 1.5 * y[:, a]
    x, y = (pd.DataFrame(group).add_prefix("g") for group in (x, y))
    sets = {"planted": [f"g{gene}" for gene in genes[:9]], "all": list(x)}
    return dh.compare(x, y, gene_sets=sets, draws=200, workers=1, progress=False)


def genome_wide(genes=20_000, candidates=100_000, changed=9000, samples=100):
    """Made-up tables at full size. It has no d × d arrays, so whatever reads one fails."""
    rng = np.random.default_rng(0)
    small = example().drop_dims(["node_a", "node_b", "node", "sample"])
    a = rng.integers(0, genes - 1, candidates)
    b = rng.integers(a + 1, genes)
    names = np.array([f"ENSG{number:011}.12" for number in range(genes)], object)
    on_nodes = {
        name: ("node", rng.random(genes))
        for name in ("p_node", "node_score", "variance_ratio", "mean_x", "mean_y")
    }
    rows = np.where(np.arange(candidates) < changed, 0, small.sizes["edge"] - 1)
    left_out = [{"kind": "gene", "name": f"ENSG{i:011}.3", "reason": "constant"} for i in range(40_000)]
    return (
        small.isel(edge=rows)
        .assign(edge_a=("edge", a), edge_b=("edge", b), **on_nodes)
        .assign(sample_level=("sample", np.arange(samples) % 2))
        .assign(node_quantiles=(("level", "quantile", "node"), np.sort(rng.random((2, 5, genes)), 1)))
        .assign(expression=(("sample", "node"), rng.random((samples, genes), np.float32)))
        .assign_coords(node=names, node_a=names, node_b=names)
        .assign_attrs(genes=genes, pairs=genes * (genes - 1) // 2, candidate_level=0.005, left_out=left_out)
    )
