"""From the arguments of ``serve`` or ``worker`` to what a runner is made with. No step runs yet."""

from __future__ import annotations

import argparse
import contextlib
import errno
import os
import sqlite3
import ssl
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from wkflow._core.text import printable
from wkflow_runner import Component, Config, Runner, Workflow
from wkflow_runner._cli import components, logs, service
from wkflow_runner._cli.arguments import class_and_value, count, read_env_file
from wkflow_runner._cli.exits import CommandError
from wkflow_runner._cli.loading import load_workflows
from wkflow_runner._history.names import check_served
from wkflow_runner._log import log

if TYPE_CHECKING:
    from wkflow_runner._http import Settings

SETTINGS = {
    "max_attempts": "attempts at a step",
    "backoff_base_ms": "the wait after a step's first failure",
    "backoff_max_ms": "the longest wait between attempts",
    "retention_ms": "how long a finished instance is kept",
    "run_budget_ms": "how long one run spends on new steps",
}
"""The numbers of `Config` that have a flag."""


class Setup(NamedTuple):
    settings: Settings
    config: Config
    workflows: dict[str, Workflow | Component]
    env: dict[str, dict[str, str]]
    front: Component | None

    def check_port(self) -> None:
        """A runner begins to run steps as it opens its file, so find a port in use before that."""
        from wkflow_runner._http import bind

        bind(self.settings.host, self.settings.port).close()


def add_listening_arguments(command: argparse.ArgumentParser, port: int) -> None:
    add = command.add_argument
    add("--host", default="127.0.0.1", help="anything but loopback needs a token (%(default)s)")
    add("--port", type=count, default=port, help="0 picks a free one (%(default)s)")
    add("--tls-cert", metavar="FILE", help="serve HTTPS with this PEM certificate chain")
    add("--tls-key", metavar="FILE", help="its private key, unless that is in the same file")


def add_class_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("settings of the classes").add_argument
    add(
        "--env",
        type=class_and_value,
        action="append",
        default=[],
        metavar="CLASS=FILE",
        help="a class's environment, as lines of NAME=value",
    )
    for name, meaning in SETTINGS.items():
        add(f"--{name.replace('_', '-')}", type=count, metavar="N", help=meaning)
    add("--stale-wake-at", action="store_true", help="report wake times as a real server does (K1)")
    add("--no-hold", action="store_true", help="end an instance whose code is at fault")


@contextlib.contextmanager
def starting(args: argparse.Namespace) -> Iterator[None]:
    """Explain what goes wrong, and keep the first line of standard output for the URL."""
    try:
        import wkflow_runner._http  # noqa: F401  # It says so if an extra is missing.
    except ModuleNotFoundError as missing:
        raise CommandError(missing) from None
    logs.show_runners_lines(args)
    service.allow_many_connections()
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except ValueError as problem:
        raise CommandError(problem) from None
    except OSError as error:
        if error.filename is not None:
            raise CommandError(f"{error.filename}: {error.strerror}") from None
        reason = error.strerror or str(error)
        if error.errno == errno.EADDRINUSE:
            reason = "the port is in use; choose another with --port (0 picks a free one)"
        raise CommandError(f"cannot listen on {args.host}:{args.port}: {reason}") from None


def token_of(args: argparse.Namespace) -> str | None:
    return os.environ.get("WKFLOW_TOKEN") if args.token is None else str(args.token)


def load(args: argparse.Namespace, admin_token: str | None) -> Setup:
    """Import the code and read the files. Call it while `starting`."""
    from wkflow_runner._http import Settings

    settings = Settings(args.host, args.port, token_of(args), admin_token, tls_of(args))
    config = config_of(args)
    workflows = _workflows(args)
    for workflow in (one for one in workflows.values() if isinstance(one, Workflow)):
        workflow._configure(config)  # It raises for wrong settings.
    logs.show_users_lines(args)
    env = env_of(args, list(workflows))
    return Setup(settings, config, workflows, env, components.load_front(args))


def config_of(args: argparse.Namespace) -> Config:
    given = {name: value for name in SETTINGS if (value := getattr(args, name)) is not None}
    return Config(stale_wake_at=args.stale_wake_at, hold=not args.no_hold, **given)


def env_of(args: argparse.Namespace, classes: list[str]) -> dict[str, dict[str, str]]:
    env: dict[str, dict[str, str]] = {}
    for class_name, file in args.env:
        check_served(classes, class_name, None)
        env.setdefault(class_name, {}).update(read_env_file(file))
    return env


def log_start(args: argparse.Namespace, runner: Runner, url: str) -> None:
    log.info(
        "serving %s on the %s clock, from %s; the inspector is at %s/",
        ", ".join(runner.classes),
        runner.clock,
        printable(args.db or "memory"),
        url,
    )


def _workflows(args: argparse.Namespace) -> dict[str, Workflow | Component]:
    if not args.operands and not args.stubs:
        from wkflow_runner.orders import Ledger, Orders

        components.load_components(args)  # It refuses the flags that are about components.
        try:
            return {"orders": Orders(Ledger(args.ledger))}
        except sqlite3.Error as error:
            raise CommandError(f"cannot use {args.ledger} as the ledger: {error}") from None
    if args.ledger is not None:
        raise CommandError("--ledger is for the orders example, which is served when no class is")
    built = components.load_components(args)
    python = load_workflows(one for one in args.operands if not components.is_component(one))
    for file in args.stubs:
        from wkflow_runner._testing.stubs_file import read_stubs

        for class_name, stub in read_stubs(file).items():
            if class_name in python:
                raise CommandError(f"{file}: the class {class_name} is given twice")
            python[class_name] = Workflow(stub)
    if twice := built.keys() & python.keys():
        raise CommandError(f"the class {min(twice)} is given twice")
    return {**built, **python}


def tls_of(args: argparse.Namespace) -> ssl.SSLContext | None:
    if args.tls_cert is None:
        if args.tls_key is not None:
            raise CommandError("--tls-key needs --tls-cert")
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(args.tls_cert, args.tls_key)
    except OSError as error:
        reason = "not a PEM certificate and its key" if isinstance(error, ssl.SSLError) else error
        raise CommandError(f"cannot serve TLS with {args.tls_cert}: {reason}") from None
    return context
