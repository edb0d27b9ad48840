"""The exports of a built workflow: an `Actor` that runs the engine itself."""

from __future__ import annotations

import functools

from wkflow._core import wire
from wkflow._core.address import Address
from wkflow._core.call import Message, Response
from wkflow_runner._engine.records import Ending
from wkflow_runner._engine.settings import Config
from wkflow_runner._guest import snapshot, sql
from wkflow_runner._guest.actor import HOST, Actor
from wkflow_runner._guest.host import wall_clock
from wkflow_runner._guest.loading import load_workflow
from wkflow_runner._guest.settings import read_config
from wkflow_runner._guest.stopwatch import stopwatch
from wkflow_runner._guest.store import Store
from wkflow_runner._instance import current  # noqa: F401 (a step may import it)
from wkflow_runner._instance.records import Row
from wkflow_runner._instance.runs import RunHost, WorkflowClass
from wkflow_runner._records.store import Write

_WORKFLOW = load_workflow()

_READ_FOR_MS = 20
"""A record that takes longer to read is read over several events, and kept between them."""
_REPLAY_BEGINS_UNTIL_MS = 3
_LOST_RUNS_THAT_ARE_A_CRASH = 2
"""One may be the loss of a node, or an interrupted step."""


class RunCut(Exception):
    """The host ended runs outside any step."""


class _Store(Store):
    """It counts each run before it begins, since the host can end one without a word (R14)."""

    lost_runs: int | None = None
    """How many in a row the host has ended. Only a new memory can find any, since that takes it."""

    got_event = False
    """Whether one has arrived since the last run."""

    def add_event(self, row: Row, name: str, payload: bytes, key: bytes | None, now: int) -> None:
        super().add_event(row, name, payload, key, now)
        self.got_event = True

    def count_runs(self, count: int) -> Write:
        return "UPDATE wkflow_instances SET unfinished_runs = ?", (count,)

    def write(self, writes: list[Write], row: Row | None, now: int | None, sync: bool) -> None:
        if self.lost_runs and sync and now is None:  # It has got as far as an attempt.
            writes, self.lost_runs = [*writes, self.count_runs(1)], 0
        super().write(writes, row, now, sync)


_STORE = _Store()


class _Class(WorkflowClass):
    def play(self, run: RunHost) -> Ending:
        if (_STORE.lost_runs or 0) >= _LOST_RUNS_THAT_ARE_A_CRASH:
            cut = RunCut("the host ended the run (a trap, or one of its limits)")
            return Ending("crashed", exception=cut)
        ending = super().play(run)
        # A run that only finds an interrupted attempt does not count as the event's wake-up (R8).
        self.active_runs[run.journal.id].got_event = (
            _STORE.got_event and ending.how == "interrupted"
        )
        _STORE.got_event = False
        return ending


class WitWorld(Actor):
    store = _STORE

    def answer(self, own: Address, message: Message) -> Response:
        if (message.method, message.path) == wire.START:
            _config()  # A bad setting is told to whoever starts one.
        return super().answer(own, message)

    def took_over(self) -> None:
        """A worker that a keeper gave a lease must not commit, even if a keeper comes back."""
        sql.commit([("DELETE FROM wkflow_values WHERE name = 'lease'", ())], durably=False)

    def run(self, row: Row) -> None:
        wall_clock.during(lambda: self._run(row), keep_reading=True)

    def _run(self, row: Row) -> None:
        store, config = _STORE, _config()
        if store.lost_runs is None:
            store.lost_runs = row.unfinished_runs
        sql.execute(*store.count_runs(store.lost_runs + 1))
        if _is_ready_to_replay(row):
            _Class(row.address.class_name, _WORKFLOW, config, store, HOST).run_alarm(row.address.id)
            store.lost_runs = 0
        else:
            sql.execute(*store.count_runs(store.lost_runs))


IncomingHandler = WitWorld


def _config() -> Config:
    """Each setting is a call to the host, so they are read at most once a second."""
    return _config_in(HOST.now() // 1000)


@functools.lru_cache(maxsize=1)
def _config_in(second: int) -> Config:
    return read_config(_WORKFLOW, HOST.env)


def _is_ready_to_replay(row: Row) -> bool:
    """Read more of the record. Unless that was quick, the replay gets an event of its own."""
    _STORE.write_unwritten(row.key)
    record = _STORE.cache.take(row.address)
    known = len(record.positions) if record else 0
    record = _STORE.load(row, record, lambda: stopwatch.ms() > _READ_FOR_MS)
    _STORE.cache.put(record)
    if len(record.positions) < row.positions:
        return False
    return len(record.positions) == known or stopwatch.ms() < _REPLAY_BEGINS_UNTIL_MS


snapshot.finish()
