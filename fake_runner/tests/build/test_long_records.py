"""The longest record: it replays in a component, and the fake warns past it."""

import logging

import pytest

from wkflow._core.address import Address
from wkflow_runner import Runner
from wkflow_runner._runner.long_records import LONGEST_RECORD

ADD_STEPS = """WITH RECURSIVE numbers (n) AS (SELECT 0 UNION SELECT n + 1 FROM numbers LIMIT ?)
    INSERT OR REPLACE INTO wkflow_positions
    SELECT 1, n, 'step', 'step-' || n, 'done', 0, 0, NULL, 1, 0, NULL, NULL, '"a result"'
    FROM numbers"""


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


@pytest.mark.parametrize(("is_plain", "longest"), [(True, 8000), (False, 1600)])
def test_the_fake_warns_once_past_it(caplog, is_plain, longest):
    def grow(wf, count):
        for number in range(int(count)):
            wf.step("step", lambda: "a result" if is_plain else {"a": "result"})
            if number > longest and number % 100 == 0:
                wf.sleep("so that it runs again", 1)

    with Runner({"grow": grow}, clock="manual") as runner:
        client = runner.client("grow")
        for id, count in (("fits", longest), ("just-over", longest + 1), ("over", longest + 400)):
            client.start(id, str(count))
            runner.advance(10)
            client.result(id)
    just_over, over = warnings(caplog)
    assert over.startswith("grow/over: ")
    assert just_over.startswith(
        f"grow/just-over: its record of {longest + 1:,} positions is too long to replay in a built "
        "component, where the limit is 8,000 plain steps"
    )
