"""How each of the project's commands meets a terminal and a pipe."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable

# What a shell reports for a program that SIGINT or SIGPIPE has ended.
INTERRUPTED = 130
BROKEN_PIPE = 141


def run_command(command: Callable[[], int]) -> int:
    """Give a command's exit code. No character, Ctrl-C or closed pipe ends it in a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = command()
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    return code
