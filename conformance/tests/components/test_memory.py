"""A client in a component frees all that the host hands it."""

import itertools

import pytest

from conformance.drivers.wasm.host import Reply, guest
from conformance.tests.components.scripted import LANGUAGES, WAITING, Script, post
from examples.actors.build import example
from wkflow import CallError


@pytest.mark.parametrize("language", LANGUAGES)
def test_memory_is_flat_over_ten_thousand_calls(language):
    text = "x" * 1024
    answer = Reply(200, [(text, text)] * 3, WAITING.body + bytes(64))
    kinds = [answer, CallError("failed", text), answer, CallError("invalid-address", text)]
    warm_up, measured = 200, 10_000
    outcomes = list(itertools.islice(itertools.cycle(kinds), warm_up + measured))
    actor = guest(example(language), Script(*outcomes, CallError("failed", text * 4096)))

    results = [post(actor, "/place") for _ in range(warm_up)]
    assert [status for status, _ in results[:4]] == [200, 502, 200, 502]
    actor.store.set_limits(memory_size=0)  # From here on, the memory cannot grow by one page.
    for expected in itertools.islice(itertools.cycle(results), measured):
        assert post(actor, "/place") == expected

    with pytest.raises(CallError, match="trapped"):  # The limit is real.
        post(actor, "/place")
