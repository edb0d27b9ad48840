"""The exports of the keeper: an `Actor` that has no engine, and lends its runs to workers."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

from wkflow._core import wire
from wkflow._core.address import Address
from wkflow._core.call import CallError, Message, Response
from wkflow_runner._errors import BadSetting
from wkflow_runner._guest import posting, snapshot
from wkflow_runner._guest.actor import HOST, Actor
from wkflow_runner._guest.store import KEY, Store
from wkflow_runner._instance.calls import Calls, status_frame
from wkflow_runner._instance.closing import finish_run
from wkflow_runner._instance.records import ActiveRun, Row
from wkflow_runner._records import reading, rows, workers
from wkflow_runner._records.cache import Cache
from wkflow_runner._records.journal import Change
from wkflow_runner._records.parts import Parts
from wkflow_runner._records.store import SqlJournal

_LEASE_MS = 30_000
_FIRST_PAUSE_MS = 1_000
_LONGEST_PAUSE_MS = 30_000
_POSTS_WHILE_QUEUED = 5
"""They take half a minute. After that, the worker that took the first is no longer relied on."""
_LOST_RUNS_TO_TELL_OF = 3


class Lease(NamedTuple):
    """Who has the run, or how the search for a worker stands. An actor needs only one row."""

    token: str | None = None
    """Its worker may commit until another claims the run, even after its time. It has the time
    of the claim, so that a claim which arrives again late cannot give the run back."""
    expires_at: int = 0
    """Zero once the run has ended."""
    commits: int = 0
    last_answer: str = workers.COMMITTED
    """For a commit that comes again because its answer was lost."""
    cancelled_at: int | None = None
    last_event: int | None = None
    """This and the field before are as they were at the claim."""
    lost_runs: int = 0
    """How many in a row never ended."""
    posts: int = 0
    post_at: int = 0
    unanswered: int = 0
    problem: str | None = None
    """Why no worker answers."""


class _Store(Store):
    lease = Lease()

    def forget(self, *, is_empty: bool = False) -> None:
        super().forget(is_empty=is_empty)
        self.lease = Lease()

    def read_again(self) -> None:
        super().read_again()
        self.lease = Lease(*json.loads(reading.read_value(self.read, KEY, "lease") or "[]"))

    def delete(self, row: Row, now: int) -> None:
        self.lease = Lease()
        super().delete(row, now)

    def due_at(self, row: Row) -> int:
        return max(row.standing.due_at, self.lease.expires_at, self.lease.post_at)

    def follow_the_clock(self, row: Row, now: int) -> Row:
        lease = self.lease
        if lease.post_at > now + _LONGEST_PAUSE_MS or (
            lease.expires_at and lease.expires_at > now + _lease_ms()
        ):
            expires_at = min(lease.expires_at, now + _lease_ms())
            self.commit(KEY, [self.set_lease(lease._replace(post_at=0, expires_at=expires_at))])
        return super().follow_the_clock(row, now)

    def set_lease(self, lease: Lease) -> Change:
        """Commit what it gives."""
        self.lease = lease
        return "value", ("lease", json.dumps(lease))


class _Questions:
    """A worker's. Reading needs no lease, since nothing has an effect before a commit."""

    def __init__(self, store: _Store) -> None:
        self._store = store

    def claim(self, name: str) -> list[object] | None:
        store, now, lease_ms = self._store, HOST.now(), _lease_ms()
        row, old = store.row, store.lease
        if row is None or row.standing.is_over:
            return None
        if (old.token or "").partition(" ")[0] != name:
            # Once it has been posted it is due, even if the wall clock has stepped back since.
            if max(row.standing.due_at, old.expires_at) > now and not old.posts:
                return None
            lease = Lease(
                token=f"{name} {now}",
                expires_at=now + lease_ms,
                cancelled_at=row.standing.cancelled_at,
                last_event=self._last_event(),
                lost_runs=old.lost_runs + 1 if old.expires_at else 0,
            )
            # If this is lost, so is the run: its first commit is refused, and no step has begun.
            store.commit(KEY, [store.set_lease(lease)], sync=False)
        input = reading.read_value(store.read, KEY, "input")
        cells = (*rows.instance_cells(row), row.positions)
        return [store.lease.token, now, lease_ms, cells, input, self.positions(reading.START)]

    def positions(self, after: int) -> object:
        store = self._store
        return reading.read_page(store.read, KEY, store.page_size, "positions", after)

    def events(self, *after: tuple[str, int]) -> object:
        return self._journal().untaken_events(dict(after)) if self._store.row else []

    def has_event(self, name: str) -> bool:
        return self._store.row is not None and self._store.has_event(self._store.row, name)

    def payload(self, key: int) -> bytes | None:
        found = self._store.read("SELECT payload FROM wkflow_events WHERE key = ?", (key,))
        return found[0][0] if found else None

    def commit(
        self, token: str, number: int, changes: list[Change], attempt: Change | None, outcome: Any
    ) -> str:
        """With nothing in it, it only renews the lease. ``outcome`` ends the run."""
        store, now = self._store, HOST.now()
        row, lease = store.row, store.lease
        is_renewal = not changes and attempt is None and outcome is None
        if row is None or lease.token != token:
            return workers.LEASE_LOST
        is_repeat = number <= lease.commits and not is_renewal
        if not lease.expires_at:
            return lease.last_answer if is_repeat else workers.LEASE_LOST
        lease = lease._replace(expires_at=now + _lease_ms(), posts=0, post_at=0)
        lease = lease._replace(unanswered=0, problem=None)
        if is_renewal or is_repeat:  # The worker counts its lease from any commit that is answered.
            store.commit(KEY, [store.set_lease(lease)], sync=False)
            return lease.last_answer if is_repeat else workers.COMMITTED

        run = ActiveRun(nullcontext())
        run.was_cancelled = row.standing.cancelled_at != lease.cancelled_at
        answer = workers.ATTEMPT_REFUSED if attempt and run.was_cancelled else workers.COMMITTED
        if attempt and not run.was_cancelled:
            changes.append(attempt)
        lease = lease._replace(commits=number, last_answer=answer)
        put = [cells[0] + 1 for name, cells in changes if name == "position"]
        store.row = row = row._replace(positions=max([row.positions, *put]))
        store.cache = Cache()
        if outcome is None:
            store.commit(KEY, [*changes, store.set_lease(lease)])
        else:
            run.got_event = self._last_event() != lease.last_event
            journal = self._journal()
            journal.changes = [*changes, store.set_lease(lease._replace(expires_at=0, lost_runs=0))]
            ending = outcome if isinstance(outcome, bytes) else rows.standing_of(outcome)
            finish_run(store, row, journal, run, ending, now)
        return answer

    def _journal(self) -> SqlJournal:
        assert self._store.row is not None
        return self._store.open(self._store.row)

    def _last_event(self) -> int | None:
        last: int | None = self._store.read("SELECT max(key) FROM wkflow_events", ())[0][0]
        return last


def _call(
    address: str, method: str, path: str, body: bytes, headers: list[tuple[str, str]]
) -> list[object]:
    """For a worker. The answer is a response, or the kind and the detail of a call error."""
    try:
        sent = Message(method, path, body, tuple((name, value) for name, value in headers))
        return list(HOST.call(Address.split(address), sent))
    except CallError as error:
        return [error.kind, error.detail]


_STORE = _Store()
_PARTS = Parts()


def _routes(**works: Callable[..., object]) -> dict[str, Callable[..., object]]:
    return {workers.ROUTES + name.replace("_", "-"): work for name, work in works.items()}


_OF_A_CALLER = _routes(call=_call, version=lambda: workers.VERSION)
_OF_AN_INSTANCE = _routes(
    **{name: getattr(_Questions(_STORE), name) for name in vars(_Questions) if name[0] != "_"}
)


class WitWorld(Actor):
    store = _STORE

    def answer(self, own: Address, message: Message) -> Response:
        if work := _OF_AN_INSTANCE.get(message.path.partition("?")[0]):
            return _PARTS.answer(message, work)
        row, lease = _STORE.row, _STORE.lease
        calls = Calls(own.class_name, _STORE, HOST)
        if lease.expires_at > HOST.now():
            calls.active_runs[own.id] = ActiveRun(nullcontext())
        response = calls.answer(own.id, message)
        is_status = (message.method, message.path) == wire.STATUS and response.status == 200
        if row and is_status and (trouble := _trouble(lease)):
            error = "; ".join(filter(None, (row.standing.error, trouble)))
            return Response(200, status_frame(row.standing._replace(error=error), row.positions))
        return response

    def answer_as_system(self, own: Address, message: Message) -> Response | None:
        work = _OF_A_CALLER.get(message.path.partition("?")[0])
        if work and own.id.startswith(workers.CALLER):
            return _PARTS.answer(message, work)
        return super().answer_as_system(own, message)

    def run(self, row: Row, now: int) -> None:
        """Tell a worker, and go on telling one until the run is claimed."""
        lease = _STORE.lease
        urls = posting.worker_urls(row.address, HOST.env)
        is_queued = 0 < lease.posts < _POSTS_WHILE_QUEUED and not lease.unanswered
        # A held instance tries each worker in turn, since one may have the mended code.
        turn = lease.posts + row.standing.crashes
        problem = posting.post(urls, turn, row.address, HOST.env, is_queued)
        unanswered = lease.unanswered + 1 if problem else 0
        # Under a backlog, posts take the host's time from the runs that are under way.
        doublings = lease.posts // max(len(urls), 1) if problem else lease.posts
        pause_ms = min(_FIRST_PAUSE_MS << min(doublings, 8), _LONGEST_PAUSE_MS)
        if 0 < unanswered < len(urls):  # The next may answer.
            pause_ms, problem = 1, None
        lease = lease._replace(
            posts=lease.posts + 1,
            post_at=HOST.now() + pause_ms,
            unanswered=unanswered,
            problem=problem,
        )
        _STORE.commit(KEY, [_STORE.set_lease(lease)], row=row, sync=False)


IncomingHandler = WitWorld


def _trouble(lease: Lease) -> str | None:
    if lease.problem:
        return f"no worker answers: {lease.problem}"
    if lease.lost_runs >= _LOST_RUNS_TO_TELL_OF and not lease.commits:
        return f"its last {lease.lost_runs} runs were lost with their workers"
    return None


def _lease_ms() -> int:
    text = (HOST.env("WKFLOW_LEASE_MS") or str(_LEASE_MS)).strip()
    if not (text.isdecimal() and 0 < int(text) < 2**40):
        raise BadSetting(f"WKFLOW_LEASE_MS must be a whole number in range, not {text!r}")
    return int(text)


snapshot.finish()
