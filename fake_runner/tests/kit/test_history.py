"""Listing, describing, exporting and importing."""

import copy
import json
import re

import pytest

from fake_runner.tests.flows import END_OF_TIME, Flaky, echo, waits
from wkflow_runner import (
    Archive,
    History,
    HistoryError,
    Runner,
    UnknownInstance,
    check_replay,
    read_histories,
)
from wkflow_runner._history import files


def varied(wf, input):
    wf.step("json", lambda: {"é": [1, None]})
    wf.step("bytes", lambda: b"\xff")
    wf.step("none", lambda: None)
    wf.try_step("\x1b[2J", Flaky(99))
    wf.sleep("nap", 1)
    wf.wait_for_event("late", 0)
    wf.wait_for_event("go")
    wf.wait_for_event("never")


@pytest.fixture
def history(serving):
    runner, client = serving(varied, max_attempts=2)
    runner.mocks.cut_step("w", "json")
    client.start("é", b"\xff\x1b")
    client.send_event("é", "go", "line\r\nbreak")
    client.send_event("é", "spare")
    runner.run_until_blocked("w", "é")
    return runner.history("w", "é")


@pytest.mark.parametrize("layout", ["[{0}, {0}]", "{0}\n\n{0}\n", "\ufeff{0}\n\ufeff{0}"])
@pytest.mark.parametrize(("indent", "newline"), [(None, "\n"), ("\t", "\r\n")])
def test_exports_read_the_same_however_they_were_saved(history, tmp_path, layout, indent, newline):
    text = json.dumps(history.to_json(), indent=indent, ensure_ascii=False)
    (tmp_path / "h").write_text(layout.format(text), "utf-8", newline=newline)
    assert read_histories(tmp_path / "h") == [history, history]


def test_unknown_fields_and_times_rounded_to_doubles_are_read(history):
    document = history.to_json() | {"later": 1, "wake_at": 9223372036854776000}
    assert history.instance.wake_at == END_OF_TIME
    assert History.from_json(document) == history


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (b"", "it holds no history"),
        (b'{"format": "wkflow-history",\n"vers', "not valid JSON: .* line 2"),
        (b"[" * 200_000, "nested too deeply"),
        (b'{"id": "\xff"}', "not UTF-8 text"),
        (b"[1, 2]", "history 1: it is not an exported history"),
        (b'{"format": "wkflow-history", "version": 4}', "version 4.*upgrade wkflow"),
        (b'{"format": "wkflow-history", "version": 1}', "positions is missing"),
        (None, "No such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_gets_a_clear_error(tmp_path, content, text):
    if content is not None:
        (tmp_path / "h").write_bytes(content)
    with pytest.raises(HistoryError, match=f"cannot read .*h: .*{text}"):
        read_histories(tmp_path / "h")


def test_the_limit_is_on_one_history_and_a_file_is_read_piece_by_piece(
    history, tmp_path, monkeypatch
):
    line = json.dumps(history.to_json(), ensure_ascii=False)
    monkeypatch.setattr(files, "MAX_CHARACTERS", len(line) + 100)
    for chunk in (17, 64, 1_000):
        monkeypatch.setattr(files, "_CHUNK_CHARACTERS", chunk)
        (tmp_path / "h").write_text("\n".join([line] * 20), "utf-8")
        assert read_histories(tmp_path / "h") == [history] * 20
    (tmp_path / "h").write_text(f'{line}\n{{"input": "{"x" * 2 * len(line)}"}}', "utf-8")
    with pytest.raises(HistoryError, match=r"line 2 .* past the limit"):
        read_histories(tmp_path / "h")


@pytest.mark.parametrize(
    ("change", "text"),
    [
        (lambda d: d["positions"].pop(1), r"positions\[1\].position must be 1"),
        (lambda d: d["positions"][4].update(state="fatal"), "state must be one of waiting, done"),
        (lambda d: d["positions"][4].update(state="waiting"), "other positions follow"),
        (lambda d: d["positions"][0].update(result=None), r"positions\[0\].result is missing"),
        (lambda d: d.update(input={"base64": "*"}), "input is not valid base64"),
        (lambda d: d.update(state="completed"), "output is missing"),
        (lambda d: d.update(id="a/b"), "must not contain /"),
    ],
)
def test_a_wrong_field_is_named(history, change, text):
    document = history.to_json()
    change(document)
    with pytest.raises(HistoryError, match=text):
        History.from_json(document)


def test_no_value_in_any_field_gives_anything_but_a_history_or_its_error(history):
    def places(value):
        keys = value if isinstance(value, dict) else range(len(value))
        for key in keys:
            yield value, key
            if isinstance(value[key], dict | list):
                yield from places(value[key])

    document, refused = copy.deepcopy(history.to_json()), 0
    for holder, key in list(places(document)):
        good = holder[key]
        for bad in (None, True, -1, float("nan"), 10**30, "\ud800", [[]], {"json": 1}):
            holder[key] = bad
            try:
                read = History.from_json(document)
            except HistoryError:
                refused += 1
            else:
                assert read.describe().encode()
                assert str(check_replay(varied, read)).encode()
        holder[key] = good
    assert refused > 700


def test_the_description(history):
    text = re.sub(r'(?<=")/.*/|2026-01-01 ', "", history.describe().replace(history.run_id, "RUN"))
    assert re.sub(r"(?<=py:)\d+|(?<=line )\d+", "N", text) == (
        """\
w/é: waiting for "never" with no timeout
  run      RUN
  started  00:00:00.000 UTC
  input    \\xff\\x1b (2 bytes)
  positions
     0  00:00:00.000 UTC  step "json": done, {"é":[1,null]}
        00:00:00.000 UTC    attempt 1: the last attempt did not finish (trapped or cut)
     1  00:00:01.000 UTC  step "bytes": done, \\xff (1 byte)
     2  00:00:01.000 UTC  step "none": done, null
     3  00:00:01.000 UTC  step "\\u{1b}[2J": failed at 00:00:02.000 UTC
        00:00:01.000 UTC    attempt 1: OSError: boom 1 (flows.py:N in __call__)
        00:00:02.000 UTC    attempt 2: OSError: boom 1 (flows.py:N in __call__)
          | Traceback (most recent call last):
          |   File "flows.py", line N, in __call__
          |     raise OSError(f"boom {self.calls}")
          | OSError: boom 1
     4  00:00:02.000 UTC  sleep "nap": done at 00:00:02.001 UTC
     5  00:00:02.001 UTC  event "late": timed-out at 00:00:02.001 UTC
     6  00:00:02.001 UTC  event "go": done, line\\r\\nbreak (11 bytes)
     7  00:00:02.001 UTC  event "never": waiting with no timeout
  events
        00:00:00.000 UTC  "go": line\\r\\nbreak (11 bytes), taken by position 6
        00:00:00.000 UTC  "spare": (empty), not taken"""
    )


@pytest.mark.parametrize(
    ("class_name", "state", "expected"),
    [
        (None, None, "a/1 a/2 a/3 a-b/1 a-b/2 a-b/3"),
        ("a-b", None, "a-b/1 a-b/2 a-b/3"),
        (None, "waiting", "a/1 a/3"),
        ("a", "completed", ""),
    ],
)
def test_listing_is_paged_by_class_and_state(tmp_path, class_name, state, expected):
    with Runner({"a": waits, "a-b": echo}, clock="manual", db=tmp_path / "db") as runner:
        for id in "312":
            runner.client("a").start(id)
            runner.client("a-b").start(id)
        runner.client("a").cancel("2")
        with Archive(tmp_path / "db") as archive:
            for source in (runner, archive):
                pages = [source.instances(class_name, state, limit=2)]
                while pages[-1].next:
                    pages.append(source.instances(class_name, state, after=pages[-1].next, limit=2))
                assert " ".join(i.address for page in pages for i in page.instances) == expected
                assert source.counts()["a"] == {"cancelled": 1, "waiting": 2}


def test_an_archive_reads_every_history_and_changes_nothing(disk, serving, tmp_path):
    runner, client = serving(echo, db=tmp_path / "db")
    for n in range(105):
        client.start(f"{n:03}", str(n))
    runner.advance(0)
    runner.close()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with Archive(tmp_path / "db") as archive:
        assert [int(h.output) for h in archive.histories()] == list(range(105))
        assert list(archive.histories("other")) == []
        with pytest.raises(UnknownInstance):
            archive.history("w", "nope")
        with pytest.raises(ValueError, match="state must be one of"):
            archive.instances(state="done")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
