"""A client in a component frees all that the host hands it."""

import itertools

import pytest
from wasmtime import WasmtimeError

from conformance.drivers.wasm.host import Guest, Reply
from conformance.tests.components.builds import LANGUAGES, example
from conformance.tests.components.scripted import WAITING, Script
from wkflow import CallError


@pytest.mark.parametrize("language", LANGUAGES)
def test_memory_is_flat_over_ten_thousand_calls(language):
    text = "x" * 1024
    answer = Reply(200, [(text, text)] * 3, WAITING.body + bytes(64))
    kinds = [answer, CallError("failed", text), answer, CallError("invalid-address", text)]
    warm_up, measured = 200, 10_000
    outcomes = list(itertools.islice(itertools.cycle(kinds), warm_up + measured))
    actor = Guest(example(language), Script(*outcomes, CallError("failed", text * 4096)))

    results = [actor.invoke("place", "o-1", "") for _ in range(warm_up)]
    assert [result.tag for result in results[:4]] == ["ok", "err", "ok", "err"]
    actor.store.set_limits(memory_size=0)  # From here on, the memory cannot grow by one page.
    for expected in itertools.islice(itertools.cycle(results), measured):
        assert actor.invoke("place", "o-1", "") == expected

    with pytest.raises(WasmtimeError):  # The limit is real: what needs more room traps.
        actor.invoke("place", "o-1", "")
