"""The longest record: it replays in a component, and the fake warns past it."""

import logging

import pytest

from fake_runner.tests.build.conftest import ADD_STEPS, spent_ms
from wkflow._core.address import Address
from wkflow_runner import Runner
from wkflow_runner._runner.long_records import LONGEST_RECORD, weight_of


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING]


def test_the_longest_record_replays_and_goes_on(hosting, caplog):
    runner, shop = hosting()
    shop.start("a", "long_record step 0")
    shop.wait("a", event="more")
    # Running so many steps would take a minute, since each yield replays those before it.
    with runner.core.components._residence.visit(Address("shop", "a")) as actor:
        actor.storage.read(ADD_STEPS, [LONGEST_RECORD])
        input = f"long_record step {LONGEST_RECORD}".encode()
        actor.storage.read("UPDATE wkflow_values SET value = ? WHERE name = 'input'", [input])

    runner.advance(30_000)  # The host drops an idle instance.
    shop.send_event("a", "more", "yes")
    shop.send_event("a", "more", "")
    shop.result("a")
    assert (shop.status("a").positions, warnings(caplog)) == (LONGEST_RECORD + 3, [])


RECORDS = {
    **dict.fromkeys(["step", "undo", "item", "sleep", "typed", "date", "small-json", "child"], 100),
    **dict.fromkeys(["json", "numbers", "text", "typed-list"], 4),
    "any": 100,
}


@pytest.mark.release
@pytest.mark.parametrize("kind", RECORDS)
def test_the_weight_of_a_record_errs_on_the_safe_side(hosting, unhurried, kind):
    runner, shop = hosting(others={"child": lambda wf, _: None})

    def replay_ms(id, count):
        shop.start(id, f"long_record {kind} {count}")
        runner.advance(10_000)
        # The first event may also parse the latest results, if the stopwatch allows it.
        shop.send_event(id, "more", "yes")
        runner.advance(0)
        spent = spent_ms(runner, id)
        shop.send_event(id, "more", "yes")
        runner.advance(0)
        return max(spent)

    ms = replay_ms("a", RECORDS[kind]) - replay_ms("empty", 0)
    positions = runner.history("shop", "a").positions[:-5]
    weight = weight_of(positions, reads_types=kind in ("typed", "typed-list", "date"))
    assert 0 < ms / weight * LONGEST_RECORD < 35  # The rest of an event is for a step.


@pytest.mark.parametrize(
    ("result", "returns", "longest"),
    [("a result", None, 8000), (7, int, 1300), ([1] * 25_000, None, 6)],
    ids=["plain", "typed", "large"],
)
def test_the_fake_warns_once_past_it(caplog, result, returns, longest):
    def grow(wf, count):
        for number in range(int(count)):
            wf.step("step", lambda: result, returns=returns)
            if number > longest and number % 100 == 0:
                wf.sleep("so that it runs again", 1)

    with Runner({"grow": grow}, clock="manual") as runner:
        client = runner.client("grow")
        for id, count in (("fits", longest), ("over", longest * 6 // 5)):
            client.start(id, str(count))
            runner.advance(100)
            client.result(id)
    [warning] = warnings(caplog)
    assert warning.startswith("grow/over: its record may be too much to replay in a built compo")
