"""The ``wkflow-runner`` command."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

from wkflow_runner._cli.exits import exit_despite_threads

_RUN_WORKFLOW_CODE = ("serve", "exec", "replay", "worker")
_IMPORT_WORKFLOW_CODE = (*_RUN_WORKFLOW_CODE, "build")


def main(argv: Sequence[str] | None = None) -> int:
    if hasattr(sys, "frozen"):
        import multiprocessing

        multiprocessing.freeze_support()  # --reload starts this program again.
    command = sys.argv[1] if argv is None and len(sys.argv) > 1 else None
    if command in _RUN_WORKFLOW_CODE:
        _fix_the_order_of_sets()
    from wkflow_runner._cli import commands  # Not before, or it would be loaded twice.

    status = commands.run(argv)
    if command in _IMPORT_WORKFLOW_CODE:
        exit_despite_threads(status)
    return status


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
