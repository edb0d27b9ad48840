"""A client in a component frees all that the host hands it."""

import itertools

import pytest

from conformance.drivers.wasm.host import Reply, guest
from conformance.tests.components.scripted import CANCELLED, Script, post
from examples.actors.build import example
from wkflow import CallError

pytestmark = pytest.mark.release

TEXT = "x" * 1024
ANSWER = Reply(200, [(TEXT, TEXT)] * 3, CANCELLED.body + bytes(64))

# A request to the actor, and what the host gives its calls. A wait polls on after a failure.
WAITS = "/approve", [ANSWER, CallError("failed", TEXT), ANSWER], 200
IS_REFUSED = "/place", [CallError("invalid-address", TEXT)], 502


# Python has no case with a long answer, because componentize-py leaks the bytes that a guest sends.
@pytest.mark.parametrize(
    ("language", "path", "outcomes", "status"),
    [("python", *WAITS), *((name, *case) for name in ("c", "zig") for case in (WAITS, IS_REFUSED))],
)
def test_memory_is_flat_over_thousands_of_calls(language, path, outcomes, status):
    warm_up, measured = 100, 3000
    last = CallError("invalid-address", TEXT * 4096)
    actor = guest(example(language), Script(*outcomes * (warm_up + measured), last))

    answers = (post(actor, path)[0] for _ in itertools.count())
    assert set(itertools.islice(answers, warm_up)) == {status}
    actor.store.set_limits(memory_size=0)  # From here on, the memory cannot grow by one page.
    assert set(itertools.islice(answers, measured)) == {status}

    with pytest.raises(CallError, match="trapped"):  # The limit is real.
        post(actor, path)
