"""The rest of WASI: clocks, randomness and output. There are no files, sockets or variables."""

from __future__ import annotations

import os
import secrets
from collections.abc import Callable
from typing import Any, NoReturn

from wkflow._core.clock import monotonic
from wkflow_runner._wasm.context import Context
from wkflow_runner._wasm.limits import CARRIED_BYTES, Trap
from wkflow_runner._wasm.wasi_io import Case, InputStream, OutputStream, Pollable, Resource

_DENIED: Case = ("err", "access-denied")


def _wall_clock(context: Context) -> tuple[int, int]:
    seconds, ms = divmod(context.world.now(), 1000)
    return seconds, ms * 1_000_000


def _random_bytes(_: Context, count: int) -> bytes:
    if count > CARRIED_BYTES:
        raise Trap(f"it asked for more than {CARRIED_BYTES:,} random bytes at once")
    return os.urandom(count)


def _random_u64(_: Context) -> int:
    return secrets.randbits(64)


def _exit(_: Context, status: Case | int) -> NoReturn:
    raise Exit(status in (0, ("ok", None)))


class Exit(Trap):
    def __init__(self, succeeded: bool) -> None:
        super().__init__("it exited" if succeeded else "it exited with an error")
        self.succeeded = succeeded


# The monotonic clock is real even where the wall clock is manual, so that a sleep or a timeout
# within an event ends. It starts at zero, because guests hold it in a float.
FUNCTIONS: dict[str, dict[str, Callable[..., Any]]] = {
    "wasi:clocks/wall-clock": {"now": _wall_clock, "resolution": lambda _: (0, 1_000_000)},
    "wasi:clocks/monotonic-clock": {
        "now": lambda context: int((monotonic() - context.made_at) * 1e9),
        "resolution": lambda _: 1000,
        "subscribe-instant": lambda context, ns: Pollable(at=context.made_at + ns / 1e9),
        "subscribe-duration": lambda _, ns: Pollable(at=monotonic() + ns / 1e9),
    },
    "wasi:random/random": {"get-random-bytes": _random_bytes, "get-random-u64": _random_u64},
    "wasi:random/insecure": {
        "get-insecure-random-bytes": _random_bytes,
        "get-insecure-random-u64": _random_u64,
    },
    "wasi:random/insecure-seed": {"insecure-seed": lambda s: (_random_u64(s), _random_u64(s))},
    "wasi:cli/environment": {
        "get-environment": lambda _: [],
        "get-arguments": lambda _: [],
        "initial-cwd": lambda _: None,
    },
    "wasi:cli/exit": {"exit": _exit, "exit-with-code": _exit},
    "wasi:cli/stdin": {"get-stdin": lambda context: InputStream(context.stdin)},
    "wasi:cli/stdout": {"get-stdout": lambda context: OutputStream(context.stdout)},
    "wasi:cli/stderr": {"get-stderr": lambda context: OutputStream(context.stderr)},
    "wasi:cli/terminal-input": {},
    "wasi:cli/terminal-output": {},
    "wasi:cli/terminal-stdin": {"get-terminal-stdin": lambda _: None},
    "wasi:cli/terminal-stdout": {"get-terminal-stdout": lambda _: None},
    "wasi:cli/terminal-stderr": {"get-terminal-stderr": lambda _: None},
    "wasi:filesystem/preopens": {"get-directories": lambda _: []},
    "wasi:filesystem/types": {"filesystem-error-code": lambda _, error: None},
    "wasi:sockets/network": {},
    "wasi:sockets/instance-network": {"instance-network": lambda _: Resource()},
    "wasi:sockets/ip-name-lookup": {"resolve-addresses": lambda _, network, name: _DENIED},
    "wasi:sockets/tcp": {},
    "wasi:sockets/tcp-create-socket": {"create-tcp-socket": lambda _, family: _DENIED},
    "wasi:sockets/udp": {},
    "wasi:sockets/udp-create-socket": {"create-udp-socket": lambda _, family: _DENIED},
}
