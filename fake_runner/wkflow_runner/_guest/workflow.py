"""The exports of a built workflow: an `Actor` that runs the engine itself."""

from __future__ import annotations

import functools

from wkflow._core import wire
from wkflow._core.address import Address
from wkflow._core.call import Message, Response
from wkflow_runner._engine import conclusion, values
from wkflow_runner._engine.play import play
from wkflow_runner._engine.records import HELD, Ending, Position, Standing
from wkflow_runner._engine.settings import Config
from wkflow_runner._engine.workflow import Workflow
from wkflow_runner._guest import limits, snapshot, sql, warm_up
from wkflow_runner._guest.actor import HOST, Actor, own_address
from wkflow_runner._guest.host import wall_clock
from wkflow_runner._guest.loading import load_workflow
from wkflow_runner._guest.settings import read_config
from wkflow_runner._guest.stopwatch import stopwatch
from wkflow_runner._guest.store import KEY, Store
from wkflow_runner._instance import current  # noqa: F401 (a step may import it)
from wkflow_runner._instance.records import Row
from wkflow_runner._instance.runs import RunHost, WorkflowClass, note_fault
from wkflow_runner._instance.seams import Journal
from wkflow_runner._records import reading
from wkflow_runner._records.journal import STATEMENTS
from wkflow_runner._records.store import Write

_WORKFLOW = load_workflow()

_COUNT_RUNS = "UPDATE wkflow_instances SET unfinished_runs = ?"
_READ_FOR_MS = 20
"""A record that takes longer to read is read over several events, and kept between them."""
_REPLAY_BEGINS_UNTIL_MS = 3
_SHORT_RECORD, _SHORT_RECORD_BYTES = 100, 60_000
"""Such a record is read and replayed in one event, whatever the stopwatch says."""
_MEMORIES_THAT_READ_IN_PARTS = 3
"""If the host drops so many before any replays, the next does it all in one event, or is cut."""


class _Store(Store):
    """It counts each run before it begins, since the host can end one without a word (R14)."""

    def __init__(self) -> None:
        super().__init__()
        self.lost_runs: int | None = None
        """How many in a row the host has ended. Only a new memory can find any."""
        self.parsed_for, self.parsed_up_to = "", 0
        """The run id and the number of positions whose long results have been parsed ahead."""
        self.record_bytes = 0
        self.readers = 0
        """How many memories, with this one, have put the replay off. Zero if this one has not."""
        self.got_event = False
        """Whether one has arrived since the last run."""

    def add_event(self, row: Row, name: str, payload: bytes, key: bytes | None, now: int) -> None:
        super().add_event(row, name, payload, key, now)
        self.got_event = True

    def write(self, writes: list[Write], row: Row | None, now: int | None, sync: bool) -> None:
        if self.lost_runs and sync and now is None:  # It has got as far as an attempt.
            writes, self.lost_runs = [*writes, (_COUNT_RUNS, (1,))], 0
        super().write(writes, row, now, sync)


_STORE = _Store()


class _Class(WorkflowClass):
    def run(self, row: Row, journal: Journal) -> Standing | bytes:
        before = row.standing
        if not _is_past_a_limit(row) or conclusion.has_crashed_too_often(before, self.config):
            return super().run(row, journal)
        why, now = _limit_that_holds(before) or limits.why_runs_are_cut(row.updated_at), HOST.now()
        if self.config.hold:
            standing = conclusion.held(before, _hold(why), self.config, now)
        else:
            running = before._replace(state="running")  # Only that needs no record.
            standing = conclusion.crashed(running, why, None, (), self.config, now)
            standing = standing._replace(state=before.state)
        note_fault(row, journal, standing, None, now)
        return standing

    def play(self, run: RunHost) -> Ending:
        recorder = limits.LimitedRecorder(run, self.config, _STORE.record_bytes)
        ending = play(self.workflow, recorder)
        # A run that only finds an interrupted attempt does not count as the event's wake-up (R8).
        self.active_runs[run.journal.id].got_event = (
            _STORE.got_event and ending.how == "interrupted"
        )
        _STORE.got_event = False
        if recorder.reason_to_hold and ending.how in ("paused", "interrupted", "waiting"):
            return _hold(recorder.reason_to_hold)
        return ending


class WitWorld(Actor):
    store = _STORE

    def answer(self, own: Address, message: Message) -> Response:
        answer = functools.partial(super().answer, own, message)
        if (message.method, message.path) != wire.START:
            return answer()
        now = HOST.now()
        _config_in(now // 1000)  # A bad setting is told to whoever starts one.
        return wall_clock.during(answer, reading=now)

    def took_over(self) -> None:
        """A worker that a keeper gave a lease must not commit, even if a keeper comes back."""
        sql.commit([("DELETE FROM wkflow_values WHERE name = 'lease'", ())], durably=False)

    def run(self, row: Row, now: int) -> None:
        try:
            wall_clock.during(lambda: self._run(row), reading=now)
        except MemoryError:
            limits.note_out_of_memory(HOST.now())
            raise

    def _run(self, row: Row) -> None:
        store, config = _STORE, _config_in(HOST.now() // 1000)
        if store.lost_runs is None:
            store.lost_runs = row.unfinished_runs
        sql.execute(_COUNT_RUNS, (store.lost_runs + 1,))
        if _is_past_a_limit(row) or _is_ready_to_replay(row) or not _may_put_off_replay():
            if store.readers:
                _count_readers(0)
            _Class(row.address.class_name, _WORKFLOW, config, store, HOST).run_alarm(row.address.id)
            store.lost_runs = 0
        else:
            sql.execute(_COUNT_RUNS, (store.lost_runs,))


IncomingHandler = WitWorld


@functools.lru_cache(maxsize=1)
def _config_in(second: int) -> Config:
    """Each setting is a call to the host, so they are read at most once a second."""
    return read_config(_WORKFLOW, HOST.env)


def _hold(why: str) -> Ending:
    return Ending("faulty", error=f"{why}: {limits.WAY_OUT}")


def _limit_that_holds(standing: Standing) -> str | None:
    why, _, way_out = (standing.error or "").removeprefix(HELD).rpartition(": ")
    return why if standing.is_held and way_out == limits.WAY_OUT else None


def _is_past_a_limit(row: Row) -> bool:
    """One lost run may be the loss of a node, or an interrupted step, unless it is held for one."""
    return (_STORE.lost_runs or 0) >= (1 if _limit_that_holds(row.standing) else 2)


def _is_ready_to_replay(row: Row) -> bool:
    """Read more of the record. Unless that was quick, the replay gets an event of its own."""
    _STORE.write_unwritten(row.key)
    record = _STORE.cache.take(row.address)
    known = len(record.positions) if record else 0
    record = _STORE.load(row, record, lambda: stopwatch.ms() > _READ_FOR_MS)
    _STORE.cache.put(record)
    _STORE.record_bytes = record.size
    is_short = row.positions <= _SHORT_RECORD and record.size <= _SHORT_RECORD_BYTES
    has_parsed = _parse_ahead(row.run_id, record.positions, may_stop=not is_short)
    if _STORE.parsed_up_to < row.positions:
        return False
    has_worked = has_parsed or len(record.positions) != known
    return is_short or not has_worked or stopwatch.ms() < _REPLAY_BEGINS_UNTIL_MS


def _parse_ahead(run_id: str, positions: list[Position], *, may_stop: bool) -> bool:
    """Parse the long results that are new, so that the replay need not. Say if there were any."""
    if _STORE.parsed_for != run_id:
        _STORE.parsed_for, _STORE.parsed_up_to = run_id, 0
        values.parsed.clear()
    has_parsed = False
    for position in positions[_STORE.parsed_up_to :]:
        _STORE.parsed_up_to += 1
        if len(position.result or "") >= values.LONG_JSON and values.parse_ahead(position.result):
            has_parsed = True
            if may_stop and stopwatch.ms() > _READ_FOR_MS:
                break
    return has_parsed


def _may_put_off_replay() -> bool:
    """That gets nowhere if the host drops the memory, and what it has read, after each event."""
    if not _STORE.readers:
        _count_readers((reading.read_value(_STORE.read, KEY, "readers") or 0) + 1)
    return _STORE.readers <= _MEMORIES_THAT_READ_IN_PARTS


def _count_readers(count: int) -> None:
    sql.execute(STATEMENTS["value"], (KEY, "readers", count))
    _STORE.readers = count


def _become_new() -> None:
    _Store.__init__(_STORE)
    for cached in (_config_in, own_address, sql.tables):
        cached.cache_clear()


_users_workflow, _WORKFLOW = _WORKFLOW, Workflow(warm_up.workflow)
warm_up.play(WitWorld(), _become_new)
_WORKFLOW = _users_workflow
read_config(_WORKFLOW, lambda name: None)  # Most classes set nothing, and it keeps that answer.
snapshot.finish()
