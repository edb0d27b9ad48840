"""The clock that deadlines are measured on."""

from __future__ import annotations

import time


def monotonic() -> float:
    return time.monotonic()
