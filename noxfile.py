"""Every build, check and test, in every language. `scripts/test` runs the default sessions.

Sessions share the .venv that scripts/setup makes, so each tool is installed once.
"""

from __future__ import annotations

import os
import shutil
from pathlib import Path

import nox
from nox.project import dependency_groups, load_toml

ROOT = Path(__file__).parent
BIN = ROOT / ".venv/bin"
PROJECT = load_toml(ROOT / "pyproject.toml")

# Only the bench session installs what these import, so it checks their types.
PEER_SYSTEMS = ("benchmarks/systems/dbos.py", "benchmarks/systems/temporal.py")

nox.options.default_venv_backend = "none"
nox.options.sessions = ["lint", "test"]


def set_up(session: nox.Session, *tools: str) -> None:
    session.run("scripts/setup", *tools)
    session.env["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    session.env["GOTOOLCHAIN"] = "local"
    session.env["PYTHONDONTWRITEBYTECODE"] = None  # The tests start hundreds of Pythons.


def tool(session: nox.Session, *command: str) -> None:
    """Run a program as the session's PATH finds it; nox itself would look on its own PATH."""
    session.run("env", *command)


def pytest(session: nox.Session, *arguments: str) -> None:
    tool(session, "pytest", "-q", "-n", "auto", "--dist", "loadfile", *arguments)


def sources(session: nox.Session, *patterns: str) -> list[str]:
    command = ("git", "ls-files", "--cached", "--others", "--exclude-standard", *patterns)
    return str(session.run(*command, silent=True, log=False)).splitlines()


def lint_python(session: nox.Session) -> None:
    tool(session, "ruff", "check")
    tool(session, "ruff", "format", "--check")
    tool(session, "PYTHONPATH=c/python", "lint-imports", "--no-logo", "--no-cache")
    # These are imported by their path from the root, and one run of mypy gives a file one name.
    rooted = (
        "benchmarks",
        "conformance/drivers/wasm",
        "conformance/mutation",
        "examples/actors/build.py",
        "gateway",
        "soak",
    )
    others = (f":!{path}" for path in (*rooted, "conftest.py", "*/tests/*", "*/testdata/*"))
    tool(session, "mypy", *sources(session, "*.py", *others))
    excluded = (f"--exclude={path}" for path in ("/tests/", *PEER_SYSTEMS))
    tool(
        session,
        "mypy",
        *excluded,
        *(f"-p{path.removesuffix('.py').replace('/', '.')}" for path in rooted),
    )


@nox.session
def lint(session: nox.Session) -> None:
    """Formatting, linters and types. C's warnings are errors in its own build."""
    set_up(session, "dev", "native", "go", "staticcheck", "typescript", "rust")
    lint_python(session)
    tool(session, "zig", "fmt", "--check", *sources(session, "*.zig", "*.zon"))
    tool(session, "sh", "-c", '! gofmt -l "$@" | grep .', "gofmt", *sources(session, "*.go"))
    for module in sources(session, "*go.mod"):
        with session.chdir(Path(module).parent):
            tool(session, "go", "vet", "./...")
            tool(session, "staticcheck", "./...")
    tool(session, "npm", "run", "--silent", "--prefix", "typescript", "lint")
    for crate in sources(session, "*Cargo.toml"):
        with session.chdir(Path(crate).parent):
            tool(session, "cargo", "fmt", "--check")
            tool(session, "cargo", "clippy", "--quiet", "--all-targets", "--", "-Dwarnings")


@nox.session
def test(session: nox.Session) -> None:
    """The tests of every part. Arguments go to pytest: nox -s test -- c/tests"""
    set_up(session)
    pytest(session, "-m", "not release", *session.posargs)


@nox.session
def release(session: nox.Session) -> None:
    """What is too slow for every change: mutants, soaks, further builds and the other Pythons."""
    set_up(session)
    pytest(session, "-m", "release", *session.posargs)
    session.notify("wheel", posargs=[])


@nox.session
def quick(session: nox.Session) -> None:
    """Python's linters and types, and the tests that need no other toolchain and no browser."""
    set_up(session, "dev")
    lint_python(session)
    left_out = ("build", "inspector", "wasm")
    slow = (f"--ignore=fake_runner/tests/{path}" for path in left_out)
    tests = ("python/tests", "fake_runner/tests", "scripts/tests/test_python_api.py", *slow)
    pytest(session, *tests, "-m", "not builds_a_component and not release", *session.posargs)


@nox.session
def wheel(session: nox.Session) -> None:
    """The built wheel on Python 3.10 to 3.14, and with the lowest dependencies, through tox."""
    set_up(session, "dev", "pythons")
    session.env["PATH"] = f"{ROOT / '.venv/tools/pythons'}{os.pathsep}{session.env['PATH']}"
    tool(session, "tox", "run-parallel", "--parallel-no-spinner", *session.posargs)


@nox.session
def fuzz(session: nox.Session) -> None:
    """libFuzzer on the C client's frame and message code: nox -s fuzz -- SECONDS"""
    set_up(session, "libfuzzer")
    tool(session, "c/fuzz/run", *(session.posargs or ["600"]))


@nox.session
def mutation(session: nox.Session) -> None:
    """Every small change to the Python client's protocol layers, against the conformance cases."""
    set_up(session, "dev")
    tool(session, "python", "-m", "conformance.mutation", *session.posargs)


@nox.session(name="zig-0.17", venv_backend="venv")
def zig_0_17(session: nox.Session) -> None:
    """The Zig tests under the next Zig, whose cold build is too slow for the default run."""
    session.run("scripts/setup", "native", external=True)
    session.install("-e", ".[runner]", *dependency_groups(PROJECT, "test"), "ziglang==0.17.1")
    session.run("pytest", "-q", "--timeout=1800", "zig/tests")


@nox.session
def dist(session: nox.Session) -> None:
    """Build every package into dist/, and take an order through each, outside the checkout."""
    set_up(session, "dev", "native", "go", "typescript", "rust")
    shutil.rmtree(ROOT / "dist", ignore_errors=True)
    tool(session, "python", "-m", "build")
    tool(session, "python", "zig/package.py")
    tool(session, "npm", "pack", "--silent", "./typescript", "--pack-destination=dist")
    packing = ("--manifest-path=rust/Cargo.toml", "--allow-dirty", "--no-verify")
    tool(session, "cargo", "package", *packing, "--target-dir=build/cargo")
    shutil.copy(f"build/cargo/package/wkflow-{PROJECT['project']['version']}.crate", "dist")
    for language in ("c", "go"):
        name = f"wkflow-{language}-{PROJECT['project']['version']}"
        archive = (f"--prefix={name}/", "--add-file=LICENSE", f"--output=dist/{name}.tar.gz")
        # Their pytest files need the rest of the checkout.
        tool(session, "git", "archive", *archive, f"HEAD:{language}", ":!tests")
    tool(session, "pytest", "-q", "scripts/tests/check_packages.py")


@nox.session
def soak(session: nox.Session) -> None:
    """All four clients drive orders while the runner is killed again and again."""
    set_up(session, "dev", "native", "go")
    tool(session, "python", "-m", "soak", *session.posargs)


@nox.session
def differential(session: nox.Session) -> None:
    """100,000 seeded operations each: memory against a file, and Python against its component."""
    set_up(session, "dev")
    tool(session, "python", "-m", "fake_runner.tests.differential", *session.posargs)


@nox.session
def bench(session: nox.Session) -> None:
    """The benchmarks, beside DBOS and Temporal, which get a venv of their own."""
    set_up(session, "dev", "native", "go", "jco", "temporal")
    peers = "build/bench/peers"
    tool(session, "python", "-m", "venv", peers)
    tool(session, f"{peers}/bin/pip", "install", "-q", "-r", "benchmarks/peers.txt")
    typed_by_peers = (f"--python-executable={peers}/bin/python", "--cache-dir=build/bench/mypy")
    tool(session, "mypy", *typed_by_peers, *PEER_SYSTEMS)
    tool(session, "python", "-m", "benchmarks", *session.posargs)
