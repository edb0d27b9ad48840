"""The command line."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from wkflow import STATES
from wkflow._core.command import add_version

SETTINGS = {
    "max_attempts": "attempts at a step",
    "backoff_base_ms": "the wait after a step's first failure",
    "backoff_max_ms": "the longest wait between attempts",
    "retention_ms": "how long a finished instance is kept",
    "run_budget_ms": "how long one run spends on new steps",
}
"""The numbers of `Config` that have a flag."""

_EXIT_CODES = """exit status:
  0  done
  1  the answer is no: an unsafe replay, a refused fork, an unknown instance
  2  the command could not run
"""


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="wkflow-runner",
        description="Run workflows on this machine, and look into and repair their records.",
        epilog=_EXIT_CODES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add_version(parser)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary, add_arguments in (
        ("serve", "serve workflows over HTTP", _serve),
        ("list", "list instances", _list),
        ("history", "show or export what instances have recorded", _history),
        ("replay", "check that new code can take over old records", _replay),
        ("fork", "copy the start of a record into a new instance", _fork),
    ):
        add_arguments(commands.add_parser(name, help=summary, description=summary.capitalize()))

    # Under a subcommand, argparse takes a list of operands only up to the first option.
    args, rest = parser.parse_known_args(argv)
    if rest and (not hasattr(args, "operands") or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:
        args.operands += rest
    return args


def _serve(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("operands", nargs="*", metavar="CLASS=module:function", help="default: the orders example")
    add("--host", default="127.0.0.1", help="anything but loopback needs a token (%(default)s)")
    add("--port", type=_count, default=8080, help="0 picks a free one (%(default)s)")
    add("--db", metavar="FILE", help="keep instances in this SQLite file, not in memory")
    add("--clock", choices=("real", "manual"), default="real", help="manual: moves only when told")
    add("--token", help="the bearer token that requests need (default: WKFLOW_TOKEN)")
    add("--tls-cert", metavar="FILE", help="serve HTTPS with this PEM certificate chain")
    add("--tls-key", metavar="FILE", help="its private key, unless that is in the same file")
    add("--strict", action="store_true", help="fail workflows that do not replay as they ran")
    add("--ledger", metavar="FILE", help="keep the orders example's ledger in this file")
    add("--quiet", action="store_true", help="log failures only")
    add = command.add_argument_group("runner settings").add_argument
    for name, meaning in SETTINGS.items():
        add(f"--{name.replace('_', '-')}", type=_count, metavar="N", help=meaning)
    add("--stale-wake-at", action="store_true", help="report wake times as a real server does (K1)")


def _list(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--class", dest="class_name", metavar="CLASS", help="only this class")
    add("--state", choices=STATES, help="only this state")
    add("--limit", type=_count, default=100, metavar="N", help="the size of a page (%(default)s)")
    add("--after", metavar="CLASS/ID", help="begin after this instance")
    _source(command)


def _history(command: argparse.ArgumentParser) -> None:
    command.add_argument("class_name", metavar="CLASS")
    command.add_argument("id", metavar="ID", nargs="?", help="default: every instance of the class")
    _source(command)


def _replay(command: argparse.ArgumentParser) -> None:
    command.usage = "%(prog)s CLASS=module:function... (HISTORY... | --db FILE | --url URL)"
    add = command.add_argument
    add("operands", nargs="+", metavar="CLASS=module:function, HISTORY", help="code, then files")
    add("--allow-empty", action="store_true", help="succeed even if a class has no instances")
    _source(command)


def _fork(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("class_name", metavar="CLASS")
    add("id", metavar="ID")
    add("new_id", metavar="NEW_ID")
    add("--at", type=_count, required=True, metavar="POSITION", help="the first one not copied")
    add("--rerun", action="store_true", help="let steps that were already attempted run again")
    _source(command)


def _source(command: argparse.ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print JSON")
    group = command.add_argument_group("where the records are")
    either = group.add_mutually_exclusive_group()
    either.add_argument("--db", metavar="FILE", help="a runner's database")
    either.add_argument("--url", help="a running server (default: WKFLOW_URL, or 127.0.0.1:8080)")
    group.add_argument("--token", help="the server's token (default: WKFLOW_TOKEN)")
    group.add_argument("--ca-file", metavar="FILE", help="certificates to verify the server by")


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)
