"""A guest's standard output or error, as lines of the runner's log under its address."""

from __future__ import annotations

from wkflow._core.address import Address
from wkflow_runner._log import escape_for_log, log

_LINES_PER_EVENT = 1000
_LINE_BYTES = 4096


class Output:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._unfinished = b""
        self._lines = 0

    def write(self, data: bytes) -> None:
        *lines, rest = (self._unfinished + data).split(b"\n")
        self._unfinished = rest[:_LINE_BYTES]
        for line in lines:
            self._log(line)

    def end_event(self) -> None:
        if self._unfinished:
            self.write(b"\n")
        self._lines = 0

    def _log(self, line: bytes) -> None:
        self._lines += 1
        if self._lines <= _LINES_PER_EVENT:
            text = escape_for_log(line.removesuffix(b"\r").decode("utf-8", "replace"))
            log.info("%s | %s", escape_for_log(str(self._address)), text)
        elif self._lines == _LINES_PER_EVENT + 1:
            log.info(
                "%s: the rest of this event's output is left out",
                escape_for_log(str(self._address)),
            )
