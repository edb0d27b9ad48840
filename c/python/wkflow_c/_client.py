"""The client. It checks the types of its arguments; C makes every other decision."""

from __future__ import annotations

import functools
import math
import os
from typing import TYPE_CHECKING, Any

from _wkflow_c import ffi, lib
from wkflow import Status, Transport
from wkflow._core import arguments, bodies, codec, errors
from wkflow_c._transports import Callback, call_transport, open_http
from wkflow_c._values import bytes_of, c_bytes, c_milliseconds, c_string, exception_of, take_status

if TYPE_CHECKING:
    from typing_extensions import Self


class Client:
    """A `wkflow.Client`, with the same arguments and methods, that runs the C client.

    Messages are cut to 511 bytes. A class, an id, an event name or a key may also be `bytes`,
    which C gets as they are. The GIL is released while C works.
    """

    def __init__(
        self,
        class_name: str | bytes | None = None,
        *,
        url: str | None = None,
        token: str | None = None,
        timeout: float = 30,
        retries: int = 2,
        ca_file: str | os.PathLike[str] | None = None,
        transport: Transport | None = None,
        cls: str | bytes | None = None,
    ) -> None:
        arguments.transport(transport, url, token, ca_file)
        class_name = arguments.class_name(class_name, cls)
        self._class_name = arguments.text("class_name", _shown(class_name))
        self._c_class_name = c_string(_raw("class_name", class_name))
        self._timeout_ms = c_milliseconds(arguments.timeout(timeout))
        self._transport = transport
        self._open_http = functools.partial(
            open_http,
            None if url is None else _raw("url", url),
            None if token is None else _raw("token", token),
            None if ca_file is None else os.fsencode(ca_file),
            arguments.count("retries", retries),
        )
        self._http = self._open_http() if transport is None else None

    @property
    def class_name(self) -> str:
        return self._class_name

    cls = class_name

    def start(self, id: str | bytes, input: object = b"") -> Status:
        """Start an instance. If one with this id is kept, change nothing and return its status."""
        return self._status(lib.wk_workflow_start, id, c_bytes(bodies.encode("input", input)))

    def status(self, id: str | bytes) -> Status:
        """Return where the instance stands."""
        return self._status(lib.wk_workflow_get_status, id)

    def send_event(
        self,
        id: str | bytes,
        name: str | bytes,
        payload: object = b"",
        *,
        key: str | bytes | None = None,
    ) -> None:
        """Record an event for the instance: at most once, or once for each ``key``."""
        event = _utf8("name", name), c_bytes(bodies.encode("payload", payload))
        if key is None:
            self._perform(lib.wk_workflow_send_event, id, *event)
        else:
            self._perform(lib.wk_workflow_send_keyed_event, id, *event, _utf8("key", key))

    def progress(self, id: str | bytes, *, returns: object = None) -> Any:
        """Return what the workflow last gave to ``wf.set_progress``, if anything."""
        codec.check_body_type(returns)
        value = ffi.gc(ffi.new("wk_workflow_value *"), lib.wk_workflow_value_free)
        self._perform(lib.wk_workflow_get_progress, id, value)
        return bodies.decode("progress", bytes_of(value) if value.ptr else None, returns)

    def cancel(self, id: str | bytes) -> Status:
        """Cancel the instance unless it has finished, and return its status."""
        return self._status(lib.wk_workflow_cancel, id)

    def wait(
        self, id: str | bytes, timeout: float | None = 60, event: str | bytes | None = None
    ) -> Status:
        """Poll until the instance has finished, or waits for ``event``, and return that status."""
        timeout = math.inf if timeout is None else arguments.seconds("timeout", timeout)
        goal = _utf8("event", b"" if event is None else event)
        status, reached = _new_status(), ffi.new("bool *")
        self._perform(lib.wk_workflow_wait, id, goal, c_milliseconds(timeout), status, reached)
        last = take_status(status)
        if reached[0]:
            return last
        address = f"{self._class_name}/{_shown(id)}"
        raise errors.wait_timeout(address, timeout, None if event is None else _shown(event), last)

    def result(self, id: str | bytes, timeout: float | None = 60, *, returns: object = None) -> Any:
        """`wait` for the end, and return the output or raise `WorkflowFailed`."""
        codec.check_body_type(returns)
        return bodies.output_of(self.wait(id, timeout), returns)

    def close(self) -> None:
        """Close the connections, once no operation uses them. A later one opens a new one."""
        self._http = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<wkflow_c.Client {self._class_name!r}>"

    def _status(self, function: Any, id: str | bytes, *arguments: object) -> Status:
        status = _new_status()
        self._perform(function, id, *arguments, status)
        return take_status(status)

    def _perform(self, function: Any, id: str | bytes, *arguments: object) -> None:
        if self._transport is not None:
            callback = Callback(functools.partial(call_transport, self._transport))
        else:
            http = self._http = self._http or self._open_http()
            # By way of Python, so that Ctrl-C is seen between the polls of a wait.
            callback = Callback(functools.partial(http.call, http.user))
        handle = ffi.new_handle(callback)
        client = ffi.new("wk_workflow *", [self._c_class_name, (lib.call_python, handle)])
        client.timeout_ms = self._timeout_ms
        error = ffi.new("wk_workflow_error *")
        succeeded = function(client, c_bytes(_raw("id", id)), *arguments, error)
        if callback.raised is not None:
            raise callback.raised
        if not succeeded:
            raise exception_of(error)


def _new_status() -> Any:
    """Freed even when an exception comes between C and `take_status`; twice is safe."""
    return ffi.gc(ffi.new("wk_workflow_status *"), lib.wk_workflow_status_free)


def _raw(name: str, value: str | bytes) -> bytes:
    """Keeps a lone surrogate, for C to refuse."""
    if isinstance(value, bytes):
        return value
    return arguments.text(name, value).encode("utf-8", "surrogatepass")


def _utf8(name: str, value: str | bytes) -> tuple[Any, int]:
    return c_bytes(value if isinstance(value, bytes) else arguments.utf8(name, value))


def _shown(value: str | bytes) -> str:
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else value
