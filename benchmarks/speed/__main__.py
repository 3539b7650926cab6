"""Prints Markdown tables of timings. Needs Linux, scikit-learn, GGLasso, and R with glasso for its rows."""

import argparse
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

import dask_diffhub as dh
from benchmarks.speed import clocks, inputs, peers
from benchmarks.tables import markdown

DIFFHUB = Path(sys.executable).with_name("diffhub")
DEPENDENCIES = "import click, dask.array, distributed, highspy, pandas, scipy.special, xarray, zarr"
SIZES = [
    ("sparse", 40, 400),
    ("sparse", 200, 100),
    ("sparse", 200, 2000),
    ("factor", 200, 400),
    ("sparse", 500, 400),
    ("sparse", 1000, 400),
    ("factor", 1000, 400),
    ("sparse", 5000, 400),
]
FEATURES = {
    "default": {},
    "`draws=0`": {"draws": 0},
    "`edges` of one gene": {"edges": ["g0"]},
    "20 `gene_sets`": {"gene_sets": {i: [f"g{j}" for j in range(i, 200, 7)] for i in range(20)}},
    "`blocks=4`": {"blocks": 4},
    "`components=3`": {"components": 3},
    '`transform="rank"`': {"transform": "rank"},
    '`target="partial_correlation"`': {"target": "partial_correlation"},
    # The paper's formula for lam is too small for variances above 1.
    **{f'`method="{name}", lam=1`': {"method": name, "lam": 1} for name in ("split", "crossfit")},
    '`method="naive"`': {"method": "naive"},
    '`family="ising"`': {"family": "ising"},
}


def against_peers(args):
    def row(job, ours, peer, theirs):
        return {"job": job, "ours, s": f"{ours:.3f}", "peer": peer, "its, s": f"{theirs:.1f}"} | {
            "times faster": f"{theirs / ours:,.1f}"
        }

    for d in (500, 1000):
        data, lam = inputs.sparse(np.random.default_rng(d), d, 400), np.sqrt(np.log(d) / 400)
        job, ours = (
            f"`clime`, d = {d:,}",
            clocks.timed(lambda data=data, lam=lam: dh.clime(data, lam), 5).wall,
        )
        if d == 500:
            yield row(job, ours, "dense `linprog`", peers.dense_linprog(data, lam, dh.clime(data, lam)).wall)
            yield row(job, ours, "scikit-learn", peers.scikit_learn(data, lam).wall)
        if args.rscript:
            glasso = peers.r_glasso(args.rscript, data, lam)
            yield row(job, ours, "R glasso", glasso.wall)
    job = "`infer(draws=0)`, d = 1,000, CPU time"
    ours = clocks.analysis("sparse", 1000, 400, rounds=2, draws=0, repeats=4)[0].cpu
    yield row(job, ours, "GGLasso, fused", peers.gglasso(inputs.study("sparse", 1000, 400), lam).cpu)
    if args.rscript:
        yield row(job, ours, "R glasso on one group", glasso.cpu)


def sizes(args):
    cases = [(f"{model}, d = {d:,}, n = {n:,}", model, d, n) for model, d, n in SIZES if d <= args.most_genes]
    cases += [("thyroid, d = 1,000", args.data / "thyroid_wide/data.csv.gz", None, None)] if args.data else []
    for name, source, d, n in cases:
        rounds = 3 if d and d <= 500 else 1
        timing, kinds, peak, shape = clocks.analysis(source, d, n, rounds, repeats=4)
        products, draws = clocks.matrix_products(*shape), kinds["tile"] + kinds.get("survey", 0)
        yield {
            "input": name,
            "`infer`, s": f"{timing.wall:.2f}",
            "fit": f"{kinds['rows']:.2f}",
            "draws": f"{draws:.2f}",
            "MiB": f"{peak:,.0f}",
            "whole / products": f"{timing.wall / products:.2f}",
        }


def features(args):
    for name, options in (FEATURES | {'`target="correlation"`': {"target": "correlation"}}).items():
        timing, _, peak, _ = clocks.analysis(
            "binary" if "family" in options else "sparse", 200, 400, **options
        )
        yield {"at d = 200, n = 400": name, "`infer`, s": f"{timing.wall:.2f}", "MiB": f"{peak:,.0f}"}


def coexpression(args):
    for d in (d for d in (200, 1000, 5000, 20000) if d <= args.most_genes):
        timing, _, peak, _ = clocks.analysis("sparse", d, 100, stored=d > 1000, target="correlation")
        seconds = {"`infer`, s": f"{timing.wall:.1f}", "CPU, s": f"{timing.cpu:.1f}"}
        yield {"genes": f"{d:,}", **seconds, "MiB": f"{peak:,.0f}"}


def bootstrap(args):
    """What its draws add to an analysis by `naive`, beside the dense products that they replace."""
    for n in (50, 400, 4000):
        (_, kinds, _, shape), (_, without, *_) = (
            clocks.analysis("sparse", 1000, n, rounds=3, method="naive", draws=draws) for draws in (1000, 0)
        )
        # The fit is left out of both, as its time varies by more than the draws take.
        ours = sum(kinds[kind] - without[kind] for kind in ("tile", "gene", "conclusions"))
        products = clocks.matrix_products(*shape)
        seconds = {"bootstrap, s": f"{ours:.2f}", "dense products, s": f"{products:.2f}"}
        yield {"samples": f"{2 * n:,}", **seconds, "times faster": f"{products / ours:.1f}"}


def groups(args):
    """Each group against the first, beside two groups of the same sizes."""
    table = inputs.table("sparse", 300, 300).sample(frac=1, random_state=0)
    for target in ("precision", "correlation"):
        seconds = {}
        for count in (2, 3, 6):
            labels = np.repeat(list("abcdef"[:count]), 100)
            study = dh.read(table.head(len(labels)).assign(group=labels), group="group")
            seconds[count] = clocks.timed(partial(dh.infer, study, target=target, progress=False), 3).wall
        ratios = {f"{count} groups / 2": f"{seconds[count] / seconds[2]:.1f}" for count in (3, 6)}
        yield {"target": target, "2 groups, s": f"{seconds[2]:.2f}"} | ratios


def commands(args):
    with tempfile.TemporaryDirectory() as folder:
        out, runs = Path(folder, "out"), {}
        for d in (40, 200, 1000):
            runs[f"sparse, d = {d:,}"] = [Path(folder, f"{d}.csv")], 5 if d == 40 else 1
            inputs.table("sparse", d, 400).to_csv(Path(folder, f"{d}.csv"), index=False, float_format="%.5g")
        if args.data:
            runs["breast, d = 40"] = [args.data / "gtex_breast_sex/data.csv.gz", "--transform", "log1p"], 5
            runs["thyroid, d = 1,000"] = [args.data / "thyroid_wide/data.csv.gz"], 1
        timed = {
            "importing the dependencies": ([sys.executable, "-c", DEPENDENCIES], 5),
            "`diffhub --help`": ([DIFFHUB, "--help"], 5),
        }
        for name, (words, rounds) in runs.items():
            run = [DIFFHUB, "run", *words, "--group", "group", "--out", out, "--overwrite"]
            timed[f"`diffhub run`, {name}"] = run, rounds
        timed["`diffhub report` on the last"] = [DIFFHUB, "report", out, "--alpha", "0.01"], 1
        for name, (words, rounds) in timed.items():
            seconds, peak = clocks.command(*words, rounds=rounds)
            yield {"command": name, "s": f"{seconds:.2f}", "MiB": f"{peak:,.0f}"}


def main():
    parts = {
        part.__name__: part
        for part in (against_peers, sizes, coexpression, bootstrap, features, groups, commands)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of real data")
    parser.add_argument("--rscript", default=shutil.which("Rscript"), help="an Rscript that has glasso")
    parser.add_argument("--most-genes", type=int, default=5000)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    blas = threadpool_info()[0]
    print(f"BLAS: {blas['internal_api']}, {blas.get('architecture')}, {blas['num_threads']} threads\n")
    for name in args.only:
        print(markdown(list(parts[name](args))), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
