"""The components of these tests, and a way to tell the probe what to do."""

import json
from unittest import mock

from examples.actors.build import build, example
from wkflow import WorkflowError
from wkflow._core.address import Address
from wkflow._core.call import Message
from wkflow_runner import Component
from wkflow_runner._wasm.limits import Trap
from wkflow_runner._wasm.sandbox import Sandbox


def orders(**env):
    return Component(example("orders"), env=env)


def probe_file():
    return build("javascript", "fake_runner/tests/wasm/probe")


def probe(**env):
    return Component(probe_file(), env=env)


def interrupt_at_each_host_call(scenario, every=1):
    """Run ``scenario(id)`` whole. Then run it again for each call, with a trap in its place."""
    calls = trap_at = 0

    def count(_):
        nonlocal calls
        calls += 1
        if calls == trap_at:
            raise Trap("the test interrupted it")

    with mock.patch.object(Sandbox, "begin_host_call", count):
        scenario("whole")
        assert calls > 50
        for trap_at in range(1, calls + 1, every):
            calls = 0
            scenario(f"interrupted-at-{trap_at}")


def order_despite_a_trap(runner, client, id, input):
    """Start and approve it, as a caller who sends again what has not arrived."""
    try:
        client.start(id, input)
    except WorkflowError:
        client.start(id, input)
    runner.advance(2_000)
    try:
        client.send_event(id, "approved", "ada")
    except WorkflowError:
        if not runner.history(client.class_name, id).events:
            client.send_event(id, "approved", "ada")
    runner.advance(3_000)
    history = runner.history(client.class_name, id)
    assert (history.instance.state, len(history.events)) == ("completed", 1)


class Probe:
    """Runs JavaScript in an actor of the class "probe", as a call from a front."""

    def __init__(self, runner):
        self.runner = runner
        self.actors = runner.core.components.classes["probe"]

    def __call__(self, code, id="a"):
        response = self.runner.core.host.call(
            Address("probe", id), Message("POST", "/", code.encode())
        )
        return json.loads(response.body)

    def attempt(self, expression, id="a"):
        """Its value, or what it threw."""
        return self(f"caught(() => {expression})", id)

    def sql(self, statement, function="query"):
        """The outcome, or the kind of the error."""
        outcome = self.attempt(f"{function}({json.dumps(statement)})")
        return outcome["kind"] if isinstance(outcome, dict) else outcome
