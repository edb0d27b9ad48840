"""The ``wkflow`` command."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from wkflow._cli import output
from wkflow._cli.arguments import Exit, parse
from wkflow._cli.progress import Progress
from wkflow._client import Client
from wkflow._core.address import MAX_BODY_BYTES
from wkflow._core.command import run_command
from wkflow._core.errors import WaitTimeout, WorkflowError, WorkflowFailed
from wkflow._core.wire import Status


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(lambda: _run(parse(argv)))


def _run(args: argparse.Namespace) -> Exit:
    try:
        status = _operate(args)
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

    if status is None:
        output.show_sent(args)
        return Exit.OK
    output.show_status(status, args)
    if (args.command == "wait" or args.raw) and status.state in ("failed", "cancelled"):
        output.complain(str(WorkflowFailed(status)))
        return Exit.NO_RESULT
    if args.raw and status.output is None:
        output.complain(f"there is no output: the workflow is {status.state}")
        return Exit.NO_RESULT
    return Exit.OK


def _operate(args: argparse.Namespace) -> Status | None:
    from wkflow.http import HTTPTransport  # Slow to import, and --help does not need it.

    http = HTTPTransport(args.url, token=args.token, retries=args.retries, ca_file=args.ca_file)
    if args.command == "wait":
        with Progress(http) as progress:
            client = Client(args.class_name, transport=progress)
            return client.wait(args.id, args.timeout, args.event)
    client = Client(args.class_name, timeout=args.timeout, transport=http)
    if args.command == "start":
        return client.start(args.id, _body(args))
    if args.command == "send":
        payload = _body(args)
        try:
            client.send_event(args.id, args.name, payload)
        except KeyboardInterrupt:
            output.complain(output.MAYBE_RECORDED)
            raise
        return None
    return client.cancel(args.id) if args.command == "cancel" else client.status(args.id)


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
