"""The clock that deadlines are measured on. It runs on while a test has frozen time.

`Request.deadline` is public, and is a reading of ``time.monotonic()``, frozen or not. So a deadline
goes into a `Request` through `export_deadline`, and comes out through `import_deadline`.
"""

from __future__ import annotations

import importlib.util
import time
from collections.abc import Callable
from types import BuiltinFunctionType


def _own_monotonic() -> Callable[[], float]:
    # freezegun replaces the function in `time`, and every module's reference to it, and may have
    # done so already. It does not know the functions of a second copy of the module.
    spec = importlib.util.find_spec("time")
    assert spec is not None and spec.loader is not None
    copy = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(copy)
    function: Callable[[], float] = copy.monotonic
    return function


monotonic = _own_monotonic()
"""What ``time.monotonic`` is when nothing has replaced it."""


def is_replaced() -> bool:
    """Whether ``time.monotonic``, and with it asyncio's clock, may differ from `monotonic`."""
    return type(time.monotonic) is not BuiltinFunctionType


class _Exported(float):
    """It keeps the original, because a replaced clock may jump before it is read again."""

    original: float


def export_deadline(deadline: float) -> float:
    """A time on `monotonic`, as a time on ``time.monotonic``."""
    if not is_replaced():
        return deadline
    exported = _Exported(deadline - monotonic() + time.monotonic())
    exported.original = deadline
    return exported


def import_deadline(deadline: float) -> float:
    """A time on ``time.monotonic``, as a time on `monotonic`."""
    if isinstance(deadline, _Exported):
        return deadline.original
    return deadline - time.monotonic() + monotonic() if is_replaced() else deadline
