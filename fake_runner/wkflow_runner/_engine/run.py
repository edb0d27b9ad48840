"""``wf``: what a workflow function may do."""

from __future__ import annotations

import logging
import os
from collections.abc import Awaitable, Callable, Iterable, Iterator
from datetime import datetime
from functools import partial
from threading import get_ident
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, cast, overload

from wkflow_runner._engine import groups, steps, typed
from wkflow_runner._engine.attempts import Task
from wkflow_runner._engine.children import (
    Arrival,
    Child,
    as_completed,
    first_of,
    read_body,
    wait_any,
)
from wkflow_runner._engine.cursor import Cursor
from wkflow_runner._engine.errors import ChildFailed, Mistake
from wkflow_runner._engine.recorder import Recorder
from wkflow_runner._engine.records import CHILD_EVENT_PREFIX, ChildLink
from wkflow_runner._engine.settings import Retry
from wkflow_runner._engine.steps import Step, Undo
from wkflow_runner._engine.times import (
    END_OF_TIME,
    Duration,
    as_datetime,
    duration_ms,
    later,
    moment_ms,
)
from wkflow_runner._engine.unwinding import Leave
from wkflow_runner._engine.values import checked_name, decode_result, encode_output, quoted
from wkflow_runner._engine.variables import FunctionVariables, loop_variables

if TYPE_CHECKING:
    from random import Random
    from uuid import UUID

    from typing_extensions import TypeForm, Unpack

    from wkflow_runner._engine.steps import Failed, Options, Succeeded

T = TypeVar("T")
Item = TypeVar("Item")
T2 = TypeVar("T2")
T3 = TypeVar("T3")
T4 = TypeVar("T4")
T5 = TypeVar("T5")

_MAX_INPUT_BYTES = 16_777_216


class Run:
    """A workflow's way to do things durably. The runner makes one for each run.

    Each call is recorded at the next position. Each run starts from the top of the function and
    gets recorded positions back without doing them again, so the code between these calls must do
    the same every time: time, chance and I/O belong inside steps.
    """

    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor
        self._input_type: object = None

    @property
    def id(self) -> str:
        """The instance's id."""
        return self._cursor.record.id

    @property
    def is_replaying(self) -> bool:
        """Whether an earlier run has already been at this place in the code."""
        return self._cursor.is_replaying

    @property
    def log(self) -> logging.LoggerAdapter[logging.Logger]:
        """A logger that is silent on replay."""
        return _Log(self)

    @overload
    def step(
        self, name: str, function: Callable[[], Awaitable[T]], **options: Unpack[Options[T]]
    ) -> T: ...
    @overload
    def step(self, name: str, function: Callable[[], T], **options: Unpack[Options[T]]) -> T: ...
    def step(
        self,
        name: str,
        function: Callable[[], object],
        *,
        returns: object = None,
        retry: Retry | None = None,
        timeout: Duration | None = None,
        undo: Undo | None = None,
    ) -> Any:
        """Call ``function`` until it has returned once, and give what it returned.

        An exception is retried after a backoff; out of attempts, this raises `StepFailed`.

        Args:
            function: A plain function, an ``async def`` or one that returns an awaitable.
            returns: The result's type, such as a dataclass. Without it the result is ``bytes`` or
                anything JSON holds, and comes back as JSON gives it: a tuple as a list.
            retry: This step's own policy.
            timeout: How long one attempt may take.
            undo: Called with the result, as a step, if the instance later fails or is cancelled.
        """
        cursor = self._cursor
        index = cursor.next
        # A long replay spends its time here, so a recorded result takes the shortest way.
        if index < cursor.replayable and returns is None:
            position = cursor.positions[index]
            result = position.result
            if (
                result is not None
                and position.name == name
                and position.kind == "step"
                and cursor.thread == get_ident()
                and (undo is None or (callable(undo) and (retry is None or type(retry) is Retry)))
            ):
                cursor.next = index + 1
                if undo is not None:
                    cursor.undos.append((index, undo, None, retry, None))
                # Text with nothing to unescape needs no parser, which would double the time.
                if type(result) is str and result[0] == '"' and "\\" not in result:
                    return result[1:-1]
                return decode_result(result)
        cursor.check_may_go_on()
        step = steps.checked_step(name, function, returns, retry, timeout, undo)
        return steps.value_of(cursor, steps.attempt(cursor, step), returns)

    @overload
    def step_keyed(
        self, name: str, function: Callable[[str], Awaitable[T]], **options: Unpack[Options[T]]
    ) -> T: ...
    @overload
    def step_keyed(
        self, name: str, function: Callable[[str], T], **options: Unpack[Options[T]]
    ) -> T: ...
    def step_keyed(
        self,
        name: str,
        function: Callable[[str], object],
        *,
        returns: object = None,
        retry: Retry | None = None,
        timeout: Duration | None = None,
        undo: Undo | None = None,
    ) -> Any:
        """A `step` whose function gets a key that is the same on every attempt.

        An attempt can be interrupted after its effect, so pass the key on as an idempotency key.
        """
        steps.check_callable(function)
        keyed, kind = partial(function, self.step_key()), cast("Any", returns)
        return self.step(name, keyed, returns=kind, retry=retry, timeout=timeout, undo=undo)

    @overload
    def try_step(
        self, name: str, function: Callable[[], Awaitable[T]], **options: Unpack[Options[T]]
    ) -> Succeeded[T] | Failed[T]: ...
    @overload
    def try_step(
        self, name: str, function: Callable[[], T], **options: Unpack[Options[T]]
    ) -> Succeeded[T] | Failed[T]: ...
    def try_step(
        self,
        name: str,
        function: Callable[[], object],
        *,
        returns: object = None,
        retry: Retry | None = None,
        timeout: Duration | None = None,
        undo: Undo | None = None,
    ) -> Any:
        """A `step` that, out of attempts, gives a `StepResult` instead of raising."""
        self._cursor.check_may_go_on()
        step = steps.checked_step(name, function, returns, retry, timeout, undo)
        return steps.outcome_of(self._cursor, steps.attempt(self._cursor, step), returns)

    def step_key(self) -> str:
        """The key of the next position, as `step_keyed` would pass it. Ask before the step."""
        self._cursor.check_may_go_on()
        return f"{self._cursor.record.run_id}-{self._cursor.next}"

    @overload
    def map(
        self,
        name: str,
        function: Callable[[Item], Awaitable[T]],
        items: Iterable[Item],
        *,
        concurrency: int = 10,
        **options: Unpack[Options[T]],
    ) -> list[T]: ...
    @overload
    def map(
        self,
        name: str,
        function: Callable[[Item], T],
        items: Iterable[Item],
        *,
        concurrency: int = 10,
        **options: Unpack[Options[T]],
    ) -> list[T]: ...
    def map(
        self,
        name: str,
        function: Callable[[Item], object],
        items: Iterable[Item],
        *,
        concurrency: int = 10,
        returns: object = None,
        retry: Retry | None = None,
        timeout: Duration | None = None,
        undo: Undo | None = None,
    ) -> Any:
        """``[function(item) for item in items]``, with up to ``concurrency`` items under way.

        Each item is a step with its own record, attempts and key. The options hold for each.
        """
        self._cursor.check_may_go_on()
        template = steps.checked_step(name, function, returns, retry, timeout, undo)
        return groups.map_items(self._cursor, template, items, concurrency, tries=False)

    @overload
    def try_map(
        self,
        name: str,
        function: Callable[[Item], Awaitable[T]],
        items: Iterable[Item],
        *,
        concurrency: int = 10,
        **options: Unpack[Options[T]],
    ) -> list[Succeeded[T] | Failed[T]]: ...
    @overload
    def try_map(
        self,
        name: str,
        function: Callable[[Item], T],
        items: Iterable[Item],
        *,
        concurrency: int = 10,
        **options: Unpack[Options[T]],
    ) -> list[Succeeded[T] | Failed[T]]: ...
    def try_map(
        self,
        name: str,
        function: Callable[[Item], object],
        items: Iterable[Item],
        *,
        concurrency: int = 10,
        returns: object = None,
        retry: Retry | None = None,
        timeout: Duration | None = None,
        undo: Undo | None = None,
    ) -> Any:
        """A `map` that gives a `StepResult` for each item, also one that is out of attempts."""
        self._cursor.check_may_go_on()
        template = steps.checked_step(name, function, returns, retry, timeout, undo)
        return groups.map_items(self._cursor, template, items, concurrency, tries=True)

    @overload
    def gather(self, a: Step[T], b: Step[T2], /) -> tuple[T, T2]: ...
    @overload
    def gather(self, a: Step[T], b: Step[T2], c: Step[T3], /) -> tuple[T, T2, T3]: ...
    @overload
    def gather(
        self, a: Step[T], b: Step[T2], c: Step[T3], d: Step[T4], /
    ) -> tuple[T, T2, T3, T4]: ...
    @overload
    def gather(
        self, a: Step[T], b: Step[T2], c: Step[T3], d: Step[T4], e: Step[T5], /
    ) -> tuple[T, T2, T3, T4, T5]: ...
    @overload
    def gather(self, *steps: Step[T]) -> tuple[T, ...]: ...
    @overload
    def gather(self, *steps: Step[Any]) -> tuple[Any, ...]: ...
    def gather(self, *steps: Step[Any]) -> tuple[Any, ...]:
        """Run different steps side by side, and give their results in the same order."""
        self._cursor.check_may_go_on()
        return groups.gather(self._cursor, steps)

    def sleep(self, name: str, duration: Duration) -> None:
        """Go on after ``duration``, in milliseconds or as a ``timedelta``."""
        self._cursor.check_may_go_on()
        ms = duration_ms("duration", duration)
        self._sleep(checked_name(name), lambda now: later(now, ms))

    def sleep_until(self, name: str, moment: int | datetime) -> None:
        """Go on at ``moment``, in milliseconds since the Unix epoch or as an aware ``datetime``."""
        self._cursor.check_may_go_on()
        wake_at = moment_ms("moment", moment)
        self._sleep(checked_name(name), lambda _: wake_at)

    @overload
    def wait_for_event(self, name: str, timeout: Duration | None = None) -> bytes | None: ...
    @overload
    def wait_for_event(
        self, name: str, timeout: Duration | None = None, *, returns: TypeForm[T]
    ) -> T | None: ...
    def wait_for_event(
        self, name: str, timeout: Duration | None = None, *, returns: object = None
    ) -> Any:
        """Take the oldest event of this name and give its payload, or ``None`` after ``timeout``.

        An event that was sent before the wait began counts too. An empty payload is not ``None``.
        A payload that does not fit ``returns`` raises `Fail`.
        """
        self._cursor.check_may_go_on()
        ms, name = _timeout_ms(timeout), checked_name(name)
        typed.check_body_type(returns)
        payload = first_of(self._cursor, "event", name, {name: None}, ms).value
        if returns is None or payload is None:
            return payload
        what = f"the payload of event {quoted(name)}"
        return read_body(self._cursor, self._cursor.next - 1, payload, returns, what)

    @overload
    def wait_any(
        self, sources: Iterable[str | Child], timeout: Duration | None = None
    ) -> Arrival[bytes] | None: ...
    @overload
    def wait_any(
        self, sources: Iterable[str], timeout: Duration | None = None, *, returns: TypeForm[T]
    ) -> Arrival[T] | None: ...
    def wait_any(
        self,
        sources: Iterable[str | Child],
        timeout: Duration | None = None,
        *,
        returns: object = None,
    ) -> Arrival[Any] | None:
        """The first to arrive of these event names and children, or ``None`` after ``timeout``.

        The others stay for later waits.
        """
        self._cursor.check_may_go_on()
        if isinstance(sources, str):
            raise TypeError("sources must be a list of event names and children, not one name")
        listed = list(sources)
        if not listed:
            raise ValueError("sources must have at least one event name or child")
        typed.check_body_type(returns)
        is_set = isinstance(sources, set | frozenset)
        return wait_any(self._cursor, listed, is_set, _timeout_ms(timeout), returns)

    def child(
        self, class_name: str, input: object = b"", id: str | None = None, detach: bool = False
    ) -> Child:
        """Start an instance of any served class, once. By default its id is this step's key.

        When this instance ends, the child is cancelled if it is unfinished and not detached.
        """
        cursor = self._cursor
        cursor.check_may_go_on()
        recorded = cursor.peek()
        is_started = recorded is not None and recorded.state == "done"
        is_replayed = is_started and cursor.next < cursor.replayable
        if is_replayed and recorded and recorded.child and recorded.name == class_name:
            cursor.next += 1
            return Child(cursor, recorded.child)
        class_name, key = checked_name(class_name, "class_name"), self.step_key()
        id = key if id is None else checked_name(id, "id")
        link = (recorded and recorded.child) or ChildLink(
            class_name, id, CHILD_EVENT_PREFIX + key, bool(detach)
        )
        body = b"" if is_started else self._input_bytes(input)

        def start() -> None:
            assert cursor.recorder is not None
            cursor.recorder.host.start_child(link, body, typed.needs_a_type(input))

        step = Task("child", class_name, start, child=link)
        if cursor.checks_order:
            of_loops = loop_variables(FunctionVariables(start)) | {"input": input}
            step = step._replace(of_loops=of_loops)
        position = steps.attempt(cursor, step)
        if position.error_type == ChildFailed.__name__:
            raise ChildFailed(link.id, "in use", "", class_name)
        steps.value_of(cursor, position, None)
        return Child(cursor, link)

    def as_completed(
        self, children: Iterable[Child], timeout: Duration | None = None
    ) -> Iterator[Child]:
        """Yield the children as they finish. `TimeoutError` after ``timeout``, for all together."""
        self._cursor.check_may_go_on()
        listed = list(children)
        if not all(isinstance(child, Child) for child in listed):
            raise TypeError("children must be what wf.child gave")
        return as_completed(self._cursor, listed, _timeout_ms(timeout))

    def now(self) -> datetime:
        """The time at which this call was first reached, in UTC."""
        return as_datetime(self._value("now", lambda recorder: str(recorder.worker.now())))

    def random(self) -> Random:
        """A generator that gives the same numbers on every replay."""
        from random import Random

        return Random(self._value("random", _random_text))

    def uuid(self) -> UUID:
        """A random UUID that is the same on every replay."""
        from uuid import UUID

        return UUID(self._value("uuid", _random_text), version=4)

    def patched(self, name: str) -> bool:
        """False if the instance passed this place under code without this call, else true."""
        cursor = self._cursor
        cursor.check_may_go_on()
        name, recorded = checked_name(name), cursor.peek()
        if recorded is not None and (recorded.kind, recorded.name) != ("patch", name):
            return False
        if recorded is None and not cursor.may_record():
            return False  # As it will be on replay, once a clean-up has taken this position.
        cursor.reach("patch", name, lambda r, index: r.note(index, "patch", name, lambda _: None))
        return True

    def set_progress(self, value: object) -> None:
        """Give clients a value to read, of any kind that an output may be. It takes no position."""
        cursor = self._cursor
        cursor.check_may_go_on()
        # Before the end of the record, a later value may already have been set.
        recorded = cursor.peek()
        is_latest = recorded is None or (recorded.is_pending and cursor.next == cursor.end - 1)
        if not (is_latest and cursor.may_record()):
            cursor.progress = None
        elif cursor.recorder and not cursor.trial:
            try:
                cursor.progress = encode_output(typed.body_of("the progress", value))
            except TypeError as error:
                cursor.fault(str(error))
            except (ValueError, Mistake) as error:
                cursor.fault(f"the progress cannot be recorded: {error}")

    def keep(self) -> None:
        """Make what has been done so far final, by dropping its undos. It takes no position."""
        self._cursor.check_may_go_on()
        self._cursor.undos.clear()
        self._cursor.kept = self._cursor.next

    def restart(self, input: object = b"") -> NoReturn:
        """Begin again with this input and an empty record. Events that no wait has taken stay."""
        cursor = self._cursor
        cursor.check_may_go_on()
        cursor.restart_input, cursor.replayable = self._input_bytes(input, self._input_type), 0
        raise Leave("the instance restarts")

    def _input_bytes(self, input: object, kind: object = None) -> bytes:
        try:
            body = typed.body_of("input", input, kind)
        except (TypeError, ValueError, Mistake) as error:
            self._cursor.fault(str(error))
        if len(body) > _MAX_INPUT_BYTES:
            self._cursor.fault(
                f"input takes {len(body)} bytes, and the limit is {_MAX_INPUT_BYTES}"
            )
        return body

    def _sleep(self, name: str, wake_time: Callable[[int], int]) -> None:
        self._cursor.reach("sleep", name, lambda r, index: r.sleep(index, name, wake_time))

    def _value(self, name: str, make: Callable[[Recorder], str]) -> Any:
        cursor = self._cursor
        cursor.check_may_go_on()
        return cursor.reach("value", name, lambda r, i: r.note(i, "value", name, make)).value


class _Log(logging.LoggerAdapter):  # type: ignore[type-arg]
    def __init__(self, run: Run) -> None:
        super().__init__(logging.getLogger("workflow"), {"instance": run.id})
        self._run = run

    def isEnabledFor(self, level: int) -> bool:
        return not self._run.is_replaying and super().isEnabledFor(level)


def _timeout_ms(timeout: Duration | None) -> int:
    return END_OF_TIME if timeout is None else duration_ms("timeout", timeout)


def _random_text(_: Recorder) -> str:
    return f'"{os.urandom(16).hex()}"'
