"""The exceptions that end a workflow, and what is recorded about any exception."""

from __future__ import annotations

import builtins
import os
import sys
import traceback
from types import FrameType
from typing import NamedTuple

MAX_TEXT_BYTES = 16_777_216 - 49
"""What a body holds beside the rest of a finished instance's status frame (K6)."""

_MAX_FRAMES = 20
_MAX_TRACEBACK_CHARACTERS = 8_000
_GROUP: tuple[type[BaseException], ...] = (
    (builtins.BaseExceptionGroup,) if sys.version_info >= (3, 11) else ()
)


class Fail(Exception):
    """Raise it to fail the workflow with this message. In a step it ends the attempts at once."""

    __module__ = "wkflow_runner"


class StepFailed(Fail):
    """A step is out of attempts, or raised `Fail`. Uncaught, it fails the workflow."""

    __module__ = "wkflow_runner"

    def __init__(self, message: str, step: str, attempts: int, error_type: str | None) -> None:
        super().__init__(message, step, attempts, error_type)
        self.step = step
        """The step's name."""
        self.attempts = attempts
        self.error_type = error_type
        """The name of the class of the last attempt's exception."""

    def __str__(self) -> str:
        return str(self.args[0])


class ChildFailed(Fail):
    """A child has no result, for the reason in ``state``. Uncaught, it fails the parent."""

    __module__ = "wkflow_runner"

    def __init__(self, id: str, state: str, error: str, class_name: str = "") -> None:
        super().__init__(id, state, error, class_name)
        self.id = id
        self.state = state
        """``failed``, ``cancelled``, ``in use`` (its id was) or ``unknown`` (it has vanished)."""
        self.error = error
        """The child's own error, if it failed."""

    def __str__(self) -> str:
        what = {
            "cancelled": "was cancelled",
            "in use": "could not be started, because its id is in use",
            "unknown": "has vanished, so its outcome is unknown",
        }.get(self.state, f"failed: {self.error}")
        return f"child {self.args[3]}/{self.id} {what}"


class Mistake(Exception):
    """The code is at fault, so the instance is held, with this message as the reason."""


class Origin(NamedTuple):
    """Where an exception came from."""

    error_type: str
    place: str | None
    traceback: str


def leaves(error: BaseException) -> list[BaseException]:
    """The exception itself or, for a group such as a ``TaskGroup`` raises, those inside it."""
    if isinstance(error, _GROUP):
        group = getattr(error, "exceptions")  # noqa: B009
        return [leaf for inner in group for leaf in leaves(inner)]
    return [error]


def find(error: BaseException, *kinds: type[BaseException]) -> BaseException | None:
    for leaf in leaves(error):
        if isinstance(leaf, kinds):
            return leaf
    return None


def origin_of(error: BaseException) -> Origin:
    """The place is the innermost line outside the standard library and installed packages."""
    first = error.__traceback__
    while first is not None and not _is_users(first.tb_frame):
        first = first.tb_next
    frames = [
        (frame.f_code, line)
        for frame, line in traceback.walk_tb(leaves(error)[0].__traceback__)
        if _is_users(frame)
    ]
    own = [(code, line) for code, line in frames if "-packages" not in code.co_filename] or frames
    place = None
    if own:
        code, line = own[-1]
        file = code.co_filename.rpartition(os.sep)[2]
        place = truncate_utf8(f"{file}:{line} in {code.co_name}")
    text = "".join(traceback.format_exception(type(error), error, first, limit=-_MAX_FRAMES))
    if len(text) > _MAX_TRACEBACK_CHARACTERS:
        half = _MAX_TRACEBACK_CHARACTERS // 2
        text = f"{text[:half]}\n...\n{text[-half:]}"
    return Origin(type(error).__name__, place, truncate_utf8(text.rstrip()))


def _is_users(frame: FrameType) -> bool:
    module = str(frame.f_globals.get("__name__"))
    is_ours = module.startswith(("wkflow_runner._", "wkflow._"))
    return not is_ours and module.partition(".")[0] not in sys.stdlib_module_names


def error_text(error: BaseException) -> str:
    try:
        text = str(error)
    except (Exception, SystemExit):
        text = ""
    return truncate_utf8(text or type(error).__name__)


def exception_text(error: BaseException) -> str:
    """The type and the text, as a traceback ends."""
    kind, text = type(error).__name__, error_text(error)
    return kind if text == kind else truncate_utf8(f"{kind}: {text}")


def joined(*problems: str | None) -> str:
    return truncate_utf8("; ".join(filter(None, problems)))


def truncate_utf8(text: str) -> str:
    """Text that a status frame can carry: valid UTF-8, and short enough (K6)."""
    valid = text[:MAX_TEXT_BYTES].encode("utf-8", "backslashreplace")
    return valid[:MAX_TEXT_BYTES].decode("utf-8", "ignore")
