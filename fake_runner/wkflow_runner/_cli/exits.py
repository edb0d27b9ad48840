"""How the command ends."""

from __future__ import annotations

import enum


class Exit(enum.IntEnum):
    OK = 0
    NO = 1
    """It ran, and the answer is no: an unsafe replay, a refused fork, an unknown instance."""
    ERROR = 2
    """It could not run. This is also argparse's code."""


class CommandError(Exception):
    """Something that the user can put right, shown with no traceback."""
