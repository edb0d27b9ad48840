"""Strict mode's check: a run is replayed at once, and watched for reads of time and chance."""

from __future__ import annotations

import dis
import gc
import os
import random
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any

from wkflow_runner._engine.play import Code
from wkflow_runner._engine.records import Ending
from wkflow_runner._engine.run import Run
from wkflow_runner._engine.seams import Record
from wkflow_runner._runner.replay import judge

_TIME, _CHANCE = "the time", "a random number"
_CLOCKS = ("time", "monotonic", "perf_counter", "process_time", "thread_time", "clock_gettime")
_READS: dict[object, str] = {
    os.times: _TIME,
    **dict.fromkeys((os.urandom, random.random, random.getrandbits), _CHANCE),
    getattr(os, "getrandom", os.urandom): _CHANCE,  # Only Linux has it.
}
# These read the clock when they are given no time, which leaves them this many arguments.
_NOW_BY_DEFAULT = {"gmtime": 0, "localtime": 0, "ctime": 0, "asctime": 0, "strftime": 1}
_SHARED = getattr(random.random, "__self__", None)
_COUNTING_CALLS = ("PRECALL", "CALL", "CALL_FUNCTION", "CALL_METHOD")
_DATE_METHODS = ("now", "utcnow", "today")
# What these packages read on a workflow's behalf does not steer it. `copy` makes an unseeded
# `Random` before it gives it the original's state, and `threading` times its own waits.
_HARMLESS_PACKAGES = (
    "logging",
    "importlib",
    "structlog",
    "loguru",
    "opentelemetry",
    "copy",
    "threading",
)
_NOT_THE_USERS = ("freezegun.", "wkflow_runner._engine.")
# What freezegun puts in place of the clocks is written in Python, and reads no clock itself.
_FROZEN_CLOCKS = ("get_current_time", "_time_to_freeze")


def violation(workflow: Code, record: Record, ending: Ending) -> str | None:
    """How the workflow is not deterministic, given the run that has just ended."""
    reads: list[str] = []

    def watched(wf: Run, input: bytes) -> object:
        top = sys._getframe()

        # Comparing outcomes alone would miss a clock that is read twice within its resolution.
        def on_call(frame: FrameType, event: str, function: Any) -> None:
            what = _what_it_reads(frame, function) if event == "c_call" else None
            # `gauss` draws two numbers at a time, so the replay may only take the spare one.
            if frame.f_code is random.Random.gauss.__code__ and frame.f_locals["self"] is _SHARED:
                what = _CHANCE
            if event == "call" and frame.f_code.co_name in _FROZEN_CLOCKS and _is_freezegun(frame):
                what = _TIME
            if what and (site := _site(frame, top)):
                reads.append(f"it reads {what} outside a step, at {site}")

        with _watching(on_call):
            return workflow(wf, input)

    output = None if ending.how == "restarted" else ending.output
    verdict, replayed = judge(watched, record, output, ending.error)
    if reads:
        return reads[0]
    if not verdict.safe:
        return f"a replay differs: {verdict.message}"
    if (replayed.how == "paused") != (ending.how in ("waiting", "paused", "interrupted")):
        return f"a replay differs: only one of the two ends at position {len(record.positions)}"
    if "restarted" in (ending.how, replayed.how) and ending[:2] != replayed[:2]:
        return "a replay differs: the two do not restart with the same input"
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


def _what_it_reads(caller: FrameType, function: Any) -> str | None:
    """What a call of a built-in function takes from outside the record."""
    owner = getattr(function, "__self__", None)
    if isinstance(owner, type) and function.__name__ in _DATE_METHODS:
        return _TIME
    # By name, since freezegun may have replaced them in their module when this one is imported.
    if getattr(function, "__module__", None) == "time":
        name = function.__name__.removesuffix("_ns")
        is_now_by_default = _NOW_BY_DEFAULT.get(name, -1) == _argument_count(caller)
        return _TIME if name in _CLOCKS or is_now_by_default else None
    if caller.f_code is uuid.uuid1.__code__:
        return _TIME
    if caller.f_code is random.Random.seed.__code__:
        return _CHANCE if caller.f_locals.get("a", 0) is None else None
    return _READS.get(function)


def _is_freezegun(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__") == "freezegun.api"


def _argument_count(caller: FrameType) -> int | None:
    """A profiler is not shown a built-in's arguments, but the instruction has their number."""
    operation, count = caller.f_code.co_code[caller.f_lasti : caller.f_lasti + 2]
    return count if dis.opname[operation] in _COUNTING_CALLS else None


def _site(frame: FrameType | None, top: FrameType) -> str | None:
    """The innermost line outside the standard library, unless the read is harmless."""
    lines = []
    while frame is not None and frame is not top:
        module = str(frame.f_globals.get("__name__"))
        package = module.partition(".")[0]
        if package in _HARMLESS_PACKAGES:
            return None
        if package not in sys.stdlib_module_names and not module.startswith(_NOT_THE_USERS):
            lines.append(f"{frame.f_code.co_filename}:{frame.f_lineno}")
        frame = frame.f_back
    # Generated code, such as a dataclass's `__init__`, is in no file that the user could open.
    return min(lines, key=lambda line: line.startswith("<"), default=None)
