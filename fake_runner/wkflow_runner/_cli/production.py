"""``wkflow-runner serve --production``."""

from __future__ import annotations

import argparse
import contextlib
import os
from collections.abc import Iterator

from wkflow._core.token import checked_token
from wkflow_runner._cli import service, setup
from wkflow_runner._cli.exits import CommandError
from wkflow_runner._host.run_limit import RunLimit
from wkflow_runner._http import BackgroundServer
from wkflow_runner._http.metrics import RunMetrics
from wkflow_runner._http.production import serve_production
from wkflow_runner._runner.production import ProductionRunner
from wkflow_runner._runner.runner import Runner


def load(args: argparse.Namespace) -> setup.Setup:
    token = checked_token("token", setup.token_of(args) or "")
    _check_arguments(args, token)
    admin_token = checked_token("WKFLOW_ADMIN_TOKEN", os.environ.get("WKFLOW_ADMIN_TOKEN", ""))
    if admin_token == token:
        raise CommandError("WKFLOW_ADMIN_TOKEN must differ from the token that callers have")
    return setup.load(args, admin_token)


@contextlib.contextmanager
def serving(
    args: argparse.Namespace, loaded: setup.Setup
) -> Iterator[tuple[Runner, BackgroundServer]]:
    """At its end, calls are still answered while the running steps finish."""
    loaded.check_port()
    runs = RunLimit(args.max_runs)
    metrics = RunMetrics(runs)
    with ProductionRunner(
        loaded.workflows,
        runs,
        metrics,
        config=loaded.config,
        db=args.db,
        env=loaded.env,
        allow_outbound=args.allow_outbound,
    ) as runner:
        try:
            server = serve_production(runner, loaded.settings, loaded.front, metrics)
            setup.log_start(args, runner, server.url)
            yield runner, server
        finally:
            runner.core.host.stop_alarms()
            service.finish_runs(runs, args.stop_timeout_ms)


def _check_arguments(args: argparse.Namespace, token: str) -> None:
    for_tests = {
        "--clock": args.clock != "real",
        "--now": args.now is not None,
        "--stubs": args.stubs,
        "--strict": args.strict,
        "--ledger": args.ledger is not None,
        "--reload": args.reload,
        "--stale-wake-at": args.stale_wake_at,
    }
    if given := [flag for flag, is_given in for_tests.items() if is_given]:
        raise CommandError(f"--production has no {' or '.join(given)}")
    needed = {
        "a class, such as refunds=shop:refund": args.operands,
        "--db FILE": args.db not in (None, "", ":memory:"),
        "a token in WKFLOW_TOKEN": token,
    }
    if missing := [what for what, is_given in needed.items() if not is_given]:
        raise CommandError(f"--production needs {', and '.join(missing)}")
