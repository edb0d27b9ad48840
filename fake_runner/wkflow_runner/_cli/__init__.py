"""The ``wkflow-runner`` command."""

from __future__ import annotations

import atexit
import os
import sys
import threading
from collections.abc import Sequence

_RUN_WORKFLOW_CODE = ("serve", "exec", "replay")
_IMPORT_WORKFLOW_CODE = (*_RUN_WORKFLOW_CODE, "build")
_EXIT_GRACE_S = 2.0


def main(argv: Sequence[str] | None = None) -> int:
    command = sys.argv[1] if argv is None and len(sys.argv) > 1 else None
    if command in _RUN_WORKFLOW_CODE:
        _fix_the_order_of_sets()
    from wkflow_runner._cli import commands  # Not before, or it would be loaded twice.

    status = commands.run(argv)
    if command in _IMPORT_WORKFLOW_CODE:
        _exit_despite_threads(status)
    return status


def _exit_despite_threads(status: int) -> None:
    """Python waits at exit for threads that a module or a step began, and they may never end."""
    timer = threading.Timer(_EXIT_GRACE_S, os._exit, [status])
    timer.daemon = True
    timer.start()
    # Exit handlers run after that wait. One may take longer, such as to send the last spans.
    atexit.register(timer.cancel)


def _fix_the_order_of_sets() -> None:
    """Start again with a fixed hash seed, unless the user has chosen one.

    With Python's random seed, a loop over a set would replay in another order after a restart.
    """
    given = os.environ.get("PYTHONHASHSEED", "")
    if not given.isdigit() and not hasattr(sys, "frozen"):
        os.execve(
            sys.executable,
            [sys.executable, *sys.orig_argv[1:]],
            {**os.environ, "PYTHONHASHSEED": "0", "WKFLOW_GIVEN_HASHSEED": given},
        )
