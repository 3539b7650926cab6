"""Times the same jobs in this checkout and in another, in turns. Exits with 1 if any has become slower.

git worktree add ../earlier COMMIT && python -m benchmarks.regressions ../earlier
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.speed import inputs
from benchmarks.speed.__main__ import FEATURES, SIZES
from benchmarks.tables import markdown

HERE = Path(__file__).parents[1]
# A job is slower only if it exceeds both of these.
SHARE, SECONDS = 0.1, 0.3

# Each is a program that prints its seconds. They use only what every release has.
_CALL = """
import json, sys, tempfile, time
import dask_diffhub as dh
function, data, options = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
study = dh.read(data, group="group")
if options.pop("on_cluster", False):
    from distributed import Client
    options["client"] = Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
stored = options.pop("stored", False)
def call(study):
    if function == "clime":
        return dh.clime(study["expression"].values, **options)
    dh.infer(study, progress=False, store=tempfile.mkdtemp(dir=".") if stored else None, **options)
# This loads the libraries and the compiled code, which the rows of the commands count.
call(study.isel(node=slice(300)))
start = time.perf_counter()
call(study)
print(time.perf_counter() - start)
if "client" in options:
    options["client"].shutdown()
"""
_SIMULATION = """
import time
import dask_diffhub as dh
start = time.perf_counter()
dh.simulate({"design": "star", "replicates": 300, "grid": {"d": 60, "n": 400}}, progress=False)
print(time.perf_counter() - start)
"""
_COMMAND = """
import subprocess, sys, time
start = time.perf_counter()
main = "from dask_diffhub.cli.main import main; main()"
subprocess.run([sys.executable, "-c", main, *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start)
"""
# A process counts its parent's memory as its own at first, so a small one stands between.
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def jobs(most_genes, real):
    """Each job's name, its data as (model, d, n) or a file, its program, and its words around the data."""

    def call(name, data, function="infer", **options):
        return name, data, _CALL, lambda file: [function, file, json.dumps(options)]

    for model, d, n in (size for size in SIZES if size[1] <= most_genes):
        yield call(f"`infer`, {model}, d = {d:,}, n = {n:,}", (model, d, n), repeats=4)
    for name, options in FEATURES.items():
        yield call(f"d = 200, {name}", ("binary" if "family" in options else "sparse", 200, 400), **options)
    yield call("`clime`, d = 1,000", ("sparse", 1000, 200), "clime", lam=0.13)
    yield call("in a store, d = 40", ("sparse", 40, 400), stored=True)
    yield call("in a store, d = 1,000", ("sparse", 1000, 200), stored=True)
    yield call("in a store, d = 200, n = 20,000", ("sparse", 200, 20000), stored=True)
    if most_genes >= 5000:
        yield call("in a store, d = 5,000", ("sparse", 5000, 200), stored=True)
    for name in ("thyroid_wide", "all_leukaemia") if real else ():
        yield call(f"in a store, {name}", real.resolve() / name / "data.csv.gz", stored=True)
    yield "300 replicates of `star`, d = 60", ("sparse", 40, 10), _SIMULATION, lambda file: []
    yield call("on two worker processes, d = 1,000", ("sparse", 1000, 200), stored=True, on_cluster=True)
    for d, n in ((d, n) for d, n in ((40, 400), (200, 400), (1000, 400), (20000, 200)) if d <= most_genes):
        words = ["--group=group", "--target=precision", "--out=out"]
        yield f"`diffhub run`, d = {d:,}", ("sparse", d, n), _COMMAND, lambda f, w=words: ["run", f, *w]


def seconds_and_mib(checkout, program, words):
    """The memory is the peak of the largest process."""
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"PYTHONPATH": str(checkout.resolve())}
        command = [sys.executable, "-S", "-c", _PEAK, sys.executable, "-c", program, *map(str, words)]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"A job failed in {checkout}:\n{done.stderr}")
    return tuple(map(float, done.stdout.split()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the checkout to compare with")
    parser.add_argument("--rounds", type=int, default=3, help="of which the fastest counts")
    parser.add_argument("--data", type=Path, help="the folder of real data")
    parser.add_argument("--most-genes", type=int, default=1000)
    parser.add_argument("--only", default="", help="a regular expression for the names of the jobs")
    arguments = parser.parse_args()
    if not (arguments.other / "dask_diffhub").is_dir():
        parser.error(f"{arguments.other} is no checkout of dask-diffhub")
    rows = []
    for name, data, program, words in jobs(arguments.most_genes, arguments.data):
        if not re.search(arguments.only, name):
            continue
        with tempfile.TemporaryDirectory() as folder:
            file = data if isinstance(data, Path) else Path(folder, "data.csv")
            if file is not data:
                inputs.table(*data).to_csv(file, index=False, float_format="%.5g")
            rounds = [
                [seconds_and_mib(checkout, program, words(file)) for checkout in (arguments.other, HERE)]
                for _ in range(arguments.rounds)
            ]
        (theirs, their_peak), (ours, our_peak) = map(min, zip(*rounds, strict=True))
        row = {"job": name, "other, s": f"{theirs:.2f}", "this, s": f"{ours:.2f}"}
        slower = ours - theirs > max(SHARE * theirs, SECONDS)
        row |= {"times faster": f"{theirs / ours:.2f}", "slower": "yes" if slower else ""}
        rows.append(row | {"other, MiB": f"{their_peak:,.0f}", "this, MiB": f"{our_peak:,.0f}"})
        print(*rows[-1].values(), sep="  ", file=sys.stderr)
    print(markdown(rows))
    raise SystemExit(1 if any(row["slower"] for row in rows) else 0)


if __name__ == "__main__":
    main()
