"""The ``wkflow-runner`` command."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from wkflow._core.command import run_command
from wkflow._core.text import printable
from wkflow_runner import DatabaseError, ForkRefused, HistoryError, UnknownInstance
from wkflow_runner._cli import records, replay, serve
from wkflow_runner._cli.arguments import parse
from wkflow_runner._cli.exits import CommandError, Exit

_COMMANDS = {
    "serve": serve.run,
    "list": records.list_instances,
    "history": records.show_history,
    "fork": records.fork,
    "replay": replay.run,
}


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(lambda: _run(parse(argv)))


def _run(args: argparse.Namespace) -> int:
    try:
        return _COMMANDS[args.command](args)
    except (UnknownInstance, ForkRefused) as error:
        return _report(error, Exit.NO)
    except (CommandError, DatabaseError, HistoryError) as error:
        return _report(error, Exit.ERROR)


def _report(error: Exception, code: Exit) -> Exit:
    lines = "\n".join(printable(line) for line in str(error).split("\n"))
    print(f"wkflow-runner: {lines}", file=sys.stderr)
    return code
