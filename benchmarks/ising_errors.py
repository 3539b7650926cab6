"""Prints the tables of docs/binary.md: coverage, family-wise error and power of the Markov methods."""

import argparse
import zlib
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import dask_diffhub as dh
from benchmarks.tables import markdown
from dask_diffhub.analysis.infer import infer_in_loop
from dask_diffhub.data.study import from_groups
from dask_diffhub.estimators.markov.sparklie import KliepNaive, KliepOracle
from dask_diffhub.settings import settings_from
from dask_diffhub.simulation import ising, networks
from dask_diffhub.simulation.design import Simulated

chain = partial(ising.generate, "chain")
DENSE = {"density": 0.25, "coupling": 0.4}
BINARY = {
    "no change, 150 and 600": partial(chain, change="none", n_x=150, n_y=600),
    "no change, 600 and 150": partial(chain, change="none", n_x=600, n_y=150),
    "no change, dense graph": partial(chain, change="none", **DENSE),
    "no change, rare features": partial(chain, change="none", field=-0.8, coupling=0.5, n_x=600, n_y=150),
    "six flipped edges": partial(chain, change="flip", size=0.3),
    "six flipped edges, dense graph": partial(chain, change="flip", size=0.3, **DENSE),
    "six shifted node terms": partial(chain, change="fields", size=0.5),
    "one edge changed by 0.5": partial(chain, change="edge", size=0.5, coupling=0.5, n_x=500, n_y=500),
}


def gaussian(rng, size, df=np.inf):
    theta = np.eye(10)
    theta[0, 1] = theta[1, 0] = size
    return networks.sample(rng, (np.eye(10), theta), 400, 400, df)


GAUSSIAN = {
    "one edge changed by 0.2": partial(gaussian, size=0.2),
    "one edge changed by 0.6": partial(gaussian, size=0.6),
    "no change, t with 5 degrees of freedom": partial(gaussian, size=0.0, df=5),
}


def halves(rng, votes):
    x, y = np.array_split(rng.permutation(votes), 2)
    return Simulated(x, y, np.zeros((votes.shape[1],) * 2))


def senate(folder):
    table = pd.read_csv(folder / "senate_109" / "data.csv.gz", index_col="sample")
    return {
        f"senate, halves of {year[1:]}": partial(halves, votes=votes.drop(columns="group").to_numpy(float))
        for year, votes in table.groupby("group")
    }


def replicates(name, generate, options):
    for replicate in range(options.replicates):
        yield replicate, generate(np.random.default_rng([options.seed, zlib.crc32(name.encode()), replicate]))


def fit(data, method, family="ising", edges=None, **settings):
    method = {"kliep_naive": KliepNaive(), "kliep_oracle": KliepOracle(data.delta)}.get(method, method)
    chosen = settings_from(family, method, independent=True, **settings)
    return infer_in_loop(from_groups(data.x, data.y), chosen, edges=edges)


def all_edges(data, result):
    nodes, found = result["node"].to_numpy(), dh.edges(result)
    pairs = np.triu_indices(len(nodes), 1)
    truth = data.delta[np.ix_(nodes, nodes)][pairs]
    error = np.abs(result["delta"].to_numpy()[pairs] - truth) / result["se"].to_numpy()[pairs]
    real = data.delta[found["node_a"].to_numpy(int), found["node_b"].to_numpy(int)] != 0
    changed = np.count_nonzero(np.triu(data.delta, 1))
    on_changed = error[np.isfinite(error) & (truth != 0)]
    return {
        "family-wise error": float(not real.all()),
        "power": real.sum() / changed if changed else np.nan,
        "coverage, changed": np.mean(on_changed < 1.96) if len(on_changed) else np.nan,
        "not estimable": np.isnan(error).mean(),
    }


def error_table(scenarios, family, methods, options):
    for name, generate in scenarios.items():
        for method in methods if options.only in name else ():
            runs = replicates(name, generate, options)
            rows = [all_edges(data, fit(data, method, family, seed=seed)) for seed, data in runs]
            yield {"scenario": name, "method": f"`{method}`", **pd.DataFrame(rows).mean()}


def target_edge(data, method):
    result = fit(data, method, edges=[data.target], draws=0)
    delta, se = (result[name].loc[data.target].item() for name in ("delta", "se"))
    return delta - data.delta[data.target], se


def coverage_table(methods, options):
    for shape, d in [("chain", 25), ("chain", 50), ("tree", 25), ("tree", 50)]:
        name = f"{shape}, {d}"
        generate = partial(ising.generate, shape, d=d, n_x=12 * d, n_y=6 * d, graph_seed=options.graph_seed)
        for method in methods if options.only in name else ():
            error, se = np.array(
                [target_edge(data, method) for _, data in replicates(name, generate, options)]
            ).T
            kept = np.isfinite(error)
            yield {
                "graph": name,
                "method": f"`{method}`",
                "coverage": np.mean(np.abs(error[kept]) < 1.96 * se[kept]),
                "bias": error[kept].mean(),
                "not estimable": 1 - kept.mean(),
            }


def table(options):
    if options.table == "coverage":
        return coverage_table(options.methods or ["kliep_naive", "kliep_oracle", "sparklie2"], options)
    if options.table == "gaussian":
        return error_table(GAUSSIAN, "gaussian", options.methods or ["sparklie1", "sparklie2"], options)
    if options.table == "senate":
        return error_table(senate(options.data), "ising", options.methods or ["nodewise"], options)
    return error_table(BINARY, "ising", options.methods or ["nodewise", "sparklie2"], options)


def formatted(cell):
    return cell if isinstance(cell, str) else "" if np.isnan(cell) else f"{cell:.3f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["coverage", "errors", "senate", "gaussian"])
    parser.add_argument("--methods", nargs="+")
    parser.add_argument("--only", default="", help="a part of the names of the scenarios to run")
    parser.add_argument("--replicates", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0, help="another gives fresh replicates")
    parser.add_argument("--graph-seed", type=int, default=0, help="of the couplings, for coverage")
    parser.add_argument("--data", type=Path, help="the folder that holds senate_109")
    options = parser.parse_args()
    if options.table == "senate" and options.data is None:
        parser.error("senate needs --data")
    with threadpool_limits(1):
        print(markdown([{name: formatted(cell) for name, cell in row.items()} for row in table(options)]))


if __name__ == "__main__":
    main()
