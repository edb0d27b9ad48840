"""The command's interface: its arguments and its exit codes."""

from __future__ import annotations

import argparse
import enum
import sys
from collections.abc import Sequence
from typing import NoReturn

from wkflow._core.command import Parser, add_version

_EXIT_CODES = """\
exit codes:
  0  done
  1  no result: wait ended in failed or cancelled, or --raw found nothing to print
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
    "send": "send an event to an instance; without --key, at most once",
    "progress": "show the latest progress value that the workflow has set",
    "cancel": "cancel an instance, unless it has finished, and show its status",
    "wait": "wait until an instance has finished, and show its status",
}


_LITERAL = "\0"  # Marks what came after "--". No real argument can hold it.


class Exit(enum.IntEnum):
    OK = 0
    NO_RESULT = 1
    USAGE = 2
    UNKNOWN = 3
    FINISHED = 4
    REFUSED = 5
    CALL = 6
    WAIT_TIMEOUT = 7


class _Parser(Parser):
    def __init__(self, prog: str, description: str, epilog: str = _EXIT_CODES) -> None:
        super().__init__(
            prog,
            description=description,
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        if message.startswith("unknown option") or message.endswith(("ID", "NAME")):
            message += " (put -- before an argument that begins with a dash)"
        super().error(message)


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    argv = sys.argv[1:] if argv is None else list(argv)
    # argparse's subcommands cannot take an option between ID and an optional body.
    main = _main_parser()
    if argv[1:] and argv[0].startswith("-") and argv[0] not in ("-h", "--help", "--version"):
        main.error("the command comes first, and options after it")
    parser = _command_parser(main.parse_args(argv[:1]).command)
    # Nor can argparse take options among the operands together with "--".
    end = argv.index("--") if "--" in argv else len(argv)
    rest = argv[1:end] + [_LITERAL + operand for operand in argv[end + 1 :]]
    args, unknown = parser.parse_known_intermixed_args(rest)
    # Values are not repeated: a token may follow a mistyped option.
    if options := [word.partition("=")[0] for word in unknown if word.startswith("-")]:
        parser.error(f"unknown option {options[0]}")
    if unknown:
        parser.error("too many arguments; quote one that has spaces")
    if args.body is not None and args.file is not None:
        parser.error("give the body as an argument or with --file, not both")
    return args


def _operand(word: str) -> str:
    return word.removeprefix(_LITERAL)


def _name(word: str) -> str:
    """Bytes that the locale cannot read are taken as UTF-8, where they are that."""
    word = _operand(word)
    try:
        return word.encode("utf-8", "surrogateescape").decode("utf-8")
    except UnicodeError:
        return word


def _main_parser() -> _Parser:
    commands = "".join(f"  {name:10}{summary}\n" for name, summary in _COMMANDS.items())
    parser = _Parser(
        "wkflow",
        "Start, query, signal and cancel durable workflows.",
        f"commands (each takes CLASS ID, and has its own --help):\n{commands}\n{_EXIT_CODES}",
    )
    add_version(parser)
    parser.add_argument("command", choices=_COMMANDS, help="one of the commands below")
    return parser


def _command_parser(command: str) -> _Parser:
    parser = _Parser(f"wkflow {command}", f"{_COMMANDS[command].capitalize()}.")
    parser.set_defaults(command=command, body=None, file=None, raw=False, key=None)
    add = parser.add_argument

    add("class_name", type=_name, metavar="CLASS", help="the workflow class")
    add("id", type=_name, metavar="ID", help="the instance")
    if command == "send":
        add("name", type=_name, metavar="NAME", help="the event's name")
        add("--key", type=_name, help="record the event once, however often this key is sent")
    if command in ("start", "send"):
        body = "input" if command == "start" else "payload"
        summary = f"the {body}; - reads standard input"
        add("body", type=_operand, metavar=body.upper(), nargs="?", help=summary)
        add("-f", "--file", help=f"read the {body} from a file, byte for byte")
    if command == "wait":
        add("--event", type=_name, metavar="NAME", help="stop once it waits for this event")

    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print one JSON object")
    if command in ("status", "wait", "progress"):
        value = "value" if command == "progress" else "output"
        form.add_argument("--raw", action="store_true", help=f"print only the {value}'s bytes")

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
