"""The example actors, whose clients have no configuration, as real components under wasmtime."""

import pytest
from wasmtime.component import Variant

from conformance.drivers.wasm.host import ACTORS, ENGINE, Call, Guest, Reply, load, through
from conformance.tests.components.builds import LANGUAGES, example
from conformance.tests.components.scripted import (
    ACCEPTED,
    CALL_ERRORS,
    CANCELLED,
    DETAIL,
    WAITING,
    Script,
)
from wkflow import CallError
from wkflow_runner import Runner
from wkflow_runner.orders import Orders


@pytest.fixture(scope="module", params=LANGUAGES)
def checkout(request):
    """The example actor of each language, as its own build.sh makes it."""
    return example(request.param)


def ok(text):
    return Variant("ok", text)


def err(text):
    return Variant("err", text)


def test_an_actor_takes_an_order_through(checkout):
    with Runner({"orders": Orders()}, clock="manual") as runner:
        actor = Guest(checkout, through(runner))
        assert actor.invoke("place", "clé 1", "item=thé") == ok("running")
        runner.advance(1000)
        assert actor.invoke("approve", "clé 1") == ok("completed")
        assert runner.client("orders").result("clé 1") == "shipped thé".encode()

        assert actor.invoke("approve", "clé 1") == err("the workflow instance has finished")
        assert actor.invoke("approve", "other") == err("no such workflow instance")


def test_the_host_gets_the_address_unencoded_and_no_headers(checkout):
    host = Script(WAITING)
    assert Guest(checkout, host).invoke("place", "é %?", "a\0b") == ok("waiting")
    assert host.calls == [Call("orders/é %?", "POST", "/wasmkeep-workflow/v1/start", [], b"a\0b")]


@pytest.mark.parametrize("kind", CALL_ERRORS)
def test_a_call_error_comes_through_and_nothing_is_sent_again(checkout, kind):
    host = Script(CallError(kind, DETAIL))
    actor = Guest(checkout, host)
    message, _ = CALL_ERRORS[kind]
    assert actor.invoke("place", "o-1", "") == err(message)
    assert actor.invoke("approve", "o-1") == err(message)
    assert len(host.calls) == 2


def test_empty_strings_and_lists_from_the_host_are_not_freed(checkout):
    actor = Guest(checkout, Script(CallError("failed", ""), Reply(500, [("", "")], b""), WAITING))
    assert actor.invoke("place", "o-1", "") == err("call to orders/o-1 failed: ")
    assert actor.invoke("place", "o-1", "") == err("refused (500): ")
    assert actor.invoke("place", "o-1", "") == ok("waiting")


def test_a_wait_outlasts_an_outage(checkout):
    busy = Reply(503, [("server", "x"), ("Retry-After", "1")], b"busy")
    host = Script(ACCEPTED, WAITING, CallError("failed"), CallError("timeout"), busy, CANCELLED)
    assert Guest(checkout, host).invoke("approve", "o-1") == ok("cancelled")
    assert len(host.calls) == 6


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
    assert Guest(checkout, host).invoke("approve", "o-1") == err("refused (503): busy")


def test_a_wait_sleeps_between_polls_and_ends_at_its_deadline(checkout):
    host = Script(ACCEPTED, WAITING)
    assert Guest(checkout, host).invoke("approve", "o-1") == ok("waiting")
    assert 2 < len(host.calls) < 40  # Without pauses, two seconds hold thousands.


def test_the_call_is_the_only_import_beyond_wasi(checkout):
    imports = load(checkout).type.imports(ENGINE)
    assert [name for name in imports if not name.startswith("wasi:")] == [ACTORS]
    assert not [name for name in imports if name.startswith("wasi:http")]


def test_no_http_library_is_inside(checkout):
    binary = checkout.read_bytes()
    assert b"/wasmkeep-workflow/v1" in binary  # The client's own text can be found like this.
    marks = [b"HTTPStatusError", b"RemoteProtocolError", b"curl_easy", b"CURLOPT"]
    assert [mark for mark in marks if mark in binary] == []
