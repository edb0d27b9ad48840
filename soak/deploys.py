"""Bad versions of the saga. Each must hold an instance, and leave its record as it was."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from pathlib import Path

from soak import saga
from soak.process import Process
from wkflow_runner import Fail, History, Run

_UNDER_WAY = "under-way.txt"
"""The file of the ids that had a record at the deploy."""


def raises(wf: Run, input: bytes) -> str:
    raise KeyError("a bug")


def inserts_a_step(wf: Run, input: bytes) -> str:
    _raise_if_new(wf)
    wf.step("inserted", lambda: "it must never run")
    return saga.order(wf, input)


def returns_early(wf: Run, input: bytes) -> str:
    _raise_if_new(wf)
    return "nothing to do"


def fails_early(wf: Run, input: bytes) -> str:
    _raise_if_new(wf)
    raise Fail("no longer sold")


def cannot_undo(wf: Run, input: bytes) -> str:
    def refuse(result: str) -> None:
        raise Fail("the bank is away")

    return saga.order_with(refuse, wf, input)


VERSIONS = (inserts_a_step, cannot_undo, fails_early, returns_early, raises)


def deploy(version: Callable[[Run, bytes], str], process: Process, left: Iterable[History]) -> None:
    """Have the process serve this version from its next start."""
    (process.folder / _UNDER_WAY).write_text("\n".join(one.id for one in left if one.positions))
    process.arguments[0] = f"orders={__name__}:{version.__name__}"


def _raise_if_new(wf: Run) -> None:
    """With no record to contradict it, the bad version would rightly have its way."""
    if wf.id not in _under_way():
        raise KeyError("a bug")


@functools.cache
def _under_way() -> set[str]:
    return set(Path(_UNDER_WAY).read_text().splitlines())
