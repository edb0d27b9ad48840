"""What a WasmKeep host allows an actor, and what ends an event that goes beyond it."""

from __future__ import annotations

from typing import NamedTuple

MIB = 1024 * 1024

FUEL_PER_MS = 6_000_000
"""CPU is counted in wasmtime's fuel, about one for each instruction, so that a result repeats."""

MEMORY_BYTES = 128 * MIB
MEMORIES = 2
CORE_INSTANCES = 32
HANDLES = 4096
SQL_VALUE_BYTES = 16 * MIB
DATABASE_BYTES = 1024 * MIB
WRITTEN_BYTES = 256 * MIB
CALL_HEADERS = 96
CALL_HEADER_BYTES = 62 * 1024
CALL_DEPTH = 16
CALLS_AT_ONCE = 16
CALL_ANSWER_BYTES = 16 * MIB
REQUESTS_AT_ONCE = 16
FRONT_REQUESTS = 100
IDLE_MS = 30_000

CARRIED_BYTES = 17 * MIB
"""How many bytes a guest may pass in one piece: enough for the other limits to be met first."""


class Budget(NamedTuple):
    """The time that one event may take."""

    cpu_ms: int = 50
    wall_s: float = 30
    sql_s: float = 2
    after_calls_s: float = 5
    """Calls time out this long before the event would, so that the guest can handle it."""


class Trap(Exception):
    """Ends the event and discards the instance. The message says why."""
