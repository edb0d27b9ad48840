"""Starting a child. It is only ever an instance that this very position started."""

from __future__ import annotations

from wkflow._core import wire
from wkflow._core.address import Address
from wkflow._core.call import CallError, Message
from wkflow._core.errors import answer_text
from wkflow_runner._engine.attempts import running
from wkflow_runner._engine.errors import ChildFailed, Fail
from wkflow_runner._engine.records import ChildLink
from wkflow_runner._instance.calls import JUST_STARTED, PARENT_HEADER
from wkflow_runner._instance.records import OutboxMessage, Parent, Row
from wkflow_runner._instance.seams import InstanceHost, Journal


def start_child(
    host: InstanceHost, row: Row, journal: Journal, child: ChildLink, input: bytes, needs_type: bool
) -> None:
    if journal.has_event(child.event):
        return  # An earlier attempt started it, and it may be past its retention by now.
    address = Address(child.class_name, child.id)
    parent = str(Parent(row.address, child.event, row.first_run_id, needs_type))
    try:
        response = host.call(address, Message(*wire.START, input, ((PARENT_HEADER, parent),)))
    except CallError as error:
        if error.transient:
            raise
        raise Fail(f"child {address} could not be started: {error}") from None
    if response.status != 200:
        raise RuntimeError(f"refused ({response.status}): {answer_text(response.body)}")

    its_parent = dict(response.headers).get(PARENT_HEADER)
    if (named := Parent.parse(its_parent)) and named.event == child.event:
        return
    # WasmKeep's own runner names no parent. There, an instance that has got anywhere before our
    # first attempt is somebody else's; after a later attempt it may well be ours.
    attempt = running.get()
    is_first = attempt is not None and attempt.number == 1
    if its_parent is not None or (is_first and not response.body.startswith(JUST_STARTED)):
        raise ChildFailed(child.id, "in use", "", child.class_name)
    watch = OutboxMessage("watch", address, host.now(), child.event, b"", row.address, row.run_id)
    journal.add_message(watch)
