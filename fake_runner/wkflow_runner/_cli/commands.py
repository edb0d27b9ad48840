"""The table of commands, and how each one's errors are reported."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from wkflow._core.command import Parser, add_version, run_command
from wkflow._core.text import printable
from wkflow_runner._cli import backup, build, exec, inspect, records, repair, replay, serve, worker
from wkflow_runner._cli.exits import CommandError, Exit
from wkflow_runner._errors import (
    DatabaseError,
    ForkRefused,
    HistoryError,
    NoAnswer,
    RepairRefused,
    UnknownInstance,
)
from wkflow_runner._runner.admin_client import OnlyStatus

_COMMANDS = (
    ("serve", "serve workflows over HTTP", serve.add_arguments, serve.run),
    ("exec", "run a command beside a private runner", exec.add_arguments, exec.run),
    ("build", "build a component to deploy", build.add_arguments, build.run),
    ("worker", "run workflows whose records are with keepers", worker.add_arguments, worker.run),
    ("list", "list instances", records.add_list_arguments, records.list_instances),
    (
        "history",
        "show or export what instances have recorded",
        records.add_history_arguments,
        records.show_history,
    ),
    ("replay", "check that new code can take over old records", replay.add_arguments, replay.run),
    (
        "fork",
        "copy the start of a record into a new instance",
        records.add_fork_arguments,
        records.fork,
    ),
    ("resume", "try held or failed instances again", repair.add_arguments, repair.resume),
    ("delete", "remove finished or held instances", repair.add_arguments, repair.delete),
    ("inspect", "serve the inspector for a cluster", inspect.add_arguments, inspect.run),
    ("backup", "copy a database, also while it is served", backup.add_arguments, backup.run),
)

_EXIT_CODES = """exit status:
  0  done
  1  the answer is no: an unsafe replay, a refused repair, an unknown instance
  2  the command could not run
"""


def run(argv: Sequence[str] | None) -> int:
    return run_command(lambda: _run(_parse(argv)))


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = Parser(
        prog="wkflow-runner",
        description="Run workflows on this machine, and look into and repair their records.",
        epilog=_EXIT_CODES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add_version(parser)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary, add_arguments, perform in _COMMANDS:
        command = commands.add_parser(name, help=summary, description=summary.capitalize())
        add_arguments(command)
        command.set_defaults(perform=perform)

    words, program = list(sys.argv[1:] if argv is None else argv), []
    if words[:1] == ["exec"] and "--" in words:  # argparse would read the program's words too.
        end = words.index("--")
        words, program = words[:end], words[end + 1 :]

    # Under a subcommand, argparse takes a list of operands only up to the first option.
    args, rest = parser.parse_known_args(words, argparse.Namespace(program=program))
    if rest and (not hasattr(args, "operands") or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:
        args.operands += rest
    return args


def _run(args: argparse.Namespace) -> int:
    try:
        return int(args.perform(args))
    except (UnknownInstance, ForkRefused, RepairRefused) as error:
        return _report(error, Exit.NO)
    except (CommandError, DatabaseError, HistoryError, NoAnswer, OnlyStatus) as error:
        return _report(error, Exit.ERROR)


def _report(error: Exception, code: Exit) -> Exit:
    lines = "\n".join(printable(line) for line in str(error).split("\n"))
    print(f"wkflow-runner: {lines}", file=sys.stderr)
    return code
