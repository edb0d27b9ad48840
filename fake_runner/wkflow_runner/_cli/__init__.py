"""The ``wkflow-runner`` command."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

_RUN_WORKFLOW_CODE = ("serve", "exec", "replay")


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None and sys.argv[1:2] and sys.argv[1] in _RUN_WORKFLOW_CODE:
        _fix_the_order_of_sets()
    from wkflow_runner._cli import commands  # Not before, or it would be loaded twice.

    return commands.run(argv)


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
