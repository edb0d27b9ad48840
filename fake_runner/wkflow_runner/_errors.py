"""What the runner's own operations raise. Calls raise `wkflow.CallError` instead."""

from __future__ import annotations


class DatabaseError(Exception):
    """A database was refused, or could not be read or written."""


class BadSetting(Exception):
    """A component runs nothing until it is put right, so none goes on with a value nobody chose."""


class UnknownInstance(LookupError):
    """No such instance is kept."""


class HistoryError(ValueError):
    """An exported history cannot be read."""


class ForkRefused(ValueError):
    """A fork was not made. ``steps`` has the position and name of each that would run again."""

    def __init__(self, message: str, steps: tuple[tuple[int, str], ...] = ()) -> None:
        super().__init__(message)
        self.steps = steps


class RepairRefused(RuntimeError):
    """A resume or a delete was not carried out, and nothing has changed."""


class NoAnswer(ConnectionError):
    """An operator's call did not get the instance's answer."""


# Tracebacks and pickles name these by their public home, so the private modules are free to move.
for _class in (DatabaseError, ForkRefused, HistoryError, UnknownInstance):
    _class.__module__ = "wkflow_runner"
