"""The Go packages' own tests, natively and as WebAssembly, and what they import."""

import re
from pathlib import Path

import pytest
import wasmtime

from go.tests.toolchain import MODULE, go

PORTABLE = ["call", "workflow"]

QUICK_BUILD = "-gcflags=all=-l -dwarf=false"
"""Each kind of test below compiles the standard library anew, which is most of its time."""


def assert_all_passed(output: str, folder: Path) -> None:
    sources = "".join(path.read_text("utf-8") for path in folder.rglob("*_test.go"))
    written = set(re.findall(r"^func ((?:Test|Example)\w*)\(", sources, re.MULTILINE))
    passed = set(re.findall(r"^--- PASS: (\w+)", output, re.MULTILINE))
    assert written
    assert passed == written, f"those on a fake clock need Go 1.25 or later\n{output}"


def test_every_package_passes_under_the_race_detector() -> None:
    assert_all_passed(go("test", QUICK_BUILD, "-race", "-count=1", "-v", "./..."), MODULE)


@pytest.mark.release
@pytest.mark.parametrize("package", PORTABLE)
def test_passes_as_webassembly(package: str, tmp_path: Path) -> None:
    program, output = tmp_path / "test.wasm", tmp_path / "output"
    go("test", QUICK_BUILD, "-c", "-o", program, f"./{package}", GOOS="wasip1", GOARCH="wasm")

    config = wasmtime.Config()
    config.cranelift_opt_level = "none"
    engine = wasmtime.Engine(config)
    wasi = wasmtime.WasiConfig()
    wasi.argv = ["test.wasm", "-test.v"]
    wasi.stdout_file = str(output)
    wasi.inherit_stderr()
    wasi.preopen_dir(str(tmp_path), "/tmp")  # Examples write their output to a file.
    store = wasmtime.Store(engine)
    store.set_wasi(wasi)
    linker = wasmtime.Linker(engine)
    linker.define_wasi()
    instance = linker.instantiate(store, wasmtime.Module.from_file(engine, program))

    with pytest.raises(wasmtime.ExitTrap) as ended:
        instance.exports(store)["_start"](store)
    assert ended.value.code == 0, output.read_text("utf-8")
    assert_all_passed(output.read_text("utf-8"), MODULE / package)


@pytest.mark.parametrize("package", PORTABLE)
def test_imports_suit_tinygo(package: str) -> None:
    reached = set(go("list", "-deps", f"./{package}").split())
    assert "context" in reached
    assert not reached & {"fmt", "reflect", "net", "net/http", "os"}

    template = '{{if not .Standard}}{{join .Imports " "}}{{end}}'
    imported = set(go("list", "-deps", "-f", template, f"./{package}").split())
    standard = {name for name in imported if not name.startswith("wkflow/")}
    allowed = {"context", "errors", "slices", "strconv", "strings", "sync", "time", "unicode"}
    assert standard <= allowed | {"unicode/utf8"}
