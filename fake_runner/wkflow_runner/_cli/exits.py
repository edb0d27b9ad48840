"""How the command ends."""

from __future__ import annotations

import atexit
import enum
import os
import threading

_EXIT_GRACE_S = 2.0


class Exit(enum.IntEnum):
    OK = 0
    NO = 1
    """It ran, and the answer is no: an unsafe replay, a refused fork, an unknown instance."""
    ERROR = 2
    """It could not run. This is also argparse's code."""


class CommandError(Exception):
    """Something that the user can put right, shown with no traceback."""


def exit_despite_threads(status: int) -> None:
    """Python waits at exit for threads that a module or a step began, and they may never end."""
    timer = threading.Timer(_EXIT_GRACE_S, os._exit, [status])
    timer.daemon = True
    timer.start()
    # Exit handlers run after that wait. One may take longer, such as to send the last spans.
    atexit.register(timer.cancel)
