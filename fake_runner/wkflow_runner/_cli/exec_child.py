"""Running a command as a shell would, with its signals passed on."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

_PASSED_ON = ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
_FROM_KEYS = ("SIGINT", "SIGQUIT")
_POLL_S = 0.1
_KILLED_BY = 128


def run_child(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Give the command's exit status, or 128 plus the signal that ended it. Raises `OSError`."""
    pending: list[int] = []
    with contextlib.ExitStack() as stack:
        for number in signal.Signals:
            # What was ignored, as under nohup, stays ignored for the command.
            if number.name in _PASSED_ON and signal.getsignal(number) != signal.SIG_IGN:
                before = signal.signal(number, lambda caught, _: pending.append(caught))
                stack.callback(signal.signal, number, before)
        # Descriptors that were handed down, such as make's job slots, are the command's too.
        child = subprocess.Popen(command, env=environment, close_fds=False)
        # A signal may land on one of the runner's threads, and would not end a blocking wait.
        while child.poll() is None:
            while pending:
                _pass_on(signal.Signals(pending.pop(0)), child)
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(_POLL_S)
    return child.returncode if child.returncode >= 0 else _KILLED_BY - child.returncode


def _pass_on(number: signal.Signals, child: subprocess.Popen[bytes]) -> None:
    """A terminal sends Ctrl-C to the command too, and a second one would cut its clean-up short."""
    if not (number.name in _FROM_KEYS and _is_in_the_foreground()):
        child.send_signal(number)


def _is_in_the_foreground() -> bool:
    if os.name == "nt":
        return True
    try:
        with Path("/dev/tty").open("rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
