"""An instance's answers to operators: its record in pages, resume and delete.

None needs the workflow's code, and none does more than a component has the CPU time for.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from wkflow._core.call import Response
from wkflow._core.wire import ADMIN_PREFIX
from wkflow_runner._engine.records import FINISHED
from wkflow_runner._engine.resuming import Refusal, needs_positions, plan_resume
from wkflow_runner._instance.closing import close, log_change
from wkflow_runner._instance.records import Row
from wkflow_runner._instance.seams import Store
from wkflow_runner._log import escape_for_log, log

PARTS = ("instance", "input", "progress", "positions", "failures", "events")
"""What a record is read in. The first three have one row."""
SLICE_BYTES = 2**20
"""A page that is larger, for it has one large value, crosses in several calls."""
STILL_READING = 202
"""The status of a resume that must be asked for again. Its body is how far it has read."""
REFUSED = 409


class Asked(NamedTuple):
    """An operator's call. The instance's lock is held."""

    store: Store
    row: Row
    query: Mapping[str, str]
    is_running: bool
    now: int


def read_record(asked: Asked) -> Response:
    """The length of a page, in 8 bytes, and a slice of it."""
    part, after, offset = (asked.query.get(name, "") for name in ("part", "after", "offset"))
    if part not in PARTS or not _is_number(after.removeprefix("-")) or not _is_number(offset):
        return Response(400, b"a page needs part, after and offset\n")
    page = asked.store.page(asked.row, part, int(after))
    return Response(200, len(page).to_bytes(8, "big") + page[int(offset) :][:SLICE_BYTES])


def resume(asked: Asked, *, is_preview: bool = False) -> Response:
    """Gives the steps that run again."""
    store, row, _, is_running, now = asked
    if not (row.standing.is_held or row.standing.state == "failed"):
        state = row.standing.state
        return _refusal(f"is {state}, and only a held or a failed instance can be resumed")
    if is_running:  # It is being tried at this moment.
        return _json(200, steps=[])
    is_read = needs_positions(row.standing)
    if is_read and (read := store.read_ahead(row)) < row.positions:
        return Response(STILL_READING, b"%d" % read)

    journal = store.open(row)
    positions = journal.positions if is_read else []
    has_parent = row.parent is not None
    plan = plan_resume(row.standing, positions, now, journal.has_event, has_parent=has_parent)
    if isinstance(plan, Refusal):
        return _refusal(*plan)
    steps = [(index, position.name) for index, position in plan.positions.items()]
    if not is_preview:
        for index, position in plan.positions.items():
            journal.put(index, position)
        journal.close(plan.standing, now)
        log.info("%s: resumed by an operator", escape_for_log(str(row.address)))
        log_change(row.address, row.standing, plan.standing)
    return _json(200, steps=steps)


def delete(asked: Asked, *, is_preview: bool = False) -> Response:
    """With ``state`` in the query, only if that is still the instance's."""
    store, row, query, is_running, now = asked
    standing = row.standing
    state = "held" if standing.is_held else standing.state
    if query.get("state", state) != state:
        return _refusal(f"is {state} by now")
    if not (standing.is_held or standing.is_over):
        why = "is still cleaning up" if state in FINISHED else f"is {state}: cancel it first"
        return _refusal(why)
    if is_running:
        return _refusal("is being tried at this moment: ask again when that run has ended")
    if is_preview:
        return _json(200, state=state)
    if state in ("held", "failed"):
        # It ends first, so that its parent, its children and the index hear of it. Should the
        # process die after that, its alarm deletes it.
        error = "deleted by an operator"
        ending = "cancelled" if standing.state == "cancelled" else "failed"
        ended = standing._replace(state=ending, due_at=now, error=error, undoing=None)
        close(row, store.open(row), ended, now)
    store.delete(store.find(row.address) or row, now)
    log.info("%s: deleted by an operator", escape_for_log(str(row.address)))
    return _json(200, state=state)


ROUTES: dict[tuple[str, str], Callable[[Asked], Response]] = {
    ("GET", f"{ADMIN_PREFIX}record"): read_record,
    ("GET", f"{ADMIN_PREFIX}resume"): partial(resume, is_preview=True),
    ("POST", f"{ADMIN_PREFIX}resume"): resume,
    ("GET", f"{ADMIN_PREFIX}delete"): partial(delete, is_preview=True),
    ("POST", f"{ADMIN_PREFIX}delete"): delete,
}
"""A GET changes nothing."""


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 19


def _refusal(reason: str, fork_at: int | None = None) -> Response:
    return _json(REFUSED, reason=reason, fork_at=fork_at)


def _json(status: int, **fields: object) -> Response:
    return Response(status, json.dumps(fields).encode())
