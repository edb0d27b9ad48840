"""The checks of maps, children and undos can fail, too."""

import pytest
from attrs import evolve

from soak import saga
from soak.invariants import INVARIANTS
from soak.ledger_server import serve_ledger
from soak.orders import Order
from soak.records import Claim, Commit, Records
from soak.tests.test_invariants import broken, call, replaced, status
from wkflow_runner import Runner
from wkflow_runner.orders import Entry, Ledger

LOST, TWICE, AGAIN, KEY, STUCK, UNDONE, CHILDREN, ONE_WORKER = INVARIANTS
INPUT = b"item=a;approve_within_ms=0"
HOLD, PACK = 4, 5
"""The positions at which the saga starts its children."""


@pytest.fixture(scope="module")
def sound():
    """Order a failed, b was cancelled while it waited, and c completed."""
    ledger = Ledger()
    with serve_ledger(ledger) as address:
        env = {"orders": {"LEDGER_URL": f"http://{address}"}}
        with Runner({"orders": saga.order}, clock="manual", env=env) as runner:
            client = runner.client("orders")
            client.start("a", INPUT)
            client.start("b", "item=b")
            cancelled = client.cancel("b")
            client.start("c", "item=c")
            client.send_event("c", "approved", b"1")
            histories = {i.id: runner.history("orders", i.id) for i in runner.instances().instances}
    endings = {"a": "failed", "b": "cancelled", "c": "completed"}
    return Records(
        orders=[Order(id, histories[id].input, (), (end,)) for id, end in endings.items()],
        calls=[
            call("cancel", status("cancelled", cancelled.positions), id="b"),
            call("approve", {"result": "ok"}, b"1", id="c"),
        ],
        histories=histories,
        ledger=ledger.entries(),
        claims=[Claim("a", "first", 1, answered_at=1), Claim("a", "second", 3, answered_at=3)],
        commits=[Commit("a", "first", 2, True), Commit("a", "first", 4, False)],
    )


def child(records, position):
    return records.histories["a"].positions[position].child.id


def changed(records, id, **changes):
    return evolve(
        records, histories={**records.histories, id: evolve(records.histories[id], **changes)}
    )


def instance(records, id, **changes):
    return changed(records, id, instance=evolve(records.histories[id].instance, **changes))


def position(records, id, index, **changes):
    return changed(
        records, id, positions=replaced(records.histories[id].positions, index, **changes)
    )


def without(records, entry):
    return evolve(records, ledger=[one for one in records.ledger if one.entry != entry])


def renamed(records, old, new):
    ledger = [evolve(one, entry=new) if one.entry == old else one for one in records.ledger]
    return evolve(records, ledger=ledger)


def never_cancelled(records):
    return instance(records, child(records, HOLD), state="waiting")


def lost_child(records):
    id = child(records, PACK)
    histories = {other: history for other, history in records.histories.items() if other != id}
    return evolve(without(records, f"pack:{id}"), histories=histories)


def second_child(records):
    twin = evolve(records.histories[child(records, PACK)], positions=())
    return evolve(records, histories={**records.histories, "twin": twin})


def lied_to(records):
    return changed(
        records, "a", events=replaced(records.histories["a"].events, 0, payload=b"failed\n")
    )


DOCTORED = {
    "undo-lost": (UNDONE, lambda r: without(r, "undo reserve-1:a")),
    "undo-lost-after-a-cancel": (UNDONE, lambda r: without(r, "undo reserve-0:b")),
    "a-childs-undo-lost": (UNDONE, lambda r: without(r, f"undo hold:{child(r, HOLD)}")),
    "wrong-effect-undone": (UNDONE, lambda r: renamed(r, "undo reserve-1:a", "undo charge:a")),
    "undone-in-the-wrong-order": (UNDONE, lambda r: evolve(r, ledger=r.ledger[::-1])),
    "effect-of-an-unfinished-step": (UNDONE, lambda r: position(r, "c", 1, state="waiting")),
    "effect-left-by-a-cancel": (
        UNDONE,
        lambda r: without(position(r, "b", 1, state="waiting"), "undo reserve-0:b"),
    ),
    "undo-under-a-new-key": (
        KEY,
        lambda r: evolve(r, ledger=[*r.ledger, Entry("x", "undo reserve-1:a", 1)]),
    ),
    "item-repeated": (AGAIN, lambda r: evolve(r, ledger=replaced(r.ledger, 0, times=2))),
    "still-undoing": (STUCK, lambda r: instance(r, "b", undoing=True)),
    "child-never-cancelled": (STUCK, never_cancelled),
    "step-after-a-cancel": (
        LOST,
        lambda r: evolve(r, calls=[*r.calls, call("cancel", status("cancelled", 1), id="b")]),
    ),
    "outcome-twice": (TWICE, lambda r: changed(r, "a", events=r.histories["a"].events * 2)),
    "child-lost": (CHILDREN, lost_child),
    "child-started-twice": (CHILDREN, second_child),
    "wrong-outcome": (CHILDREN, lied_to),
    "still-held": (STUCK, lambda r: instance(r, "b", error="held: a bug")),
    "stale-commit": (ONE_WORKER, lambda r: evolve(r, commits=[Commit("a", "first", 4, True)])),
}


def test_sound_records_break_nothing(sound):
    assert broken(sound) == []


@pytest.mark.parametrize(("invariant", "doctor"), DOCTORED.values(), ids=DOCTORED)
def test_a_doctored_record_breaks_its_invariant_alone(sound, invariant, doctor):
    assert broken(doctor(sound)) == [invariant]


def test_undos_of_an_order_that_completed_are_found(sound):
    completed = instance(sound, "a", state="completed")
    assert broken(evolve(completed, orders=replaced(sound.orders, 0, endings=["completed"]))) == [
        UNDONE
    ]
