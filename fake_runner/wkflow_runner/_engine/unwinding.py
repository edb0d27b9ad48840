"""The exceptions that unwind a workflow function, and telling its clean-up from its other code.

Clean-up is whatever runs in a ``finally`` block or in the exit of a ``with``. It alone may go on
after a cancel. A cancel can arrive when such a block has already been entered in the ordinary way,
with no exception to show for it, and only the bytecode says so.
"""

from __future__ import annotations

import dis
import functools
import itertools
import sys
from types import CodeType, FrameType

from wkflow_runner._engine.errors import find

_CALLS_THE_WORKFLOW = "wkflow_runner._engine.play"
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
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_globals.get("__name__") != _CALLS_THE_WORKFLOW:
        code = frame.f_code
        if code.co_name in ("__exit__", "__aexit__") or frame.f_lineno in _finally_lines(code):
            return True
        frame = frame.f_back
    return False


@functools.lru_cache(maxsize=1024)
def _finally_lines(code: CodeType) -> frozenset[int | None]:
    """The lines of the calls that lie in ``finally`` blocks.

    Python compiles a copy of each such block for exceptions, and ends that copy with ``RERAISE``.
    No other call leads to one by ordinary jumps.
    """
    if dis.opmap["RERAISE"] not in code.co_code[::2]:
        return frozenset()
    instructions = list(dis.get_instructions(code))
    comes_from: dict[int, list[int]] = {one.offset: [] for one in instructions}
    for one, following in itertools.pairwise(instructions):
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
    calls = leading & {one.offset for one in instructions if one.opname.startswith("CALL")}
    return frozenset(
        line for start, end, line in code.co_lines() if not calls.isdisjoint(range(start, end))
    )
