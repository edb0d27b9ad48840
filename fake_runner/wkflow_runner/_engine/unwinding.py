"""The exceptions that unwind a workflow function, and telling its clean-up from its other code.

Clean-up is whatever runs in a ``finally`` block or in the exit of a ``with``. It alone may go on
after a cancel. A cancel can arrive when such a block has already been entered in the ordinary way,
with no exception to show for it, and only the bytecode says so.
"""

from __future__ import annotations

import contextlib
import dis
import functools
import itertools
import re
import sys
from collections.abc import Iterator
from traceback import walk_tb
from types import CodeType, FrameType

from wkflow_runner._engine.errors import find

_CALLS_THE_WORKFLOW = "wkflow_runner._engine.play"
_EXITS = ("__exit__", "__aexit__")
_CALLS = {opcode for name, opcode in dis.opmap.items() if re.match("CALL(?!_INTRINSIC)", name)}
_NEVER_FALLS_THROUGH = ("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE")
_ALWAYS_JUMPS = ("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_ABSOLUTE")


class Stop(BaseException):
    """The run ends here, as it does to wait. Every later call of ``wf`` raises it again."""


class Leave(BaseException):
    """The instance is cancelled or restarts, so the function must clean up and end."""


def is_cleaning_up() -> bool:
    """Whether the workflow function is calling from its clean-up."""
    handled = sys.exc_info()[1]
    if handled is not None and find(handled, Leave):
        return True
    return any(
        frame.f_code.co_name in _EXITS or frame.f_lineno in _finally_lines(frame.f_code)
        for frame in workflows_frames()
    )


def was_raised_in_clean_up(error: BaseException) -> bool:
    return any(line in _finally_lines(f.f_code) for f, line in walk_tb(error.__traceback__))


def exception_in_flight() -> BaseException | None:
    """The exception that the calling clean-up will certainly pass on when it ends."""
    error = sys.exc_info()[1]
    if error is None:
        return None
    for frame in workflows_frames():
        if frame.f_lasti in _leading_to_reraise(frame.f_code):
            # The clean-up may itself have caught it: in a function that it calls, or in a handler.
            is_passing = frame.f_lasti in _leading_to_reraise(frame.f_code, from_handlers=False)
            return error if is_passing and frame in dict(walk_tb(error.__traceback__)) else None
        if frame.f_code.co_name in _EXITS and _may_suppress(frame):
            break
    return None


def workflows_frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(2)
    while frame is not None and frame.f_globals.get("__name__") != _CALLS_THE_WORKFLOW:
        yield frame
        frame = frame.f_back


def _may_suppress(exit: FrameType) -> bool:
    if isinstance(exit.f_locals.get("self"), contextlib.ExitStack):
        return False  # It goes on with its other callbacks, whatever one of them raises.
    for before, one in itertools.pairwise(dis.get_instructions(exit.f_code)):
        value = before if one.opname == "RETURN_VALUE" else one
        if one.opname.startswith("RETURN_") and ("CONST" not in value.opname or value.argval):
            return True
    return False


@functools.lru_cache(maxsize=1024)
def _finally_lines(code: CodeType) -> frozenset[int | None]:
    """The lines of the calls that lie in ``finally`` blocks."""
    calls = {at for at in _leading_to_reraise(code) if code.co_code[at] in _CALLS}
    return frozenset(
        line for start, end, line in code.co_lines() if not calls.isdisjoint(range(start, end))
    )


@functools.lru_cache(maxsize=1024)
def _leading_to_reraise(code: CodeType, from_handlers: bool = True) -> frozenset[int]:
    """The offsets in the code that runs while an exception passes through.

    Python compiles a copy of each ``finally`` block for that, and a call of each ``__exit__``, and
    ends them with ``RERAISE``. No other call leads to one by ordinary jumps.
    """
    if dis.opmap["RERAISE"] not in code.co_code[::2]:
        return frozenset()
    instructions = list(dis.get_instructions(code))
    comes_from: dict[int, list[int]] = {one.offset: [] for one in instructions}
    for one, following in itertools.pairwise(instructions):
        if one.opname == "POP_EXCEPT" and not from_handlers:
            continue
        if not one.opname.startswith(_NEVER_FALLS_THROUGH + _ALWAYS_JUMPS):
            comes_from[following.offset].append(one.offset)
        if one.opcode in dis.hasjrel + dis.hasjabs and not one.opname.startswith("SETUP_"):
            comes_from[one.argval].append(one.offset)
    left = [one.offset for one in instructions if one.opname == "RERAISE"]
    leading = set(left)
    while left:
        earlier = set(comes_from[left.pop()]) - leading
        leading |= earlier
        left += earlier
    ends = [*list(comes_from)[1:], len(code.co_code)]  # A frame may stand inside an instruction.
    spans = (range(start, end, 2) for start, end in zip(comes_from, ends, strict=True))
    return frozenset(at for span in spans if span.start in leading for at in span)
