"""Running one case with one driver, and saying whether the client did as the case expects."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

from wkflow_conformance import _complaints
from wkflow_conformance._cases import outcomes
from wkflow_conformance._cases.model import Action, Case, Operation
from wkflow_conformance._cases.notation import expected_bytes, fits, show, to_bytes
from wkflow_conformance._cases.outcomes import Outcome
from wkflow_conformance._driver import Crash, Driver
from wkflow_conformance._results import Result, Verdict
from wkflow_conformance._session import Session
from wkflow_conformance._stage import FakeStage, Stage
from wkflow_conformance._trace import Trace
from wkflow_runner._testing.request_log import LoggedRequest

_REPEAT_FOR_S = 30.0
_REPEAT_PAUSE_S = 0.05

Mismatch = tuple[str, str, str]
"""What is wrong, what was expected, and what there was."""


def unsupported(case: Case, driver: Driver) -> str | None:
    """Why the driver cannot run the case, if it cannot."""
    if missing := case.needs - driver.features:
        return f"the driver does not declare {min(missing)}"
    if driver.max_body_bytes is not None and case.largest_bytes > driver.max_body_bytes:
        return f"bodies over {driver.max_body_bytes:,} bytes: {driver.max_body_reason}"
    return None


class Judge:
    def __init__(self, case: Case, driver: Driver, stage: Stage) -> None:
        self._case = case
        self._driver = driver
        self._stage = stage
        self._session = Session(driver, stage, case.client)
        self._trace = Trace(case, stage)
        self._began = time.monotonic()
        self.hung = False

    def run(self) -> Result:
        for number, step in enumerate(self._case.steps, 1):
            where = f"step {number} ({step.do})" if len(self._case.steps) > 1 else step.do
            self._trace.step(step)
            if isinstance(step, Action):
                self._stage.act(step)
                continue
            try:
                mismatch = next(self._check(step), None)
            except Crash as crash:
                self.hung = crash.hung
                self._new_requests()
                trace = self._trace.lines()
                return Result(Verdict.CRASHED, f"{where}: {crash}", "", "", trace, crash.stderr)
            if mismatch:
                problem, expected, actual = mismatch
                self._look_at_the_server(step)
                trace = self._trace.lines()
                return Result(Verdict.FAILED, f"{where}: {problem}", expected, actual, trace)
        return Result(Verdict.PASSED)

    def _check(self, step: Operation) -> Iterator[Mismatch]:
        fake = self._stage if isinstance(self._stage, FakeStage) else None
        began = time.monotonic()
        if fake:
            fake.prepare(step)
        results = self._perform(step)
        ended = time.monotonic()
        seen = self._new_requests()
        self._trace.results(results)

        # Only the first mismatch is reported, so a cause is looked for before its effects.
        yield from _check_secrets(step, results)
        if step.expect == ("rejected",):
            yield from self._check_rejection(results[0], seen)
        # In real time, how many requests it takes is not the client's choice.
        watched = None if self._case.portable else fake
        if watched and seen:
            yield from _check_requests(step, seen)
        for expect, actual in zip(step.expect, results, strict=True):
            yield from self._check_outcome(expect, actual)
        for text in step.shows:
            if to_bytes(text) not in (message := results[0].get("message", b"")):
                yield "the message does not name the cause", f"{show(text)} in it", show(message)
        took_ms = round((ended - began) * 1000)
        if step.took_ms and took_ms not in step.took_ms:
            problem = "it ended too soon" if took_ms < step.took_ms.low else "it took too long"
            yield problem, f"{show(step.took_ms)} ms", f"{took_ms} ms"
        if (at_ms := round((ended - self._began) * 1000)) < step.not_before_ms:
            expected = f"{step.not_before_ms} ms or more into the case"
            yield "the workflow got there too soon", expected, f"{at_ms} ms"
        if watched:
            if not seen:
                yield from _check_requests(step, seen)
            yield from _check_connections(step, watched.connections_used())
            yield from _check_stored(step, watched)

    def _perform(self, step: Operation) -> list[Outcome]:
        give_up = time.monotonic() + _REPEAT_FOR_S
        while True:
            results = self._session.perform(step)
            again = self._allowed(step.repeat_while)
            if time.monotonic() > give_up or all(
                outcomes.differences(e, results[0]) for e in again
            ):
                return results
            time.sleep(_REPEAT_PAUSE_S)

    def _check_outcome(self, expect: object, actual: Outcome) -> Iterator[Mismatch]:
        allowed = self._allowed(expect)
        nearest = min(allowed, key=lambda expected: len(outcomes.differences(expected, actual)))
        if keys := outcomes.differences(nearest, actual):
            expected = "\nor ".join(outcomes.describe(expected) for expected in allowed)
            yield (
                _complaints.wrong_outcome(nearest, actual, keys),
                expected,
                outcomes.describe(actual),
            )

    def _check_rejection(self, actual: Outcome, seen: list[LoggedRequest]) -> Iterator[Mismatch]:
        if seen or any(self._check_outcome("rejected", actual)):
            yield _complaints.not_rejected(self._case), show("rejected"), outcomes.describe(actual)

    def _allowed(self, expect: object) -> list[Outcome]:
        allowed = outcomes.expected_outcomes(expect, self._stage.now(), self._case.name)
        if self._case.harm:  # To doubt that a request was delivered harms nobody.
            allowed += [{**one, "undelivered": False} for one in allowed if one.get("undelivered")]
        if self._case.harm or "exact-messages" not in self._driver.features:
            return [outcomes.with_any_message(expected) for expected in allowed]
        if "short-messages" in self._driver.features:
            return [outcomes.with_short_message(expected) for expected in allowed]
        return allowed

    def _look_at_the_server(self, step: Operation) -> None:
        """Not every driver records its calls, so a trace of another's server ends with a status."""
        if isinstance(self._stage, FakeStage) or step.do == "http":
            return
        class_name, id = (
            quote(to_bytes(self._stage.fill(text)), safe="")
            for text in (self._case.client["class"], step.arguments["id"])
        )
        line = f"GET /call/{class_name}/{id}/wasmkeep-workflow/v1/status"
        self._trace.step(Action("afterwards", {"line": line}))
        self._trace.results([self._session.request(line)])

    def _new_requests(self) -> list[LoggedRequest]:
        seen = self._stage.new_requests() if isinstance(self._stage, FakeStage) else []
        self._trace.requests(seen)
        self._trace.calls(self._driver.take_calls())
        return seen


def _check_secrets(step: Operation, results: list[Outcome]) -> Iterator[Mismatch]:
    for secret, actual in itertools.product(step.never_shows, results):
        if to_bytes(secret) in actual.get("message", b""):
            yield "the message gives away a secret", f"no {show(secret)}", show(actual["message"])


def _check_requests(step: Operation, seen: list[LoggedRequest]) -> Iterator[Mismatch]:
    if len(seen) not in step.requests:
        problem = _complaints.wrong_count(step, len(seen))
        yield problem, f"requests = {show(step.requests)}", f"requests = {len(seen)}"
    for request in seen:
        yield from _check_request(step.request, request)
    pauses = [round((after.at - before.at) * 1000) for before, after in itertools.pairwise(seen)]
    if any(pause < least for pause, least in zip(pauses, step.pauses_ms, strict=False)):
        problem = "the client did not pause long enough between requests"
        yield problem, f"at least {show(step.pauses_ms)} ms", f"{show(pauses)} ms"


def _check_connections(step: Operation, used: int) -> Iterator[Mismatch]:
    if step.connections and used not in step.connections:
        problem = "the client opened a new connection where it must keep one alive"
        if used < step.connections.low:
            problem = "the client used a connection again where it must open a new one"
        yield problem, f"connections = {show(step.connections)}", f"connections = {used}"


def _check_request(written: Mapping[str, Any], request: LoggedRequest) -> Iterator[Mismatch]:
    parts = {"line": f"{request.method} {request.target}".encode("latin-1"), "body": request.body}
    for part, actual in parts.items():
        if part in written and not fits(expected := expected_bytes(written[part]), actual):
            what = "method or URL" if part == "line" else part
            yield f"the request has the wrong {what}", show(expected), show(actual)
    for name, text in written.get("headers", {}).items():
        values = [value.encode("latin-1") for key, value in request.headers if key == name]
        header = b", ".join(values) if values else None
        wanted = None if text is False else expected_bytes(text)
        if not fits(wanted, header):
            fault = "is missing" if header is None else "is wrong" if wanted else "must not be sent"
            yield f"the request's {name} header {fault}", show(wanted), show(header)


def _check_stored(step: Operation, stage: FakeStage) -> Iterator[Mismatch]:
    if step.stored:
        facts = stage.stored(to_bytes(step.arguments["id"]).decode())
        for key, written in step.stored.items():
            expected, actual = _each_text(written, to_bytes), _each_text(facts.get(key), str.encode)
            if expected != actual:
                yield _complaints.wrong_stored(key), show(expected), show(actual)


def _each_text(value: object, convert: Any) -> object:
    if isinstance(value, str):
        return convert(value)
    return [_each_text(item, convert) for item in value] if isinstance(value, list) else value
