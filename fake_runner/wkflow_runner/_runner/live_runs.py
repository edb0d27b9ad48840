"""Keeping a run whose record is long alive between wake-ups, so that it need not be replayed.

Such a run has a thread of its own. Where it would unwind to wait, the thread blocks, and the next
wake-up hands it a new recorder. The record is written as always, so a run can always be let go.
"""

from __future__ import annotations

import threading
from collections import OrderedDict
from contextvars import copy_context
from queue import SimpleQueue

from wkflow_runner._engine.play import Code, play
from wkflow_runner._engine.recorder import Recorder
from wkflow_runner._engine.records import Ending
from wkflow_runner._host.alarms import LastingLink

_BYTES_IN_A_POSITION = 300
_UNWINDING_S = 5.0


class LiveRuns:
    """Of one runner. Beyond its limits, the runs that have waited longest are let go."""

    least_positions = 100
    most_runs = 128
    most_bytes = 256 * 2**20
    """Of all their records together."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: OrderedDict[str, _LiveRun] = OrderedDict()
        self._bytes = 0
        self._is_closed = False

    def play(self, code: Code, recorder: Recorder) -> Ending:
        journal = recorder.journal
        if len(journal.positions) < self.least_positions:
            return play(code, recorder)
        with self._lock:
            run = self._waiting.pop(journal.run_id, None)
            self._bytes -= run.bytes if run else 0
        if run is not None and not run.can_go_on(code, recorder):
            run.let_go()
            run = None
        if recorder.is_ending:
            return play(code, recorder)
        try:
            run = run or _LiveRun(code)
        except RuntimeError:  # The system has no thread to spare.
            return play(code, recorder)
        ending = run.wake(recorder)
        if run.is_waiting:
            with self._lock:
                self._waiting[journal.run_id] = run
                self._bytes += run.bytes
            self._trim()
        return ending

    def close(self) -> None:
        self._is_closed = True
        self._trim()

    def _trim(self) -> None:
        while True:
            with self._lock:
                fits = len(self._waiting) <= self.most_runs and self._bytes <= self.most_bytes
                if not self._waiting or (fits and not self._is_closed):
                    return
                _, run = self._waiting.popitem(last=False)
                self._bytes -= run.bytes
            run.let_go()


class _LiveRun:
    def __init__(self, code: Code) -> None:
        self.is_waiting = False
        self.bytes = 0
        self._code = code
        self._positions = 0
        self._link = LastingLink()
        self._recorders: SimpleQueue[Recorder | None] = SimpleQueue()
        self._endings: SimpleQueue[Ending] = SimpleQueue()
        self._thread = threading.Thread(
            target=copy_context().run, args=[self._play], name="wkflow-live-run", daemon=True
        )
        self._thread.start()

    def can_go_on(self, code: Code, recorder: Recorder) -> bool:
        """Not after a cancel, with other code, or if its last writes were lost."""
        is_as_it_was = len(recorder.journal.positions) == self._positions
        return is_as_it_was and code is self._code and not recorder.is_ending

    def wake(self, recorder: Recorder) -> Ending:
        try:
            with self._link.lent():
                self._recorders.put(recorder)
                ending = self._endings.get()
        except BaseException:  # Ctrl-C. The journal is not ours to use for much longer.
            recorder.end_soon()
            self.let_go()
            raise
        positions = recorder.journal.positions
        # A wait gets its payload after it has been counted, so the last is counted next time.
        for position in positions[max(self._positions - 1, 0) : -1]:
            self.bytes += _BYTES_IN_A_POSITION + len(position.result or "")
        self._positions = len(positions)
        return ending

    def let_go(self) -> None:
        self._recorders.put(None)
        self._thread.join(_UNWINDING_S)

    def _play(self) -> None:
        self._link.enter()
        if (recorder := self._recorders.get()) is None:
            return
        try:
            ending = play(self._code, recorder, self._park)
        except BaseException as error:
            ending = Ending("broke", exception=error)
        self.is_waiting = False
        self._endings.put(ending)

    def _park(self, ending: Ending) -> Recorder | None:
        self.is_waiting = True
        self._endings.put(ending)
        return self._recorders.get()
