"""Reads the tables of a workflow that ``wkflow-runner build`` made: see `_guest.tables`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import attrs

from wkflow._core.address import Address
from wkflow_runner._engine.records import Crash, Failure, Position, read_details
from wkflow_runner._guest.tables import FORMAT_VERSION
from wkflow_runner._history.history import History
from wkflow_runner._history.records import Event, Instance
from wkflow_runner._instance.records import Parent

_INSTANCE = """SELECT run_id, state, created_at, updated_at, wake_at, waiting_for,
    (SELECT coalesce(max(position) + 1, 0) FROM wkflow_positions), crashes, last_crash,
    retry_at, undoing, waiting_for_children, parent, restarts FROM wkflow_instance"""
_POSITIONS = """SELECT details, kind, name, state, reached_at, ended_at, wake_at, attempts,
    attempted_at, result, error FROM wkflow_positions ORDER BY position"""
_FAILURES = """SELECT position, attempt, started_at, ended_at, error, error_type, place, traceback
    FROM wkflow_failures ORDER BY rowid"""
_EVENTS = "SELECT name, payload, received_at, taken_by FROM wkflow_events ORDER BY key"


class BuiltTables:
    table = "wkflow_instance"

    def instance(self, address: Address, read: Callable[..., list[Any]]) -> Instance | None:
        if read("PRAGMA user_version") != [(FORMAT_VERSION,)]:
            return None
        for *fields, retry_at, undoing, for_children, parent_text, restarts in read(_INSTANCE):
            parent = Parent.parse(parent_text)
            fields += [None, None]  # It is no fork.
            fields += [retry_at, undoing is not None, bool(for_children)]
            fields += [str(parent.address) if parent else None, restarts]
            return Instance(address.class_name, address.id, *fields)
        return None  # A courier, or an id that was never started.

    def history(self, address: Address, read: Callable[..., list[Any]]) -> History | None:
        instance = self.instance(address, read)
        if instance is None:
            return None
        [(input, output, error)] = read(
            "SELECT input, output, error FROM wkflow_input, wkflow_instance"
        )
        failures: defaultdict[int, list[Failure]] = defaultdict(list)
        crashes = []
        for index, *failure in read(_FAILURES):
            if index is None:
                crashes.append(Crash(*failure[2:]))
            else:
                failures[index].append(Failure(*failure))
        positions = []
        for index, (details, *fields) in enumerate(read(_POSITIONS)):
            fields += [tuple(failures[index]), *(read_details(details) if details else ())]
            positions.append(Position(*fields))
        events = tuple(Event(*event) for event in read(_EVENTS))
        instance = attrs.evolve(instance, positions=len(positions))  # A run may be under way.
        return History(instance, input, output, error, tuple(positions), events, tuple(crashes))
