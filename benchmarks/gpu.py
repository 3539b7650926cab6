"""Times an analysis without draws, with its draws on a GPU, and with them on this machine's cores."""

import argparse
import sys
import tempfile

import dask_diffhub as dh
from benchmarks.speed import clocks, inputs
from benchmarks.tables import markdown

WAYS = {"without draws, s": {"draws": 0}, "GPU, s": {"device": "gpu"}, "CPU, s": {}}


def seconds(study, **options):
    def analyse(study):
        with tempfile.TemporaryDirectory() as folder:
            dh.infer(study, store=f"{folder}/result.zarr", progress=False, **options)

    # This compiles the kernels.
    analyse(study.isel(node=slice(600)))
    return clocks.timed(lambda: analyse(study)).wall


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--genes", type=int, nargs="+", default=[5000, 20000])
    parser.add_argument("--targets", nargs="+", default=["precision", "correlation"])
    args, rows = parser.parse_args(), []
    for genes in args.genes:
        study = inputs.study("sparse", genes, 200)
        for target in args.targets:
            times = {name: f"{seconds(study, target=target, **way):.1f}" for name, way in WAYS.items()}
            rows.append({"genes": f"{genes:,}", "target": target} | times)
            print(rows[-1], file=sys.stderr, flush=True)
    print(markdown(rows))


if __name__ == "__main__":
    main()
