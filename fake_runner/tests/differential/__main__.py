"""The long comparisons: ``nox -s differential``."""

import argparse
import logging
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

from fake_runner.tests.differential import comparing
from wkflow_runner._build import build_keeper

_OPERATIONS_A_SEED = 250
_SEEDS_A_REPORT = 20


def main():
    parser = argparse.ArgumentParser(prog="nox -s differential --", description=__doc__)
    parser.add_argument("--operations", type=int, default=100_000, metavar="N", help="of each")
    parser.add_argument("--first-seed", type=int, default=0, metavar="N")
    parser.add_argument("--only", choices=("stores", "live", "component", "workers"))
    args = parser.parse_args()
    if args.operations < 1:
        parser.error("--operations must be 1 or more")
    logging.disable()  # The programs fail on purpose.
    seeds = range(args.first_seed, args.first_seed - (-args.operations // _OPERATIONS_A_SEED))
    differences = 0
    if args.only in (None, "stores"):
        differences += _run("memory against a file", comparing.compare_stores, seeds)
    if args.only in (None, "live"):
        differences += _run("replay against live runs", comparing.compare_live_runs, seeds)
    if args.only in (None, "component"):
        compare = partial(comparing.compare_with_component, path=comparing.build_family())
        differences += _run("Python against its component", compare, seeds)
    if args.only in (None, "workers"):
        compare = partial(comparing.compare_with_workers, path=build_keeper())
        differences += _run("Python against a worker", compare, seeds)
    return 1 if differences else 0


def _run(title, compare, seeds):
    tally, differences = Counter(), 0
    for done, seed in enumerate(seeds, 1):
        with tempfile.TemporaryDirectory() as folder:
            try:
                tally += compare(seed, _OPERATIONS_A_SEED, Path(folder))
            except AssertionError as difference:
                print(difference, flush=True)
                differences += 1
        if done % _SEEDS_A_REPORT == 0 or done == len(seeds):
            agreed = f"{tally['operations']:,} operations agree"
            print(f"{title}: {agreed}, and {differences} seeds of {done} differ", flush=True)
    for name, count in sorted(tally.items()):
        print(f"{count:9,}  {name}")
    return differences


if __name__ == "__main__":
    sys.exit(main())
