"""What the commands that run as a service share: their flags, signals and orderly stop."""

from __future__ import annotations

import argparse
import contextlib
import signal
import socket
import sys
from collections.abc import Callable, Iterator

from wkflow_runner._cli.arguments import count
from wkflow_runner._host.run_limit import RunLimit
from wkflow_runner._log import log

Wait = Callable[[], None]

MAX_RUNS = 1_000
STOP_TIMEOUT_MS = 30_000

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_WANTED_DESCRIPTORS = 10_240


def add_arguments(add: Callable[..., argparse.Action]) -> None:
    add(
        "--max-runs",
        type=_at_least_one,
        default=MAX_RUNS,
        metavar="N",
        help="how many instances may run at once (%(default)s)",
    )
    add(
        "--stop-timeout-ms",
        type=count,
        default=STOP_TIMEOUT_MS,
        metavar="N",
        help="how long running steps get to end after SIGTERM (%(default)s)",
    )


def finish_runs(runs: RunLimit, timeout_ms: int) -> None:
    """Call it once no further step can start."""
    if left := runs.drain(timeout_ms / 1000):
        log.warning(
            "steps still running after %d ms count as interrupted, and will be tried again: %d",
            timeout_ms,
            left,
        )


@contextlib.contextmanager
def catching_signals() -> Iterator[Wait]:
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


def allow_many_connections() -> None:
    """A shell's usual limit of 256 or 1,024 files would let idle connections lock others out."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _WANTED_DESCRIPTORS:
            wanted = _WANTED_DESCRIPTORS if hard < 0 else min(hard, _WANTED_DESCRIPTORS)
            with contextlib.suppress(OSError, ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _at_least_one(text: str) -> int:
    if count(text) == 0:
        raise argparse.ArgumentTypeError("it must be 1 or more")
    return int(text)
