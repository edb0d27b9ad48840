"""The driver of `wkflow.Client` or, with the argument ``async``, of `wkflow.AsyncClient`.

It is also built into a WebAssembly component, so it imports only `wkflow` and the standard library.
"""

from __future__ import annotations

import asyncio
import json
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import wkflow

Request = dict[str, str]
Reply = dict[str, Any]
Call = Callable[[Any], Any]
"""One operation, on either kind of client."""


class Blocking:
    """How a client is used. Another client with the same interface needs only a subclass."""

    client_type: Any = wkflow.Client
    features: tuple[str, ...] = (
        *("http", "ca-file", "proxy", "host-port"),
        *("wait", "result", "extensions", "threads", "exact-numbers", "exact-messages"),
    )

    def name(self, hex: str) -> str | bytes:
        """A class, an id or an event name, as the client takes it."""
        return _text(hex)

    def open(self, class_name: str | bytes, settings: dict[str, Any]) -> Any:
        return self.client_type(class_name, **settings)

    def close(self, client: Any) -> None:
        client.close()

    def notes(self) -> Reply:
        """Further keys for the reply to an operation."""
        return {}

    def perform(self, client: Any, calls: list[Call]) -> list[object]:
        def attempt(call: Call) -> object:
            try:
                return call(client)
            except (wkflow.WorkflowError, wkflow.WaitTimeout, wkflow.WorkflowFailed) as error:
                return error

        if len(calls) == 1:
            return [attempt(calls[0])]
        with ThreadPoolExecutor(len(calls)) as threads:
            return list(threads.map(attempt, calls))


class Asynchronous(Blocking):
    client_type = wkflow.AsyncClient

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()

    def close(self, client: Any) -> None:
        self._loop.run_until_complete(client.aclose())

    def perform(self, client: Any, calls: list[Call]) -> list[object]:
        tasks = [self._loop.create_task(call(client)) for call in calls]
        return list(self._loop.run_until_complete(asyncio.gather(*tasks, return_exceptions=True)))


def main(mode: str = "blocking") -> None:
    # Where rich is installed httpx imports its command line too, which doubles the start-up.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    serve(Asynchronous() if mode == "async" else Blocking())


def serve(style: Blocking) -> None:
    client = None
    _write({"protocol": 1, "features": style.features})
    for line in sys.stdin:
        request = json.loads(line)
        if request["op"] != "open":
            for result in style.perform(client, _calls(request, style)):
                _write(_reply(result, request["op"]) | style.notes())
            continue
        if client is not None:
            style.close(client)
        try:
            client = style.open(style.name(request["class"]), _settings(request))
            _write({"result": "ok"})
        except ValueError as error:
            client = None
            _write({"result": "rejected", "message": _hex(str(error))})


def _settings(request: Request) -> dict[str, Any]:
    settings: dict[str, Any] = {
        key: _text(request[key]) for key in ("url", "token", "ca_file") if key in request
    }
    if "timeout_ms" in request:
        settings["timeout"] = int(request["timeout_ms"]) / 1000
    if "retries" in request:
        settings["retries"] = int(request["retries"])
    return settings


def _calls(request: Request, style: Blocking) -> list[Call]:
    if request["op"] == "statuses":
        return [_call({"op": "status", "id": id}, style) for id in request["ids"].split(",")]
    return [_call(request, style)]


def _call(request: Request, style: Blocking) -> Call:
    arguments: list[object] = [style.name(request["id"])]
    if request["op"] == "start":
        arguments += [bytes.fromhex(request["input"])]
    elif request["op"] == "send_event":
        arguments += [style.name(request["name"]), bytes.fromhex(request["payload"])]
    elif request["op"] == "wait":
        event = style.name(request["event"]) if "event" in request else None
        arguments += [int(request["timeout_ms"]) / 1000, event]
    elif request["op"] == "result":
        arguments += [int(request["timeout_ms"]) / 1000]
    options = {"key": style.name(request["key"])} if "key" in request else {}
    return lambda client: getattr(client, request["op"])(*arguments, **options)


def _reply(result: Any, op: str) -> Reply:
    if isinstance(result, wkflow.WorkflowError):
        return {
            "result": "error",
            "kind": result.kind,
            "status": result.status or 0,
            "message": _hex(str(result)),
            "undelivered": result.undelivered,
        }
    if isinstance(result, wkflow.WaitTimeout):
        return {**_status(result.last_status), "reached": False}
    if isinstance(result, wkflow.WorkflowFailed):
        return {"result": "failed", "state": result.last_status.state, "message": _hex(str(result))}
    if isinstance(result, BaseException):
        raise result
    if op == "send_event":
        return {"result": "ok"}
    if op == "progress":
        return {"result": "progress", "progress": None if result is None else result.hex()}
    if op == "result":
        return {"result": "output", "output": result.hex()}
    return {**_status(result), "reached": True} if op == "wait" else _status(result)


def _status(status: wkflow.Status) -> Reply:
    return {
        "result": "status",
        "state": status.state,
        "wake_at": None if status.wake_at is None else str(status.wake_at),
        "waiting_for": [_hex(name) for name in status.waiting_for],
        "output": None if status.output is None else status.output.hex(),
        "error": None if status.error is None else _hex(status.error),
        "positions": str(status.positions),
        "is_held": status.is_held,
    }


def _text(hex: str) -> str:
    return bytes.fromhex(hex).decode()


def _hex(text: str) -> str:
    return text.encode().hex()


def _write(reply: Reply) -> None:
    print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
