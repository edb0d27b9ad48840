"""The suite's own cases, and the reading of anybody's."""

import re
from pathlib import Path

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.tests.command import ROOT
from wkflow_conformance._cases.loading import load_cases
from wkflow_conformance._cases.notation import expected_bytes, from_bytes, show, to_bytes
from wkflow_conformance._cases.replies import encode_frame
from wkflow_conformance._files import Table, parse_toml
from wkflow_conformance._rules import GROUPS, RULES, WITHOUT_CASES

PROTOCOL = "".join(
    (ROOT / "docs" / page).read_text() for page in ["protocol.md", "fake-vs-real.md"]
)


@pytest.fixture(scope="module")
def cases():
    return load_cases()


def test_no_rule_is_missed_in_the_manual():
    for group in GROUPS:
        numbers = [int(id[1:]) for id in RULES if id[0] == group]
        assert numbers == list(range(1, len(numbers) + 1))
    assert set(re.findall(r"^[-|] ([A-Z]\d+)\b", PROTOCOL, re.M)) == set(RULES)


def test_a_rule_is_read_whole_and_alone():
    assert RULES["E9"].startswith("(ours) an error also says")
    assert RULES["E9"].endswith("Nor is any H2 answer.")
    assert RULES["E5"].count("When: ") == 5
    assert RULES["H8"].startswith("an event is sent at most once, ")


def test_every_rule_has_a_case_or_a_stated_reason(cases):
    cited = {rule for case in cases if case.judges_a_client for rule in case.rules}

    assert set(RULES) - cited == set(WITHOUT_CASES)


def test_no_two_cases_are_alike(cases):
    names_by_content = {}
    for case in cases:
        content = hash(repr(attrs.evolve(case, name="", rules=())))
        names_by_content.setdefault(content, []).append(case.name)

    assert [names for names in names_by_content.values() if len(names) > 1] == []


def test_frames_are_laid_out_as_the_protocols_example():
    frame = {"state": "waiting", "wake_at": 42, "names": "approved\npaid", "positions": 3}

    assert f"\n{encode_frame(Table(frame, 'here')).hex()}\n" in PROTOCOL


def test_the_notation():
    assert to_bytes("é<ff><e2 82><3*ab><2*<00>><b>") == b"\xc3\xa9\xff\xe2\x82ababab\0\0<b>"


def test_a_proxys_page_is_shown_as_it_is():
    assert show(b"<html><body>502</body><ff>") == '"<html><body>502</body><3c>ff>"'


NEAR_MARKUP = [b"<ff>", b"<...>", b"<2*", b"<", b"<" * 20, b">" * 20, b"a" * 20, b"2*", b"ff>"]


@given(st.lists(st.binary(max_size=3) | st.sampled_from(NEAR_MARKUP)))
def test_bytes_as_shown_read_back_as_the_same_bytes(parts):
    data = b"".join(parts)
    written = parse_toml(f"it = {show(data)}", "here").text("it")

    assert show(data).isprintable()
    assert expected_bytes(written) == to_bytes(from_bytes(data)) == data


def test_list_shows_cases_by_rule(command):
    assert command("list", "-k", "A3", "-k", "id-with-a-plus").out.startswith(
        f'A3: {RULES["A3"]}\n\nA3 (5)\n  id-dot  (core: a wrong "unknown")\n'
    )
    assert "50 ms of CPU" in command("list", "-k", "K4").out
    assert f"K4 has no case: {WITHOUT_CASES['K4']}" in command("list").out
    assert command("list", "-k", "no-such-case").status == 1


@pytest.mark.parametrize(
    ("case", "problem"),
    [
        ('rules = ["Z1"]\nexpect = "ok"', "rules must list ids"),
        ('needs = ["magic"]\nexpect = "ok"', "needs may list only"),
        ("", '"expect" is missing'),
        ("expect = []", "it must allow some outcome"),
        ('expect = "fine"', "an outcome is a table or one of ok, unknown"),
        ('expect = { state = "running", postions = 1 }', 'unknown field "postions"'),
        ('expect = { call = "x" }', '"undelivered" is missing'),
        ('expect = "ok"\nrequets = 1', 'unknown field "requets"'),
        ('expect = "ok"\nrequests = [1]', '"requests" must be a number or a [low, high]'),
        ('expect = "ok"\nstored = { event = [] }', 'unknown field "stored.event"'),
        ('expect = "ok"\nreply = "vanish"', "a reply is a table or one of"),
        ('expect = "ok"\nreply = { frame = { wake_at = -1 } }', '"frame.wake_at" must be a number'),
        ('client = { class = "a<00>" }\nexpect = "ok"', "a class never holds NUL"),
        ('core = true\nexpect = "ok"', '"core" must be a string'),
        ('do = "wait"\ntimeout_ms = "soon"\nexpect = "ok"', '"timeout_ms" must be a whole number'),
        ('do = "jump"', '"do" must be one of'),
        ('steps = [{ do = "advance", ms = 1 }]', "it has no operation"),
        ('steps = [{ expect = "ok" }, { do = "advance" }]', 'step 2: "ms" is missing'),
        ('portable = true\nrequests = 2\nexpect = "ok"', "a portable case may use nothing"),
        ('portable = true\ndo = "http"\nexpect = "ok"', '"line" is missing'),
        ('do = "http"\nline = "GET /"\nexpect = "ok"', "an http step must be portable"),
        ('portable = true\nreply = "stall"\nexpect = "ok"', "a portable case may use nothing"),
    ],
)
def test_a_wrong_case_is_refused_with_its_place(command, case, problem):
    Path("mine.toml").write_text(f'[defaults]\nrules = ["S1"]\n[my-case]\n{case}')
    ran = command("list", "--cases", "mine.toml")

    assert ran.status == 2
    assert "mine.toml: my-case" in ran.err
    assert problem in ran.err
