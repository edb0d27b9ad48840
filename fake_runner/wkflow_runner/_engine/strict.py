"""Strict mode's check: a run is replayed at once, and watched for reads of time and chance."""

from __future__ import annotations

import gc
import os
import random
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any

from wkflow_runner._config import WorkflowFunction
from wkflow_runner._engine.replay import judge
from wkflow_runner._engine.run import Ending, Run
from wkflow_runner._engine.seams import Record

_READS: dict[object, str] = {
    time.time: "the time",
    time.time_ns: "the time",
    time.monotonic: "the time",
    time.monotonic_ns: "the time",
    time.perf_counter: "the time",
    time.perf_counter_ns: "the time",
    os.urandom: "a random number",
    random.random: "a random number",
    random.getrandbits: "a random number",
}
_DATE_METHODS = ("now", "utcnow", "today")
# What these packages read on a workflow's behalf does not steer it.
_HARMLESS_PACKAGES = ("logging", "importlib", "structlog", "loguru")


def violation(workflow: WorkflowFunction, record: Record, ending: Ending) -> str | None:
    """How the workflow is not deterministic, given the run that has just ended."""
    reads: list[str] = []

    def watched(wf: Run, input: bytes) -> bytes | str | None:
        top = sys._getframe()

        # Comparing outcomes alone would miss a clock that is read twice within its resolution.
        def on_call(frame: FrameType, event: str, function: Any) -> None:
            what = _what_it_reads(function) if event == "c_call" else None
            if what and (site := _site(frame, top)):
                reads.append(f"it reads {what} outside a step, at {site}")

        with _watching(on_call):
            return workflow(wf, input)

    verdict, replayed = judge(watched, record, ending.output, ending.error)
    if reads:
        return reads[0]
    if not verdict.safe:
        return f"a replay differs: {verdict.message}"
    if (replayed.how == "paused") != (ending.how in ("waiting", "paused", "cut")):
        return f"a replay differs: only one of the two ends at position {len(record.positions)}"
    return None


@contextmanager
def _watching(on_call: Callable[[FrameType, str, Any], None]) -> Iterator[None]:
    with ExitStack() as restore:
        # A collection runs strangers' callbacks and finalizers on the workflow's stack.
        if gc.isenabled():
            gc.disable()
            restore.callback(gc.enable)
        # A profiler that is written in C could not be put back, so one in use is left alone.
        if sys.getprofile() is None:
            restore.callback(sys.setprofile, None)
            sys.setprofile(on_call)
        yield


def _what_it_reads(function: Any) -> str | None:
    owner = getattr(function, "__self__", None)
    if isinstance(owner, type) and function.__name__ in _DATE_METHODS:
        return "the time"
    return _READS.get(function)


def _site(frame: FrameType | None, top: FrameType) -> str | None:
    """The innermost line outside the standard library, unless the read is harmless."""
    lines = []
    while frame is not None and frame is not top:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package in _HARMLESS_PACKAGES:
            return None
        if package not in sys.stdlib_module_names:
            lines.append(f"{frame.f_code.co_filename}:{frame.f_lineno}")
        frame = frame.f_back
    return lines[0] if lines else None
