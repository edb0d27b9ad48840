"""Every build, check and test, in every language. `scripts/test` runs the default sessions.

Sessions share the .venv that scripts/setup makes, so each tool is installed once.
"""

from __future__ import annotations

import os
from pathlib import Path

import nox

ROOT = Path(__file__).parent
BIN = ROOT / ".venv/bin"

nox.options.default_venv_backend = "none"
nox.options.sessions = ["lint", "test", "wheel"]


def set_up(session: nox.Session, *tools: str) -> None:
    session.run("scripts/setup", *tools)
    session.env["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    session.env["GOTOOLCHAIN"] = "local"


def tool(session: nox.Session, *command: str) -> None:
    """Run a program as the session's PATH finds it; nox itself would look on its own PATH."""
    session.run("env", *command)


def sources(session: nox.Session, *patterns: str) -> list[str]:
    command = ("git", "ls-files", "--cached", "--others", "--exclude-standard", *patterns)
    return str(session.run(*command, silent=True, log=False)).splitlines()


@nox.session
def lint(session: nox.Session) -> None:
    """Formatting, linters and types. C's warnings are errors in its own build."""
    set_up(session, "dev", "native", "go", "staticcheck")
    tool(session, "ruff", "check")
    tool(session, "ruff", "format", "--check")
    tool(session, "mypy", *(path for path in sources(session, "*.py") if "tests/" not in path))
    tool(session, "zig", "fmt", "--check", *sources(session, "*.zig", "*.zon"))
    tool(session, "sh", "-c", '! gofmt -l "$@" | grep .', "gofmt", *sources(session, "*.go"))
    for module in sources(session, "*go.mod"):
        with session.chdir(Path(module).parent):
            tool(session, "go", "vet", "./...")
            tool(session, "staticcheck", "./...")


@nox.session
def test(session: nox.Session) -> None:
    """The tests of every part. Arguments go to pytest: nox -s test -- c/tests"""
    set_up(session)
    tool(session, "pytest", "-q", "-n", "auto", "--dist", "loadfile", *session.posargs)


@nox.session
def wheel(session: nox.Session) -> None:
    """The built wheel on Python 3.10 to 3.13, through tox."""
    set_up(session, "dev", "pythons")
    session.env["PATH"] = f"{ROOT / '.venv/tools/pythons'}{os.pathsep}{session.env['PATH']}"
    tool(session, "tox", "run-parallel", "--parallel-no-spinner", *session.posargs)
