"""The relay of a component: a fixed set of actors of its own class, which deliver its outbox.

An instance hands its messages to a *mailbox*. Each mailbox has a *carrier*, which asks it for one
message after another and makes the calls. They are two actors so that no calls can wait for each
other in a circle: a mailbox calls nobody but its carrier, and that only while the carrier is idle.
"""

from __future__ import annotations

import zlib
from time import monotonic

from wkflow._core.address import Address
from wkflow._core.call import CallError, Message, Response
from wkflow_runner._guest import sql
from wkflow_runner._guest.host import GuestHost
from wkflow_runner._guest.store import Store
from wkflow_runner._instance.outbox import LONGEST_PAUSE_MS, deliver
from wkflow_runner._log import escape_for_log, log
from wkflow_runner._records import reading, rows
from wkflow_runner._records.journal import STATEMENTS
from wkflow_runner._records.packing import pack, unpack
from wkflow_runner._records.store import Write

ID_PREFIX = "wkflow-system:"
MAILBOX = f"{ID_PREFIX}mailbox-"
CARRIER = f"{ID_PREFIX}carrier-"

_MAILBOXES = 32
_ADD, _NEXT, _WAKE = (f"/wkflow-relay/v1/{name}" for name in ("add", "next", "wake"))
_HANDED_OVER_AT_ONCE = 100
_DELIVERIES_IN_AN_EVENT = 16
_DELIVERIES_BEGIN_FOR_S = 5
_RETRY_MS = 1_000

_DUE = f"""SELECT key, {", ".join(rows.MESSAGE)} FROM wkflow_outbox
    WHERE due_at <= ?1 OR due_at > ?1 + {LONGEST_PAUSE_MS} ORDER BY due_at, key LIMIT ?2"""
_INSERT = rows.insert("outbox", rows.MESSAGE)
_POSTPONE = f"""UPDATE wkflow_outbox
    SET due_at = ? + min(1000 << min(tries, 6), {LONGEST_PAUSE_MS}), tries = tries + 1"""


def is_due(due_at: int | None, now: int) -> bool:
    """A time beyond the longest pause was written before the wall clock stepped back."""
    return due_at is not None and (due_at <= now or due_at > now + LONGEST_PAUSE_MS)


def hand_over(own: Address, store: Store, host: GuestHost) -> None:
    """The instance's side. If it dies before they are removed, the messages go twice."""
    now = host.now()
    if due := sql.query(_DUE, now, _HANDED_OVER_AT_ONCE):
        number = zlib.crc32(due[0][2].encode()) % _MAILBOXES
        mailbox = Address(own.class_name, f"{MAILBOX}{number}")
        these = f"WHERE key IN ({', '.join(str(key) for key, *_ in due)})"
        if _ask(host, mailbox, _ADD, [cells for _, *cells in due]) is None:
            sql.commit([(f"{_POSTPONE} {these}", (now,))], durably=False)
        else:
            sql.commit([(f"DELETE FROM wkflow_outbox {these}", ())], durably=False)
    store.read_outbox()


def answer(own: Address, message: Message, store: Store, host: GuestHost) -> Response | None:
    """``None`` unless it is a mailbox or a carrier, and the call is one of theirs."""
    if own.id.startswith(CARRIER) and message.path == _WAKE:
        now = host.now()
        store.write_with_alarm([(STATEMENTS["value"], (0, "alarm_at", now))], now, sync=True)
    elif own.id.startswith(MAILBOX) and message.path == _ADD:
        sql.commit([(_INSERT, cells) for cells in unpack(message.body)], durably=False)
        tend_mailbox(own, store, host)
    elif own.id.startswith(MAILBOX) and message.path == _NEXT:
        return Response(200, pack(_next(store, host, *unpack(message.body))))
    else:
        return None
    return Response(200, pack([]))


def tend_mailbox(own: Address, store: Store, host: GuestHost) -> None:
    """Durably see to it that the carrier comes for what is in the mailbox."""
    is_busy, now = reading.read_value(store.read, 0, "carrier_is_busy"), host.now()
    store.read_outbox()
    alarm_at = None if is_busy else store.outbox_due_at
    if is_due(alarm_at, now):
        carrier = Address(own.class_name, own.id.replace(MAILBOX, CARRIER))
        is_busy = _ask(host, carrier, _WAKE, []) is not None
        alarm_at = None if is_busy else now + _RETRY_MS
    sql.commit([_carrier_is_busy(bool(is_busy))], alarm_at, durably=True)


def carry(own: Address, store: Store, host: GuestHost) -> None:
    """A carrier's alarm. If this traps, the host rings it again."""
    mailbox = Address(own.class_name, own.id.replace(CARRIER, MAILBOX))
    key, left, stop_at = None, None, monotonic() + _DELIVERIES_BEGIN_FOR_S
    for count in range(_DELIVERIES_IN_AN_EVENT + 1):
        wants_more = count < _DELIVERIES_IN_AN_EVENT and monotonic() < stop_at
        cells = left and rows.message_cells(left)
        given = _ask(host, mailbox, _NEXT, [key, cells, wants_more])
        if given is None or not wants_more:
            pause_ms = _RETRY_MS if given is None else 0
            store.write_with_alarm([], host.now() + pause_ms, sync=False)
            return
        if not given:
            return
        key, *cells = given
        left = deliver(rows.message_of(cells), host.call, host.now)


def _next(
    store: Store, host: GuestHost, done: int | None, left: list[object] | None, wants_more: bool
) -> list[object]:
    """Take back the message that the carrier had, and give it the next one, if any is due."""
    writes: list[Write] = [("DELETE FROM wkflow_outbox WHERE key = ?", (done,))]
    sql.commit(writes + ([(_INSERT, left)] if left else []), durably=False)
    if not wants_more:
        return []
    for due in sql.query(_DUE, host.now(), 1):
        # If it is one that traps the carrier, the others still get their turn.
        postponed = (f"{_POSTPONE} WHERE key = ?", (host.now(), due[0]))
        sql.commit([postponed, _carrier_is_busy(True)], durably=False)
        return due
    store.read_outbox()
    sql.commit([_carrier_is_busy(False)], store.outbox_due_at, durably=True)
    return []


def _carrier_is_busy(is_busy: bool) -> Write:
    return STATEMENTS["value"], (0, "carrier_is_busy", is_busy)


def _ask(host: GuestHost, actor: Address, path: str, question: object) -> list[object] | None:
    """``None`` if it has no answer."""
    try:
        response = host.call(actor, Message("POST", path, pack(question)))
    except CallError as error:
        response = Response(500, str(error).encode())
    if response.status == 200:
        return list(unpack(response.body))
    log.warning("%s did not answer: %s", actor, escape_for_log(response.body))
    return None
