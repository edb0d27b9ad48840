"""WasmKeep's ``orders`` example, and the ledger in which its steps have their effects.

An order reserves an item, cools off, and waits for the event ``approved``. Then it charges and
sends two notices; if no approval comes in time it releases the item and fails. The input is
``key=value`` pairs between semicolons: ``item``, ``cooloff_ms`` and ``approve_within_ms``.

Built into a component, an order has its ledger in its own memory, where nobody can read it. So the
env value ``ORDERS_LEDGER`` may name an actor, which is then sent each key and entry instead.
"""

from __future__ import annotations

import os
import re
import sqlite3
import threading
import weakref
from typing import Any

import attrs

from wkflow._core.errors import WHITE_SPACE, lossy
from wkflow_runner._engine.errors import Fail
from wkflow_runner._engine.run import Run
from wkflow_runner._engine.settings import Config
from wkflow_runner._engine.workflow import Workflow
from wkflow_runner._instance.current import current

__all__ = ["Entry", "Ledger", "Orders", "orders"]

_U64 = re.compile(r"\+?0*([0-9]{1,20})")  # What Rust's parser takes.


@attrs.frozen
class Entry:
    key: str
    entry: str
    times: int
    """How often the key was seen. More than once means that the step was repeated."""


class Ledger:
    """Stands for the outside world. With a ``path`` it survives the death of the process."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self._lock = threading.Lock()
        self._failures: dict[str, tuple[int | None, str]] = {}
        self._db = sqlite3.connect(
            ":memory:" if path is None else path, isolation_level=None, check_same_thread=False
        )
        weakref.finalize(self, self._db.close).atexit = False
        if self._db.execute("SELECT 1 FROM sqlite_master WHERE tbl_name != 'ledger'").fetchall():
            self._db.close()
            raise sqlite3.DatabaseError("the file holds another database, not a ledger")
        self._db.executescript(
            """PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
            CREATE TABLE IF NOT EXISTS ledger (key TEXT PRIMARY KEY, entry TEXT, times INTEGER)"""
        )

    def record(self, key: str, entry: str) -> str:
        """Note an effect under its key, and give ``<entry>#<times that key was seen>``."""
        with self._lock:
            for prefix, (left, error) in self._failures.items():
                if entry.startswith(prefix) and left != 0:
                    self._failures[prefix] = (None if left is None else left - 1, error)
                    raise ConnectionError(error)
            self._db.execute(
                """INSERT INTO ledger VALUES (?, ?, 1)
                ON CONFLICT (key) DO UPDATE SET times = times + 1""",
                (key, entry),
            )
            [(times,)] = self._db.execute("SELECT times FROM ledger WHERE key = ?", (key,))
        return f"{entry}#{times}"

    def entries(self, run_id: str | None = None) -> list[Entry]:
        """What is recorded, for all orders or for one run, oldest first."""
        # A key is "<run id>-<position>", and "." is the character after "-".
        keys = () if run_id is None else (f"{run_id}-", f"{run_id}.")
        where = "WHERE key > ? AND key < ?" if keys else ""
        with self._lock:
            rows = self._db.execute(f"SELECT * FROM ledger {where} ORDER BY rowid", keys)
            return [Entry(*row) for row in rows]

    def fail(self, prefix: str, times: int | None = 1, error: str = "the ledger is down") -> None:
        """Refuse the next ``times`` entries that start with ``prefix``; with ``None``, all."""
        with self._lock:
            self._failures[prefix] = (times, error)


class Orders(Workflow):
    """The example with a ledger of its own. Its backoff is capped at 30 times the base.

    It stands in for WasmKeep's own runner, so it holds no instance.
    """

    def __init__(self, ledger: Ledger | None = None, **settings: Any) -> None:
        super().__init__(self._order, **({"hold": False} | settings))
        self.ledger = ledger or Ledger()

    def _configure(self, config: Config) -> Config:
        config = super()._configure(config)
        return attrs.evolve(config, backoff_max_ms=30 * config.backoff_base_ms)

    def _order(self, wf: Run, input: bytes) -> str:
        def record(step: str, subject: str) -> str:
            return wf.step_keyed(step, lambda key: self._record(key, f"{step}:{subject}"))

        fields = _fields(input)
        item = fields.get("item", "something")
        reservation = record("reserve", item)
        wf.sleep("cool-off", _number(fields, "cooloff_ms", 1_000))
        if wf.wait_for_event("approved", _number(fields, "approve_within_ms", 86_400_000)) is None:
            record("release", item)
            raise Fail(f"not approved in time: {reservation} was released")
        record("charge", item)
        for party in ("buyer", "warehouse"):
            record("notify", party)
        return f"shipped {item}"

    def _record(self, key: str, entry: str) -> str:
        if not (address := current.env("ORDERS_LEDGER")):
            return self.ledger.record(key, entry)
        answer = current.call(address, "POST", "/record", f"{key} {entry}")
        if answer.status != 200:
            raise ConnectionError(lossy(answer.body))
        return lossy(answer.body)


def _fields(input: bytes) -> dict[str, str]:
    fields: dict[str, str] = {}
    for pair in lossy(input).split(";"):
        key, equals, value = pair.strip(WHITE_SPACE).partition("=")
        if equals:
            fields.setdefault(key, value)
    return fields


def _number(fields: dict[str, str], key: str, default: int) -> int:
    digits = _U64.fullmatch(fields.get(key, ""))
    return int(digits[1]) if digits and int(digits[1]) < 2**64 else default


orders = Orders()
"""For the command line: ``orders=wkflow_runner.orders:orders``."""
