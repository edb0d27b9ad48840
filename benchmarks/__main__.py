"""Measure the chosen rows, print them as Markdown, and fail if a target is missed."""

from __future__ import annotations

import argparse
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import report
from benchmarks.figures import Figures, Row
from benchmarks.rows import ROWS
from benchmarks.stage import BUILD, FULL, TINY, Stage, StageError


def measure(rows: list[Row], stage: Stage, rounds: int) -> Figures:
    """Give every trial one turn in each round, so that a slow minute hits them all alike."""
    trials = list(dict.fromkeys(trial for row in rows for trial in row.trials))
    figures = Figures()
    for number in range(1, rounds + 1):
        print(f"round {number} of {rounds}", file=sys.stderr, flush=True)
        for trial in trials if number % 2 else reversed(trials):
            began = time.monotonic()
            figures.add(trial(stage))
            name = getattr(trial, "name", None) or f"{trial.__module__}.{trial.__qualname__}"
            print(f"{time.monotonic() - began:6.0f} s  {name}", file=sys.stderr, flush=True)
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog="\n".join(f"{name:12}{row.title}" for name, row in ROWS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", metavar="ROW", nargs="*", help="default: all")
    parser.add_argument("--rounds", type=int, default=5, help="default: 5")
    parser.add_argument(
        "--tiny", action="store_true", help="only show that it all runs, and judge nothing"
    )
    parser.add_argument(
        "--peers",
        metavar="PYTHON",
        type=Path,
        default=BUILD / "peers/bin/python",
        help="a Python that has benchmarks/peers.txt (default: build/bench/peers/bin/python)",
    )
    args = parser.parse_args()
    if unknown := [name for name in args.rows if name not in ROWS]:
        parser.error(f"no such row: {', '.join(unknown)}")
    if args.rounds < 1:
        parser.error("--rounds must be 1 or more")
    rows = [row for name, row in ROWS.items() if name in (args.rows or ROWS)]

    # Not the system's temporary folder: that may be in memory, where a sync costs nothing.
    BUILD.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        wanted = frozenset(name for row in rows for name in row.measures)
        stage = Stage(Path(folder), TINY if args.tiny else FULL, wanted, args.peers.absolute())
        print(report.machine(), end="\n\n", flush=True)
        try:
            figures = measure(rows, stage, args.rounds)
        except StageError as error:
            print(f"benchmarks: {error}", file=sys.stderr)
            return 2

    checks = [] if args.tiny else [check for row in rows for check in row.checks(figures)]
    if checks:
        print(report.checks(checks), end="\n\n")
    print(report.figures(figures, [name for row in rows for name in row.measures]))
    return 0 if all(check.is_met for check in checks) else 1


if __name__ == "__main__":
    sys.exit(main())
