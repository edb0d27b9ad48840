"""Saying in plain words what a client did wrong."""

from __future__ import annotations

from wkflow_conformance._cases.model import Case, Operation
from wkflow_conformance._cases.outcomes import Outcome, as_written

_OUTCOMES = {
    "ok": "success",
    "status": "a status",
    "progress": "a progress value",
    "output": "an output",
    "failed": "that the workflow has no result",
    "rejected": "that its settings are invalid",
    "unknown": '"unknown"',
    "finished": '"finished"',
    "refused": "a refusal",
    "call": "a call error",
}


def not_rejected(case: Case) -> str:
    given = {*case.client, *(name.removeprefix("WKFLOW_").lower() for name in case.env)}
    setting = "CA file" if "ca_file" in given else "token" if "token" in given else "URL"
    return f"this {setting} must be rejected, but the client accepted it"


def wrong_outcome(expected: Outcome, actual: Outcome, keys: list[str]) -> str:
    """``keys`` are those in which the two differ."""
    if actual["result"] == "no answer":
        return "the server did not answer"
    if actual["result"] == "http":
        return f"the server's answer has the wrong {' and '.join(keys)}"
    if keys in (["result"], ["kind"]) or as_written(expected) == "malformed":
        if actual["result"] == "rejected":
            return "these settings are valid, but the client rejected them"
        if _name(expected) != _name(actual):
            return f"the client reported {_name(actual)}, but must report {_name(expected)}"
    if keys == ["reached"]:
        if actual.get("reached"):
            return "the wait says that it reached its goal, but its deadline passed first"
        return "the wait reached its goal, but does not say so"
    if actual["result"] == "status":
        return f"the status has the wrong {' and '.join(keys)}"
    if actual["result"] in ("progress", "output") or "state" in keys:
        return f"the client reported the wrong {keys[0]}"
    if "undelivered" in keys:
        if actual["undelivered"]:
            return "the error says that nothing was delivered, but the request may have arrived"
        return "the error must say that nothing was delivered, but does not"
    if "status" in keys:
        return "the error has the wrong HTTP status"
    return "the error is of the right kind, but its message differs"


def wrong_count(step: Operation, seen: int) -> str:
    """Of a number of requests that the step does not allow."""
    if seen == 0:
        return "no request reached the runner"
    if step.requests.high == 0:
        return "nothing may be sent, but a request reached the runner"
    is_too_many = seen > step.requests.high
    if step.do == "statuses":
        return f"too {'many' if is_too_many else 'few'} of the threads' requests reached the runner"
    if step.do in ("wait", "result"):
        if is_too_many:
            return "the wait polled too often, or went on after it should have ended"
        return "the wait stopped polling too soon"
    if not is_too_many:
        return "the client gave up, but must try again"
    if step.do == "send_event" and step.requests.high == 1:
        return f"the event was sent {seen} times, but must be sent only once"
    return "the client tried again, but must give up"


def wrong_stored(key: str) -> str:
    return {
        "exists": "the runner is wrong about whether the instance exists",
        "input": "the runner recorded another input",
        "events": "the runner recorded other events: one is missing, repeated or changed",
        "ledger": "the order's steps made other entries in the ledger",
        "effects": "the steps' functions were not called as they should be",
        "keys": "the steps were given the wrong keys",
        "runs": "the workflow ran the wrong number of times",
    }[key]


def _name(outcome: Outcome) -> str:
    if as_written(outcome) == "malformed":
        return "a malformed status"
    kind = str(outcome.get("kind", outcome["result"]))
    return _OUTCOMES.get(kind, f"an error of kind {kind}")
