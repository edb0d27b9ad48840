"""The conformance driver of the C client, which it reaches through the cffi binding."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from wkflow_c import Client, Status, WaitTimeout, WorkflowError

Message = dict[str, Any]

GREETING = {"protocol": 1, "features": ["http", "wait", "raw", "threads", "short-messages"]}
OK = {"result": "ok"}


def open_client(request: Message) -> Client:
    options: dict[str, Any] = {
        key: os.fsdecode(bytes.fromhex(request[key]))
        for key in ("url", "token", "ca_file")
        if key in request
    }
    if "timeout_ms" in request:
        options["timeout"] = int(request["timeout_ms"]) / 1000
    if "retries" in request:
        options["retries"] = int(request["retries"])
    return Client(bytes.fromhex(request["class"]), **options)


def status_reply(status: Status) -> Message:
    return {
        "result": "status",
        "state": status.state,
        "wake_at": None if status.wake_at is None else str(status.wake_at),
        "waiting_for": [name.encode().hex() for name in status.waiting_for],
        "output": None if status.output is None else status.output.hex(),
        "error": None if status.error is None else status.error.encode().hex(),
        "positions": str(status.positions),
    }


def perform(client: Client, request: Message) -> Message:
    def field(key: str) -> bytes:
        return bytes.fromhex(request.get(key, ""))

    def send_event() -> Message:
        client.send_event(field("id"), field("name"), field("payload"))
        return OK

    def wait() -> Message:
        try:
            status = client.wait(field("id"), int(request["timeout_ms"]) / 1000, field("event"))
        except WaitTimeout as timeout:
            return {**status_reply(timeout.last_status), "reached": False}
        return {**status_reply(status), "reached": True}

    operations: dict[str, Callable[[], Message]] = {
        "start": lambda: status_reply(client.start(field("id"), field("input"))),
        "status": lambda: status_reply(client.status(field("id"))),
        "cancel": lambda: status_reply(client.cancel(field("id"))),
        "send_event": send_event,
        "wait": wait,
    }
    try:
        return operations[request["op"]]()
    except WorkflowError as error:
        return {
            "result": "error",
            "kind": error.kind,
            "status": error.status or 0,
            "message": str(error).encode().hex(),
            "undelivered": error.undelivered,
        }


def statuses(client: Client, ids: list[str]) -> list[Message]:
    with ThreadPoolExecutor(len(ids)) as threads:
        return list(threads.map(lambda id: perform(client, {"op": "status", "id": id}), ids))


def say(*replies: Message) -> None:
    print(*map(json.dumps, replies), sep="\n", flush=True)


def main() -> None:
    say(GREETING)
    for request in map(json.loads, sys.stdin.buffer):
        if request["op"] == "open":
            try:
                client = open_client(request)  # The previous one closes as it is dropped.
            except ValueError as error:
                say({"result": "rejected", "message": str(error).encode().hex()})
            else:
                say(OK)
        elif request["op"] == "statuses":
            say(*statuses(client, request["ids"].split(",")))
        else:
            say(perform(client, request))


if __name__ == "__main__":
    main()
