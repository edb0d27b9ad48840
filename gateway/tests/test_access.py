"""Who gets through the built component, and to what."""

import pytest

from gateway.tests.probe import AUTHORIZATION, ENV, ORDER, ROUTES, TOKEN, Probe, marks, unreadable

BOTH = "set WKFLOW_TOKEN and WKFLOW_CLASSES for the front"
NO_TOKEN = "set WKFLOW_TOKEN for the front"
NO_CLASSES = "set WKFLOW_CLASSES for the front"
BAD_TOKEN = "WKFLOW_TOKEN must be visible ASCII, with no spaces"
BAD_CLASS = "of WKFLOW_CLASSES: invalid actor address: class must match [a-z][a-z0-9-]{0,63}"


@pytest.mark.parametrize(
    ("env", "why"),
    [
        ({}, BOTH),
        ({"WKFLOW_TOKEN": "", "WKFLOW_CLASSES": ""}, BOTH),
        ({"WKFLOW_CLASSES": "orders"}, NO_TOKEN),
        (ENV | {"WKFLOW_TOKEN": " \r\n"}, NO_TOKEN),
        ({"WKFLOW_TOKEN": TOKEN}, NO_CLASSES),
        (ENV | {"WKFLOW_CLASSES": " , "}, NO_CLASSES),
        (ENV | {"WKFLOW_TOKEN": "two words"}, BAD_TOKEN),
        (ENV | {"WKFLOW_TOKEN": "clé"}, BAD_TOKEN),
        (ENV | {"WKFLOW_CLASSES": "*"}, f"entry 1 {BAD_CLASS}"),
        (ENV | {"WKFLOW_CLASSES": f"orders,{TOKEN}"}, f"entry 2 {BAD_CLASS}"),
    ],
)
def test_without_its_settings_it_refuses_everything_and_says_why(component, env, why):
    probe = Probe(component, env)
    for headers in ([AUTHORIZATION], [("authorization", b"Bearer ")], []):
        response = probe.send(headers=headers, body=unreadable())
        assert (response.status, marks(response)) == (403, [])
        assert response.body.decode() == f"the gateway is not configured: {why}\n"
    assert probe.calls == []


@pytest.mark.parametrize(
    ("token", "classes"),
    [
        (f"{TOKEN}\n", "refunds orders"),
        (f"\ufeff{TOKEN}\r\n", "\ufefforders\r\nrefunds\r\n"),
        (f"  {TOKEN}", "refunds, orders,"),
    ],
)
def test_settings_read_the_same_however_they_were_saved(component, token, classes):
    probe = Probe(component, {"WKFLOW_TOKEN": token, "WKFLOW_CLASSES": classes})
    for class_name in ("orders", "refunds", "ledger"):
        probe.send(target=f"/call/{class_name}/a{ROUTES}/start")
    assert [call.address for call in probe.calls] == ["orders/a", "refunds/a"]


@pytest.mark.parametrize(
    "offered",
    [
        [],
        [""],
        ["Bearer"],
        ["Bearer wrong"],
        [f"Bearer {TOKEN[:-1]}"],
        [f"Bearer {TOKEN}x"],
        [f"Bearer {TOKEN.lower()}"],
        [f"Bearer {TOKEN}\xff"],
        [f"Basic {TOKEN}"],
        [TOKEN],
        ["Bearer wrong", f"Bearer {TOKEN}"],
    ],
)
def test_a_wrong_token_gets_401(probe, offered):
    headers = [("authorization", value.encode("latin-1")) for value in offered]
    response = probe.send(headers=headers, body=unreadable())
    assert (response.status, marks(response), probe.calls) == (401, [], [])
    assert ("www-authenticate", "Bearer") in response.headers
    assert TOKEN.encode() not in response.body


def test_a_caller_without_the_token_learns_nothing_of_classes_or_routes(probe):
    targets = (f"{ORDER}/start", f"/call/ledger/a{ROUTES}/start", f"{ORDER}/other", "/")
    first, *others = (probe.send(target=target, headers=[]) for target in targets)
    assert first.status == 401
    assert others == [first] * 3


@pytest.mark.parametrize("class_name", ["ledger", "order", "orders2", "%6Cedger"])
def test_a_class_off_the_list_looks_like_one_that_is_not_served(probe, class_name):
    response = probe.send(target=f"/call/{class_name}/a{ROUTES}/start", body=unreadable())
    assert (response.status, response.body) == (400, b"no such actor class")
    assert (marks(response), probe.calls) == ([("wkflow-call-error", "invalid-address")], [])


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", f"{ROUTES}/start"),
        ("POST", f"{ROUTES}/status"),
        ("GET", f"{ROUTES}/event?name=61"),
        ("GET", f"{ROUTES}/cancel"),
        ("HEAD", f"{ROUTES}/status"),
        ("DELETE", f"{ROUTES}/cancel"),
        ("post", f"{ROUTES}/cancel"),
        ("POST", "/"),
        ("POST", "/admin"),
        ("POST", "/wasmkeep-workflow/v2/start"),
        ("POST", f"{ROUTES}/START"),
        ("POST", f"{ROUTES}/%73tart"),
        ("POST", f"{ROUTES}/start/"),
        ("POST", f"{ROUTES}/start?x=1"),
        ("POST", f"{ROUTES}/start#x"),
        ("POST", f"{ROUTES}/start;x"),
        ("POST", f"{ROUTES}/start\n"),
        ("POST", f"/{ROUTES}/start"),
        ("POST", f"/admin?{ROUTES}/start"),
        ("POST", f"{ROUTES}/start/../../../admin"),
        ("POST", f"/../../ledger/a{ROUTES}/start"),
        ("POST", f"/%2e%2e/%2e%2e/ledger/a{ROUTES}/start"),
        ("POST", f"{ROUTES}/events?name=61"),
        ("POST", f"{ROUTES}/event/../../../admin?name=61"),
        ("POST", f"{ROUTES}/event?name=61&name=62"),
        ("POST", f"{ROUTES}/event?name=61/../../admin"),
        ("POST", f"{ROUTES}/event?name=61\n"),
    ],
)
def test_no_other_route_is_relayed(probe, method, path):
    response = probe.send(method, f"/call/orders/o-1{path}", body=unreadable())
    # Marked as relayed, this 404 would read as "no such instance".
    assert (response.status, marks(response), probe.calls) == (404, [], [])
    assert response.body == b"the gateway relays only the routes of a workflow\n"


@pytest.mark.parametrize(
    ("start", "status"),
    [
        ("/call/orders/..", 400),
        ("/call/orders/%2E%2e", 400),
        ("/call/orders/..%2Fledger%2Fa", 400),
        ("/call/orders%2F..%2Fledger/a", 400),
        ("/call/orders%2Fa/b", 400),
        ("/call/orders/..%C0%AFledger", 400),
        ("/call/orders/a%00", 400),
        ("/call/orders/a%0D%0Ax:%20y", 400),
        ("/call/orders/a%", 400),
        ("/call/orders/", 400),
        ("/call/ORDERS/a", 400),
        ("/call/orders,refunds/a", 400),
        ("/call/../actor/ledger/a", 400),
        ("/call/orders", 404),
        ("/call/orders/a?", 404),
        ("//call/orders/a", 404),
        ("/x/../call/orders/a", 404),
        ("/actor/orders/a", 404),
        ("", 404),
    ],
)
def test_no_trick_in_an_address_reaches_an_actor(probe, start, status):
    response = probe.send(target=f"{start}{ROUTES}/start", body=unreadable())
    assert (response.status, probe.calls) == (status, [])
    assert ("wkflow-relayed", "1") not in response.headers
