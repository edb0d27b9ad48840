"""Each check can fail: sound records pass, and each doctored one breaks the invariant it should."""

import pytest
from attrs import evolve

from soak import evidence
from soak.__main__ import judge
from soak.invariants import INVARIANTS
from soak.orders import Order
from soak.records import Call, Records
from wkflow_runner import Runner
from wkflow_runner._engine.records import Failure
from wkflow_runner.orders import Entry, Orders

LOST, TWICE, AGAIN, KEY, STUCK, *_ = INVARIANTS
INPUT = b"item=a;cooloff_ms=0"
KILLED_AT = 5
OK = {"result": "ok"}


def status(state, positions):
    return {"result": "status", "state": state, "positions": positions}


def error(kind, undelivered=False):
    return {"result": "error", "kind": kind, "message": b"...", "undelivered": undelivered}


def call(action, outcome, payload=None, id="a", during=(0, 1)):
    return Call("go", id, action, payload, False, *during, outcome)


def replaced(items, index, **changes):
    old = items[index]
    new = old._replace(**changes) if isinstance(old, tuple) else evolve(old, **changes)
    return (*items[:index], new, *items[index + 1 :])


@pytest.fixture(scope="module")
def sound():
    """One order. A kill cut its charge after the effect, and took the reply to its note."""
    orders = Orders()
    with Runner({"orders": orders}, clock="manual") as runner:
        client = runner.client("orders")
        client.start("a", INPUT)
        client.send_event("a", "note", b"1")
        client.send_event("a", "approved", b"2")
        end = runner.history("orders", "a")
    left = replaced(end.positions[:4], 3, state="running", result=None)
    cut = {"attempts": 2, "failures": (Failure(1, 0, None, "cut"),), "result": '"charge:a#2"'}
    return Records(
        orders=[Order("a", INPUT, ("start", "note", "approve"), ("completed",))],
        calls=[
            call("start", status("running", 0)),
            call("note", error("call"), b"1", during=(KILLED_AT - 1, KILLED_AT + 1)),
            call("approve", OK, b"2"),
            call("note", error("call"), b"3"),
            call("note", error("finished"), b"4"),
            call("cancel", status("completed", 6)),
        ],
        histories={"a": evolve(end, positions=replaced(end.positions, 3, **cut))},
        ledger=replaced(orders.ledger.entries(), 1, times=2),
        killed_at=[KILLED_AT],
        left_by_kills=[evolve(end, positions=left)],
    )


def also(*calls):
    return lambda r: evolve(r, calls=[*r.calls, *calls])


def note_ended(outcome):
    return lambda r: evolve(r, calls=replaced(r.calls, 1, outcome=outcome))


def history(**changes):
    """Each change is a function of the old value."""

    def doctor(r):
        old = r.histories["a"]
        new = evolve(old, **{name: change(getattr(old, name)) for name, change in changes.items()})
        return evolve(r, histories={"a": new})

    return doctor


def step(index, **changes):
    return history(positions=lambda positions: replaced(positions, index, **changes))


def ledger(index, **changes):
    return lambda r: evolve(r, ledger=replaced(r.ledger, index, **changes))


def ended(state, endings=("completed",)):
    change = history(instance=lambda i: evolve(i, state=state), error=lambda _: "a step failed")
    return lambda r: evolve(
        change(r), calls=r.calls[:-1], orders=replaced(r.orders, 0, endings=endings)
    )


def both(first, second):
    return lambda r: second(first(r))


DOCTORED = {
    "start-lost": (LOST, lambda r: evolve(r, calls=[evolve(r.calls[0], id="b"), *r.calls])),
    "input-lost": (LOST, history(input=lambda _: b"")),
    "event-lost": (LOST, history(events=lambda events: events[:1])),
    "cancel-lost": (LOST, also(call("cancel", status("cancelled", 6)))),
    "cancel-ignored": (LOST, also(call("cancel", status("waiting", 3)))),
    "step-after-the-end": (LOST, also(call("cancel", status("completed", 5)))),
    "position-lost": (LOST, also(call("await-approval", status("waiting", 7)))),
    "acknowledged-twice": (TWICE, history(events=lambda events: (*events, events[1]))),
    "in-doubt-twice": (TWICE, history(events=lambda events: (*events, events[0]))),
    "never-sent": (TWICE, history(events=lambda events: replaced(events, 0, payload=b"9"))),
    "undelivered-but-recorded": (TWICE, note_ended(error("call", undelivered=True))),
    "refused-but-recorded": (TWICE, note_ended(error("refused"))),
    "finished-but-recorded": (TWICE, note_ended(error("finished"))),
    "effect-after-the-record": (AGAIN, step(3, result='"charge:a#1"')),
    "record-replaced": (AGAIN, step(0, attempted_at=1)),
    "cut-without-a-kill": (AGAIN, lambda r: evolve(r, left_by_kills=[])),
    "attempt-not-counted": (AGAIN, both(step(4, result='"notify:buyer#2"'), ledger(2, times=2))),
    "record-without-an-effect": (AGAIN, lambda r: evolve(r, ledger=r.ledger[:-1])),
    "a-key-of-its-own": (KEY, lambda r: evolve(r, ledger=[*r.ledger, Entry("x", "charge:a", 1)])),
    "a-neighbours-key": (KEY, both(step(4, result='"charge:a#1"'), ledger(2, entry="charge:a"))),
    "still-running": (STUCK, ended("running")),
    "still-waiting": (STUCK, ended("waiting")),
    "wrong-ending": (STUCK, ended("cancelled")),
    "wrong-failure": (STUCK, ended("failed", ("failed",))),
    "never-began": (STUCK, lambda r: evolve(r, orders=[*r.orders, evolve(r.orders[0], id="b")])),
}


def broken(records):
    return [name for name, check in INVARIANTS.items() if list(check(records))]


def test_sound_records_break_nothing(sound):
    assert broken(sound) == []


@pytest.mark.parametrize(("invariant", "doctor"), DOCTORED.values(), ids=DOCTORED)
def test_a_doctored_record_breaks_its_invariant_alone(sound, invariant, doctor):
    assert broken(doctor(sound)) == [invariant]


def test_the_verdict_needs_every_client_every_hit_and_every_invariant(sound):
    starts = [evolve(sound.calls[0], client=client) for client in ("python", "c", "zig")]
    whole = also(*starts)(sound)
    hits = [evidence.KILLS_DURING_CALLS, evidence.CUT_ATTEMPTS]
    hits += [evidence.REPEATED_EFFECTS, evidence.LOST_REPLIES]
    assert [evidence.evidence(whole)[hit] for hit in hits] == [1, 1, 1, 1]
    assert judge(whole, hits)
    assert not judge(sound, hits)
    assert not judge(evolve(whole, killed_at=[KILLED_AT + 2]), hits)
    assert not judge(whole, [evidence.OUTLASTED])
    assert not judge(ended("running")(whole), [])
