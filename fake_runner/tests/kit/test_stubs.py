import codecs
import json
import re
import subprocess
import sys

import pytest

from wkflow_runner import Runner, Stub
from wkflow_runner._testing.stubs_file import MAX_FILE_BYTES, read_stubs

HOUR = 3_600_000
ORDER = [
    {"step": "reserve"},
    {"sleep": "cool off", "ms": HOUR},
    {
        "wait": "decided",
        "ms": 24 * HOUR,
        "on_timeout": [{"fail": "too late"}],
        "on_payload": {
            "no": [{"fail": "refusé"}],
            "": [{"complete": {"hex": "ff00"}}],
            "ask": [{"wait": "asked", "on_payload": {"yes": [{"complete": {"json": {"é": 1}}}]}}],
        },
    },
    {"complete": "shipped"},
]


def outcome(stub, *events):
    with Runner({"orders": stub}, clock="manual") as runner:
        orders = runner.client("orders")
        orders.start("o-1", "lamp")
        for name, payload in events:
            orders.send_event("o-1", name, payload)
        runner.advance(25 * HOUR)
        status = orders.status("o-1")
        return status.error or (status.state if status.output is None else status.output)


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([], "too late"),
        ([("decided", "yes")], b"shipped"),
        ([("decided", "no")], "refusé"),
        ([("decided", "")], b"\xff\x00"),
        ([("decided", "ask")], "waiting"),
        ([("decided", "ask"), ("asked", "yes")], '{"é":1}'.encode()),
        ([("decided", "ask"), ("asked", "no")], b"shipped"),
    ],
)
def test_a_stub_chooses_by_timeout_and_payload(events, expected):
    assert outcome(Stub(ORDER), *events) == expected


def test_a_stub_that_reaches_its_end_gives_what_it_met():
    stub = Stub(
        [{"input": True}, {"step": "a"}, {"wait": "e"}, {"wait": "f", "ms": 1}, {"output": "z"}]
    )
    assert outcome(stub, ("e", "p")) == b"lamp,a,[p],none,z"
    assert outcome(Stub([])) == b""


def nested(depth):
    return [{"wait": "e", "on_timeout": nested(depth - 1)}] if depth else []


@pytest.mark.parametrize(
    ("instructions", "message"),
    [
        ({"sleep": "a"}, "workflow must be an array of instructions"),
        (["sleep"], "workflow[0] must be a JSON object"),
        ([{"slep": "a", "ms": 1}], 'fail, output, input; this has "slep", "ms"'),
        ([{"sleep": "a", "fail": "b"}], 'this has "sleep", "fail"'),
        ([{"step": "a"}, {"sleep": "a"}], 'workflow[1]: "ms" is missing'),
        ([{"sleep": "a", "ms": "1h"}], '"ms" must be a whole number'),
        ([{"sleep": "a", "ms": -1}], '"ms" must be a whole number'),
        ([{"wait": "a", "timeout": 1}], "the fields: wait, ms, on_timeout, on_payload"),
        ([{"wait": "a" * 40_000}], "workflow[0]: name must be at most"),
        ([{"wait": "a", "on_payload": []}], '"on_payload" must be an object'),
        ([{"wait": "a", "on_timeout": {"fail": "x"}}], "workflow[0].on_timeout must be an array"),
        (
            [{"wait": "a", "on_payload": {"no": [{"fail": 1}]}}],
            'workflow[0].on_payload["no"][0]: "fail" must be a string',
        ),
        ([{"complete": {"total": 3}}], '"complete" must be a string, {"json": ...} or bytes'),
        ([{"complete": {"json": {1, 2}}}], '"complete" is not JSON'),
        ([{"complete": {"hex": "f"}}], '"complete" is not valid hex'),
        ([{"complete": "x" * 2**24}], "workflow[0]: the workflow's output takes"),
        (nested(40), "branches nest at most 32 deep"),
    ],
)
def test_a_bad_stub_is_refused_with_its_field(instructions, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        Stub(instructions)


TEXT = json.dumps({"orders": ORDER}, indent="\t", ensure_ascii=False)


@pytest.mark.parametrize(
    "data",
    [TEXT.encode(), codecs.BOM_UTF8 + TEXT.replace("\n", "\r\n").encode(), TEXT.encode("utf-16")],
    ids=["plain", "bom-crlf", "utf-16"],
)
def test_a_file_reads_the_same_however_it_was_saved(data, tmp_path):
    (tmp_path / "stubs.json").write_bytes(data)
    assert outcome(read_stubs(tmp_path / "stubs.json")["orders"], ("decided", "no")) == "refusé"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{\r\n"a": [\r\n{"step" "x"}]}', "line 3, column 9: Expecting ':'"),
        (b"", "line 1, column 1"),
        (b"[]", "it must give classes their instructions"),
        (b'{"a": [], "a": []}', '"a" is given twice'),
        (b'{"a": [], "b": [{"sleep": "x"}]}', 'b[0]: "ms" is missing'),
        (b'{"a": [{"fail": "\xe9"}]}', "it is not utf-8 text, at byte 17"),
        pytest.param(b"[" * 10**6, "its JSON is nested too deeply", id="deep"),
        pytest.param(b" " * (MAX_FILE_BYTES + 1), "it is larger than the limit", id="large"),
        (None, "No such file"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_or_field(data, message, tmp_path):
    if data is not None:
        (tmp_path / "stubs.json").write_bytes(data)
    with pytest.raises(ValueError, match=re.escape(f"stubs.json: {message}")):
        read_stubs(tmp_path / "stubs.json")


def test_a_stub_imports_nothing_that_a_component_lacks():
    script = "import sys; from wkflow_runner import Stub; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "wkflow_runner._testing.stubs" in loaded
    assert not {"sqlite3", "ssl", "wkflow_runner._host"} & set(loaded)
