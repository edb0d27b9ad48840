"""The codec on wasmtime's private API carries what the public one does."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wasmtime import Store, WasiConfig
from wasmtime.component import Linker, Record, Variant

import wkflow_runner
from conformance.drivers.wasm.host import guest
from examples.actors.build import build
from wkflow_runner._wasm.compiling import engine

FIELDS = ("flag", "small", "large", "rows", "pairs", "maybe", "outcome", "shape", "colour")

text = st.text(max_size=8)
value = (
    st.none()
    | st.integers(-(2**63), 2**63 - 1)
    | st.floats(allow_nan=False)
    | text
    | st.binary(max_size=20)
)
sample = st.tuples(
    st.booleans(),
    st.integers(0, 2**16 - 1),
    st.integers(0, 2**64 - 1),
    st.lists(st.lists(value, max_size=4), max_size=3),
    st.lists(st.tuples(text, st.binary(max_size=20)), max_size=3),
    st.none() | st.integers(-(2**31), 2**31 - 1),
    st.tuples(st.sampled_from(["ok", "err"]), text),
    st.tuples(st.sampled_from(["named", "other"]), text) | st.just(("nothing", None)),
    st.sampled_from(["red", "dark-green"]),
)


@pytest.fixture(scope="module")
def ours():
    return guest(build("javascript", "fake_runner/tests/wasm/echo"), None)


@pytest.fixture(scope="module")
def public(ours):
    linker, store = Linker(engine()), Store(engine())
    linker.add_wasip2()
    store.set_wasi(WasiConfig())
    store.set_fuel(2**62)
    echo = linker.instantiate(store, ours.program.component).get_func(store, "echo")

    def call(sample):
        record = Record()
        vars(record).update(zip(FIELDS, sample, strict=True))
        record.outcome, record.shape = Variant(*record.outcome), Variant(*record.shape)
        seen, back = echo(store, record)
        fields = [getattr(back, name) for name in FIELDS]
        return seen, tuple((f.tag, f.payload) if isinstance(f, Variant) else f for f in fields)

    return call


@settings(max_examples=60)
@given(sample)
def test_the_guest_sees_and_returns_the_same_either_way(ours, public, sample):
    seen, back = ours.invoke("echo", sample)
    assert (seen, back) == public(sample)
    assert repr(back) == repr(sample)  # Also 1 from 1.0, and 0.0 from -0.0.


def test_no_other_file_reaches_into_wasmtime():
    private = re.compile(r"ctypes|wasmtime\._|\b_ffi\b|\.ptr\(|\._from_ptr|\._context\(|\._func\b")
    sources = Path(wkflow_runner.__file__).parent.rglob("*.py")
    users = [file for file in sources if re.search("(from|import) wasmtime", file.read_text())]
    assert [file.name for file in users if private.search(file.read_text())] == ["bridge.py"]
