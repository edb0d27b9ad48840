"""What a test puts in place of steps, waits and replies."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Mapping
from functools import partial
from math import inf
from typing import Any, Literal, get_args

import attrs

from wkflow._core import arguments
from wkflow._core.address import Address
from wkflow_runner._engine import typed
from wkflow_runner._engine.records import FINISHED
from wkflow_runner._engine.times import Duration, duration_ms, later
from wkflow_runner._engine.values import checked_name, encode_result, quoted
from wkflow_runner._history.names import check_served
from wkflow_runner._log import escape_for_log
from wkflow_runner._runner.core import Core
from wkflow_runner._wasm.outbound import OutboundRequest, Outcome, mocked_outcome

Operation = Literal["start", "status", "event", "cancel"]

_DESCRIPTIONS = {
    "result": "a result for step {name} of {target}",
    "failure": "a failure of step {name} of {target}",
    "cut": "a cut of step {name} of {target}",
    "timeout": "a timeout of the wait for {name} of {target}",
    "lost": "a lost reply to {name} from {target}",
    "away": "an absence of {target}",
    "http": "an answer to the request {name} from {target}",
}
_INSIDE_A_WORKFLOW = ("result", "failure", "cut", "timeout")
_WITH_NO_PATH = re.compile(r"^https?://[^/?*]+(?=\?|$)")


@attrs.define(eq=False)
class Mock:
    """One mock that a test has set."""

    description: str
    _id: str | None = attrs.field(repr=False)
    _times: int | None = attrs.field(repr=False)
    _value: Any = attrs.field(repr=False)
    _settle: Callable[[], None] = attrs.field(repr=False)
    _matched: int = attrs.field(default=0, repr=False)

    @property
    def matched(self) -> int:
        """How often it has taken effect."""
        self._settle()
        return self._matched


class Mocks:
    """A runner's mocks.

    Each holds for the instance ``id``, or for all of the class, and for ``times`` matches, or
    with ``None`` for good. One for an id goes before one for the class; else the oldest goes first.

    A map's items go by its name, or one of them by ``name[3]``. A step's undo is ``undo:name``, and
    the start of a child is ``child:class``, whose result is the child's output.
    """

    def __init__(self, core: Core, plug_in: Callable[[], None]) -> None:
        self._core = core
        self._plug_in = plug_in
        self._lock = threading.Lock()
        self._all: list[Mock] = []
        self._by_target: dict[tuple[str, str, str], list[Mock]] = {}

    def step(
        self,
        class_name: str,
        name: str,
        result: object,
        *,
        id: str | None = None,
        times: int | None = None,
    ) -> Mock:
        """Give a step this result without calling its function."""
        try:
            is_bytes = isinstance(result, bytes | bytearray | memoryview)
            recorded = encode_result(result) if is_bytes else typed.to_json(result)
        except ValueError as error:
            raise ValueError(f"result cannot be recorded: {error}") from None
        return self._add("result", class_name, name, id, times, recorded)

    def fail_step(
        self,
        class_name: str,
        name: str,
        error: str | Exception | type[Exception] = "a mock failed this attempt",
        *,
        id: str | None = None,
        times: int | None = 1,
    ) -> Mock:
        """Fail attempts of a step without calling its function. It goes before a mocked result."""
        if isinstance(error, type) and issubclass(error, Exception):
            error = error()
        if not isinstance(error, Exception):
            error = RuntimeError(arguments.text("error", error))
        return self._add("failure", class_name, name, id, times, error)

    def cut_step(
        self, class_name: str, name: str, *, id: str | None = None, times: int | None = 1
    ) -> Mock:
        """Let a step have its effect, then lose its result, as if the process had died there."""
        return self._add("cut", class_name, name, id, times)

    def time_out(
        self, class_name: str, event: str, *, id: str | None = None, times: int | None = 1
    ) -> Mock:
        """Time out a wait for ``event`` at once, also one that has begun. The clock stays."""
        mock = self._add("timeout", class_name, event, id, times)
        self._wake_waiting(class_name, event, id)
        return mock

    def lose_reply(
        self, class_name: str, operation: Operation, *, id: str | None = None, times: int | None = 1
    ) -> Mock:
        """Serve a call, then give its caller the call error ``failed`` in place of the answer."""
        if operation not in get_args(Operation):
            choices = ", ".join(get_args(Operation))
            raise ValueError(f"operation must be one of {choices}, not {operation!r}")
        return self._add("lost", class_name, operation, id, times)

    def take_away(self, class_name: str, id: str, duration: Duration) -> Mock:
        """For ``duration`` on the runner's clock, fail an instance's calls and hold its runs."""
        self._core.settle()
        back_at = later(self._core.host.now(), duration_ms("duration", duration))
        return self._add("away", class_name, "", arguments.text("id", id), None, back_at)

    def http(
        self,
        class_name: str,
        url: str,
        *,
        method: str | None = None,
        status: int = 200,
        headers: Mapping[str, str] | None = None,
        body: bytes | str = b"",
        error: str | None = None,
        break_after: int | None = None,
        id: str | None = None,
        times: int | None = None,
    ) -> Mock:
        """Answer a component's HTTP requests to ``url``, in which ``*`` stands for any text.

        With ``error``, such as ``"connection-refused"``, there is no response. With
        ``break_after``, its body breaks off after that many bytes.
        """
        if not arguments.text("url", url).startswith(("http://", "https://", "*")):
            raise ValueError(
                f"url must begin with http://, https:// or *, not {escape_for_log(url)!r}"
            )
        url = _WITH_NO_PATH.sub(r"\g<0>/", url)  # As the request will have it.
        verb = "*" if method is None else arguments.text("method", method).upper()
        outcome = mocked_outcome(status, headers or {}, body, error, break_after)
        return self._add("http", class_name, f"{verb} {url}", id, times, outcome)

    def all(self) -> list[Mock]:
        return list(self._all)

    def unmatched(self) -> list[Mock]:
        """The mocks that never took effect, which most often have a misspelt name."""
        return [mock for mock in self._all if not mock.matched]

    def clear(self) -> None:
        with self._lock:
            self._all = []
            self._by_target = {}

    def _add(
        self,
        effect: str,
        class_name: str,
        name: str,
        id: str | None,
        times: int | None,
        value: object = None,
    ) -> Mock:
        check_served(self._core.classes, class_name, id)
        if effect in _INSIDE_A_WORKFLOW and class_name in self._core.components.classes:
            raise ValueError(
                f"{class_name} is a component, whose steps and waits the runner cannot see: "
                "mock its HTTP requests, serve another class for it to call, or move the clock"
            )
        if effect == "http" and class_name not in self._core.components.classes:
            raise ValueError(f"{class_name} is not a component: mock the step itself")
        name = checked_name(name)
        if times is not None and arguments.count("times", times) == 0:
            raise ValueError("times must be 1 or more, or None for every time")
        target = class_name if id is None else f"{class_name}/{id}"
        description = escape_for_log(_DESCRIPTIONS[effect].format(name=quoted(name), target=target))
        if effect == "http":  # These are rivals whatever their URLs.
            name, value = "", (name, value)
        mock = Mock(description, id, times, value, self._core.settle)
        with self._lock:
            self._all.append(mock)
            rivals = self._by_target.setdefault((effect, class_name, name), [])
            rivals.append(mock)
            rivals.sort(key=lambda rival: rival._id is None)
        self._plug_in()
        return mock

    def _wake_waiting(self, class_name: str, event: str, id: str | None) -> None:
        store, host = self._core.store, self._core.host

        def wake(address: Address) -> None:
            row, now = store.find(address), host.now()
            if row is not None and row.standing.state not in FINISHED:
                store.reschedule(row, now, now)

        for waiting in self._core.after_due_work(lambda: store.waiting_for(class_name, event)):
            address = Address(class_name, waiting)
            if id in (None, waiting) and address not in host.chain():
                host.in_turn(address, partial(wake, address), inf)

    def _answer(self, request: OutboundRequest) -> Outcome | None:
        def fits(mock: Mock) -> bool:
            method, _, url = mock._value[0].partition(" ")
            pattern = re.escape(url).replace(r"\*", ".*")
            return method in ("*", request.method) and bool(re.fullmatch(pattern, request.url))

        mock = self._match("http", Address.split(request.address), "", fits)
        return mock._value[1] if mock else None

    def _match(
        self,
        effect: str,
        address: Address,
        name: str,
        fits: Callable[[Mock], bool] = lambda mock: True,
    ) -> Mock | None:
        with self._lock:
            for mock in self._by_target.get((effect, address.class_name, name), ()):
                is_over = mock._matched == mock._times or (
                    effect == "away" and mock._value <= self._core.host.now()
                )
                if mock._id in (None, address.id) and not is_over and fits(mock):
                    mock._matched += 1
                    return mock
        return None
