"""Calls from a component: to its own kind, and to Python workflows and back."""

import pytest

from fake_runner.tests.wasm.guests import orders
from wkflow_runner import current

FAILED = "failed"


def test_the_host_names_the_caller_and_drops_a_forged_one(js):
    headers = [["X-WasmKeep-Caller", "local/admin/root"], ["X-Trace", "7"]]
    seen = js(f"ask('probe/é', 'headersOf(request)', {{headers: {headers}}})", "a b")
    assert dict(seen) == {
        "x-trace": "7",
        "x-wasmkeep-actor": "local/probe/%C3%A9",
        "x-wasmkeep-caller": "local/probe/a%20b",
    }
    assert dict(js("headersOf(request)"))["x-wasmkeep-caller"] == "local/_front/main"
    assert js("actors.selfAddress()", "é") == {"tenant": "local", "class": "probe", "name": "é"}


def test_method_path_status_and_headers_are_carried(js):
    code = (
        "answers = false;"
        "respond(out, 418, [[`x-seen`, request.method().val]], utf8(request.pathWithQuery()))"
    )
    call = f"actors.call('probe/b', message({code!r}, {{method: 'BREW', path: '/é?a=1#part'}}))"
    assert js(f"const r = {call}; [r.status, r.headers, text(r.body)]") == [
        418,
        [["x-seen", "BREW"]],
        "/é?a=1",
    ]


@pytest.mark.parametrize(
    ("call", "tag", "detail"),
    [
        ("'probe/a', '1'", "reentrant", None),
        ("'absent/a', '1'", "invalid-address", "no such actor class"),
        ("'probe/..', '1'", "invalid-address", "invalid actor address: name must not be . or .."),
        ("'probe/b', '1', {path: '/a b'}", FAILED, "invalid request: invalid uri character"),
        ("'probe/b', '1', {path: '/<'}", FAILED, "invalid request: invalid uri character"),
        ("'probe/b', '1', {path: 'a'}", FAILED, "invalid request: the path must begin with /"),
        ("'probe/b', '1', {headers: [['a', 'b\\n']]}", FAILED, "invalid request: invalid header"),
        ("'probe/b', '1', {headers: Array(97).fill(['a', 'b'])}", "too-large", None),
        ("'probe/b', '1', {headers: [['a', 'b'.repeat(64000)]]}", "too-large", None),
        ("'probe/b', 'trap()'", FAILED, "the actor trapped: it polled an empty list"),
        ("'probe/b', 'answers = false'", FAILED, "the actor set no response"),
    ],
)
def test_each_call_error(js, call, tag, detail):
    error = js.attempt(f"ask({call})")
    assert (error["tag"], error.get("val")) == (tag, detail)


def test_calling_anyone_in_the_chain_is_reentrant(js):
    assert js("ask('probe/b', `caught(() => ask('probe/a', '1')).tag`)") == "reentrant"


def test_a_chain_holds_sixteen_actors(make_probe):
    deeper = (
        "const n = +actors.selfAddress().name;"
        "const got = caught(() => ask(`probe/${n + 1}`, env.get('DEEPER')));"
        "got.tag ? [n, got.tag] : got"
    )
    assert make_probe({"DEEPER": deeper})(deeper, "1") == [16, FAILED]


def test_call_many_gives_each_outcome_in_order(js):
    calls = "['probe/b', 'absent/b', 'probe/a', 'probe/b'].map((to, n) => [to, message(`${n}`)])"
    outcomes = js(f"calls.callMany({calls}).map(({{val}}) => val.tag ?? text(val.body))")
    assert outcomes == ["0", "invalid-address", "reentrant", "3"]
    assert js("calls.callMany([])") == []


def test_call_many_is_concurrent_on_the_real_clock(make_probe):
    js = make_probe(clock="real")
    meet = (
        "ask('probe/door', 'globalThis.n = (globalThis.n ?? 0) + 1');"
        "while (ask('probe/door', 'n') < 3) sleep(10); caught(() => ask('probe/a', '1')).tag"
    )
    calls = f"['b', 'c', 'd'].map((to) => [`probe/${{to}}`, message({meet!r})])"
    assert js(f"calls.callMany({calls}).map(({{val}}) => text(val.body))") == ['"reentrant"'] * 3


def test_a_component_starts_a_python_workflow_whose_step_calls_back(make_probe):
    def asks(wf, input):
        return wf.step("ask", lambda: current.call("probe/b", "POST", "/", input).body)

    js = make_probe(beside={"asks": asks})
    start = "message('headersOf(request)[1][1]', {path: '/wasmkeep-workflow/v1/start'})"
    assert js(f"actors.call('asks/x', {start}).status") == 200
    assert js.runner.client("asks").result("x") == b'"local/asks/x"'


def test_a_python_workflow_has_a_component_as_its_child(workflow_runner):
    def parent(wf, input):
        return wf.child("orders", b"item=tea", id="o").result()

    runner = workflow_runner({"parent": parent, "orders": orders()})
    runner.client("parent").start("p")
    runner.advance(1000)
    runner.client("orders").send_event("o", "approved")
    runner.advance(600_000)
    assert runner.client("parent").result("p") == b"shipped tea"


def test_env_is_the_classs_own_and_never_the_processs(make_probe, monkeypatch):
    monkeypatch.setenv("SECRET", "x")
    js = make_probe({"A": "component", "B": "component"})
    assert js("['A', 'SECRET'].map((name) => env.get(name))") == ["component", None]
