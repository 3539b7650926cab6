"""Runs the scenarios and prints Markdown tables. Exits with 1 if a cell does not hold."""

import argparse
import sys
from concurrent.futures import as_completed
from fnmatch import fnmatchcase
from pathlib import Path

import loky

import dask_diffhub as dh
from benchmarks.error_rates import catalogue, report
from benchmarks.error_rates.measure import SECOND_RUN, measure, stored
from benchmarks.error_rates.scenario import TARGETS


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, help="the folder of real data; without it those scenarios are left out")
    add("--fresh", type=Path, help="a folder of other data sets, whose splits are reported apart")
    add("--store", type=Path, help="a folder for the cubes; the same command resumes from it")
    add("--only", nargs="+", default=["*"], metavar="PATTERN", help="such as 'hard/*' or '*/rewired/*'")
    add("--skip", nargs="+", default=[], metavar="PATTERN")
    add("--targets", nargs="+", choices=TARGETS, default=TARGETS)
    add("--replicates", type=int, help="at most so many; more can be added to the store later")
    add("--second-run", type=int, default=SECOND_RUN, help="replicates for a failing cell; 0 for none")
    add("--workers", type=int, help="how many scenarios run at once")
    add("--tables", action="store_true", help="only print what the store holds so far")
    add("--list", action="store_true", help="only print the names of the scenarios")
    args = parser.parse_args()
    if args.tables and not args.store:
        parser.error("--tables needs --store")
    return args


def chosen_scenarios(args):
    """Each with the targets to run."""
    for name, scenario in catalogue.scenarios(args.data, args.fresh).items():
        wanted, skipped = (any(fnmatchcase(name, each) for each in given) for given in (args.only, args.skip))
        if wanted and not skipped and (targets := [t for t in scenario.targets if t in args.targets]):
            yield scenario, targets


def run(chosen, args):
    """The cells in the order of the scenarios, and the scenarios that could not be run."""
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    pool, names, not_run = loky.ProcessPoolExecutor(args.workers, timeout=60, env=one_thread), {}, []
    try:
        for scenario, targets in chosen:
            replicates = min(scenario.replicates, args.replicates or scenario.replicates)
            future = pool.submit(measure, scenario, args.store, targets, replicates, args.second_run)
            names[future] = scenario.name
        for future in as_completed(names):
            try:
                lines = map(report.line, future.result())
            except dh.InputError as error:
                not_run.append(f"NOT RUN  {names.pop(future)}: {error}")
                lines = not_run[-1:]
            print(*lines, sep="\n", file=sys.stderr, flush=True)
    finally:
        pool.shutdown(kill_workers=not all(future.done() for future in names))
    return [cell for future in names for cell in future.result()], not_run


def main():
    args = arguments()
    if not (chosen := list(chosen_scenarios(args))):
        sys.exit("No scenario matches. --list prints their names, and most need --data.")
    if args.list:
        print(*(f"{s.name}: {s.replicates} × {', '.join(targets)}" for s, targets in chosen), sep="\n")
        return
    if args.tables:
        cells, not_run = [cell for s, targets in chosen for cell in stored(s, args.store, targets)], []
    else:
        cells, not_run = run(chosen, args)
    print(*report.tables(cells), sep="\n\n")
    whole = sum(cell.first.size >= cell.scenario.replicates for cell in cells)
    print(f"\n{whole} of {sum(len(targets) for _, targets in chosen)} cells have all of their replicates.")
    if failed := [*not_run, *(report.line(cell) for cell in cells if cell.failures())]:
        sys.exit("\n".join(["These do not hold:", *failed]))


if __name__ == "__main__":
    main()
