"""What is refused, what links, and the cache of compiled code."""

import subprocess
import sys
import types

import pytest
from wasmtime import wat2wasm

from examples.actors.build import example
from fake_runner.tests.wasm.guests import probe
from wkflow import Request
from wkflow._core.address import Address
from wkflow_runner import Component, Runner
from wkflow_runner._wasm import compiling
from wkflow_runner._wasm.context import World
from wkflow_runner._wasm.limits import Budget, Trap
from wkflow_runner._wasm.program import Program, load
from wkflow_runner._wasm.sandbox import Sandbox


def importing(interface, members='(export "f" (func))'):
    return wat2wasm(f'(component (import "{interface}" (instance {members})))')


def calling(interface, function, memory_pages=1):
    """A component whose `run` calls one import."""
    return wat2wasm(
        f"""(component
        (import "{interface}" (instance $host (export "{function}" (func))))
        (core func $lowered (canon lower (func $host "{function}")))
        (core module $main
            (import "" "f" (func $f)) (memory {memory_pages}) (func (export "run") call $f))
        (core instance $main (instantiate $main (with "" (instance (export "f" (func $lowered))))))
        (func (export "run") (canon lift (core func $main "run"))))"""
    )


REFUSED = {
    "No such file or directory": None,
    "it is not WebAssembly": b"",
    "it is a core module, not a component": wat2wasm("(module)"),
    "it is not a valid component": wat2wasm("(component)") + b"\1\xff",
    "its world is not wasmkeep:actor@0.2.0: it lacks wasi:http/": wat2wasm("(component)"),
    "it imports wasi:keyvalue/store@0.2.0, which": importing("wasi:keyvalue/store@0.2.0"),
    "it imports wasi:io/poll@0.3.0": importing("wasi:io/poll@0.3.0"),
    "it imports wasmkeep:actor/env@0.1.0": importing("wasmkeep:actor/env@0.1.0"),
    "it imports set of wasmkeep:actor/env@0.2.0": importing(
        "wasmkeep:actor/env@0.2.0", '(export "set" (func))'
    ),
    "must be (u64) -> _, not (u32) -> _": importing(
        "wasmkeep:actor/alarms@0.2.0", '(export "set-alarm" (func (param "at" u32)))'
    ),
}


@pytest.mark.parametrize(("cause", "contents"), REFUSED.items(), ids=list(REFUSED))
def test_a_refusal_is_one_line_that_names_the_cause(tmp_path, cause, contents):
    path = tmp_path / "x.wasm"
    if contents is not None:
        path.write_bytes(contents)
    with pytest.raises(ValueError) as refusal:
        Runner({"x": Component(path)}, db=tmp_path / "runner.db")
    [line] = str(refusal.value).splitlines()
    assert cause in line and str(path) in line
    assert not (tmp_path / "runner.db").exists()


def test_without_the_extra_the_command_says_what_to_install(tmp_path):
    program = (
        "import sys; sys.modules['wasmtime'] = None; from wkflow_runner._cli import main;"
        "sys.exit(main(['serve', '--port=0', 'x=x.wasm']))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    [line] = done.stderr.splitlines()
    assert done.returncode == 2 and line.endswith('pip install "wkflow[wasm]"')


def test_a_front_may_not_import_what_only_an_actor_has(workflow_runner):
    with pytest.raises(ValueError, match="a front may not import wasmkeep:actor/"):
        workflow_runner({}).serve(front=probe())
    program = load(probe().path)
    for_a_front = {"exports": program.exports, "host_interfaces": ["actors", "calls", "blobs"]}
    Program.check_front(types.SimpleNamespace(**for_a_front))


@pytest.mark.parametrize(
    ("contents", "reason"),
    [
        (calling("wasmkeep:actor/blobs@0.2.0", "put"), "it used blobs, which the fake runner"),
        (calling("wasi:sockets/tcp@0.2.0", "listen"), "it used listen of wasi:sockets/tcp@0.2.0"),
        (calling("wasi:sockets/tcp@0.2.0", "listen", 2049), "past the limit of 128 MiB"),
        (calling("wasi:io/poll@0.2.0", "poll"), "the host could not serve its call"),
    ],
    ids=["blobs", "sockets", "memory", "signature"],
)
def test_what_links_and_fails_when_it_is_used(tmp_path, contents, reason):
    (tmp_path / "x.wasm").write_bytes(contents)
    with pytest.raises(Trap, match=reason):
        Sandbox(load(tmp_path / "x.wasm"), World(Address("x", "a"), None), Budget()).invoke("run")


def test_a_guest_finds_no_files_sockets_websockets_or_variables(js, monkeypatch):
    monkeypatch.setenv("SECRET", "x")
    assert js("[environment.getEnvironment(), preopens.getDirectories()]") == [[], []]
    assert js.attempt("tcp.createTcpSocket('ipv4')") == "access-denied"
    assert js("websockets.connections().length") == 0


def test_any_wasi_0_2_links(tmp_path, workflow_runner):
    older = tmp_path / "older.wasm"
    older.write_bytes(example("c").read_bytes().replace(b"@0.2.12", b"@0.2.10"))
    assert b"wasi:http/incoming-handler@0.2.10" in older.read_bytes()
    answer = workflow_runner({"x": Component(older)}).call(Request("x/a", "POST", "/", b"", 1e18))
    assert (answer.status, answer.body) == (404, b"try /place or /approve")


@pytest.fixture
def compiles(tmp_path, monkeypatch, log):
    """Loads a component as a new process would, and says whether that had to compile it."""
    monkeypatch.setattr(compiling, "cache_folder", lambda: tmp_path / "cache")

    def start(contents=calling("wasi:sockets/tcp@0.2.0", "listen"), name="x.wasm"):  # noqa: B008
        log.clear()
        (tmp_path / name).write_bytes(contents)
        component, _ = compiling.compiled(tmp_path / name)
        assert "run" in component.type.exports(compiling.engine())
        return f"compiling {name}" in log.text

    return start


def test_code_is_cached_by_content(compiles):
    assert [compiles(), compiles(), compiles(name="y.wasm")] == [True, False, False]
    assert compiles(calling("wasi:sockets/tcp@0.2.0", "other"))


@pytest.mark.parametrize("damage", [lambda code: code[:-9], lambda code: b"", bytes.swapcase])
def test_a_damaged_cache_is_compiled_again(compiles, tmp_path, damage):
    compiles()
    [file] = (tmp_path / "cache").iterdir()
    damaged = damage(file.read_bytes())
    file.unlink()
    file.write_bytes(damaged)
    assert [compiles(), compiles()] == [True, False]


def test_a_cache_that_cannot_be_written_is_done_without(compiles, tmp_path, log):
    (tmp_path / "cache").touch()
    assert compiles() and "not kept for the next start" in log.text


def test_the_cache_does_not_grow_without_end(compiles, tmp_path, monkeypatch):
    compiles()
    [file] = (tmp_path / "cache").iterdir()
    monkeypatch.setattr(compiling, "_CACHE_BYTES", file.stat().st_size * 2.5)
    for name in "abcd":
        compiles(calling("wasi:sockets/tcp@0.2.0", name))
    assert len(list((tmp_path / "cache").iterdir())) == 2
