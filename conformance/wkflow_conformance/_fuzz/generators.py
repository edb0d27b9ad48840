"""Strategies for cases that expect nothing yet. Each gives the table that a TOML file would."""

from __future__ import annotations

from typing import Any

from hypothesis import strategies as st

from wkflow_conformance._cases.notation import from_bytes, to_bytes
from wkflow_conformance._cases.replies import encode_frame
from wkflow_conformance._files import Table

Draft = dict[str, Any]

# The characters and broken sequences at which the protocol draws a line, and their neighbours.
_CHARACTERS = (
    "a/. %+?#\0\t\n\r\x1c\x1f\x7f\x80\x85\x9f\xa0\xe9\u0145\u1680\u180e\u2000\u200a\u200b\u2028"
    "\u20ac\u202f\u205f\u3000\ud7ff\ufeff\ufffd\U0001f600\U0010ffff"
)
_BROKEN = "80 bf c0 c1bf c2 e0 e080 e0a0 e282 eda080 ed9f f0 f080 f09f98 f490 f48fbf f5 ff"
_STATES = ["running", "waiting", "completed", "failed", "cancelled"]
_OPERATIONS = ["status", "start", "cancel", "send_event"]
_CALL_ERRORS = ["failed", "timeout", "too-large", "reentrant", "invalid-address"]

_character = st.sampled_from([character.encode() for character in _CHARACTERS])
_broken = st.sampled_from([bytes.fromhex(sequence) for sequence in _BROKEN.split()])
_valid = st.lists(_character, max_size=6).map(b"".join)
_anything = st.lists(_character | _broken | st.binary(max_size=2), max_size=6).map(b"".join)
_u64 = st.sampled_from([0, 1, 2, 2**31, 2**32 + 1, 2**53 + 1, 2**63]) | st.integers(0, 2**64 - 1)
_status = st.sampled_from([500, 200, 400, 401, 404, 409, 413, 429, 502, 503, 504]) | st.integers(
    305, 599
)


def _near(*lengths: int) -> st.SearchStrategy[str]:
    """Short text, or text whose odd part lies about where a limit cuts."""
    pad = st.builds(lambda n, by: b"x" * (n - by), st.sampled_from(lengths), st.integers(0, 6))
    parts = st.tuples(st.just(b"") | pad, _valid | _anything)
    return parts.map(lambda both: from_bytes(b"".join(both)))


@st.composite
def _frames(draw: st.DrawFn) -> Draft:
    text = st.one_of(_valid, _valid.map(lambda name: name + b"\n" + name), _anything)
    fields = {
        "state": draw(st.sampled_from([*_STATES * 3, "", "Running", "waiting\0"])),
        "wake_at": draw(_u64),
        "names": from_bytes(draw(text)),
        "has_output": draw(_u64),
        "output": from_bytes(draw(_anything)),
        "error": from_bytes(draw(text)),
        "positions": draw(_u64),
    }
    reply: Draft = {"frame": {key: value for key, value in fields.items() if value}}
    if draw(st.integers(0, 2)) == 2:
        frame = encode_frame(Table(fields, "a generated frame"))
        at = draw(st.integers(0, len(frame)))
        lost = draw(st.sampled_from([1, 0, 4, len(frame)]))
        reply = {"body": from_bytes(frame[:at] + draw(st.binary(max_size=4)) + frame[at + lost :])}
    return {"rules": ["S7"], "do": draw(st.sampled_from(_OPERATIONS[:3])), "reply": reply}


@st.composite
def _reply(draw: st.DrawFn, body: st.SearchStrategy[str], over_http: bool) -> Draft:
    kinds = [*_CALL_ERRORS, "", "Timeout"] if over_http else _CALL_ERRORS
    choices: list[st.SearchStrategy[Draft]] = [
        st.fixed_dictionaries({"status": _status}),
        st.fixed_dictionaries({"call_error": st.sampled_from(kinds)}),
    ]
    if over_http:
        choices.append(st.fixed_dictionaries({"stranger": _status}))
    return {**draw(st.one_of(choices)), "body": draw(body)}


@st.composite
def _answers(draw: st.DrawFn) -> Draft:
    over_http = draw(st.booleans())
    return {
        "rules": ["E3", "E6"],
        **({"needs": ["http"]} if over_http else {}),
        "client": {"retries": 0},
        "do": draw(st.sampled_from(_OPERATIONS)),
        "reply": draw(_reply(_near(200, 485, 496), over_http)),
    }


@st.composite
def _addresses(draw: st.DrawFn) -> Draft:
    odd_class = _near(64).filter(lambda text: b"\0" not in to_bytes(text))  # C cannot hold one.
    class_name = draw(st.just("orders") | st.text("az09-_A/\n\xe9", max_size=3) | odd_class)
    return {
        "rules": ["A2"],
        "client": {"class": class_name, "retries": 0},
        "do": "send_event",
        "id": draw(st.sampled_from(["o-1", ".", "..", "..."]) | _near(256, 314)),
        "name": from_bytes(draw(_valid | _anything)),
        "reply": {"call_error": "timeout"},
    }


@st.composite
def _retries(draw: st.DrawFn) -> Draft:
    retry_after = st.fixed_dictionaries({}, optional={"retry_after": st.sampled_from(["0", "x"])})
    reply = st.builds(dict.__or__, _reply(st.just(""), over_http=True), retry_after)
    return {
        "rules": ["H7"],
        "needs": ["http"],
        "client": {"retries": 1},
        "do": draw(st.sampled_from([*_OPERATIONS, "wait"])),
        "replies": draw(st.lists(reply, min_size=1, max_size=3)),
        "reply": {"frame": {"state": "cancelled"}},
    }


def _sequences() -> st.SearchStrategy[Draft]:
    def step(do: str, **arguments: st.SearchStrategy[Any]) -> st.SearchStrategy[Draft]:
        return st.fixed_dictionaries({"do": st.just(do), **arguments})

    id = st.sampled_from(["o-1", "o-1", "a b"])
    payload = _anything.map(from_bytes)
    settings = st.sampled_from(["", "cooloff_ms=0;", "approve_within_ms=1;", "cooloff_ms=-1;"])
    steps = st.one_of(
        step("status", id=id),
        step("start", id=id, input=st.builds("{}item={}".format, settings, payload)),
        step("send_event", id=id, name=st.sampled_from(["approved", "", "\xe9"]), payload=payload),
        step("cancel", id=id),
        step("wait", id=id, timeout_ms=st.just(0), event=st.sampled_from(["approved", "other"])),
        step("advance", ms=st.sampled_from([1, 1000, 86_400_000, 604_800_000])),
    )
    return st.lists(steps, max_size=10).map(
        lambda drawn: {"rules": ["R1"], "steps": [*drawn, {"do": "status"}]}
    )


KINDS: dict[str, st.SearchStrategy[Draft]] = {
    "frames": _frames(),
    "answers": _answers(),
    "addresses": _addresses(),
    "retries": _retries(),
    "sequences": _sequences(),
}
