"""How a backup, in another process, keeps a runner's actors from hearing any news.

An actor waits before each event, and before it gets the answer to a call. So whatever it writes
during a pause follows from what was written before, and a copy of its file fits all the others.
"""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path


def paused(folder: Path) -> contextlib.AbstractContextManager[None]:
    """The pause ends with the process at the latest."""
    return _locked(folder, is_exclusive=True)


def wait_while_paused(folder: Path) -> None:
    with _locked(folder, is_exclusive=False):
        pass


@contextlib.contextmanager
def _locked(folder: Path, *, is_exclusive: bool) -> Iterator[None]:
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if is_exclusive else fcntl.LOCK_SH)
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # A step may have forked, with the descriptor.
        os.close(descriptor)
