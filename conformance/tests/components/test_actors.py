"""The example actors, whose clients have no configuration, as real components under wasmtime."""

import httpx
import pytest

from conformance.drivers.wasm.host import Call, Reply, guest
from conformance.tests.components.scripted import (
    ACCEPTED,
    CANCELLED,
    LANGUAGES,
    WAITING,
    Script,
    post,
)
from examples.actors.build import example
from wkflow import CallError
from wkflow_runner import Component, Runner
from wkflow_runner._wasm.program import load

pytestmark = pytest.mark.release


@pytest.fixture(scope="module", params=LANGUAGES)
def checkout(request):
    """The example actor of each language, as its own build.sh makes it."""
    return example(request.param)


def ok(text):
    return 200, text


def err(text):
    return 502, text


def test_an_actor_answers_http_and_takes_an_order_through(checkout):
    classes = {"checkout": Component(checkout), "orders": Component(example("orders"))}
    with Runner(classes) as runner, runner.serve() as server, httpx.Client() as http:

        def send(path, text="", method="POST"):
            response = http.request(method, f"{server.url}/actor/checkout/{path}", content=text)
            return response.status_code, response.text

        assert send("clé 1/place", "item=thé;cooloff_ms=0") == ok("running")
        assert send("clé 1/approve") == ok("completed")
        assert runner.client("orders").result("clé 1") == "shipped thé".encode()

        assert send("clé 1/approve") == err("the workflow instance has finished")
        assert send("other/approve") == err("no such workflow instance")
        assert send("other/refund") == (404, "try /place or /approve")
        assert send("other/place", method="GET") == (405, "only POST is allowed")


def test_the_host_gets_the_address_unencoded_and_no_headers(checkout):
    host = Script(WAITING)
    assert post(guest(checkout, host, "é %?"), "/place", "a\0b") == ok("waiting")
    assert host.calls == [Call("orders/é %?", "POST", "/wasmkeep-workflow/v1/start", [], b"a\0b")]


def test_empty_strings_and_lists_from_the_host_are_not_freed(checkout):
    actor = guest(checkout, Script(CallError("failed", ""), Reply(500, [("", "")], b""), WAITING))
    assert post(actor, "/place") == err("call to orders/o-1 failed: ")
    assert post(actor, "/place") == err("refused (500): ")
    assert post(actor, "/place") == ok("waiting")


@pytest.mark.parametrize(
    "headers",
    [
        [],
        [("retry-after", "")],
        [("retry-after", "1.5")],
        [("retry-after-ms", "1")],
        [("retry-after", "soon"), ("retry-after", "1")],
    ],
    ids=str,
)
def test_a_refusal_without_retry_after_in_seconds_ends_a_wait(checkout, headers):
    host = Script(ACCEPTED, Reply(503, headers, b"busy"), CANCELLED)
    assert post(guest(checkout, host), "/approve") == err("refused (503): busy")


@pytest.mark.parametrize("language", ["c", "zig"])
def test_the_client_needs_no_import_of_the_host_but_actors(language):
    assert load(example(language)).host_interfaces == ["actors"]


def test_no_http_library_is_inside(checkout):
    binary = checkout.read_bytes()
    assert b"/wasmkeep-workflow/v1" in binary  # The client's own text can be found like this.
    marks = [b"HTTPStatusError", b"RemoteProtocolError", b"curl_easy", b"CURLOPT"]
    assert [mark for mark in marks if mark in binary] == []
