"""The analyses whose numbers are pinned in golden.json, and the command that pins them.

    python -m tests.estimators.golden [METHOD ...]

writes the present numbers of these methods, or of all. It refuses to change the numbers of an estimator
whose version has not been raised.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import dask_diffhub as dh

PINNED = Path(__file__).with_name("golden.json")
_SETS = {"first": ["g0", "g1", "g2", "g3"], "last": ["g3", "g4", "g5"]}

# Each case gives the numbers of samples in X and in Y, the number of genes, and the options of `infer`.
CASES = {
    "default": (90, 70, 6, {}),
    "default, Y larger": (70, 90, 6, {}),
    "default, equal groups": (60, 60, 6, {}),
    "default, more genes than samples": (30, 36, 40, {}),
    "default, several tiles": (50, 44, 140, {"repeats": 1}),
    "default, tuned": (90, 70, 6, {"lam": 0.2, "lam_v": 0.1, "repeats": 3}),
    "default, paired blocks": (70, 90, 6, {"blocks": "donor"}),
    "default, covariate": (70, 90, 6, {"covariates": "age"}),
    "default, gene sets": (90, 70, 6, {"gene_sets": _SETS}),
    "default, chosen edges": (70, 90, 6, {"edges": [("g0", "g1"), ("g0", "g2"), ("g4", "g5")]}),
    "partial correlation": (90, 70, 6, {"target": "partial_correlation"}),
    "partial correlation, Y larger, blocks": (
        70,
        90,
        6,
        {"target": "partial_correlation", "blocks": "donor"},
    ),
    "correlation": (90, 70, 6, {"target": "correlation", "gene_sets": _SETS}),
    "correlation, Y larger, blocks": (70, 90, 6, {"target": "correlation", "blocks": "donor"}),
    "split": (130, 110, 6, {"method": "split"}),
    "split, cross-validated": (110, 130, 6, {"method": "split", "lam": "cv", "lam_v": "cv"}),
    "crossfit, Y larger": (110, 130, 6, {"method": "crossfit"}),
    "naive": (90, 70, 6, {"method": "naive"}),
    "naive, Y larger, blocks": (70, 90, 6, {"method": "naive", "blocks": "donor", "lam_v": "cv"}),
    "sparklie1, Gaussian": (300, 260, 5, {"method": "sparklie1"}),
    "sparklie2, Gaussian, Y larger": (260, 300, 5, {"method": "sparklie2"}),
    "nodewise": (300, 260, 6, {"family": "ising"}),
    "nodewise, Y larger, blocks": (260, 300, 6, {"family": "ising", "blocks": "donor"}),
    "sparklie1, Ising, Y larger": (400, 440, 5, {"family": "ising", "method": "sparklie1"}),
    "sparklie2, Ising": (440, 400, 5, {"family": "ising", "method": "sparklie2"}),
}


def analyse(case):
    """Gene 0 drives genes 1 and 2 in X alone, and neighbouring genes are correlated in both groups."""
    n_x, n_y, d, options = CASES[case]
    rng = np.random.default_rng([n_x, n_y, d])
    values = rng.standard_normal((n_x + n_y, d))
    values[:, 1:] += 0.3 * values[:, :-1]
    values[:n_x, 1:3] += 0.6 * values[:n_x, :1]
    values = values > 0 if options.get("family") == "ising" else values * rng.uniform(0.7, 1.4, d)
    frame = pd.DataFrame(values.astype(float)).add_prefix("g")
    frame["group"] = np.repeat(["a", "b"], [n_x, n_y])
    annotations = {
        "donor": [f"d{i // 2}" for n in (n_x, n_y) for i in range(n)],
        "age": rng.uniform(20, 80, n_x + n_y),
    }
    used = [options[name] for name in ("blocks", "covariates") if name in options]
    frame = frame.assign(**{name: annotations[name] for name in used})
    study = dh.read(frame, group="group", levels=("a", "b"), annotations=used)
    return dh.infer(study, draws=199, seed=1, progress=False, **options)


def numbers(result):
    """The strongest edges, and what the tests of genes, of sets and of the whole network read."""
    edge_columns = ("a", "b", "delta", "se", "p_fwer", "pcor_x", "pcor_y")
    names = (*(f"edge_{column}" for column in edge_columns), "p_node", "node_score", "set_p_fwer", "p_global")
    found = {name: result[name].values.ravel()[:6] for name in names if name in result}
    found["sum of z squared"] = [np.nansum(result["z"].values ** 2)]
    found["mean of the null maxima"] = [result["null_statistic"].values[:, 0].mean()]
    return {name: [float(f"{value:.7g}") for value in values] for name, values in found.items()}


def differences(found, pinned):
    """The names of the numbers that differ by more than the rounding of float32 scores and of the LPs."""
    same = [n for n in found if n in pinned and np.allclose(found[n], pinned[n], rtol=1e-4, atol=1e-5)]
    return sorted({*found, *pinned} - {*same})


def pin(methods):
    pinned = json.loads(PINNED.read_text()) if PINNED.exists() else {}
    for case in CASES:
        result = analyse(case)
        if methods and result.attrs["method"] not in methods:
            continue
        new = {"version": result.attrs.get("method_version", 1), "numbers": numbers(result)}
        old = pinned.get(case, new)
        if old["version"] == new["version"] and differences(new["numbers"], old["numbers"]):
            sys.exit(f"The numbers of {case!r} have moved. Raise the version of {result.attrs['method']}.")
        pinned[case] = new
    lines = (f"{json.dumps(case)}: {json.dumps(pinned[case])}" for case in CASES if case in pinned)
    PINNED.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    pin(sys.argv[1:])
