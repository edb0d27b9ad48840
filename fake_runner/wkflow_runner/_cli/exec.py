"""``wkflow-runner exec``."""

from __future__ import annotations

import argparse
import contextlib
import os
import sys

from wkflow._core.text import printable
from wkflow_runner._cli import development, serve, setup
from wkflow_runner._cli.exec_child import run_child
from wkflow_runner._cli.exits import CommandError, Exit
from wkflow_runner._runner.runner import Runner

# What a shell gives for a command that it cannot run, and for one that it cannot find.
_CANNOT_RUN = 126
_NOT_FOUND = 127


def add_arguments(command: argparse.ArgumentParser) -> None:
    command.usage = "%(prog)s [serve's arguments] -- COMMAND..."
    command.epilog = (
        "The command gets WKFLOW_URL, and its exit status is passed on. A mock that never matched "
        "fails it, and a failure shows the histories. The clock is manual by default."
    )
    serve.add_runner_arguments(command)
    command.add_argument("--verbose", dest="quiet", action="store_false", help="log all, as serve")
    command.set_defaults(port=0, clock="manual", quiet=True)


def run(args: argparse.Namespace) -> int:
    if not args.program:
        raise CommandError("there is no command: use exec [serve's arguments] -- COMMAND...")
    # Standard output is the command's alone, whatever the workflows print.
    with contextlib.redirect_stdout(sys.stderr), contextlib.ExitStack() as stack:
        with setup.starting(args):
            runner, server = stack.enter_context(development.serving(args, development.load(args)))
        try:
            status = run_child(args.program, _environment(server.url, args.token))
        except OSError as error:
            _say(printable(f"cannot run {args.program[0]}: {error.strerror}"))
            return _NOT_FOUND if isinstance(error, FileNotFoundError) else _CANNOT_RUN
        return _conclude(runner, status)


def _environment(url: str, token: str | None) -> dict[str, str]:
    environment = {**os.environ, "WKFLOW_URL": url}
    if token is not None:
        environment["WKFLOW_TOKEN"] = token
    # The runner fixed Python's hash seed for its own sake. The command gets what the user had.
    if (given := environment.pop("WKFLOW_GIVEN_HASHSEED", None)) is not None:
        environment["PYTHONHASHSEED"] = given  # Python takes an empty one as none.
    return environment


def _conclude(runner: Runner, status: int) -> int:
    from wkflow_runner._testing import report  # The other commands do without the test kit.

    if status == Exit.OK:
        runner.core.settle()  # A mock may be for due work that nothing has asked about.
    findings = report.findings(runner)
    if status != Exit.OK or findings:
        for history in report.histories(runner):
            print(f"\n{history}", file=sys.stderr)
    for finding in findings:
        _say(finding)
    return status or (Exit.NO if findings else Exit.OK)


def _say(line: str) -> None:
    print(f"wkflow-runner: {line}", file=sys.stderr)
