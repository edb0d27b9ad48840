"""``wasi:io``: streams, and waiting.

wasmtime has these too, but Python cannot make a request out of its resources. A public method
serves the function of the same name in WIT, with values as `bridge` describes them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from wkflow._core.clock import monotonic
from wkflow_runner._wasm.context import Context
from wkflow_runner._wasm.limits import Trap

Case: TypeAlias = tuple[str, Any]
"""A value of a variant or a result."""

Source: TypeAlias = Callable[[int], bytes]
"""Gives up to that many bytes, and none at the end."""

OK: Case = ("ok", None)
ERR: Case = ("err", None)
_CLOSED: Case = ("err", ("closed", None))

_CHUNK_BYTES = 65_536
_BLOCKING_WRITE_BYTES = 4096


class Resource:
    """Something that a component holds a handle to."""

    parent: Resource | None = None
    """Must not be dropped or consumed before this is."""
    children = 0

    def dropped(self) -> None:
        """The component has let go of it."""


class Error(Resource):
    def __init__(self, code: Case) -> None:
        self.code = code

    def to_debug_string(self) -> str:
        return self.code[0]


class Pollable(Resource):
    """Is ready at a time, or else once ``is_ready`` says so."""

    def __init__(
        self,
        parent: Resource | None = None,
        is_ready: Callable[[], bool] = lambda: True,
        at: float | None = None,
    ) -> None:
        self.parent, self.at, self._is_ready = parent, at, is_ready

    def ready(self) -> bool:
        return self._is_ready() if self.at is None else monotonic() >= self.at


def poll(context: Context, pollables: list[Pollable]) -> list[int]:
    if not pollables:
        raise Trap("it polled an empty list")
    while True:
        context.woken.clear()
        if ready := [n for n, pollable in enumerate(pollables) if pollable.ready()]:
            return ready
        times = [pollable.at for pollable in pollables if pollable.at is not None]
        with context.world.may_block():
            context.woken.wait(min([context.deadline, *times]) - monotonic())
        context.check_time()


class InputStream(Resource):
    """Gives what ``source`` does until that is nothing, and then ``error`` if there is one."""

    def __init__(
        self,
        source: Source,
        error: Case | None = None,
        parent: Resource | None = None,
    ) -> None:
        self._source, self._error, self.parent = source, error, parent

    def read(self, limit: int) -> Case:
        try:
            data = self._source(min(limit, _CHUNK_BYTES))
        except ConnectionError:
            data, self._error = b"", ("connection-terminated", None)
        if data or not limit:
            return "ok", data
        error, self._error = self._error, None
        return ("err", ("last-operation-failed", Error(error))) if error else _CLOSED

    def skip(self, limit: int) -> Case:
        case, data = self.read(limit)
        return case, len(data) if case == "ok" else data

    def subscribe(self) -> Pollable:
        return Pollable(self)

    blocking_read = read
    blocking_skip = skip


class OutputStream(Resource):
    def __init__(self, sink: Callable[[bytes], object], parent: Resource | None = None) -> None:
        self._sink, self.parent = sink, parent
        self._permit = 0

    def check_write(self) -> Case:
        self._permit = _CHUNK_BYTES
        return "ok", _CHUNK_BYTES

    def write(self, contents: bytes) -> Case:
        if len(contents) > self._permit:
            raise Trap("it wrote more than check-write allowed")
        self._permit -= len(contents)
        self._sink(contents)
        return OK

    def blocking_write_and_flush(self, contents: bytes) -> Case:
        if len(contents) > _BLOCKING_WRITE_BYTES:
            raise Trap(f"blocking-write-and-flush takes at most {_BLOCKING_WRITE_BYTES} bytes")
        self._sink(contents)
        return OK

    def write_zeroes(self, count: int) -> Case:
        return self.write(bytes(min(count, _CHUNK_BYTES + 1)))

    def blocking_write_zeroes_and_flush(self, count: int) -> Case:
        return self.blocking_write_and_flush(bytes(min(count, _CHUNK_BYTES)))

    def splice(self, source: InputStream, limit: int) -> Case:
        case, data = source.read(limit)
        if case == "err":
            return case, data
        self._sink(data)
        return "ok", len(data)

    def flush(self) -> Case:
        return OK

    def subscribe(self) -> Pollable:
        return Pollable(self)

    blocking_flush = flush
    blocking_splice = splice


RESOURCES: dict[str, type[Resource]] = {
    "error": Error,
    "pollable": Pollable,
    "input-stream": InputStream,
    "output-stream": OutputStream,
}
FUNCTIONS: dict[str, dict[str, Callable[..., Any]]] = {
    "wasi:io/error": {},
    "wasi:io/streams": {},
    "wasi:io/poll": {
        "poll": poll,
        "[method]pollable.block": lambda context, pollable: poll(context, [pollable]),
    },
}
