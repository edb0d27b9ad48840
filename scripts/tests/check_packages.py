"""Each package in dist/, installed outside the checkout, takes an order through.

`nox -s dist` builds them and runs this file, which the ordinary test run does not collect.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from examples.actors.build import example
from scripts.tests import kit_examples
from wkflow_runner import Component, Runner
from wkflow_runner.orders import Orders

ROOT = Path(__file__).parents[2]
BUILD_OUTPUT = shutil.ignore_patterns(".zig-cache", "zig-out", "zig-pkg", "node_modules", "dist")


def package(pattern):
    (path,) = (ROOT / "dist").glob(pattern)
    return path


def run(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(autouse=True)
def outside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def takes_an_order(monkeypatch):
    def check(*command, **options):
        with Runner({"orders": Orders()}) as runner:
            monkeypatch.setenv("WKFLOW_URL", runner.serve().url)
            run(*command, **options)
            assert runner.counts()["orders"]["completed"] == 1

    return check


def pip_install(*requirements):
    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", *requirements)


@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
def test_python_with_no_extra_and_no_compiler(source, takes_an_order, monkeypatch):
    monkeypatch.setenv("CC", "false")
    patterns = {"wheel": "wkflow-[0-9]*.whl", "sdist": "wkflow-[0-9]*.tar.gz"}
    pip_install(f"git+{ROOT.as_uri()}" if source == "git" else package(patterns[source]))
    takes_an_order("venv/bin/python", shutil.copy(ROOT / "examples/python/order.py", "."))
    in_process = """if True:
        from wkflow_runner import Runner
        with Runner({"echo": lambda wf, input: wf.step("copy", lambda: input)}) as runner:
            runner.client("echo").start("e", "hello")
            print(runner.client("echo").result("e"))
    """
    assert run("venv/bin/python", "-c", in_process) == "b'hello'\n"


def test_the_wheel_serves_the_runner_and_runs_the_matrix():
    pip_install(f"{package('wkflow-[0-9]*.whl')}[conformance]")
    serve = ["venv/bin/wkflow-runner", "serve", "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as runner:
        try:
            env = {**os.environ, "WKFLOW_URL": runner.stdout.readline().split()[-1]}
            shown = run("venv/bin/python", ROOT / "examples/python/order.py", env=env)
        finally:
            runner.terminate()
    assert "shipped book" in shown
    assert "python-async" in run("venv/bin/wkflow-conformance", "run")


PAYROLL = """
def pay(wf, input):
    paid = []
    for name in {f"person {number}" for number in range(12)}:
        paid.append(wf.step("pay", lambda: name))
        if len(paid) == 6:
            wf.wait_for_event("go on")
    return f"VERSION paid {len(set(paid))}"
"""


def test_the_wheel_alone_builds_and_a_rebuilt_component_takes_over():
    pip_install(f"{package('wkflow-[0-9]*.whl')}[build]")

    def serving(version):
        Path("payroll.py").write_text(PAYROLL.replace("VERSION", version))
        no_tools = {**os.environ, "PATH": ""}
        run("venv/bin/wkflow-runner", "build", "payroll:pay", "-o", "pay.wasm", env=no_tools)
        return Runner({"pay": Component("pay.wasm")}, db="runner.db", clock="manual")

    with serving("old") as runner:
        runner.client("pay").start("p")
        assert runner.client("pay").status("p").waiting_for == ["go on"]
    with serving("new") as runner:
        runner.client("pay").send_event("p", "go on")
        assert runner.client("pay").result("p") == b"new paid 12"


def test_c(takes_an_order):
    shutil.unpack_archive(package("wkflow-c-*.tar.gz"))
    (sources,) = Path().glob("wkflow-c-*")
    assert (sources / "LICENSE").exists()
    shutil.copytree(ROOT / "examples/c", "order")
    for source, build in [(sources, "library"), ("order", "program")]:
        run("cmake", "-S", source, "-B", build, f"-DCMAKE_INSTALL_PREFIX={Path.cwd() / 'prefix'}")
        run("cmake", "--build", build)
        run("cmake", "--install", build)
    takes_an_order("program/order")


def test_zig(takes_an_order):
    shutil.copytree(ROOT / "examples/zig", "order", ignore=BUILD_OUTPUT)
    manifest = Path("order/build.zig.zon")
    manifest.write_text("".join(line for line in manifest.open() if "../../zig" not in line))
    run("zig", "fetch", "--save", package("wkflow-zig-*.tar.gz"), cwd="order")
    takes_an_order("zig", "build", "run", cwd="order")


def test_go(takes_an_order):
    shutil.unpack_archive(package("wkflow-go-*.tar.gz"))
    (module,) = Path.cwd().glob("wkflow-go-*")
    shutil.copytree(ROOT / "examples/go", "order")
    run("go", "mod", "edit", f"-replace=wkflow={module}", cwd="order")
    takes_an_order("go", "run", ".", cwd="order")


def test_typescript(takes_an_order):
    shutil.copytree(ROOT / "examples/typescript", "order", ignore=BUILD_OUTPUT)
    run("npm", "install", f"wkflow@{package('wkflow-*.tgz')}", cwd="order")
    assert Path("order/node_modules/wkflow/LICENSE").exists()
    takes_an_order("npm", "start", cwd="order")


def test_rust(takes_an_order, monkeypatch):
    shutil.unpack_archive(package("wkflow-*.crate"), format="gztar")
    (crate,) = Path.cwd().glob("wkflow-*")
    assert (crate / "LICENSE").exists()
    shutil.copytree(ROOT / "examples/rust", "order")
    manifest = Path("order/Cargo.toml")
    manifest.write_text(manifest.read_text().replace("../../rust", str(crate)))
    # Its dependencies take minutes to compile, so those of the checkout are used again.
    shutil.copytree(ROOT / ".cargo", ".cargo")
    monkeypatch.setenv("CARGO_BUILD_BUILD_DIR", str(ROOT / "build/cargo"))
    takes_an_order("cargo", "run", cwd="order")


def test_each_archive_has_its_test_kit(tmp_path, monkeypatch):
    component = example("orders")
    pip_install(f"{package('wkflow-[0-9]*.whl')}[wasm]")
    Path("bin").mkdir()
    Path("bin/wkflow-runner").symlink_to(tmp_path / "venv/bin/wkflow-runner")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)

    for language in ("c", "go", "zig"):
        source = package(f"wkflow-{language}-*.tar.gz")
        if language != "zig":  # Zig fetches an archive as it is.
            shutil.unpack_archive(source, tmp_path)
            source = tmp_path / source.name.removesuffix(".tar.gz")
        (tmp_path / language).mkdir()
        monkeypatch.chdir(tmp_path / language)
        shutil.copy(component, "orders.wasm")
        getattr(kit_examples, f"check_{language}")(source)
