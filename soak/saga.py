"""An order with a map, children and undos. It is served as Python, and built into a component.

It takes the same input and events as the ``orders`` example. Its children are of its own class, so
that one component serves for all. Its effects go over HTTP to a ledger that no kill reaches.
"""

from __future__ import annotations

import sys
from collections.abc import Callable

import httpx

from wkflow_runner import Fail, Run, current

UNDO = "undo "


def order(wf: Run, input: bytes) -> str:
    return order_with(_undo, wf, input)


def order_with(undo: Callable[[str], None], wf: Run, input: bytes) -> str:
    def do(name: str) -> None:
        wf.step(name, lambda: _record(f"{name}:{wf.id}"), undo=undo)

    if input == b"pack":
        do("pack")
        return "packed"
    if input == b"hold":  # Only its parent's end stops it.
        do("hold")
        wf.wait_for_event("never")

    fields = dict(pair.split("=") for pair in input.decode().split(";"))
    wf.map("reserve", lambda line: _record(f"reserve-{line}:{wf.id}"), range(3), undo=undo)
    children = [wf.child("orders", b"hold"), wf.child("orders", b"pack")]
    next(wf.as_completed(children)).result()
    if wf.wait_for_event("approved", int(fields.get("approve_within_ms", 86_400_000))) is None:
        raise Fail("not approved in time")
    do("charge")
    return f"shipped {fields['item']}"


def _undo(result: str) -> None:
    _record(UNDO + result.rpartition("#")[0])


def _record(entry: str) -> str:
    url = f"{current.env('LEDGER_URL')}/{current.key()}"
    # Loading certificates, which plain HTTP never uses, would take most of the step's time.
    verify = sys.platform == "wasi"  # A component loads none, and refuses False.
    return httpx.post(url, content=entry, timeout=120, verify=verify).raise_for_status().text
