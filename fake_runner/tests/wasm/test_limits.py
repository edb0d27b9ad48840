"""A guest that misbehaves costs its own event and nothing else, and the log names the limit."""

import pytest

from fake_runner.tests.wasm.guests import Probe, probe_file
from wkflow import CallError
from wkflow_runner import Component
from wkflow_runner._wasm.limits import Budget

ENDLESS_SQL = "WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n FROM c) SELECT count(*) FROM c"
RESPONSE = (
    "answers = false; const response = new types.OutgoingResponse(new types.Fields());"
    "const body = response.body(), stream = body.write();"
    "types.ResponseOutparam.set(out, {tag: 'ok', val: response});"
)

MISDEEDS = {
    "for (;;);": "the limit of 50 ms of CPU",
    "const b = new Uint8Array(1 << 25); for (;;) b.fill(1)": "the limit of 50 ms of CPU",
    "const kept = []; for (;;) kept.push(new Uint8Array(1 << 23))": "the limit of 128 MiB",
    "new Uint8Array(129 << 20)": "the limit of 128 MiB",
    "(function deeper() { deeper(); })()": "call stack exhausted",
    "const kept = []; for (;;) kept.push(new types.Fields())": "the limit of 4,096 handles",
    f"query('{ENDLESS_SQL}')": "its SQL took more than the limit of 0.2 s of CPU",
    "query('SELECT ?', new Uint8Array(30 << 20))": "the limit of 17 MiB in one piece",
    "websockets.send(1n, {tag: 'text', val: ''})": "websockets, which the fake runner does not",
    "stdout.getStdout().write(utf8('x'))": "more than check-write allowed",
    f"{RESPONSE} types.OutgoingBody.finish(body, null)": "before that one's child",
}


@pytest.mark.parametrize(("misdeed", "reason"), MISDEEDS.items(), ids=range(len(MISDEEDS)))
def test_a_misdeed_ends_its_event_and_discards_only_its_instance(js, log, misdeed, reason):
    js.actors.budget = Budget(sql_s=0.2)
    for id in "ab":
        js("globalThis.mark = 1; exec('CREATE TABLE t (n)')", id)
    with pytest.raises(CallError, match="the actor trapped") as failure:
        js(misdeed, "a")
    assert reason in failure.value.detail
    assert any(line.startswith("probe/a: ") and reason in line for line in log.messages)
    after = "[globalThis.mark, query('SELECT * FROM t')]"
    assert (js(after, "a"), js(after, "b")) == ([None, []], [1, []])


@pytest.mark.parametrize("wait", ["sleep(1e6)", "for (;;) sleep(10)"])
def test_wall_time_is_limited(js, wait):
    js("1")
    js.actors.budget = Budget(wall_s=0.2)
    with pytest.raises(CallError, match=r"the limit of 0\.2 s of wall time"):
        js(wait)


def test_a_call_times_out_before_its_event_does(js):
    js.actors.budget = Budget(after_calls_s=29.9)
    slow, late = "ask('probe/b', 'sleep(150)')", "ask('probe/c', 'globalThis.asked = true')"
    assert js(f"[caught(() => {slow}).tag, caught(() => {late}).tag]") == ["timeout"] * 2
    assert js("globalThis.asked", "c") is None


def test_call_many_refuses_too_many_calls_and_too_much_in_answers(js, monkeypatch):
    monkeypatch.setattr("wkflow_runner._wasm.imports.CALL_ANSWER_BYTES", 10)
    many = "calls.callMany(Array(%d).fill(['probe/b', message('1234')])).map(({val}) => val.tag)"
    assert js(many % 17) == ["failed"] * 17
    assert js(many % 3) == [None, None, "too-large"]


def test_cpu_is_counted_the_same_each_time_and_the_budget_can_be_raised(workflow_runner):
    js = Probe(workflow_runner({"probe": Component(probe_file(), cpu_budget_ms=500)}))
    fuel = {}
    js.actors.on_event = lambda id, kind, used: fuel.update({id: used})
    for id in "ab":
        js("for (let n = 0; n < 2e6; n++);", id)
    assert fuel["a"] == fuel["b"] > 50 * 6_000_000


def test_a_finished_response_outlives_a_trap_and_half_of_one_is_no_answer(js):
    assert js("respond(out, 200, [], utf8('7')); trap()") == 7
    with pytest.raises(CallError, match="did not finish its response"):
        js(f"{RESPONSE} stream.blockingWriteAndFlush(utf8('7')); stream[Symbol.dispose]()")
    with pytest.raises(CallError, match="did not finish its response"):
        js("answers = false; caught(() => respond(out, 200, [['content-length', '2']], [55]))")


def test_a_response_past_the_limit_is_too_large(js, monkeypatch):
    monkeypatch.setattr("wkflow_runner._wasm.wasi_http.MAX_BODY_BYTES", 10_000)
    assert len(js("'x'.repeat(9_998)")) == 9_998
    with pytest.raises(CallError, match="too-large"):
        js("'x'.repeat(9_999)")


def test_what_the_stated_limits_allow_is_carried(js):
    js.actors.budget = Budget(cpu_ms=1000)
    assert js("query('SELECT length(?)', new Uint8Array(2 << 20))") == [[2 << 20]]
    assert js("query('SELECT length(?)', 'x'.repeat(8 << 20))") == [[8 << 20]]


def test_leaked_handles_never_fail_a_later_event(js):
    leak = "globalThis.kept ??= []; for (let n = 0; n < 1500; n++) kept.push(new types.Fields())"
    assert [js(f"{leak}; kept.length") for _ in range(4)] == [1500, 3000] * 2


def test_output_is_logged_under_the_address_and_cannot_act_on_a_terminal(js, log):
    js("stdout.getStdout().blockingWriteAndFlush(utf8('one\\r\\n\\x1b[2Jtwo'))")
    js("stderr.getStderr().blockingWriteAndFlush(utf8('x\\n'.repeat(2000)))", "b")
    lines = [line for line in log.messages if line.startswith("probe/")]
    assert lines[0] == "probe/a | one"
    assert lines[1].endswith("[2Jtwo")
    assert "\x1b" not in lines[1]
    assert lines[2:] == ["probe/b | x"] * 1000 + [
        "probe/b: the rest of this event's output is left out"
    ]
