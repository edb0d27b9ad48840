"""The Python client and the command take orders through the built component."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import wkflow
from gateway.tests.probe import TOKEN


def test_the_command_takes_an_order_through(url):
    def command(name, *arguments):
        words = ["wkflow", name, "orders", "a b%2F#é", "--url", url, "--token", TOKEN, *arguments]
        return subprocess.check_output(words, text=True, timeout=500)

    assert "running" in command("start", "item=lamp;cooloff_ms=0")
    assert "approved" in command("wait", "--event", "approved")
    command("send", "approved")
    assert command("wait", "--raw") == "shipped lamp"


def test_callers_at_the_same_time_each_reach_their_own_instance(url):
    def take_order(item):
        orders.start(item, f"item={item};cooloff_ms=0")
        orders.send_event(item, "approved")
        return orders.result(item)

    items = [f"item-{number}" for number in range(8)]
    with wkflow.Client("orders", url=url, token=TOKEN) as orders, ThreadPoolExecutor(8) as pool:
        assert list(pool.map(take_order, items)) == [f"shipped {item}".encode() for item in items]


@pytest.mark.parametrize(
    ("class_name", "token", "path", "message"),
    [
        ("orders", "mistyped", "", "call to orders/a failed: HTTP 401: wrong token"),
        ("orders", TOKEN, "/base", "call to orders/a failed: HTTP 404: not a call: expected"),
        ("ledger", TOKEN, "", "invalid address ledger/a: no such actor class"),
    ],
)
def test_a_client_knows_that_a_refused_event_was_not_sent(url, class_name, token, path, message):
    client = wkflow.Client(class_name, url=url + path, token=token)
    with client, pytest.raises(wkflow.WorkflowError, match=f"^{message}") as raised:
        client.send_event("a", "approved", bytes(100_000))
    assert (raised.value.kind, raised.value.undelivered) == ("call", True)


def test_an_event_whose_answer_is_lost_behind_the_gateway_is_recorded_once(url, runner):
    runner.mocks.lose_reply("orders", "event")
    with wkflow.Client("orders", url=url, token=TOKEN) as orders:
        orders.start("a")
        with pytest.raises(wkflow.WorkflowError) as raised:
            orders.send_event("a", "note")
    assert (raised.value.kind, raised.value.undelivered) == ("call", False)
    assert [event.name for event in runner.history("orders", "a").events] == ["note"]
