import subprocess
import sys
from importlib import resources

import pytest

import wasmkeep.workflow
import wkflow
from wkflow.http import AsyncHTTPTransport, HTTPTransport


def test_both_names_offer_the_same_objects():
    assert wasmkeep.workflow.__all__ == wkflow.__all__
    for name in wkflow.__all__:
        assert getattr(wasmkeep.workflow, name) is getattr(wkflow, name)


@pytest.mark.parametrize("client", [wkflow.Client, wkflow.AsyncClient])
def test_the_class_also_goes_by_the_name_that_wasmkeeps_client_gives_it(client):
    for orders in (client(cls="orders"), client(class_name="orders"), client("orders")):
        assert (orders.cls, orders.class_name) == ("orders", "orders")
    with pytest.raises(TypeError, match="give only one"):
        client("orders", cls="refunds")


def test_both_are_typed():
    for package in ("wkflow", "wasmkeep.workflow"):
        assert resources.files(package).joinpath("py.typed").is_file()


def test_importing_it_imports_nothing_slow():
    program = (
        "import sys; from wasmkeep import workflow;"
        "print({'httpcore', 'httpx', 'asyncio', 'ssl', 'attrs'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_pytest_does_not_warn_if_it_was_imported_first():
    for package in (wkflow, wasmkeep.workflow):
        assert "PYTEST_DONT_REWRITE" in package.__doc__


def test_a_transport_of_the_wrong_style_is_refused_before_it_sends():
    with pytest.raises(TypeError, match="needs a Client"):
        wkflow.AsyncClient("orders", transport=HTTPTransport())
    with pytest.raises(TypeError, match="needs an AsyncClient"):
        wkflow.Client("orders", transport=AsyncHTTPTransport())
