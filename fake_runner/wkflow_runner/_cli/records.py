"""``wkflow-runner list``, ``history`` and ``fork``."""

from __future__ import annotations

import argparse
import json
import shlex
import sys

from wkflow._core.text import format_time, is_never, printable
from wkflow._core.width import width
from wkflow_runner import ForkRefused
from wkflow_runner._cli.arguments import add_source, count
from wkflow_runner._cli.exits import Exit
from wkflow_runner._cli.sources import Json, each_history, open_source
from wkflow_runner._history.catalog import FILTERS

_NOTES = {"held": "held", "undoing": "undoing", "retrying": "retry_at"}
_REASON_LENGTH = 200


def add_list_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--class", dest="class_name", metavar="CLASS", help="only this class")
    add("--state", choices=FILTERS, help="only this state")
    add("--limit", type=count, default=100, metavar="N", help="the size of a page (%(default)s)")
    add("--after", metavar="CLASS/ID", help="begin after this instance")
    add_source(command)


def add_history_arguments(command: argparse.ArgumentParser) -> None:
    command.add_argument("class_name", metavar="CLASS")
    command.add_argument("id", metavar="ID", nargs="?", help="default: every instance of the class")
    add_source(command)


def add_fork_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("class_name", metavar="CLASS")
    add("id", metavar="ID")
    add("new_id", metavar="NEW_ID")
    add("--at", type=count, required=True, metavar="POSITION", help="the first one not copied")
    add("--rerun", action="store_true", help="let steps that were already attempted run again")
    add_source(command)


def list_instances(args: argparse.Namespace) -> Exit:
    with open_source(args) as source:
        page = source.page(args.class_name, args.state, args.after, args.limit)
    if args.json:
        print(json.dumps(page))
    elif not page["instances"]:
        print("no instances", file=sys.stderr)
    else:
        heading = ("CLASS", "ID", "STATE", "POSITIONS", "UPDATED", "WAITS FOR")
        rows = list(map(_row, page["instances"]))
        _print_table([(*heading, "REASON" if any(row[-1] for row in rows) else ""), *rows])
        if page["next"] is not None:
            print(f"there are more: add --after {_shell_word(page['next'])}", file=sys.stderr)
    return Exit.OK


def show_history(args: argparse.Namespace) -> Exit:
    with open_source(args) as source:
        if args.id is not None:
            history = source.history(args.class_name, args.id)
            print(json.dumps(history.to_json(), indent=2) if args.json else history.describe())
            return Exit.OK
        code = Exit.NO
        for history in each_history(source, args.class_name):
            print(json.dumps(history.to_json()) if args.json else f"{history.describe()}\n")
            code = Exit.OK
    if code is Exit.NO:
        print(f"no instances of {printable(args.class_name)}", file=sys.stderr)
    return code


def fork(args: argparse.Namespace) -> Exit:
    with open_source(args) as source:
        try:
            copy = source.fork(args.class_name, args.id, args.new_id, args.at, args.rerun)
        except ForkRefused as refusal:
            if not refusal.steps:
                raise
            lines = [
                "these steps were already attempted, and would run again under new keys:",
                *(f"  {position}  {printable(name)}" for position, name in refusal.steps),
                "If repeating their effects is safe, add --rerun.",
            ]
            raise ForkRefused("\n".join(lines), refusal.steps) from None
    if args.json:
        print(json.dumps(copy))
    else:
        when = "; it goes on when this database is next served" if args.db else ""
        old, new = f"{args.class_name}/{args.id}", f"{args.class_name}/{args.new_id}"
        print(printable(f"forked {old} at position {args.at} as {new}{when}"))
    return Exit.OK


def _shell_word(text: str) -> str:
    """What a shell reads back as this text, with nothing in it that a terminal would hide."""
    if text.isprintable():
        return shlex.quote(text)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in text.encode()) + "'"


def _row(instance: Json) -> tuple[str, ...]:
    waits: list[str] = []
    if instance["state"] == "waiting":
        if instance["waiting_for"] is not None:
            waits += (f'event "{name}"' for name in instance["waiting_for"][:60].split("\n"))
        elif instance.get("waiting_for_children"):
            waits.append("a child")
        if instance["wake_at"] and not is_never(instance["wake_at"]):
            waits.append(format_time(instance["wake_at"]))
    elif instance.get("retry_at"):
        waits.append(format_time(instance["retry_at"]))
    notes = [note for note, field in _NOTES.items() if instance.get(field)]
    if "held" in notes and "retrying" in notes:
        notes.remove("retrying")
    reason = instance["held"] or instance["error"] or ""
    return (
        instance["class"],
        instance["id"],
        ", ".join([instance["state"], *notes]),
        str(instance["positions"]),
        format_time(instance["updated_at"]),
        " or ".join(waits),
        reason if len(reason) <= _REASON_LENGTH else f"{reason[:_REASON_LENGTH]}...",
    )


def _print_table(rows: list[tuple[str, ...]]) -> None:
    rows = [tuple(map(printable, row)) for row in rows]
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell + " " * (full - width(cell)) for cell, full in zip(row, widths, strict=True))
        print("  ".join(cells).rstrip())
