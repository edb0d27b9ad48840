"""A child is only an instance that its position started, and its messages are never dropped."""

import pytest

from fake_runner.tests.flows import waits
from wkflow._core import wire
from wkflow._core.call import Response
from wkflow_runner import ChildFailed

DAY = 86_400_000
UNKNOWN = Response(404, b"no such workflow instance\n")


class Stranger:
    """A class as WasmKeep's own runner serves it: it knows no parent."""

    def __init__(self, runner, state="running"):
        self.reply = Response(200, wire.encode_status(state))
        self.calls = []
        runner.core.host.add_class("stranger", self)

    def answer(self, id, message):
        self.calls.append(wire.operation_of(message.method, message.path))
        return self.reply

    def due(self, until, limit):
        return []

    def next_due_at(self, after, *, deletions):
        return None

    def is_quick(self, message):
        return True


def parent_of(class_name, then=lambda wf, child: child.result()):
    def parent(wf, input):
        wf.wait_for_event("begin")
        try:
            return then(wf, wf.child(class_name, input, id="batch-7"))
        except ChildFailed as failed:
            return failed.state

    return parent


def test_an_id_that_is_in_use_raises_and_that_instance_is_left_alone(running):
    runner, client = running(parent_of("job"), others={"job": waits})
    client.start("b")
    for id in "ab":
        client.send_event(id, "begin")
    assert client.result("b") == b"in use"
    runner.client("job").send_event("batch-7", "go", "done")
    assert client.result("a") == b"done"


def test_a_loop_with_a_fixed_id_does_not_get_the_last_rounds_output(running):
    def nightly(wf, input):
        output = wf.child("job", input, id="nightly").result()
        wf.sleep("night", DAY)
        wf.restart(output + b"+")

    runner, client = running(nightly, others={"job": lambda wf, input: input})
    runner.advance(DAY)
    assert "job/nightly" in client.status("a").error


def test_a_cancel_spares_whoever_has_the_id_by_now(running):
    def cancel_later(wf, child):
        wf.wait_for_event("cancel")
        child.cancel()

    runner, client = running(parent_of("job", cancel_later), others={"job": waits})
    client.send_event("a", "begin")
    job = runner.client("job")
    job.status("batch-7")
    runner.core.store.delete(runner.core.store.find(("job", "batch-7")), runner.now())
    job.start("batch-7")
    client.send_event("a", "cancel")
    assert (client.result("a"), job.status("batch-7").state) == (b"", "waiting")


def test_a_strangers_instance_that_has_got_anywhere_is_in_use(running):
    runner, client = running(parent_of("stranger"))
    stranger = Stranger(runner, "waiting")
    client.send_event("a", "begin")
    assert (client.result("a"), stranger.calls) == (b"in use", ["start"])


@pytest.mark.parametrize(
    ("reply", "output"),
    [
        (Response(200, wire.encode_status("completed", output=b"polled")), b"polled"),
        (UNKNOWN, b"unknown"),
        (Response(404, b"no such actor class"), None),  # From a node that is behind on a deploy.
    ],
)
def test_a_strangers_instance_is_polled_until_its_own_answer(running, reply, output):
    runner, client = running(parent_of("stranger"))
    stranger = Stranger(runner)
    client.send_event("a", "begin")
    runner.advance(1_500)
    assert stranger.calls == ["start", *["status"] * 5]  # After 0, 0.1, 0.3, 0.7 and 1.5 s.
    stranger.reply = reply
    runner.advance(60_000)
    assert client.status("a").output == output


def test_polling_ends_with_a_restart(running):
    runner, client = running(parent_of("stranger", lambda wf, child: wf.restart()))
    stranger = Stranger(runner)
    client.send_event("a", "begin")
    runner.advance(DAY)
    assert stranger.calls.count("status") == 4


@pytest.mark.parametrize("status", [400, 403, 404])
def test_a_cancel_is_repeated_until_the_instance_itself_answers(running, status):
    def end_later(wf, child):
        wf.wait_for_event("end")

    runner, client = running(parent_of("stranger", end_later))
    stranger = Stranger(runner)
    client.send_event("a", "begin")
    runner.advance(0)
    stranger.reply = Response(status, b"the host's own refusal")
    client.send_event("a", "end")
    runner.advance(300)
    stranger.reply = UNKNOWN
    runner.advance(DAY)
    assert stranger.calls.count("cancel") == 4
