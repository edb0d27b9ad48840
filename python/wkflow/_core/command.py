"""How each of the project's commands meets a terminal and a pipe."""

from __future__ import annotations

import argparse
import errno
import io
import os
import sys
from collections.abc import Callable

# What a shell reports for a program that SIGINT or SIGPIPE has ended.
INTERRUPTED = 130
BROKEN_PIPE = 141

_CANNOT_WRITE = 2


def run_command(command: Callable[[], int]) -> int:
    """Give a command's exit code. No character, Ctrl-C or closed pipe ends it in a traceback."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # Closed by the shell: what is written there is not wanted.
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_WRONLY), "w", encoding="utf-8"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = command()
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.ENOSPC):
            raise
        # Python flushes standard output again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno == errno.EPIPE:
            return BROKEN_PIPE
        print(f"cannot write the output: {error.strerror}", file=sys.stderr)
        return _CANNOT_WRITE
    return code


def add_version(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # Slow to import.

        print(parser.prog, version("wkflow"))
        parser.exit()
