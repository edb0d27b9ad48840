"""What the command shows while it waits."""

from __future__ import annotations

import contextlib
import shutil
import sys

from wkflow._cli.output import advice_for, complain
from wkflow._core import clock
from wkflow._core.call import Answer, CallError, Request, Transport
from wkflow._core.text import printable
from wkflow._core.width import cut
from wkflow._core.wire import MalformedFrame, decode_status

_CLEAR_LINE = "\r\x1b[K"


class WaitLine:
    """A transport that shows each poll of another, on one line of the terminal."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._began = clock.monotonic()
        self._on_terminal = sys.stderr.isatty()
        self._warned = False

    def call(self, request: Request) -> Answer:
        try:
            answer = self._transport.call(request)
        except CallError as error:
            # A wait outlasts an outage, so say now what the user would learn only at its end.
            if error.transient and not self._warned and (advice := advice_for(error)):
                self._warned = True
                self._draw("")
                complain(f"still trying, but {error.detail}")
                complain(advice)
            self._show(f"{request.address} does not answer")
            raise
        if self._on_terminal:
            with contextlib.suppress(MalformedFrame):
                status = decode_status(answer.body)
                names = f" for {', '.join(status.waiting_for)}" if status.waiting_for else ""
                now = status.error if status.is_held else f"{status.state}{names}"
                self._show(f"{request.address} is {now}")
        return answer

    def __enter__(self) -> WaitLine:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._draw("")

    def _show(self, text: str) -> None:
        self._draw(f"[{clock.monotonic() - self._began:.0f} s] {printable(text)}")

    def _draw(self, line: str) -> None:
        if self._on_terminal:
            width = shutil.get_terminal_size().columns - 1
            print(_CLEAR_LINE + cut(line, width), end="", file=sys.stderr, flush=True)
