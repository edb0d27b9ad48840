"""The command's interface: its arguments and its exit codes."""

from __future__ import annotations

import argparse
import enum
import sys
from collections.abc import Sequence
from typing import NoReturn

from wkflow._text import printable

_EXIT_CODES = """\
exit codes:
  0  done
  1  no result: wait ended in failed or cancelled, or --raw found no output
  2  wrong arguments, URL, token or file
  3  unknown: there is no such instance
  4  finished: the instance takes no more events
  5  refused: the instance gave another answer
  6  call: there was no answer
  7  the wait reached its --timeout
"""

_COMMANDS = {
    "start": "start an instance, unless it exists, and show its status",
    "status": "show where an instance stands",
    "send": "send an event to an instance, at most once",
    "cancel": "cancel an instance, unless it has finished, and show its status",
    "wait": "wait until an instance has finished, and show its status",
}


class Exit(enum.IntEnum):
    OK = 0
    NO_RESULT = 1
    USAGE = 2
    UNKNOWN = 3
    FINISHED = 4
    REFUSED = 5
    CALL = 6
    WAIT_TIMEOUT = 7


class _Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str, epilog: str = _EXIT_CODES) -> None:
        super().__init__(
            prog,
            description=description,
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    argv = sys.argv[1:] if argv is None else list(argv)
    # argparse's subcommands cannot take an option between ID and an optional body.
    command = _main_parser().parse_args(argv[:1]).command
    parser = _command_parser(command)
    rest = argv[1:]
    args = parser.parse_args(rest) if "--" in rest else parser.parse_intermixed_args(rest)
    if args.body is not None and args.file is not None:
        parser.error("give the body as an argument or with --file, not both")
    return args


def _main_parser() -> _Parser:
    commands = "".join(f"  {name:8}{summary}\n" for name, summary in _COMMANDS.items())
    parser = _Parser(
        "wkflow",
        "Start, query, signal and cancel durable workflows.",
        f"commands (each takes CLASS ID, and has its own --help):\n{commands}\n{_EXIT_CODES}",
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    parser.add_argument("command", choices=_COMMANDS, help="one of the commands below")
    return parser


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version  # Slow to import.

        print("wkflow", version("wkflow"))
        parser.exit()


def _command_parser(command: str) -> _Parser:
    parser = _Parser(f"wkflow {command}", f"{_COMMANDS[command].capitalize()}.")
    parser.set_defaults(command=command, body=None, file=None, raw=False)
    add = parser.add_argument

    add("class_name", metavar="CLASS", help="the workflow class")
    add("id", metavar="ID", help="the instance")
    if command == "send":
        add("name", metavar="NAME", help="the event's name")
    if command in ("start", "send"):
        body = "input" if command == "start" else "payload"
        add("body", metavar=body.upper(), nargs="?", help=f"the {body}; - reads standard input")
        add("-f", "--file", help=f"read the {body} from a file, byte for byte")
    if command == "wait":
        add("--event", metavar="NAME", help="stop as soon as the instance waits for this event")

    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print one JSON object")
    if command in ("status", "wait"):
        form.add_argument("--raw", action="store_true", help="print only the output's bytes")

    add(
        "--timeout",
        type=float,
        default=60 if command == "wait" else 30,
        metavar="SECONDS",
        help="give up after this long (default: %(default)s; inf for never)",
    )
    add("--url", help="the gateway or runner (default: WKFLOW_URL, or http://127.0.0.1:8080)")
    add("--token", help="the bearer token (default: WKFLOW_TOKEN, which other users cannot see)")
    add("--ca-file", metavar="FILE", help="trust the certificates in this PEM file")
    add("--retries", type=int, default=2, metavar="N", help="where they are safe (default: 2)")
    return parser
