"""``wkflow-runner replay``."""

from __future__ import annotations

import argparse
import contextlib
import json
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

import attrs

from wkflow._core.text import printable
from wkflow_runner import History, check_replay
from wkflow_runner._cli.arguments import add_source
from wkflow_runner._cli.exits import CommandError, Exit
from wkflow_runner._cli.loading import load_workflows
from wkflow_runner._cli.sources import each_history, open_source
from wkflow_runner._history.files import stream_histories


def add_arguments(command: argparse.ArgumentParser) -> None:
    command.usage = "%(prog)s CLASS=module:function... (HISTORY... | --db FILE | --url URL)"
    add = command.add_argument
    add("operands", nargs="+", metavar="CLASS=module:function, HISTORY", help="code, then files")
    add("--id", dest="ids", action="append", metavar="ID", help="only this instance; repeatable")
    add("--allow-empty", action="store_true", help="succeed even if a class has no instances")
    add_source(command)


def run(args: argparse.Namespace) -> Exit:
    # The first operand is code whatever it looks like, so that a mistake in it is explained.
    first, *rest = args.operands
    files = [operand for operand in rest if "=" not in operand or Path(operand).exists()]
    specs = [first, *(operand for operand in rest if operand not in files)]
    if bool(files) == (args.db is not None or args.url is not None):
        raise CommandError("replay needs one of: exported histories, --db FILE, --url URL")
    if args.ids and (files or len(specs) > 1):
        raise CommandError("--id needs one class, and --db or --url")

    checked: Counter[str] = Counter()
    skipped = unsafe = 0
    report = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):  # What the workflows print is not the report.
        workflows = load_workflows(specs)
        for history in _histories(args, files, workflows):
            class_name, id = history.instance.class_name, history.instance.id
            if class_name not in workflows:
                skipped += 1
                continue
            verdict = check_replay(workflows[class_name], history)
            checked[class_name] += 1
            unsafe += not verdict.safe
            if args.json:
                line = json.dumps(
                    {"class": class_name, "id": id, "safe": verdict.safe, **attrs.asdict(verdict)}
                )
            else:
                line = f"{class_name}/{printable(id)}: {verdict}"
            print(line, file=report)

    others = f", {skipped} of other classes skipped" if skipped else ""
    summary = f"{checked.total() - unsafe} safe, {unsafe} unsafe{others}"
    print(summary, file=sys.stderr if args.json else report)
    if unsafe:
        return Exit.NO
    if (empty := [name for name in workflows if not checked[name]]) and not args.allow_empty:
        raise CommandError(
            f"nothing was checked for {', '.join(empty)}: there are no such instances "
            "(--allow-empty accepts that)"
        )
    return Exit.OK


def _histories(
    args: argparse.Namespace, files: list[str], classes: Collection[str]
) -> Iterator[History]:
    for file in files:
        yield from stream_histories(file)
    if not files:
        with open_source(args) as source:
            for class_name in classes:
                if args.ids:
                    yield from (source.history(class_name, id) for id in args.ids)
                else:
                    yield from each_history(source, class_name)
