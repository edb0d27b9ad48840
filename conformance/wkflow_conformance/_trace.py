"""What a failed case did: each step, what went over the wire, and the result."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator

from wkflow._core.text import printable
from wkflow_conformance._cases.model import DEFAULT_CLIENT, Action, Case, Operation
from wkflow_conformance._cases.notation import show, show_body
from wkflow_conformance._cases.outcomes import Outcome, describe
from wkflow_conformance._stage import Stage
from wkflow_runner._testing.request_log import LoggedRequest

_MOST_REQUESTS = 12
_LONGEST_LINE = 400
_WITHOUT_ID = ("open", "statuses", "http")
_TELLING_HEADERS = ("wkflow-", "retry-after", "location")
_UNANSWERED = {
    "drop": "dropped before the call",
    "lose-reply": "the call was made and its reply lost",
    "stall": "stalled",
}


class Trace:
    def __init__(self, case: Case, stage: Stage) -> None:
        self._case = case
        self._stage = stage
        self._began = time.monotonic()
        self._steps: list[
            tuple[Action | Operation, list[LoggedRequest], list[Outcome], list[str]]
        ] = []

    def step(self, step: Action | Operation) -> None:
        self._steps.append((step, [], [], []))

    def requests(self, seen: list[LoggedRequest]) -> None:
        self._steps[-1][1].extend(seen)

    def calls(self, calls: list[tuple[str, str]]) -> None:
        """What the client says that it sent and got. The last of them decided its result."""
        runs = [(call, len(list(same))) for call, same in itertools.groupby(calls)]
        lines = self._steps[-1][3]
        if earlier := sum(times for _, times in runs[:-_MOST_REQUESTS]):
            lines.append(f"  after {earlier} earlier calls")
        for (sent, got), times in runs[-_MOST_REQUESTS:]:
            lines.append(f"  > {sent}" + (f" ({times} times)" if times > 1 else ""))
            lines.append(f"  < {printable(got)}")

    def results(self, results: list[Outcome]) -> None:
        self._steps[-1][2].extend(results)

    def lines(self) -> tuple[str, ...]:
        return tuple(
            line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}..."
            for line in self._tell()
        )

    def _tell(self) -> Iterator[str]:
        yield from self._settings()
        for step, seen, results, calls in self._steps:
            arguments = {
                key: self._stage.fill(value) if key in ("id", "line") else value
                for key, value in step.arguments.items()
                if value not in ("", {}) and not (key == "id" and step.do in _WITHOUT_ID)
            }
            yield f"{step.do} {show(arguments)}" if arguments else step.do
            faults = step.faults if isinstance(step, Operation) else ()
            raw = " or ".join(show(fault["body"]) for fault in faults if fault["kind"] == "raw")
            for request in seen[:_MOST_REQUESTS]:
                yield from self._exchange(request, raw)
            if len(seen) > _MOST_REQUESTS:
                yield f"  and {len(seen) - _MOST_REQUESTS} more requests"
            yield from calls
            for result in results:
                yield f"  = {describe(result)}"

    def _settings(self) -> Iterator[str]:
        """What the case sets up, as it is written, since the fault may lie in reading that."""
        case = self._case
        client = {k: v for k, v in case.client.items() if DEFAULT_CLIENT.get(k) != v}
        given = {"client": client, "env": case.env, "runner": case.runner}
        for key, value in {**given, "workflow": case.workflow}.items():
            if value:
                yield f"with {key} {show(value)}"

    def _exchange(self, request: LoggedRequest, raw: str) -> Iterator[str]:
        when = f"at {(request.at - self._began) * 1000:.0f} ms on connection {request.connection}"
        yield f"  > {request.method} {printable(request.target)}{show_body(request.body)} ({when})"
        if request.reply is None:
            stories = {**_UNANSWERED, "raw": f"raw {raw}"}
            yield f"  < {stories.get(request.fault or '', 'no answer yet')}"
            return
        headers = [
            f" [{name}: {printable(value)}]"
            for name, value in request.reply.headers
            if name.lower().startswith(_TELLING_HEADERS)
        ]
        yield f"  < {request.reply.status}{''.join(headers)}{show_body(request.reply.body)}"
