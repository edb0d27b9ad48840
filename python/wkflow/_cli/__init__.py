"""The ``wkflow`` command."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from wkflow._cli import output
from wkflow._cli.arguments import Exit, parse
from wkflow._cli.wait_line import WaitLine
from wkflow._client import Client
from wkflow._core.address import MAX_BODY_BYTES
from wkflow._core.command import run_command
from wkflow._core.errors import WaitTimeout, WorkflowError, WorkflowFailed
from wkflow._core.wire import Status


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(lambda: _run(parse(argv)))


def _run(args: argparse.Namespace) -> Exit:
    try:
        return _operate(args)
    except ValueError as error:
        output.complain(str(error))
        return Exit.USAGE
    except WorkflowError as error:
        output.show_error(error, args)
        return Exit[error.kind.upper()]
    except WaitTimeout as error:
        if not args.raw:
            output.show_status(error.last_status, args)
        output.complain(str(error))
        return Exit.WAIT_TIMEOUT


def _operate(args: argparse.Namespace) -> Exit:
    from wkflow.http import HTTPTransport  # Slow to import, and --help does not need it.

    http = HTTPTransport(args.url, token=args.token, retries=args.retries, ca_file=args.ca_file)
    if args.command == "wait":
        with WaitLine(http) as line:
            status = Client(args.class_name, transport=line).wait(args.id, args.timeout, args.event)
        return _report(status, args)
    client = Client(args.class_name, timeout=args.timeout, transport=http)
    match args.command:
        case "start":
            return _report(client.start(args.id, _body(args)), args)
        case "cancel":
            return _report(client.cancel(args.id), args)
        case "send":
            return _send(client, args)
        case "progress":
            return _show_progress(client.progress(args.id), args)
    return _report(client.status(args.id), args)


def _report(status: Status, args: argparse.Namespace) -> Exit:
    output.show_status(status, args)
    if (args.command == "wait" or args.raw) and status.state in ("failed", "cancelled"):
        output.complain(str(WorkflowFailed(status)))
        return Exit.NO_RESULT
    if args.raw and status.output is None:
        output.complain(f"there is no output: the workflow is {status.state}")
        return Exit.NO_RESULT
    return Exit.OK


def _send(client: Client, args: argparse.Namespace) -> Exit:
    payload = _body(args)
    try:
        client.send_event(args.id, args.name, payload, key=args.key)
    except KeyboardInterrupt:
        output.warn_of_a_lost_answer(args)
        raise
    output.show_sent(args)
    return Exit.OK


def _show_progress(progress: bytes | None, args: argparse.Namespace) -> Exit:
    if args.raw and progress is None:
        output.complain("the workflow has set no progress")
        return Exit.NO_RESULT
    output.show_progress(progress, args)
    return Exit.OK


def _body(args: argparse.Namespace) -> bytes:
    """The bytes as they were given. One byte past the limit is enough to have them refused."""
    if "-" in (args.body, args.file):
        return _standard_input()
    if args.file is None:
        return os.fsencode(args.body or "")
    try:
        with Path(args.file).open("rb") as file:
            return file.read(MAX_BODY_BYTES + 1)
    except OSError as error:
        raise ValueError(f"cannot read {args.file}: {error.strerror}") from error


def _standard_input() -> bytes:
    if sys.stdin is None:
        raise ValueError("cannot read standard input: it is closed")
    if sys.stdin.isatty():
        output.complain("reading the body from the terminal; end it with Ctrl-D")
    try:
        return sys.stdin.buffer.read(MAX_BODY_BYTES + 1)
    except OSError as error:
        raise ValueError(f"cannot read standard input: {error.strerror}") from error
