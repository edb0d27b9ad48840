"""``wkflow-runner inspect``."""

from __future__ import annotations

import argparse
import contextlib
import secrets

from wkflow_runner._cli.arguments import add_server, count
from wkflow_runner._cli.exits import CommandError, Exit
from wkflow_runner._cli.service import catching_signals
from wkflow_runner._cli.sources import open_gateway


def add_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--port", type=count, default=0, help="on 127.0.0.1 (default: any free one)")
    add("--url", help="the cluster's gateway (default: WKFLOW_URL)")
    add_server(add)


def run(args: argparse.Namespace) -> Exit:
    try:
        from wkflow_runner._http.cluster import serve_cluster
    except ModuleNotFoundError as missing:
        raise CommandError(missing) from None

    # Other users of this machine can reach its loopback too.
    page_token = secrets.token_urlsafe()
    with open_gateway(args) as cluster, catching_signals() as wait_for_a_signal:
        try:
            server = serve_cluster(cluster, args.port, page_token)
        except OSError as error:
            raise CommandError(f"cannot listen on port {args.port}: {error.strerror}") from None
        with contextlib.closing(server):
            url = f"{server.url}/#token={page_token}"
            print(f"The inspector for {cluster.url} is at {url}", flush=True)
            wait_for_a_signal()
    return Exit.OK
