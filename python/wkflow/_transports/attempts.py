"""When a call over HTTP is attempted again (H6 to H8). No I/O."""

from __future__ import annotations

import random

from wkflow._core import clock, wire
from wkflow._core.call import Answer, CallError, Request
from wkflow._transports.response import Response

_SAFE_TO_REPEAT = frozenset({wire.START, wire.STATUS, wire.CANCEL, wire.KEYED_EVENT, wire.PROGRESS})
_FIRST_BACKOFF_S = 0.05
_LONGEST_BACKOFF_S = 2.0
_LONGEST_PAUSE_S = 2**31 - 1  # Any more may overflow time.sleep.

# Not the global generator: a program may have seeded it, and forked children share its state.
_jitter = random.SystemRandom()


class Attempts:
    """The attempts at one call: whether there is another, and after how long (H6 to H8).

    ==========================================  ======================  =====
    An attempt ended with                       An event with no key    Other
    ==========================================  ======================  =====
    no connection                               again                   again
    the host's 429 or 503 with ``Retry-After``  again                   again
    any other transient call error              stop                    again
    anything else                               stop                    stop
    ==========================================  ======================  =====
    """

    def __init__(self, request: Request, retries: int) -> None:
        self.deadline = clock.import_deadline(request.deadline)
        self._safe_to_repeat = (request.method, request.path.partition("?")[0]) in _SAFE_TO_REPEAT
        self._retries_left = retries
        self._backoff = _FIRST_BACKOFF_S
        self._undelivered = True

    def after(self, result: Response | CallError) -> Answer | float:
        """Return the final answer, or the seconds before the next attempt; or raise the error."""
        if isinstance(result, Response):
            outcome, retry_after = result.meaning(), result.retry_after
        else:
            outcome, retry_after = result, None

        if isinstance(outcome, Answer):
            self._undelivered = False
            again = outcome.nothing_ran
        else:
            self._undelivered &= outcome.undelivered
            again = outcome.transient and (outcome.undelivered or self._safe_to_repeat)

        if again and self._retries_left > 0:
            pause = max(_jitter.uniform(self._backoff / 2, self._backoff), retry_after or 0)
            if clock.monotonic() + pause < self.deadline:
                self._retries_left -= 1
                self._backoff = min(self._backoff * 2, _LONGEST_BACKOFF_S)
                return min(pause, _LONGEST_PAUSE_S)

        if isinstance(outcome, Answer):
            return outcome
        outcome.undelivered = self._undelivered  # E9 speaks of every attempt, not of the last.
        raise outcome
