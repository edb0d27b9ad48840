"""One workflow as Python and as a component: the same statuses, and the same history."""

import json
import re

import pytest

from wkflow_runner import History, Runner, check_replay

ENV = {"BANK_URL": "https://bank.example"}


def follow(runner, input, moves):
    """Each move is milliseconds to pass, "cancel", or the name of an event."""
    shop = runner.client("shop")
    seen = [shop.start("a", input), shop.status("a")]
    for move in moves:
        if isinstance(move, int):
            runner.advance(move)
        elif move == "cancel":
            seen.append(shop.cancel("a"))
        else:
            shop.send_event("a", move, move)
        seen.append(shop.status("a"))
    ids = [instance.id for instance in runner.instances().instances]
    return seen, [runner.history("shop", id).to_json() for id in ids]


def without_chance_or_paths(value):
    if isinstance(value, list):
        return list(map(without_chance_or_paths, value))
    if isinstance(value, dict):
        return {k: without_chance_or_paths(v) for k, v in value.items() if k != "traceback"}
    return re.sub(r"[0-9a-f]{32}|\S*/(?=built_shop)", "", value) if type(value) is str else value


@pytest.mark.parametrize(
    ("input", "moves", "state", "outcome"),
    [
        ("approval", ["approved", "other", 1000], "completed", b"approved"),
        ("approval", [1000, 5000], "completed", b"timed out"),
        ("approval", [1000, "cancel", 5000], "cancelled", None),
        ("steps 300", [], "completed", b"300"),
        ("flaky 3", [1000, "early", 2000], "completed", b"3"),
        ("flaky 4", [3000], "failed", 'step "charge" failed after 3 attempts: the bank is down'),
        ("crash", [1000, "early", 70_000], "waiting", "held: the workflow raised KeyError: 'sku'"),
        ("results", [1], "completed", b"true"),
        ("typed", [1], "completed", b"true"),
        ("saga", ["approved"], "completed", b"[true, true, 4, true]"),
        ("saga", ["rejected"], "failed", "not approved"),
        ("saga", ["cancel"], "cancelled", None),
        ("too_slow", [], "completed", b"the attempt timed out after 20 ms"),
        ("own_loops", [], "completed", b"[2, 4, 6]"),
        ("enum_moment", [], "completed", None),
        ("late_member", [], "completed", b"[20]"),
        ("countdown 2", ["kept", 3000], "completed", b"kept"),
        ("family steps 2,flaky 4", [3000], "completed", b'{"a.0": "2", "a.1": "failed"}'),
        ("family approval,approval", ["cancel"], "cancelled", None),
        (
            "surroundings",
            [],
            "completed",
            b'["-0", 1, ["https://bank.example", null], "running", 404, "reentrant"]',
        ),
    ],
)
def test_it_does_what_the_fake_does(hosting, shop_module, input, moves, state, outcome):
    with Runner({"shop": shop_module.shop}, clock="manual", env={"shop": ENV}) as fake:
        expected_statuses, expected_histories = follow(fake, input, moves)
    statuses, histories = follow(hosting(ENV)[0], input, moves)

    assert (statuses[-1].state, statuses[-1].output or statuses[-1].error) == (state, outcome)
    assert statuses == expected_statuses
    assert without_chance_or_paths(histories) == without_chance_or_paths(expected_histories)
    for exported in histories:
        assert check_replay(shop_module.shop, History.from_json(json.loads(json.dumps(exported))))
