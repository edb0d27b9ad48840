"""``wkflow-runner backup``."""

from __future__ import annotations

import argparse
from pathlib import Path

from wkflow_runner._cli.exits import Exit
from wkflow_runner._runner.backup import back_up


def add_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--db", type=Path, required=True, metavar="FILE", help="a runner's database")
    add("dest", type=Path, metavar="DEST", help="the new file; components go in DEST-actors")


def run(args: argparse.Namespace) -> Exit:
    back_up(args.db, args.dest)
    return Exit.OK
