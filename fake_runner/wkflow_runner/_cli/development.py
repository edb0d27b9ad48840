"""The runner of ``serve`` and ``exec``, with the test kit and one token for all."""

from __future__ import annotations

import argparse
import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from wkflow_runner import Runner
from wkflow_runner._cli import setup

if TYPE_CHECKING:
    from wkflow_runner import Server


def load(args: argparse.Namespace) -> setup.Setup:
    return setup.load(args, admin_token=setup.token_of(args))


@contextlib.contextmanager
def serving(args: argparse.Namespace, loaded: setup.Setup) -> Iterator[tuple[Runner, Server]]:
    loaded.check_port()
    with Runner(
        loaded.workflows,
        config=loaded.config,
        db=args.db,
        clock=args.clock,
        strict=args.strict,
        now=args.now,
        env=loaded.env,
        allow_outbound=args.allow_outbound,
    ) as runner:
        at = loaded.settings
        server = runner.serve(at.host, at.port, at.token, tls=at.tls, front=loaded.front)
        setup.log_start(args, runner, server.url)
        yield runner, server
