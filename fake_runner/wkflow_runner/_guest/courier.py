"""Couriers: short-lived actors of the workflow's own class, which run its instances' errands.

An instance hands each parcel of errands to a new courier. That one is calling nobody, so the two
never wait for each other. The courier runs the errands on its own alarm, and then deletes itself.
"""

from __future__ import annotations

import os

from wit_world.imports import alarms, storage

from wkflow._core.address import Address
from wkflow._core.call import CallError, Message, Response
from wkflow_runner._guest import parcels, sql
from wkflow_runner._guest.host import Host
from wkflow_runner._guest.store import Store
from wkflow_runner._instance.errands import pause_ms, run_errand
from wkflow_runner._log import escape_for_log, log

ID_PREFIX = "wkflow-courier:"

_ROUTE = ("POST", "/wkflow-courier/v1/errands")
_HEADER = "wkflow-errands"
_CALLS_IN_AN_EVENT = 16
_RETRY_MS = 1000

_DUE = """SELECT key, tries, errands, payload FROM wkflow_parcels WHERE due_at <= ?
    ORDER BY due_at, key LIMIT 1"""
_FIRST_DUE_AT = "SELECT min(due_at) FROM wkflow_parcels"
_POSTPONE = "UPDATE wkflow_parcels SET due_at = ?, tries = tries + 1 WHERE key = ?"
_REMOVE = "DELETE FROM wkflow_parcels WHERE key = ?"


def hand_over(class_name: str, store: Store, host: Host) -> None:
    """The instance's side. If it dies before a parcel is removed, its errands run twice."""
    now = host.now()
    for _ in range(_CALLS_IN_AN_EVENT):
        if not (due := sql.query(_DUE, now)):
            break
        [[key, _, errands, payload]] = due
        courier = Address(class_name, ID_PREFIX + os.urandom(16).hex())
        try:
            response = host.call(courier, Message(*_ROUTE, payload, ((_HEADER, errands),)))
        except CallError as error:
            response = Response(500, str(error).encode())
        if response.status == 200:
            sql.commit([(_REMOVE, (key,))], durably=False)
        else:
            log.warning("a courier could not be started: %s", escape_for_log(response.body))
            sql.commit([(_POSTPONE, (now + _RETRY_MS, key))], durably=False)
    [[store.parcels_due_at]] = sql.query(_FIRST_DUE_AT)


def answer(message: Message, host: Host) -> Response:
    errands = dict(message.headers).get(_HEADER)
    if (message.method, message.path) != _ROUTE or errands is None:
        return Response(400, f"ids that begin {ID_PREFIX} are reserved\n".encode())
    now = host.now()
    # One row each, so that an errand which keeps failing holds up no other.
    each = (parcels.packed([errand], now) for errand in parcels.unpacked(errands, message.body))
    sql.commit([write for writes in each for write in writes], now, durably=True)
    return Response(200)


def is_idle() -> bool:
    return sql.query(_FIRST_DUE_AT) == [[None]]


def run_alarm(host: Host) -> None:
    """If this traps, the host rings the alarm again."""
    while due := sql.query(_DUE, host.now()):
        [[key, tries, errands, payload]] = due
        [errand] = parcels.unpacked(errands, payload)
        sql.commit([(_POSTPONE, (host.now() + pause_ms(tries + 1), key))], durably=False)
        left = run_errand(errand, tries, host.call)
        if left is not errand:
            more = parcels.packed([left], host.now()) if left else []
            sql.commit([(_REMOVE, (key,)), *more], durably=False)
    [[due_at]] = sql.query(_FIRST_DUE_AT)
    if due_at is None:
        storage.delete_self()
    else:
        alarms.set_alarm(due_at)
