"""How each of the project's commands meets a terminal and a pipe."""

from __future__ import annotations

import argparse
import errno
import io
import os
import sys
from collections.abc import Callable
from typing import NoReturn

from wkflow._core.text import printable

# What a shell reports for a program that SIGINT or SIGPIPE has ended.
INTERRUPTED = 130
BROKEN_PIPE = 141

_EXHAUSTED = 2
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Parser(argparse.ArgumentParser):
    """Its usage errors escape what they repeat of an argument, as do its subcommands'."""

    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def run_command(command: Callable[[], int]) -> int:
    """Give a command's exit code.

    No character, Ctrl-C, closed pipe, full disk or want of memory ends it in a traceback.
    """
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # Closed by the shell: what is written there is not wanted.
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_WRONLY), "w", encoding="utf-8"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _flushed(command)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        _discard(sys.stdout.fileno())
        return BROKEN_PIPE
    except MemoryError:
        problem = "out of memory"
    except RuntimeError as error:
        if str(error) != "can't start new thread":
            raise
        problem = "out of memory or threads"
    except OSError as error:
        if error.errno == errno.ENOMEM:
            problem = "out of memory"
        elif error.errno in _NO_ROOM:
            _discard(sys.stdout.fileno())
            problem = f"cannot write the output: {error.strerror}"
        else:
            raise
    # Only here has the traceback let go of the memory that the command held.
    try:
        print(problem, file=sys.stderr, flush=True)
    except OSError:
        _discard(sys.stderr.fileno())
    return _EXHAUSTED


def _flushed(command: Callable[[], int]) -> int:
    try:
        code = command()
    except SystemExit:  # As after --help.
        sys.stdout.flush()
        raise
    sys.stdout.flush()
    return code


def _discard(descriptor: int) -> None:
    """Python flushes its streams again as it exits, and would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def add_version(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # Slow to import.

        print(parser.prog, version("wkflow"))
        parser.exit()
