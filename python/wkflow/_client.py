"""The two clients. They differ only in how they block; `Operations` makes their decisions."""

from __future__ import annotations

import inspect
import os
import time
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, TypeVar, overload

from wkflow._core import arguments, bodies, codec
from wkflow._core.call import Answer, AsyncTransport, Request, Transport
from wkflow._core.wire import Status
from wkflow._operations import Operations
from wkflow._transports.host import IN_COMPONENT, HostTransport

if TYPE_CHECKING:
    from typing_extensions import Self, TypeForm

    from wkflow._transports.http import AsyncHTTPTransport, HTTPTransport

T = TypeVar("T")


class Client:
    """Starts, queries, signals and cancels the instances of one workflow class.

    It is safe to share between threads and to use after ``fork``. Every operation raises
    `WorkflowError` when it fails. An input or a payload is bytes, text, or a value that the
    workflow takes as JSON, such as a dataclass.

    Args:
        class_name: The workflow class, such as ``"orders"``.
        url: The gateway or fake runner. By default ``WKFLOW_URL``, else
            ``http://127.0.0.1:8080``; inside a WebAssembly component, the host's own call.
        token: The bearer token. By default ``WKFLOW_TOKEN``.
        timeout: Seconds for one operation, from connecting to the last byte of the last retry.
        retries: How often a failed attempt is repeated, where that is safe.
        ca_file: A PEM file of the certificates to trust, in place of the usual ones.
        transport: Makes the calls in place of HTTP. The client does not close it.
        cls: Another name for ``class_name``, as in WasmKeep's own client.
    """

    def __init__(
        self,
        class_name: str | None = None,
        *,
        url: str | None = None,
        token: str | None = None,
        timeout: float = 30,
        retries: int = 2,
        ca_file: str | os.PathLike[str] | None = None,
        transport: Transport | None = None,
        cls: str | None = None,
    ) -> None:
        class_name, timeout = _checked(class_name, cls, timeout, transport, url, token, ca_file)
        if transport is not None and inspect.iscoroutinefunction(transport.call):
            raise TypeError("transport.call is async, so it needs an AsyncClient")
        self._http: HTTPTransport | None = None
        if transport is None and IN_COMPONENT:
            transport = HostTransport()
        elif transport is None:
            from wkflow._transports.http import HTTPTransport  # httpcore is slow to import.

            transport = self._http = HTTPTransport(
                url, token=token, retries=retries, ca_file=ca_file
            )
        self._operations = _blocking_operations(class_name, timeout, transport)

    @property
    def class_name(self) -> str:
        return self._operations.class_name

    cls = class_name

    def start(self, id: str, input: object = b"") -> Status:
        """Start an instance. If one with this id is kept, change nothing and return its status."""
        return _run(self._operations.start(id, input))

    def status(self, id: str) -> Status:
        """Return where the instance stands."""
        return _run(self._operations.status(id))

    def send_event(
        self, id: str, name: str, payload: object = b"", *, key: str | None = None
    ) -> None:
        """Record an event for the instance, which need not be waiting for it yet.

        The instance records each ``key`` (1 to 512 bytes) once, so an event that has one is
        retried, and is safe to send again. One without is sent at most once: after a call error
        that is not ``undelivered`` it may have been recorded.
        """
        _run(self._operations.send_event(id, name, payload, key))

    @overload
    def progress(self, id: str) -> bytes | None: ...
    @overload
    def progress(self, id: str, *, returns: TypeForm[T]) -> T | None: ...
    def progress(self, id: str, *, returns: object = None) -> Any:
        """Return what the workflow last gave to ``wf.set_progress``, or ``None``."""
        return _run(self._operations.progress(id, returns))

    def cancel(self, id: str) -> Status:
        """Cancel the instance unless it has finished, and return its status."""
        return _run(self._operations.cancel(id))

    def wait(self, id: str, timeout: float | None = 60, event: str | None = None) -> Status:
        """Poll until the instance has finished, or waits for ``event``, and return that status.

        Outages do not end a wait. After ``timeout`` seconds (``None`` for no limit) it raises
        `WaitTimeout`, or the last `WorkflowError` if it never saw a status.
        """
        return _run(self._operations.wait(id, timeout, event))

    @overload
    def result(self, id: str, timeout: float | None = 60) -> bytes: ...
    @overload
    def result(self, id: str, timeout: float | None = 60, *, returns: TypeForm[T]) -> T: ...
    def result(self, id: str, timeout: float | None = 60, *, returns: object = None) -> Any:
        """`wait` for the end, and return the output or raise `WorkflowFailed`.

        The output is bytes, or is read as the type ``returns``; one that does not fit that type
        is a ``ValueError``.
        """
        codec.check_body_type(returns)  # Now, and not after a long wait.
        return bodies.output_of(self.wait(id, timeout), returns)

    def close(self) -> None:
        """Close the idle connections. A later operation opens a new one."""
        if self._http is not None:
            self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return _repr(self, self._http)


class AsyncClient:
    """A `Client` for asyncio, with the same arguments and methods.

    It is safe to share between tasks, and between event loops.
    """

    def __init__(
        self,
        class_name: str | None = None,
        *,
        url: str | None = None,
        token: str | None = None,
        timeout: float = 30,
        retries: int = 2,
        ca_file: str | os.PathLike[str] | None = None,
        transport: AsyncTransport | HostTransport | None = None,
        cls: str | None = None,
    ) -> None:
        class_name, timeout = _checked(class_name, cls, timeout, transport, url, token, ca_file)
        self._http: AsyncHTTPTransport | None = None
        if transport is None and IN_COMPONENT:
            transport = HostTransport()
        if isinstance(transport, HostTransport):
            # The host's call blocks, and a component's event loop has no timers.
            self._operations = _blocking_operations(class_name, timeout, transport)
            return
        # Awaiting a blocking call would fail only after it had sent its event.
        if transport is not None and not inspect.iscoroutinefunction(transport.call):
            raise TypeError("transport.call must be an async def; a blocking one needs a Client")

        from wkflow import _timers  # Slow to import, and blocking programs do not need it.

        if transport is None:
            from wkflow._transports.http import AsyncHTTPTransport

            transport = self._http = AsyncHTTPTransport(
                url, token=token, retries=retries, ca_file=ca_file
            )
        self._operations = Operations(class_name, timeout, transport.call, _timers.sleep)

    @property
    def class_name(self) -> str:
        return self._operations.class_name

    cls = class_name

    async def start(self, id: str, input: object = b"") -> Status:
        """Start an instance; see `Client.start`."""
        return await self._operations.start(id, input)

    async def status(self, id: str) -> Status:
        """Return where the instance stands."""
        return await self._operations.status(id)

    async def send_event(
        self, id: str, name: str, payload: object = b"", *, key: str | None = None
    ) -> None:
        """Record an event; see `Client.send_event`."""
        await self._operations.send_event(id, name, payload, key)

    @overload
    async def progress(self, id: str) -> bytes | None: ...
    @overload
    async def progress(self, id: str, *, returns: TypeForm[T]) -> T | None: ...
    async def progress(self, id: str, *, returns: object = None) -> Any:
        """Return what the workflow last gave to ``wf.set_progress``, or ``None``."""
        return await self._operations.progress(id, returns)

    async def cancel(self, id: str) -> Status:
        """Cancel the instance unless it has finished, and return its status."""
        return await self._operations.cancel(id)

    async def wait(self, id: str, timeout: float | None = 60, event: str | None = None) -> Status:
        """Poll until the instance has finished, or waits for ``event``; see `Client.wait`."""
        return await self._operations.wait(id, timeout, event)

    @overload
    async def result(self, id: str, timeout: float | None = 60) -> bytes: ...
    @overload
    async def result(self, id: str, timeout: float | None = 60, *, returns: TypeForm[T]) -> T: ...
    async def result(self, id: str, timeout: float | None = 60, *, returns: object = None) -> Any:
        """`wait` for the end, and return the output; see `Client.result`."""
        codec.check_body_type(returns)
        return bodies.output_of(await self.wait(id, timeout), returns)

    async def aclose(self) -> None:
        """Close this event loop's idle connections. A later operation opens a new one."""
        if self._http is not None:
            await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return _repr(self, self._http)


def _checked(
    class_name: str | None,
    cls: str | None,
    timeout: float,
    transport: object,
    *http_options: object,
) -> tuple[str, float]:
    timeout = arguments.timeout(timeout)
    arguments.transport(transport, *http_options)
    if IN_COMPONENT and any(option is not None for option in http_options):
        raise ValueError(
            "a component has no HTTP transport: leave out url, token and ca_file to use the "
            "host's call"
        )
    return arguments.text("class_name", arguments.class_name(class_name, cls)), timeout


def _repr(client: Client | AsyncClient, http: HTTPTransport | AsyncHTTPTransport | None) -> str:
    where = "" if http is None else f" at {http.url}"
    return f"<{type(client).__name__} {client.class_name!r}{where}>"


def _blocking_operations(class_name: str, timeout: float, transport: Transport) -> Operations:
    async def call(request: Request) -> Answer:
        return transport.call(request)

    async def sleep(seconds: float) -> None:
        time.sleep(seconds)

    return Operations(class_name, timeout, call, sleep)


def _run(operation: Coroutine[Any, Any, T]) -> T:
    """Run an operation whose primitives block, and which therefore never suspends."""
    try:
        operation.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    raise AssertionError("a blocking operation suspended")
