"""Keeping a second runner out of a file, but not its readers."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_LOCKED_BYTE = 2**40
"""SQLite locks bytes of its own around 1 GiB, and none here."""

_held: set[tuple[int, int]] = set()
_held_changing = threading.Lock()


class InUse(Exception):
    def __str__(self) -> str:
        return "another runner is using it"


@contextmanager
def claim(path: Path) -> Iterator[None]:
    """Lock the database itself, which unlike a file beside it nobody takes for litter.

    The lock is the process's, so a child that a step forks does not inherit it. The system drops it
    when SQLite unlocks the whole file, so take it while a connection has the write-ahead log open.
    Closing our descriptor drops SQLite's locks in turn, so close the connections first.
    """
    if sys.platform == "win32":  # There an open file, such as FILE-lock, cannot be deleted.
        yield
        return
    import fcntl

    status = path.stat()
    file = (status.st_dev, status.st_ino)
    with _held_changing:
        if file in _held:
            raise InUse
        _held.add(file)
    descriptor = None
    try:
        descriptor = os.open(path, os.O_RDWR)
        try:
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, _LOCKED_BYTE)
        except (BlockingIOError, PermissionError):
            raise InUse from None
        yield
    finally:
        if descriptor is not None:
            os.close(descriptor)
        _held.discard(file)
