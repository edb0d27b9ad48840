"""``wkflow-runner resume`` and ``delete``, for one instance or for all of a class in a state."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable

from wkflow._core.text import printable
from wkflow_runner._cli.arguments import add_source
from wkflow_runner._cli.exits import CommandError, Exit
from wkflow_runner._cli.sources import Source, each_id, open_source
from wkflow_runner._errors import NoAnswer, RepairRefused, UnknownInstance
from wkflow_runner._records.trouble import STATES

_SILENCES_IN_A_ROW = 5
"""One instance may be stuck. This many say that the server is away."""
_LINES_IN_A_LOG = 20
"""Where stderr is no terminal, the progress is written about this many times."""


def add_arguments(command: argparse.ArgumentParser) -> None:
    command.add_argument("class_name", metavar="CLASS")
    which = command.add_mutually_exclusive_group(required=True)
    which.add_argument("id", metavar="ID", nargs="?")
    which.add_argument("--state", choices=STATES, help="every instance that is in this state")
    command.add_argument("--yes", action="store_true", help="do not ask first")
    add_source(command)


def resume(args: argparse.Namespace) -> Exit:
    return _repair(args, "resumed", lambda source, id: source.resume(args.class_name, id))


def delete(args: argparse.Namespace) -> Exit:
    return _repair(
        args, "deleted", lambda source, id: source.delete(args.class_name, id, args.state)
    )


def _repair(args: argparse.Namespace, done: str, act: Callable[[Source, str], None]) -> Exit:
    with open_source(args) as source:
        if args.id is not None:
            act(source, args.id)
            ids, refused = [args.id], 0
            summary = f"{done} {args.class_name}/{args.id}"
        else:
            ids = list(each_id(source, args.class_name, args.state))
            noun = "instance" if len(ids) == 1 else "instances"
            which = f"{len(ids)} {args.state} {noun} of {args.class_name}"
            if ids and not (args.yes or _confirmed(f"{args.command} {which}?")):
                return Exit.NO
            refused = _for_each(ids, lambda id: act(source, id))
            summary = f"{done} {len(ids) - refused} of {which}"
    if args.db and done == "resumed":
        summary += "; that takes effect when this database is next served"
    counts = {done: len(ids) - refused, "refused": refused}
    print(json.dumps(counts) if args.json else printable(summary))
    return Exit.NO if refused else Exit.OK


def _confirmed(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not answer:
        raise CommandError("nobody answered, so nothing was changed: add --yes to go ahead")
    return answer.strip().lower() in ("y", "yes")


def _for_each(ids: list[str], act: Callable[[str], None]) -> int:
    """Give how many were refused."""
    is_terminal, refused, silences = sys.stderr.isatty(), 0, 0
    erase = "\r\x1b[K" if is_terminal else ""
    for number, id in enumerate(ids, 1):
        try:
            act(id)
            silences = 0
        except (RepairRefused, UnknownInstance, NoAnswer) as refusal:
            silences = silences + 1 if isinstance(refusal, NoAnswer) else 0
            if silences == _SILENCES_IN_A_ROW:
                raise CommandError(f"stopped at {number} of {len(ids)}: {refusal}") from None
            refused += 1
            print(f"{erase}{printable(str(refusal))}", file=sys.stderr)
        is_last = number == len(ids)
        if is_terminal or is_last or number % max(len(ids) // _LINES_IN_A_LOG, 1) == 0:
            end = "" if is_terminal and not is_last else "\n"
            print(f"{erase}{number} of {len(ids)}", end=end, file=sys.stderr, flush=True)
    return refused
