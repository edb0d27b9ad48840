import enum

import pytest

from python.tests.frames import frame
from python.tests.scripted import Script
from wkflow import Answer, WorkflowError

OK = Answer(200, frame())
LIMIT = 16_777_216


def test_a2_a_lone_surrogate_is_not_utf8(scripted):
    orders, script = scripted(OK)
    with pytest.raises(WorkflowError, match=r"orders/\ufffd{3}/: .*name must be UTF-8$"):
        orders.status("\ud800/")
    assert script.requests == []


def test_a_str_enum_is_sent_as_its_value(make_client):
    names = enum.Enum("Names", {"CLASS": "orders", "ID": "o-1"}, type=str)
    script = Script(OK)
    make_client(names.CLASS, transport=script).status(names.ID)
    assert script.requests[0].address == "orders/o-1"


def test_a5_holds_for_the_answer_of_any_transport(scripted):
    orders, _ = scripted(Answer(200, frame() + bytes(LIMIT)))
    with pytest.raises(WorkflowError, match="body too large") as raised:
        orders.status("a")
    assert not raised.value.undelivered
