"""What a fault really hit. Invariants that held under a fault that hit nothing prove nothing."""

from __future__ import annotations

from collections import Counter

from soak.records import Call, Records
from soak.saga import UNDO

KILLS_DURING_CALLS = "kills with calls in flight"
CUT_ATTEMPTS = "attempts of steps cut"
REPEATED_EFFECTS = "steps repeated after their effect"
LOST_REPLIES = "events recorded whose reply was lost"
OUTLASTED = "starts, events and cancels that a client's own retries carried over a kill"
REFUSED = "calls answered 500"
UNDONE = "effects undone"
CUT_ITEMS = "attempts of a map's items cut"
CUT_UNDOS = "attempts of undos cut"
CUT_CHILD_STARTS = "starts of children cut"
HELD = "instances found held"
HELD_MISFITS = "of those, by code that does not fit the record"
HELD_UNDOS = "of those, by an undo that fails"
DROPPED = "replies dropped"
STALE_COMMITS = "commits refused because the lease was lost"


def evidence(records: Records) -> Counter[str]:
    calls, histories = records.calls, records.histories.values()
    positions = [position for history in histories for position in history.positions]
    cut = Counter(p.kind for p in positions for failure in p.failures if failure.ended_at is None)
    recorded = {event.payload for history in histories for event in history.events}
    in_doubt = [call for call in calls if call.is_in_doubt]
    writes = [call for call in calls if not call.action.startswith("await")]
    held = [left.instance.held for left in records.left_by_kills if left.instance.held]
    return Counter({
        **records.counts,
        "calls": len(calls),
        "kills, with those during a start-up": len(records.killed_at),
        KILLS_DURING_CALLS: sum(any(_spans(c, at) for c in calls) for at in records.killed_at),
        CUT_ATTEMPTS: cut.total(),
        CUT_ITEMS: cut["item"],
        CUT_UNDOS: cut["undo"],
        CUT_CHILD_STARTS: cut["child"],
        HELD: len(held),
        HELD_MISFITS: sum("bug" not in reason and "bank" not in reason for reason in held),
        HELD_UNDOS: sum("bank" in reason for reason in held),
        "runs claimed by workers": len({claim.token for claim in records.claims}),
        STALE_COMMITS: sum(not commit.was_accepted for commit in records.commits),
        "children": sum(history.instance.parent is not None for history in histories),
        UNDONE: sum(entry.entry.startswith(UNDO) for entry in records.ledger),
        REPEATED_EFFECTS: sum(entry.times > 1 for entry in records.ledger),
        "calls broken with no answer": len(in_doubt),
        LOST_REPLIES: sum(call.payload in recorded for call in in_doubt),
        "starts and cancels recorded whose reply was lost": sum(
            _took_effect(call, records) for call in in_doubt
        ),
        "calls reported undelivered": sum(bool(c.outcome.get("undelivered")) for c in calls),
        OUTLASTED: sum(call.error is None and _outlasted(call, records) for call in writes),
        REFUSED: sum(call.error == "refused" for call in calls),
        "calls sent again after an error": sum(call.is_resend for call in calls),
    })  # fmt: skip


def _spans(call: Call, moment: int) -> bool:
    return call.began_at <= moment <= call.ended_at


def _outlasted(call: Call, records: Records) -> bool:
    """No restart takes under 100 ms, so a sooner answer is the dying runner's."""
    return any(call.began_at <= at < call.ended_at - 100 for at in records.killed_at)


def _took_effect(call: Call, records: Records) -> bool:
    if call.id not in records.histories:
        return False
    instance = records.histories[call.id].instance
    if call.action == "cancel":
        return instance.state == "cancelled" and _spans(call, instance.updated_at)
    return call.action == "start" and _spans(call, instance.created_at)
