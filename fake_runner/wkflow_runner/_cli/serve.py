"""``wkflow-runner serve``."""

from __future__ import annotations

import argparse
import contextlib
from types import ModuleType

from wkflow_runner._cli import components, development, logs, service, setup
from wkflow_runner._cli.arguments import moment
from wkflow_runner._cli.exits import CommandError, Exit
from wkflow_runner._log import log


def add_arguments(command: argparse.ArgumentParser) -> None:
    add_runner_arguments(command)
    command.add_argument("--reload", action="store_true", help="restart when the code is edited")
    add = command.add_argument_group("production").add_argument
    add("--production", action="store_true", help="run as a service: needs --db and WKFLOW_TOKEN")
    service.add_arguments(add)


def add_runner_arguments(command: argparse.ArgumentParser) -> None:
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
    setup.add_listening_arguments(command, port=8080)
    add("--db", metavar="FILE", help="keep instances in this SQLite file, not in memory")
    add(
        "--clock",
        choices=("real", "manual", "auto"),
        default="real",
        help="manual moves only when told; auto also when a status call finds a sleep",
    )
    add("--now", type=moment, metavar="TIME", help="where a manual clock starts (2026-01-01)")
    add("--token", help="the bearer token that requests need (default: WKFLOW_TOKEN)")
    add("--strict", action="store_true", help="fail workflows that do not replay as they ran")
    add("--ledger", metavar="FILE", help="keep the orders example's ledger in this file")
    logs.add_arguments(command)
    components.add_arguments(command)
    setup.add_class_arguments(command)


def run(args: argparse.Namespace) -> Exit:
    if not args.production:
        defaults = (service.MAX_RUNS, service.STOP_TIMEOUT_MS)
        if (args.max_runs, args.stop_timeout_ms) != defaults:
            raise CommandError("--max-runs and --stop-timeout-ms are for --production")
        if args.reload:
            with setup.starting(args):
                from wkflow_runner._cli import reload

                reload.prepare(args)
            return reload.supervise(args)

    with contextlib.ExitStack() as stack:
        with setup.starting(args):
            mode: ModuleType = development
            if args.production:
                from wkflow_runner._cli import production

                mode = production
            loaded = mode.load(args)
            wait_for_signal = stack.enter_context(service.catching_signals())
            _, server = stack.enter_context(mode.serving(args, loaded))
        print(f"listening on {server.url}", flush=True)
        wait_for_signal()
        log.info("stopping")
    return Exit.OK
