"""``wkflow-runner serve``."""

from __future__ import annotations

import argparse
import contextlib
import errno
import logging
import os
import signal
import socket
import sqlite3
import ssl
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from wkflow._core.text import printable
from wkflow_runner import Component, Config, Runner, Workflow
from wkflow_runner._cli import components, logs
from wkflow_runner._cli.arguments import class_and_value, count, moment, read_env_file
from wkflow_runner._cli.exits import CommandError, Exit
from wkflow_runner._cli.loading import load_workflows
from wkflow_runner._cli.reload import Reloader
from wkflow_runner._testing.stubs_file import read_stubs
from wkflow_runner.orders import Ledger, Orders

T = TypeVar("T")

SETTINGS = {
    "max_attempts": "attempts at a step",
    "backoff_base_ms": "the wait after a step's first failure",
    "backoff_max_ms": "the longest wait between attempts",
    "retention_ms": "how long a finished instance is kept",
    "run_budget_ms": "how long one run spends on new steps",
}
"""The numbers of `Config` that have a flag."""

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_WANTED_DESCRIPTORS = 10_240

_logger = logging.getLogger("wkflow_runner")


def add_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add(
        "operands",
        nargs="*",
        metavar="CLASS=module:function",
        help="or CLASS=FILE.wasm, for a component; default: the orders example",
    )
    add(
        "--stubs",
        action="append",
        default=[],
        metavar="FILE",
        help="also serve the classes that this JSON file gives as instructions",
    )
    add("--host", default="127.0.0.1", help="anything but loopback needs a token (%(default)s)")
    add("--port", type=count, default=8080, help="0 picks a free one (%(default)s)")
    add("--db", metavar="FILE", help="keep instances in this SQLite file, not in memory")
    add(
        "--clock",
        choices=("real", "manual", "auto"),
        default="real",
        help="manual moves only when told; auto also when a status call finds a sleep",
    )
    add("--now", type=moment, metavar="TIME", help="where a manual clock starts (2026-01-01)")
    add(
        "--env",
        type=class_and_value,
        action="append",
        default=[],
        metavar="CLASS=FILE",
        help="a class's environment, as lines of NAME=value",
    )
    add("--token", help="the bearer token that requests need (default: WKFLOW_TOKEN)")
    add("--tls-cert", metavar="FILE", help="serve HTTPS with this PEM certificate chain")
    add("--tls-key", metavar="FILE", help="its private key, unless that is in the same file")
    add("--strict", action="store_true", help="fail workflows that do not replay as they ran")
    add("--ledger", metavar="FILE", help="keep the orders example's ledger in this file")
    add("--reload", action="store_true", help="take up edited Python and rebuilt components")
    add("--quiet", action="store_true", help="log failures only")
    components.add_arguments(command)
    add = command.add_argument_group("runner settings").add_argument
    for name, meaning in SETTINGS.items():
        add(f"--{name.replace('_', '-')}", type=count, metavar="N", help=meaning)
    add("--stale-wake-at", action="store_true", help="report wake times as a real server does (K1)")


def run(args: argparse.Namespace) -> Exit:
    with serving(args, _catching_signals()) as (_, url, wait_for_signal):
        print(f"listening on {url}", flush=True)
        wait_for_signal()
        _logger.info("stopping")
    return Exit.OK


@contextlib.contextmanager
def serving(
    args: argparse.Namespace, signals: contextlib.AbstractContextManager[T]
) -> Iterator[tuple[Runner, str, T]]:
    """Give a served runner, its URL, and what ``signals`` gives.

    That is entered once the code is loaded and before any step runs.
    """
    try:
        from wkflow_runner._http import Settings, bind
    except ModuleNotFoundError as missing:
        raise CommandError(missing) from None

    logs.show_runners_lines(args.quiet)
    _allow_many_connections()
    token = os.environ.get("WKFLOW_TOKEN") if args.token is None else args.token
    given = {name: value for name in SETTINGS if (value := getattr(args, name)) is not None}

    with contextlib.ExitStack() as stack:
        # Whatever the workflows print, the first line of standard output is the URL.
        with contextlib.redirect_stdout(sys.stderr), _explaining(args):
            settings = Settings(args.host, args.port, token, _tls(args))
            config = Config(stale_wake_at=args.stale_wake_at, **given)
            # A runner begins to run steps as it opens its file, so find a port in use before that.
            bind(settings.host, settings.port).close()
            reloader = Reloader(partial(_python_classes, args), args.stubs) if args.reload else None
            workflows = _workflows(args)
            logs.show_users_lines(args.quiet)
            front = components.load_front(args)
            env: dict[str, dict[str, str]] = {}
            for class_name, file in args.env:
                env.setdefault(class_name, {}).update(read_env_file(file))
            caught = stack.enter_context(signals)
            runner = stack.enter_context(
                Runner(
                    workflows,
                    config=config,
                    db=args.db,
                    clock=args.clock,
                    strict=args.strict,
                    now=args.now,
                    env=env,
                    allow_outbound=args.allow_outbound,
                )
            )
            server = runner.serve(
                settings.host, settings.port, settings.token, tls=settings.tls, front=front
            )
        if reloader:
            stack.enter_context(reloader.watching(runner, server, workflows, front))
        _logger.info(
            "serving %s on the %s clock, from %s; the inspector is at %s/",
            ", ".join(runner.classes),
            runner.clock,
            printable(args.db or "memory"),
            server.url,
        )
        yield runner, server.url, caught


def _workflows(args: argparse.Namespace) -> dict[str, Workflow | Component]:
    workflows: dict[str, Workflow | Component] = {**components.load_components(args)}
    if not args.operands and not args.stubs:
        if args.reload:
            raise CommandError("--reload needs a class of your own, such as refunds=shop:refund")
        try:
            return {"orders": Orders(Ledger(args.ledger))}
        except sqlite3.Error as error:
            raise CommandError(f"cannot use {args.ledger} as the ledger: {error}") from None
    if args.ledger is not None:
        raise CommandError("--ledger is for the orders example, which is served when no class is")
    return {**workflows, **_python_classes(args)}


def _python_classes(args: argparse.Namespace) -> dict[str, Workflow]:
    workflows = load_workflows(one for one in args.operands if not components.is_component(one))
    for file in args.stubs:
        for class_name, stub in read_stubs(file).items():
            if class_name in workflows:
                raise CommandError(f"{file}: the class {class_name} is given twice")
            workflows[class_name] = Workflow(stub)
    for operand in filter(components.is_component, args.operands):
        if (class_name := operand.partition("=")[0]) in workflows:
            raise CommandError(f"the class {class_name} is given twice")
    return workflows


def _tls(args: argparse.Namespace) -> ssl.SSLContext | None:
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


@contextlib.contextmanager
def _explaining(args: argparse.Namespace) -> Iterator[None]:
    try:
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


@contextlib.contextmanager
def _catching_signals() -> Iterator[Callable[[], None]]:
    """Give a function that waits for SIGINT or SIGTERM. A second signal then ends the process.

    A signal may land on any thread; the byte that it writes wakes this one in any case.
    """

    def wait() -> None:
        while reader.recv(1)[0] not in _STOP_SIGNALS:
            pass
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)

    reader, writer = socket.socketpair()
    with reader, writer:
        writer.setblocking(False)
        before = signal.set_wakeup_fd(writer.fileno())
        for number in _STOP_SIGNALS:
            signal.signal(number, lambda *_: None)
        try:
            yield wait
        finally:
            signal.set_wakeup_fd(before)


def _allow_many_connections() -> None:
    """A shell's usual limit of 256 or 1,024 files would let idle connections lock others out."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _WANTED_DESCRIPTORS:
            wanted = _WANTED_DESCRIPTORS if hard < 0 else min(hard, _WANTED_DESCRIPTORS)
            with contextlib.suppress(OSError, ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
