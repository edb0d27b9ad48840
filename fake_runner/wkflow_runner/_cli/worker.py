"""``wkflow-runner worker``."""

from __future__ import annotations

import argparse
import contextlib
import os
from collections.abc import Iterator

from wkflow._core.call import CallError
from wkflow._core.token import checked_token
from wkflow.http import HTTPTransport
from wkflow_runner._cli import logs, service, setup
from wkflow_runner._cli.exits import CommandError, Exit
from wkflow_runner._cli.loading import load_workflows
from wkflow_runner._engine import values
from wkflow_runner._host.run_limit import RunLimit
from wkflow_runner._log import log
from wkflow_runner._worker.worker import Worker

_WORKER_TOKEN = "WKFLOW_WORKER_TOKEN"
_ADMIN_TOKEN = "WKFLOW_ADMIN_TOKEN"


def add_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("operands", nargs="+", metavar="CLASS=module:function", help="such as orders=shop:order")
    add("--url", help=f"the gateway (default: WKFLOW_URL); its token is {_ADMIN_TOKEN}")
    add("--ca-file", metavar="FILE", help="certificates to verify the gateway by")
    setup.add_listening_arguments(command, port=9001)
    service.add_arguments(add)
    logs.add_arguments(command)
    setup.add_class_arguments(command)


def run(args: argparse.Namespace) -> Exit:
    with contextlib.ExitStack() as stack:
        with setup.starting(args):
            wait_for_signal, url = stack.enter_context(_working(args))
        print(f"listening on {url}", flush=True)
        wait_for_signal()
        log.info("stopping")
    return Exit.OK


@contextlib.contextmanager
def _working(args: argparse.Namespace) -> Iterator[tuple[service.Wait, str]]:
    from wkflow_runner._http.metrics import RunMetrics
    from wkflow_runner._http.settings import Settings, is_loopback
    from wkflow_runner._http.worker import serve_worker

    token, admin_token = (
        checked_token(name, os.environ.get(name, "")) for name in (_WORKER_TOKEN, _ADMIN_TOKEN)
    )
    if not admin_token:
        raise CommandError(f"a worker needs the gateway's admin token in {_ADMIN_TOKEN}")
    if not (token or is_loopback(args.host)):
        raise CommandError(f"a worker that listens beyond loopback needs {_WORKER_TOKEN}")
    settings = Settings(args.host, args.port, token, admin_token, setup.tls_of(args))
    transport = HTTPTransport(args.url, token=admin_token, ca_file=args.ca_file)
    workflows = load_workflows(args.operands)
    logs.show_users_lines(args)
    values.keep_to_a_hosts_limits()

    runs = RunLimit(args.max_runs)
    metrics = RunMetrics(runs)
    env = setup.env_of(args, list(workflows))
    worker = Worker(workflows, transport, setup.config_of(args), env, metrics)
    worker.limit_runs(runs)
    for class_name in workflows:
        _check(worker, class_name, transport.url)
    with service.catching_signals() as wait_for_signal:
        server = serve_worker(worker, runs, settings, metrics)
        try:
            log.info("working for %s behind %s", ", ".join(workflows), transport.url)
            yield wait_for_signal, server.url
        finally:
            worker.stop_alarms()
            service.finish_runs(runs, args.stop_timeout_ms)
            server.close()


def _check(worker: Worker, class_name: str, url: str) -> None:
    try:
        worker.keepers.check(class_name)
    except CallError as error:
        hint = ""
        if error.kind == "invalid-address":
            hint = "; is it deployed, and in the gateway's WKFLOW_CLASSES?"
        elif error.detail.startswith(("HTTP 401", "HTTP 403")):
            hint = f"; check {_ADMIN_TOKEN}, here and at the gateway"
        elif error.detail.startswith(("HTTP", "could not connect")):
            hint = "; check WKFLOW_URL"
        problem = error.detail or error.kind
        raise CommandError(f"cannot work for {class_name} at {url}: {problem}{hint}") from None
