"""Python in a component whose application has renamed its bindings."""

import pytest

from conformance.drivers.wasm.host import guest
from conformance.tests.components.scripted import WAITING, Script
from examples.actors.build import build
from wkflow import CallError

pytestmark = pytest.mark.release


@pytest.fixture(scope="module")
def renamed():
    return build("python", "conformance/tests/components/renamed")


@pytest.mark.parametrize("export", ["state", "async-state"])
def test_a_binding_that_is_passed_in_makes_the_call(renamed, export):
    assert guest(renamed, Script(WAITING)).invoke(export, "o-1") == "waiting"


def test_its_call_errors_are_recognised(renamed):
    said = guest(renamed, Script(CallError("invalid-address", "pas là"))).invoke("state", "o-1")
    assert said == "invalid address orders/o-1: pas là (undelivered: True)"


@pytest.mark.parametrize("kind", ["Client", "AsyncClient"])
def test_a_client_without_the_binding_says_how_to_pass_it(renamed, kind):
    complaint = guest(renamed, Script(WAITING)).invoke("make-client", kind, None)
    assert complaint.startswith("RuntimeError: there is no wit_world.imports.actors")
    assert "transport=HostTransport(actors)" in complaint


@pytest.mark.parametrize("kind", ["Client", "AsyncClient"])
def test_a_url_is_refused_in_plain_words(renamed, kind):
    complaint = guest(renamed, Script(WAITING)).invoke("make-client", kind, "gateway.invalid:80")
    assert complaint.startswith("ValueError: a component has no HTTP")


def test_no_http_module_was_imported(renamed):
    packages = {name.split(".")[0] for name in guest(renamed, Script(WAITING)).invoke("modules")}
    assert "wkflow" in packages
    assert packages.isdisjoint({"httpx", "httpcore", "h11", "anyio", "ssl"})
