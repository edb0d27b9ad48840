"""The components of these tests, and a way to tell the probe what to do."""

import json

from examples.actors.build import build, example
from wkflow._core.address import Address
from wkflow._core.call import Message
from wkflow_runner import Component


def orders(**env):
    return Component(example("orders"), env=env)


def probe_file():
    return build("javascript", "fake_runner/tests/wasm/probe")


def probe(**env):
    return Component(probe_file(), env=env)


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
