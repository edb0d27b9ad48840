"""`serve` shows what the user's code logs."""

import re

import pytest

from wkflow import Client

FLOWS = """
import logging

log = logging.getLogger("shop")

async def pack(item):
    log.info("packing %s", item)

def charge():
    log.debug("not shown")
    try:
        {}[42]
    except KeyError:
        log.exception("declined")

def order(wf, input):
    wf.log.info("ordered %s", input.decode())
    wf.sleep("cool-off", 1)
    wf.map("weigh", lambda item: log.info("weighing %s", item), "ab")
    wf.map("pack", pack, "ab")
    wf.step("charge", charge)
"""


@pytest.fixture
def logged(serve, folder):
    def run_an_order(*options, input="", setup=""):
        (folder / "flows.py").write_text(FLOWS + setup)
        served = serve("orders=flows:order", *options)
        with Client("orders", url=served.url) as orders:
            orders.start("a", input)
            orders.result("a")
        return re.sub(r"(?m)^\d\d:\d\d:\d\d ", "", served.log.read_text()).splitlines()

    return run_an_order


def test_lines_from_info_up_are_shown_once_under_their_instance(logged):
    lines = logged(input="a lamp")
    assert sorted(line for line in lines if " | " in line and not line.startswith(" ")) == [
        "orders/a | ERROR shop: declined",
        "orders/a | INFO shop: packing a",
        "orders/a | INFO shop: packing b",
        "orders/a | INFO shop: weighing a",
        "orders/a | INFO shop: weighing b",
        "orders/a | INFO workflow: ordered a lamp",
    ]
    assert "  | KeyError: 42" in lines


def test_a_message_cannot_pass_for_a_line_of_the_log(logged):
    lines = logged(input="x\n00:00:00 orders/b: completed\r\x1b[2J\u2028")
    assert r"  | 00:00:00 orders/b: completed\r\x1b[2J\u2028" in lines


def test_quiet_shows_only_warnings_and_errors(logged):
    lines = logged("--quiet")
    assert [line for line in lines if line[0] != " "] == ["orders/a | ERROR shop: declined"]


def test_the_users_own_setup_is_kept_and_doubles_nothing(logged, folder):
    handlers = '[logging.StreamHandler(), logging.FileHandler("own.log")]'
    lines = logged(setup=f"logging.basicConfig(level=logging.DEBUG, handlers={handlers})")
    assert [line for line in lines if "not shown" in line] == ["orders/a | DEBUG shop: not shown"]
    assert "DEBUG:shop:not shown" in (folder / "own.log").read_text()
