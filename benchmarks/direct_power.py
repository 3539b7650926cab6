"""Power for direct edges that are lost or reverse, and the FDR edges of thyroid_wide.

It uses only what every release offers, and draws the same data under each. To measure another one:
PYTHONPATH=CHECKOUT python benchmarks/direct_power.py --data DATA
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import dask_diffhub as dh

FIGURES = ["edge_power", "fdr_power", "any_false_edge", "fdr"]
# What is left of a changed edge: nothing, or its opposite. Either way the edge changes by 0.35.
MODELS = {
    "lost-200": {"d": 200, "weight": 0.35, "factor": 0},
    "lost-400": {"d": 400, "weight": 0.35, "factor": 0},
    "reversed-200": {"d": 200, "weight": 0.175, "factor": -1},
}


def band(rng, d, weight, factor, n=300):
    """A band of 0.35 in which 10 random edges are `weight` in X and `factor` times that in Y."""
    thetas = [np.eye(d) + 0.35 * (np.eye(d, k=1) + np.eye(d, k=-1)) for _ in range(2)]
    genes = rng.choice(d - 1, 10, replace=False)
    for theta, value in zip(thetas, (weight, factor * weight), strict=True):
        theta[genes, genes + 1] = theta[genes + 1, genes] = value
    x, y = (rng.standard_normal((n, d)) @ np.linalg.inv(np.linalg.cholesky(theta)) for theta in thetas)
    return x, y, thetas[1] - thetas[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of real data")
    parser.add_argument("--replicates", type=int, default=30)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--only", nargs="*", choices=MODELS, default=MODELS)
    args = parser.parse_args()
    print(f"dask-diffhub {dh.__version__} in {Path(dh.__file__).parent}")
    for name in args.only:
        spec = {"design": band, "replicates": args.replicates, "grid": MODELS[name] | {"draws": 399}}
        row = dh.summarize(dh.simulate(spec, workers=args.workers, progress=False)).iloc[0]
        figures = (f"{figure} {row[figure]:.3f} ± {row[f'{figure}_se']:.3f}" for figure in FIGURES)
        print(f"{name}, {row['done']} runs: {', '.join(figures)}", flush=True)
    if args.data:
        table = pd.read_csv(args.data / "thyroid_wide/data.csv.gz", index_col=0)
        for genes in (440, 1000):
            study = dh.read(table.iloc[:, : 1 + genes], group="group")
            result = dh.infer(study, workers=args.workers, progress=False)
            found = (f"{len(dh.edges(result, control=control))} {control}" for control in ("fwer", "fdr"))
            print(f"thyroid_wide, the first {genes} genes: {' and '.join(found)} edges", flush=True)


if __name__ == "__main__":
    main()
